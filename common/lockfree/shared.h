// Types for memory that threads share. C++ sees plain types of the same layout, and may touch them
// only while no other thread runs.
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// CACHE_PAD is how far apart to keep what different threads write. It is twice the usual line,
// since some x86-64 processors fetch lines in pairs, and Apple's have lines of 128 bytes.
enum { CACHE_LINE = 64, CACHE_PAD = 128 };

// Tells the compiler which side of a branch to keep out of the fast path's way.
#define RARELY(condition) __builtin_expect(condition, 0)
#define NOT_INLINED __attribute__((noinline))

#ifdef __cplusplus
typedef uint64_t atomic_word;
typedef void *atomic_pointer;
#else
#include <stdatomic.h>
typedef _Atomic uint64_t atomic_word;
typedef _Atomic(void *) atomic_pointer;
#endif
