// Counts how often this processor really reorders. A series' `detail` points to its `enum litmus`.
#pragma once

#include "measure/lab.h"

enum litmus {
    // Store buffering. Each thread stores to its own variable and loads the
    // other's. It is reordered
    // if both loads miss.
    SB_RELAXED,
    SB_RELEASE_ACQUIRE,
    SB_FENCE,
    SB_SEQ_CST,
    // Message passing. One thread stores data and then a flag, and the other loads
    // them the other way
    // round. It is reordered if the flag is new and the data is old.
    MP_RELAXED,
    MP_RELEASE_ACQUIRE,
};

// Gives no figure if it meets an outcome that C11 forbids.
enum verdict measure_litmus(struct trial *trial);

extern const struct metric metric_reordered;
