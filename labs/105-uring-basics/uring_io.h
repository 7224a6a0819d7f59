// io_uring: requests and results pass through two rings that the process shares with the kernel.
// An engine belongs to one thread.
//
// Functions that return an int give 0 or a negative errno.
#pragma once

#include "storage/job.h"

#include <liburing.h>

#ifdef __cplusplus
extern "C" {
#endif

// Fills in a submission queue entry for what is left of a request.
typedef void uring_preparer(struct io_uring_sqe *sqe, const struct io_job *job,
                            struct io_request *request);

struct uring_engine {
    struct io_uring ring; // with at least workload.depth entries
    struct io_job *job;
    uring_preparer *prepare; // uring_io_prepare(), unless the caller brings its own
    unsigned in_flight;      // entries queued or submitted whose completion has not been reaped
};

uring_preparer uring_io_prepare;

// Takes in one completion's result. Returns 0 if the request is now complete, -EAGAIN if it has
// to be sent again for what is left, or the error that ends it.
int uring_io_advance(struct io_request *request, int result);

// Does the whole job on an engine whose ring is set up. Nothing is in flight when it returns.
int uring_io_drive(struct uring_engine *engine);

// After a submission has failed: waits for those of the `in_flight` entries that the kernel has.
void uring_io_abandon(struct io_uring *ring, unsigned in_flight);

// The engine: keeps workload.depth requests in flight. It returns -EINVAL for a SYNC_EACH policy,
// since it makes no sync between writes.
int uring_io_run(struct io_job *job);

#ifdef __cplusplus
}
#endif
