// A job joins a source of operations, which says what to read and write, to an engine, which moves
// the bytes.
//
// The simplest engine is:
//
//     struct io_request *request = &job->requests[0];
//     job_start(job);
//     while (job_next(job, request))
//         job_done(job, request, transfer(request));
//     job_stop(job);
//
// A program supplies the source, such as one that copies a file.
//
// From job_next() to job_done() a request and its buffer belong to the engine, and before and
// after to the source, which will overwrite the buffer. If the source allows it, threads may make
// those two calls, and job_is_over(), at the same time, each with its own request.
#pragma once

#include "base/status.h"

#include <limits.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum sync_policy {
    SYNC_NEVER,
    SYNC_AT_END,    // one fdatasync of job->fd, after the last write
    SYNC_EACH_DATA, // a write is done once an fdatasync has covered it
    SYNC_EACH_FULL, // the same with fsync
};

// How a job's I/O is to be done. Every engine needs `depth` and `sync`, and some use the others.
struct workload {
    size_t block_size; // the size of each request's buffer: a multiple of 4096
    unsigned depth;    // requests in flight, or threads
    unsigned batch;    // operations in one task of a thread pool
    enum sync_policy sync;
    unsigned engine_options; // means what the engine says it means
    unsigned round;          // the most completions in one round of io_uring; 0 for round_size()
};

// In place of a descriptor, this stands for job->fd. It is no number that open() can return.
enum { JOB_FILE = INT_MIN };

struct io_request {
    bool is_write;
    char *buffer;  // page-aligned, and the same for the whole job
    size_t length; // bytes to transfer
    off_t offset;  // where in the file
    size_t done;   // job_next() sets it to 0; an asynchronous engine counts the bytes moved here
    int fd;        // which file: JOB_FILE, until the source's `next` names another
};

struct io_job;

struct io_source {
    // Sets is_write, length, offset and fd for the next operation in this request's buffer. Those
    // fields still describe its last operation, so a read can be followed by a write of the same
    // bytes. False means that no new work is left: requests in flight still come back, and may be
    // given a further operation, but the engine takes up no request that is idle.
    bool (*next)(struct io_job *job, struct io_request *request);
    // The operation is over. `error` is 0 if all its bytes were transferred, or a negative errno.
    // After an error, it is for the source to stop handing out operations.
    void (*done)(struct io_job *job, struct io_request *request, int error);
    void *context; // for those two

    // Optional, for a source that keeps time. See the functions of the same names below. An engine
    // need not call `submitted`.
    void (*start)(struct io_job *job);
    void (*stop)(struct io_job *job);
    void (*submitted)(struct io_job *job, struct io_request *request);
};

struct io_job {
    int fd;          // the only file that the engine maps, registers, or syncs at the end
    off_t file_size; // for an engine that maps it
    struct workload workload;
    struct io_request
        *requests; // workload.depth of them; fill in `buffer`, and its size as `length`
    struct io_source source;

    // These start as zeros.
    bool over;                // read it with job_is_over()
    char reason[REASON_SIZE]; // why this machine cannot run the job, if the engine has found so
};

// Does the whole job. Returns 0, or a negative errno for a failure that it has not passed to
// job_done().
typedef int io_engine(struct io_job *job);

// ---- The rest is for engines. ----

// The file to read or write.
static inline int io_request_fd(const struct io_job *job, const struct io_request *request)
{
    return request->fd == JOB_FILE ? job->fd : request->fd;
}

// Set-up is over, and the I/O lies between these two. A later job_stop() extends it.
void job_start(struct io_job *job);
void job_stop(struct io_job *job);

// Loads the next operation into `request`. False when there is none for it: the work has all been
// handed out, the time is up, or something has failed.
bool job_next(struct io_job *job, struct io_request *request);

// Hands a request back, exactly once. `error` is 0 if all its bytes were transferred (and synced,
// if the policy says so), or else a negative errno.
void job_done(struct io_job *job, struct io_request *request, int error);

// Whether job_next() has begun to return false.
bool job_is_over(struct io_job *job);

// This machine cannot run the job, for this reason. Returns `error`.
__attribute__((format(printf, 3, 4))) int job_skip(struct io_job *job, int error,
                                                   const char *format, ...);

// How many completions an asynchronous engine should handle before it submits their replacements:
// a quarter of the depth, and at most 16. Larger rounds save system calls, but then the program and
// the device take turns, and each stands idle while the other works.
static inline unsigned round_size(unsigned depth)
{
    return depth < 64 ? (depth + 3) / 4 : 16;
}

static inline unsigned workload_round(const struct workload *workload)
{
    return workload->round ? workload->round : round_size(workload->depth);
}

// The kernel has accepted the request. Calling this lets a source split its latency in two.
void job_submitted(struct io_job *job, struct io_request *request);

#ifdef __cplusplus
}
#endif
