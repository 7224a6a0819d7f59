// The engine of uring_io.h with io_uring's optional features. workload.engine_options says which.
#pragma once

#include "uring_io.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    // Chosen when the ring is set up.
    TUNE_SQPOLL = 1 << 0,        // a kernel thread takes the submissions
    TUNE_PIN_POLLER = 1 << 1,    // that thread stays on one CPU; implies TUNE_SQPOLL
    TUNE_SHARE_POLLER = 1 << 2,  // it is another ring's thread; implies TUNE_SQPOLL
    TUNE_IOPOLL = 1 << 3,        // ask the device for completions in place of taking interrupts
    TUNE_COOP_TASKRUN = 1 << 4,  // completions do not interrupt this thread
    TUNE_SINGLE_ISSUER = 1 << 5, // only this thread may submit
    TUNE_DEFER_TASKRUN = 1 << 6, // completions wait until it asks; implies TUNE_SINGLE_ISSUER
    TUNE_SUBMIT_ALL = 1 << 7,    // a bad entry does not stop the rest of its batch
    // Registered afterwards.
    TUNE_FIXED_BUFFERS = 1 << 8,
    TUNE_FIXED_FILE = 1 << 9, // job->fd, and no other file
    TUNE_RING_FD = 1 << 10,
    TUNE_FEW_WORKERS = 1 << 11, // at most FEW_WORKERS kernel workers for file I/O
    // Set on each entry.
    TUNE_ASYNC = 1 << 12, // go straight to a worker

    FEW_WORKERS = 2,
    POLLER_IDLE_MS = 20,
    SCRATCH_PAGE = 4096, // read and thrown away, to find out whether the device polls
};

// `poller_cpu` counts only with TUNE_PIN_POLLER, and `other_ring_fd` with TUNE_SHARE_POLLER.
struct io_uring_params tuned_io_parameters(unsigned features, unsigned poller_cpu,
                                           int other_ring_fd);

// Returns 0 or a negative errno.
int tuned_io_register(struct io_uring *ring, const struct io_job *job);

uring_preparer tuned_io_prepare;

// The engine. It skips the job, and never falls back, if the machine lacks a feature. It makes no
// syncs, and returns -EINVAL for a policy that wants any.
int tuned_io_run(struct io_job *job);

#ifdef __cplusplus
}
#endif
