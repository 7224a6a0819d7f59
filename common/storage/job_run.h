// Runs an engine on a job and says what happened. For the measuring harness and the tests.
#pragma once

#include "measure/histogram.h"
#include "measure/usage.h"
#include "storage/device.h"
#include "storage/job_plan.h"

// The job ends at whichever comes first. Zero means no limit.
struct job_limits {
    double seconds;
    uint64_t operations;
    uint64_t seed;
    uint64_t first_block; // where ascending operations begin
};

struct job_result {
    enum verdict verdict;
    int error; // 0 or a negative errno; -EILSEQ for wrong data, -EPROTO for a misused request
    char reason[REASON_SIZE];

    // Only if the verdict is MEASURED:
    struct histogram latency; // nanoseconds from job_next() to job_done(); `count` operations
    uint64_t writes;
    uint64_t submit_ns; // the part of latency.sum before job_submitted()
    struct usage used;
    struct device_counters device;
};

// Prepares the page cache, runs the engine, then reads back and checks whatever it wrote.
void job_run(struct scratch *file, io_engine *engine, struct job_plan plan,
             struct job_limits limits, struct job_result *result);
