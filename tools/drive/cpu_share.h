// Whether the processor had time to spare during a job. A thread that waits for a drive sleeps, so
// if the job's threads hardly slept, or the kernel's own work filled a core, the drive was not the
// limit.
#pragma once

#include "measure/metrics.h"

extern const struct metric metric_cpu_wait, metric_busiest_core;

// In percent of the job's time, or NAN where the kernel does not say.
struct cpu_share {
    double busy, wait;   // the average thread of the job: on a core, and waiting for one
    double busiest_core; // see busiest_core()
};

struct thread_times {
    double ran_ns, waited_ns;
};

// The calling thread's, so far.
struct thread_times thread_times(void);

struct core_times {
    double wall, own_user, own; // in seconds; `own` is this process, with io_uring's workers
    struct {
        bool is_listed;
        double idle, user;
    } cores[MAX_CPUS];
};

// `stat` is /proc/stat, or NULL if that cannot be opened.
void core_times_read(struct core_times *times, FILE *stat);
void core_times_now(struct core_times *times);

// The share of the time for which the fullest core was not idle, less what other programs did there
// in user mode. That takes in interrupts, io_uring's workers, and the threads of dm-crypt and md.
// If this process used a larger share of a quota of `quota_cpus`, it is that share.
double busiest_core(const struct core_times *before, const struct core_times *after,
                    double quota_cpus);

// The share of the time for which the job's threads did not sleep.
double awake_percent(struct cpu_share share);
