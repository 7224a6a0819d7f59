// The layout of a sub-queue, and the index that leads from its positions to its blocks.
#pragma once

#include "blocks.h"

// A place in an index. The producer fills it, and the block's last consumer gives it back.
struct entry {
    struct block *block;
    atomic_bool in_use;
};

// A ring of entries that leads from a position to its block. When it is too small, a larger one
// takes over from the position `first` on, and this one still serves the positions before that.
struct index {
    struct index *older;
    uint64_t first, size;
    struct entry entries[];
};

// A position is a count of items from `first`, and may wrap round to 0.
static inline bool position_precedes(uint64_t a, uint64_t b)
{
    return a - b > UINT64_MAX / 2;
}

// These counters only rise.
struct subqueue {
    alignas(CACHE_PAD) atomic_word tail; // items enqueued

    alignas(CACHE_PAD) atomic_word head; // items that consumers have been given
    atomic_word optimistic;              // items that they have asked for
    atomic_word overcommit;              // those of them that were not there
    atomic_word times_fullest; // for mpmc.c, here because the consumer is about to write this line

    // The producer's own.
    alignas(CACHE_PAD) uint64_t end; // the first position that has no block yet
    struct block *last;              // the block before that: a short cut, which index.c keeps up

    alignas(CACHE_PAD) _Atomic(struct index *) index; // the newest
    uint64_t block_items;
    unsigned block_shift; // its logarithm
    struct blocks *blocks;
    struct subqueue *next;
    atomic_bool has_producer;
};

// It has a producer from the start. NULL if there is no memory.
struct subqueue *subqueue_create(struct blocks *blocks, uint64_t first);
void subqueue_destroy(struct subqueue *sub);

// For the producer: adds blocks until `count` more items fit after sub->end. All or nothing.
bool index_add_blocks(struct subqueue *sub, uint64_t count, bool may_allocate);

// The entry of the block that holds `position`, for a thread that has an item of its own there.
struct entry *index_find(struct subqueue *sub, uint64_t position);

// For the last consumer of a block: gives up the entry, and the block.
void index_release(struct subqueue *sub, struct entry *entry);
