// CPU time and context switches.
#pragma once

#include "base/clock.h"

#include <sys/resource.h>

// What the whole process has used so far. io_uring's workers and its polling thread are threads
// of the process, so their time counts.
struct usage {
    uint64_t wall_ns;
    uint64_t cpu_ns;
    uint64_t context_switches;
};

static inline struct usage usage_now(void)
{
    struct rusage self;
    getrusage(RUSAGE_SELF, &self);
    struct usage usage;
    usage.context_switches = (uint64_t)(self.ru_nvcsw + self.ru_nivcsw);
    usage.cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    usage.wall_ns = now_ns();
    return usage;
}
