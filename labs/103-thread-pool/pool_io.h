#pragma once

#include "storage/job.h"

// The engine: lab 101's calls on workload.depth threads, in tasks of workload.batch operations.
int pool_io_run(struct io_job *job);
