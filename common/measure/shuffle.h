// Seeded randomness without state, so that threads can share a sequence by sharing a counter.
#pragma once

#include <stdint.h>

// An odd multiplier (2^64 over the golden ratio), so multiplying by it loses no information.
#define SHUFFLE_MULTIPLIER 0x9e3779b97f4a7c15U

static inline uint64_t scramble(uint64_t value)
{
    for (int round = 0; round < 3; round++) {
        value = (value + 1) * SHUFFLE_MULTIPLIER;
        value ^= value >> 32;
    }
    return value;
}

// Item `index` of a seeded permutation of 0 to count - 1. Every step in the loop permutes the
// numbers below the next power of two, and results past `count` are fed through again.
static inline uint64_t shuffled(uint64_t index, uint64_t count, uint64_t seed)
{
    if (count < 2)
        return 0;
    unsigned bits = 64U - (unsigned)__builtin_clzll(count - 1);
    uint64_t mask = UINT64_MAX >> (64 - bits);
    do {
        for (unsigned round = 0; round < 3; round++) {
            index = ((index + (seed >> (20 * round))) * SHUFFLE_MULTIPLIER) & mask;
            index ^= index >> (bits / 2 + 1);
        }
    } while (index >= count);
    return index;
}
