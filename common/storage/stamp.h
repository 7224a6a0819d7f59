// Blocks that say where they belong. Every 8-byte word holds its own file offset plus a constant
// for the generation that wrote it, so misplaced, stale, torn and missing data all show.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// `buffer`, `length` and `offset` are multiples of 8.
void stamp_fill(void *buffer, size_t length, off_t offset, uint16_t generation);

// The position of the first wrong word, or `length` if all are right.
size_t stamp_check(const void *buffer, size_t length, off_t offset, uint16_t generation);
