// BROKEN ON PURPOSE: the queue that a ticket and a ready flag seem to make. All zeros is empty.
#pragma once

#include "lockfree/shared.h"

enum { FLAG_SLOTS = 2 };

struct flag_queue {
    atomic_word tail, head;
    struct {
        atomic_word ready;
        uint64_t item;
    } slots[FLAG_SLOTS];
    bool clears_flag; // the obvious repair, which is not enough
};

void flag_enqueue(struct flag_queue *queue, uint64_t item);
bool flag_try_dequeue(struct flag_queue *queue, uint64_t *item);
