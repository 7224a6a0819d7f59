// A latency histogram of fixed size: any number of values, percentiles to within 2%.
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 5,   // 32 buckets for each doubling
    HISTOGRAM_RANGE_BITS = 37, // in nanoseconds, over two minutes; more lands in the last bucket
    HISTOGRAM_BUCKETS = (HISTOGRAM_RANGE_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

// All zeros is an empty histogram.
struct histogram {
    uint64_t count;
    uint64_t sum;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t value);
void histogram_merge(struct histogram *into, const struct histogram *from);

// The value that `percent` of those added do not exceed; 0 if there are none.
double histogram_percentile(const struct histogram *histogram, double percent);

// With fewer values, there is over one chance in twenty that even the largest is below the true
// p99. For p99.9 it takes ten times as many. `./lab import` reads the number from this line.
enum { LEAST_SAMPLES_FOR_P99 = 300 };

// As histogram_percentile(), for a report: NAN if there are too few values.
double histogram_tail(const struct histogram *histogram, double percent);
