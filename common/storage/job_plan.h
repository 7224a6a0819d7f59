// What a benchmark or a test asks of job_run().
#pragma once

#include "storage/job.h"
#include "storage/scratch.h"

struct job_plan {
    // Which operations are handed out, and on what. An engine sees none of this.
    bool random;            // every block once in a shuffled order, then again; else ascending
    unsigned write_percent; // 0 reads, 100 writes, 30 is the 70/30 mix
    bool one_pass;          // stop at the end of the file, so that no block is met twice
    enum cache_state cache;

    // These become the engine's struct workload.
    size_t block_size;
    unsigned depth, batch;
    enum sync_policy sync;
    unsigned engine_options, round;

    bool engine_goes_direct; // whatever `cache` says, the engine sets O_DIRECT itself
};

// A block_size of 0 means 4096, and a depth or a batch of 0 means 1.
struct job_plan plan_with_defaults(struct job_plan plan);

struct workload workload_of(struct job_plan plan);
