#include "cpu_share.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct metric metric_cpu_busy = {"cpu_busy", "%"};
const struct metric metric_cpu_wait = {"cpu_wait", "%"};

// The second field: see the kernel's Documentation/scheduler/sched-stats.rst.
static double run_queue_ns(void)
{
    char text[128];
    FILE *stream = fopen("/proc/thread-self/schedstat", "re");
    if (!stream)
        return NAN;
    const char *space = fgets(text, sizeof text, stream) ? strchr(text, ' ') : NULL;
    fclose(stream);
    return space ? strtod(space, NULL) : NAN;
}

int run_with_cpu_share(io_engine *engine, struct io_job *job, struct cpu_share *share)
{
    uint64_t started = now_ns();
    double waited = run_queue_ns();
    uint64_t ran = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    int error = engine(job);
    ran = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - ran;
    waited = run_queue_ns() - waited;
    double elapsed = (double)(now_ns() - started);
    *share = (struct cpu_share){100 * (double)ran / elapsed, 100 * waited / elapsed};
    return error;
}
