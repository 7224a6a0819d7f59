// Sizes as people type and read them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KIB ((int64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

// Reads "4096", "4k", "4K", "4KiB", "4 kB" or "1.5G". A suffix is always a power of 1024, as in
// fio. False for anything else, and for what is negative, fractional or past 2^53.
bool parse_size(const char *text, int64_t *size);

// Returned by value so that it can stand in an argument list: printf("%s", size_text(n).text).
struct size_text {
    char text[24];
};
struct size_text size_text(int64_t bytes);
