// How much of a job its thread spent on a core, or waiting for one. For the rest of the time it
// slept until the drive answered, so if little is left, the drive was not the limit.
#pragma once

#include "measure/lab.h"
#include "storage/job.h"

extern const struct metric metric_cpu_busy, metric_cpu_wait;

// In percent. `wait` is NAN on a kernel that keeps no scheduler statistics.
struct cpu_share {
    double busy, wait;
};

int run_with_cpu_share(io_engine *engine, struct io_job *job, struct cpu_share *share);
