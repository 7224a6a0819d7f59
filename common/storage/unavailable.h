// Why a machine refuses an interface, and what to do about it.
#pragma once

#include "storage/job.h"

#ifdef __cplusplus
extern "C" {
#endif

// Whether the block device, or the one under the file, has poll queues. Without them, some kernels
// accept an IOPOLL read and quietly serve it by interrupt.
bool device_can_poll(int fd);

// Each takes the negative errno of a failed set-up call and returns it. Where the machine is the
// cause, it first marks the job as skipped.
int uring_setup_failed(struct io_job *job, int error, unsigned entries);
int aio_setup_failed(struct io_job *job, int error, unsigned events);
int pinning_failed(struct io_job *job, int error, const char *what, size_t bytes);

#ifdef __cplusplus
}
#endif
