#include "engine.h"

#include "aio_io.h"
#include "storage/available.h"
#include "sync_io.h"
#include "uring_io.h"

static struct {
    enum sync_policy policy;
    void (*stop)(struct io_job *job);
    int error;
} final_sync;

static void sync_and_stop(struct io_job *job)
{
    final_sync.error = sync_file(job->fd, final_sync.policy);
    final_sync.stop(job);
}

// Lab 104's engine makes no syncs. One after it has returned would put io_destroy on the clock.
static int aio_with_final_sync(struct io_job *job)
{
    final_sync.policy = job->workload.sync;
    final_sync.stop = job->source.stop;
    final_sync.error = 0;
    job->workload.sync = SYNC_NEVER;
    job->source.stop = sync_and_stop;
    int error = aio_io_run(job);
    return error ? error : final_sync.error;
}

const struct queueing_engine *choose_engine(char reason[REASON_SIZE])
{
    static const struct queueing_engine uring = {uring_io_run, "io_uring"};
    static const struct queueing_engine aio = {aio_with_final_sync, "libaio"};
    char ignored[REASON_SIZE];
    return uring_is_available(reason) ? &uring : aio_is_available(ignored) ? &aio : NULL;
}
