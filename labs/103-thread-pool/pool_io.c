// A synchronous call keeps one request in flight, so n threads keep n.
#include "pool_io.h"

#include "pool.h"
#include "sync_io.h"

#include <errno.h>

static int perform_batch(void *argument, unsigned worker)
{
    struct io_job *job = argument;
    struct io_request *request = &job->requests[worker]; // a buffer per thread, not per task
    int error = 0;
    for (unsigned i = 0; !error && i < job->workload.batch && job_next(job, request); i++) {
        error = sync_io_perform(job, request);
        job_done(job, request, error);
    }
    return error;
}

int pool_io_run(struct io_job *job)
{
    unsigned threads = job->workload.depth;
    struct pool *pool;
    int error = pool_create(&pool, threads, 2 * threads);
    if (error == -EAGAIN)
        return job_skip(job, error,
                        "cannot start %u threads; raise ulimit -u or -v, or the "
                        "cgroup's pids.max",
                        threads);
    if (error)
        return error;

    job_start(job);
    // This loop would outrun any disk. The full queue is what holds it to the workers' pace.
    while (!job_is_over(job))
        pool_submit(pool, (struct task){perform_batch, job});
    error = pool_wait(pool);
    if (!error && job->workload.sync == SYNC_AT_END)
        error = sync_file(job->fd, SYNC_AT_END);
    job_stop(job);

    pool_destroy(pool);
    return error;
}
