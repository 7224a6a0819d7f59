// The source of the benchmarks and the tests: it hands out reads and writes of stamped blocks,
// times them, and checks the data and the engine's conduct. job_run.c sets it up and judges the
// outcome.
#pragma once

#include "storage/job_run.h"

#include <stdalign.h>
#include <stdatomic.h>

// The books of one request. Each has its own, so threads share nothing but the counter below.
struct slot {
    alignas(128) bool in_flight;
    struct io_request issued; // a copy, so that an engine cannot change what gets checked
    uint64_t issued_ns;
    uint64_t submitted_ns;
    uint64_t submit_sum_ns;
    uint64_t off_clock_ns;
    uint64_t writes;
    struct histogram latency;
};

struct job_state {
    struct io_job job;
    struct job_plan plan;
    struct scratch *file;
    struct job_limits limits;
    struct job_result *result;
    struct slot *slots;
    uint64_t blocks;
    uint16_t generation;
    uint64_t deadline_ns;
    struct usage started, stopped;
    struct device_counters device_at_start;
    atomic_bool over;
    atomic_bool failed; // whoever sets it writes the error and the reason into `result`
    alignas(128) atomic_uint_least64_t next_operation;
};

struct io_source stamped_source(struct job_state *state);

__attribute__((format(printf, 3, 4))) void job_fail(struct job_state *state, int error,
                                                    const char *format, ...);
