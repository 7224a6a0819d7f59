// This lab's queues, for the common checks and the common workload.
#pragma once

#include "lockfree/queue_ops.h"

extern const struct queue_ops ring_ops;
extern const struct queue_ops spsc_ops, spsc_growing_ops; // by try_enqueue, and by enqueue

// For the program alone: the ring before each optimisation, and the rival.
extern const struct queue_ops seq_cst_ops, release_ops, padded_ops, moodycamel_ops;
