// This lab's queue, for the common checks and the common workload.
#pragma once

#include "lockfree/queue_ops.h"

enum { BLOCK_ITEMS = 1024 };

// These never allocate. The first two move an item at a time, with tokens and without.
extern const struct queue_ops tokens_ops, implicit_ops, bulk_ops;

// For tests, with blocks of two items and a pool of `capacity` items, and then the heap.
extern const struct queue_ops small_tokens_ops, small_implicit_ops;

// For the program alone.
extern const struct queue_ops rival_tokens_ops, rival_implicit_ops, rival_bulk_ops;
