#include "cpu_share.h"

#include "base/clock.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

const struct metric metric_cpu_wait = {"cpu_wait", "%"};
const struct metric metric_busiest_core = {"busiest_core", "%"};

// /proc/stat counts hundredths of a second, so a shorter time says nothing.
#define SHORTEST_SECONDS 0.05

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

struct thread_times thread_times(void)
{
    return (struct thread_times){(double)clock_read_ns(CLOCK_THREAD_CPUTIME_ID), run_queue_ns()};
}

void core_times_read(struct core_times *times, FILE *stat)
{
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, FIELDS }; // after "cpuN", as in proc_stat(5)
    double ticks_per_second = (double)sysconf(_SC_CLK_TCK);
    char line[512];
    while (stat && fgets(line, sizeof line, stat) && strncmp(line, "cpu", 3) == 0) {
        char *next = line + 3;
        long number = isdigit((unsigned char)*next) ? strtol(next, &next, 10) : MAX_CPUS;
        if (number >= MAX_CPUS)
            continue;
        double seconds[FIELDS];
        for (int i = 0; i < FIELDS; i++)
            seconds[i] = strtod(next, &next) / ticks_per_second;
        times->cores[number].idle = seconds[IDLE] + seconds[IOWAIT];
        times->cores[number].user = seconds[USER] + seconds[NICE];
        times->cores[number].is_listed = seconds[IDLE] > 0; // a sandbox may show only zeros
    }
}

void core_times_now(struct core_times *times)
{
    memset(times, 0, sizeof *times);
    FILE *stat = fopen("/proc/stat", "re");
    core_times_read(times, stat);
    if (stat)
        fclose(stat);
    struct rusage self;
    getrusage(RUSAGE_SELF, &self);
    times->own_user = (double)self.ru_utime.tv_sec + (double)self.ru_utime.tv_usec / 1e6;
    times->own = (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND;
    times->wall = (double)now_ns() / NS_PER_SECOND;
}

double busiest_core(const struct core_times *before, const struct core_times *after,
                    double quota_cpus)
{
    double elapsed = after->wall - before->wall;
    if (elapsed < SHORTEST_SECONDS)
        return NAN;
    double others = before->own_user - after->own_user;
    for (int i = 0; i < MAX_CPUS; i++)
        if (before->cores[i].is_listed && after->cores[i].is_listed)
            others += after->cores[i].user - before->cores[i].user;

    double most = (after->own - before->own) / quota_cpus;
    for (int i = 0; i < MAX_CPUS; i++) {
        if (!before->cores[i].is_listed || !after->cores[i].is_listed)
            continue;
        double idle = after->cores[i].idle - before->cores[i].idle;
        double user = after->cores[i].user - before->cores[i].user;
        most = fmax(most, elapsed - idle - fmin(user, fmax(others, 0)));
    }
    return 100 * fmin(most / elapsed, 1);
}

double awake_percent(struct cpu_share share)
{
    return share.busy + (isnan(share.wait) ? 0 : share.wait);
}
