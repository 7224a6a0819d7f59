#include "storage/stamp.h"

#include "measure/shuffle.h"

static uint64_t first_word(off_t offset, uint16_t generation)
{
    return (uint64_t)offset + scramble(generation);
}

void stamp_fill(void *buffer, size_t length, off_t offset, uint16_t generation)
{
    uint64_t *words = buffer;
    uint64_t stamp = first_word(offset, generation);
#pragma GCC unroll 4
    for (size_t i = 0; i < length / 8; i++, stamp += 8)
        words[i] = stamp;
}

size_t stamp_check(const void *buffer, size_t length, off_t offset, uint16_t generation)
{
    const uint64_t *words = buffer;
    uint64_t first = first_word(offset, generation);

    // No early exit, so that the compiler can use vector instructions: this runs on the clock.
    uint64_t differences = 0, stamp = first;
#pragma GCC unroll 4
    for (size_t i = 0; i < length / 8; i++, stamp += 8)
        differences |= words[i] ^ stamp;
    if (differences == 0)
        return length;

    size_t position = 0;
    while (position < length && words[position / 8] == first + position)
        position += 8;
    return position;
}
