#include "measure/histogram.h"

#include <math.h>

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

// A bucket number is a tiny floating-point number: the exponent, then the value's leading bits.
static unsigned bucket_of(uint64_t value)
{
    if (value < STEPS)
        return (unsigned)value;
    if (value >> HISTOGRAM_RANGE_BITS)
        return HISTOGRAM_BUCKETS - 1;
    unsigned dropped_bits = 63U - (unsigned)__builtin_clzll(value) - HISTOGRAM_STEP_BITS;
    return dropped_bits * STEPS + (unsigned)(value >> dropped_bits);
}

static double middle_of(unsigned bucket)
{
    if (bucket < STEPS)
        return bucket;
    double width = ldexp(1, (int)(bucket / STEPS) - 1);
    return (STEPS + bucket % STEPS) * width + (width - 1) / 2;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->count++;
    histogram->sum += value;
    histogram->buckets[bucket_of(value)]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    into->count += from->count;
    into->sum += from->sum;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        into->buckets[bucket] += from->buckets[bucket];
}

double histogram_percentile(const struct histogram *histogram, double percent)
{
    double rank = (double)histogram->count * percent / 100;
    uint64_t seen = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen > 0 && (double)seen >= rank)
            return middle_of(bucket);
    }
    return 0;
}

double histogram_tail(const struct histogram *histogram, double percent)
{
    double least = round(LEAST_SAMPLES_FOR_P99 / (100 - percent));
    return (double)histogram->count < least ? NAN : histogram_percentile(histogram, percent);
}
