// What lab 208 measures.
#pragma once

#include "measure/lab.h"

// The detail of a series of the first two.
enum allocator { MAGAZINE, CLASSES, DEPOT, GLIBC, MIMALLOC, JEMALLOC };

// x threads each keep 1,024 objects, and replace them one by one.
enum verdict measure_churn(struct trial *trial);

// One thread allocates, and another frees.
enum verdict measure_handover(struct trial *trial);

// The detail of a series of the third.
struct burst {
    enum allocator allocator; // MAGAZINE, or a library
    bool reaps;               // after each step
    bool survivors;           // one object in 200 is never freed
};

enum { BURST_STEPS = 8 };
extern const struct metric metric_resident;

// Resident memory after x steps: four that allocate 4 MiB each, and four that free it again.
enum verdict measure_burst(struct trial *trial);

// The time to visit the first cache line of one of x large objects. The detail is a bool: colours.
enum verdict measure_visits(struct trial *trial);
