// mimalloc and jemalloc. Each is made to replace malloc() in a whole program, and here glibc's is a
// series too. So they are called through pointers, which costs what a call into any library does.
#pragma once

#include "workloads.h"

#include <stddef.h>

struct library {
    void *(*malloc)(size_t size);
    void (*free)(void *object);
    void (*trim)(void); // gives the kernel all the memory that it can
};

// For the three libraries. It skips the trial if that one is not installed.
enum verdict find_library(struct trial *trial, enum allocator allocator, struct library *library);
