// Elapsed time.
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND 1000000000

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

// Monotonic, because the time of day can jump in the middle of a measurement.
static inline uint64_t now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}
