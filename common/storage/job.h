// The job that every storage lab does: write stamped blocks, read them back, check them.
//
// The job says what to transfer and checks the result. A lab supplies the engine that moves the
// bytes. The simplest one is:
//
//     struct io_request *request = &job->requests[0];
//     job_start(job);
//     while (job_next(job, request))
//         job_done(job, request, transfer(job->fd, request));
//     job_stop(job);
//
// From job_next() to job_done() a request and its buffer belong to the engine, and before and
// after to the job, which will overwrite the buffer. Threads may make those two calls, and
// job_is_over(), at the same time if each uses its own request.
#pragma once

#include "storage/scratch.h"

enum sync_policy {
    SYNC_NEVER,
    SYNC_AT_END,    // one fdatasync after the last write, on the clock
    SYNC_EACH_DATA, // a write is done once an fdatasync has covered it
    SYNC_EACH_FULL, // the same with fsync
};

struct workload {
    bool random;            // every block once in a shuffled order, then again; else ascending
    unsigned write_percent; // 0 reads, 100 writes, 30 is the 70/30 mix
    size_t block_size;      // a multiple of 4096; 0 means 4096
    unsigned depth;         // requests in flight, or threads; 0 means 1
    unsigned batch;         // operations in one task of a thread pool; 0 means 1
    enum cache_state cache;
    enum sync_policy sync;
    bool one_pass;           // stop at the end of the file, so that no block is met twice
    unsigned engine_options; // means what the engine says it means
};

struct io_request {
    bool is_write;
    char *buffer;  // page-aligned, and the same for the whole job
    size_t length; // bytes to transfer
    off_t offset;  // where in the file
    size_t done;   // starts at 0; an asynchronous engine counts the bytes transferred here
};

struct io_job {
    int fd;
    off_t file_size;
    struct workload workload;    // with the defaults filled in
    struct io_request *requests; // workload.depth of them
};

// Returns 0, or a negative errno for a failure that it has not passed to job_done().
typedef int io_engine(struct io_job *job);

// The timed part lies between these two. A later job_stop() extends it.
void job_start(struct io_job *job);
void job_stop(struct io_job *job);

// Loads the next operation into `request`. False when there is none: the time is up, the count is
// reached, or something has failed.
bool job_next(struct io_job *job, struct io_request *request);

// Hands a request back, exactly once. `error` is 0 if all its bytes were transferred (and synced,
// if the policy says so), or else a negative errno.
void job_done(struct io_job *job, struct io_request *request, int error);

// Whether job_next() has stopped handing out operations.
bool job_is_over(struct io_job *job);

// This machine cannot run the job, for this reason. Returns `error`.
__attribute__((format(printf, 3, 4))) int job_skip(struct io_job *job, int error,
                                                   const char *format, ...);

// The rest is for asynchronous engines.

// How many completions an asynchronous engine should handle before it submits their replacements:
// a quarter of the depth, and at most 16. Larger rounds save system calls, but then the program and
// the device take turns, and each stands idle while the other works.
static inline unsigned round_size(unsigned depth)
{
    return depth < 64 ? (depth + 3) / 4 : 16;
}

// The kernel has accepted the request. Calling this splits the reported latency in two.
void job_submitted(struct io_job *job, struct io_request *request);
