#include "storage/fio.h"

#include "measure/metrics.h"
#include "measure/spawn.h"
#include "measure/units.h"
#include "storage/reach_check.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// Positions in fio's terse output, version 3, which never rescales its units. The fields of
// writes follow those of reads in the same order.
enum {
    FIELD_ERROR = 4,
    FIELD_KIB = 5,
    FIELD_RUNTIME_MS = 8,
    WRITE_FIELDS = 41,
    FIELD_USER_PERCENT = 87,
    FIELD_SYSTEM_PERCENT = 88,
    FIELD_CONTEXT_SWITCHES = 89,
    TERSE_FIELDS,
    FIELD_THREADS_MS = TERSE_FIELDS, // the sum of their runtimes, which only its JSON has
    FIELDS,
};

enum { COMMAND_SIZE = 1024 };

static unsigned thread_count(const struct job_plan *plan, const char *options)
{
    const char *given = strstr(options, "--numjobs=");
    if (given)
        return (unsigned)strtoul(strchr(given, '=') + 1, NULL, 10);
    return strstr(options, "=psync") || strstr(options, "=mmap") ? plan->depth : 1;
}

// fio gets the labs' batches. Its LFSR visits each block once without a map, as the labs' shuffle
// does, and it is spared most of its statistics. Its threads start one after another, and it
// divides all their work by one's runtime. So in a timed run all must stop when the first does.
static void compose(char command[COMMAND_SIZE], const struct trial *trial,
                    const struct scratch *file, const struct job_plan *plan, const char *options)
{
    static const char *const sync_options[] = {[SYNC_NEVER] = "",
                                               [SYNC_AT_END] = "--end_fsync=1",
                                               [SYNC_EACH_DATA] = "--fdatasync=1",
                                               [SYNC_EACH_FULL] = "--fsync=1"};
    unsigned threads = thread_count(plan, options);
    unsigned depth = plan->depth / threads;
    unsigned batch = workload_round(&(struct workload){.depth = depth, .round = plan->round});
    snprintf(command, COMMAND_SIZE,
             "fio --name=peer --output-format=terse,json --terse-version=3 --thread "
             "--group_reporting "
             "--filename=/proc/self/fd/%d --size=%lld --invalidate=0 --random_generator=lfsr "
             "--randseed=%u "
             "--disable_slat=1 --disable_clat=1 --disable_bw=1 --disk_util=0 "
             "--rw=%s%s --rwmixwrite=%u --bs=%zu --direct=%d --numjobs=%u --iodepth=%u "
             "--iodepth_batch_submit=%u --iodepth_batch_complete_max=%u "
             "--runtime=%.0fms %s %s %s",
             file->fd, (long long)file->size, (unsigned)trial->seed, plan->random ? "rand" : "",
             plan->write_percent == 0     ? "read"
             : plan->write_percent == 100 ? "write"
                                          : "rw",
             plan->write_percent, plan->block_size, plan->cache == CACHE_BYPASSED, threads, depth,
             batch, batch, trial->seconds * 1e3, plan->one_pass ? "" : "--time_based --exitall",
             sync_options[plan->sync], options);
}

// Notes and errors may stand before the line of results. The first is kept in `remark`.
static bool read_results(FILE *output, double fields[FIELDS], char remark[REASON_SIZE])
{
    int count = 0;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, output) > 0;) {
        if (strncmp(line, "3;fio-", 6) == 0) {
            char *rest = line;
            for (count = 0; rest && count < TERSE_FIELDS; count++)
                fields[count] = strtod(strsep(&rest, ";"), NULL);
        } else if (strstr(line, "\"job_runtime\" :")) {
            fields[FIELD_THREADS_MS] = strtod(strchr(line, ':') + 1, NULL);
        } else if (!remark[0]) {
            snprintf(remark, REASON_SIZE, "%.*s", (int)strcspn(line, "\n"), line);
        }
    }
    free(line);
    return count == TERSE_FIELDS && fields[FIELD_ERROR] == 0;
}

static enum verdict run_fio(struct trial *trial, char *command, int scratch_fd,
                            double fields[FIELDS])
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return trial_explain(trial, FAILED, "cannot start fio: %s", strerror(errno));
    pid_t child = spawn_words(command, ends[1], scratch_fd);
    close(ends[1]);
    FILE *output = child > 0 ? fdopen(ends[0], "r") : NULL;
    if (!output) {
        int error = child < 0 ? -child : errno;
        close(ends[0]);
        return error == ENOENT
                   ? trial_explain(trial, SKIPPED, "fio is not installed")
                   : trial_explain(trial, FAILED, "cannot start fio: %s", strerror(error));
    }
    char remark[REASON_SIZE] = "";
    bool complete = read_results(output, fields, remark);
    fclose(output);
    int status = 0;
    waitpid(child, &status, 0);

    if (status != 0 || !complete)
        return trial_explain(trial, SKIPPED, "fio did not finish: %s", remark);
    return MEASURED;
}

static void report(struct trial *trial, const double fields[FIELDS], size_t block_size)
{
    const double *reads = fields, *writes = fields + WRITE_FIELDS;
    double kib = reads[FIELD_KIB] + writes[FIELD_KIB];
    double operations = kib * KIB / (double)block_size;
    double seconds = fmax(reads[FIELD_RUNTIME_MS], writes[FIELD_RUNTIME_MS]) / 1e3;
    double cpu_percent = fields[FIELD_USER_PERCENT] + fields[FIELD_SYSTEM_PERCENT];
    double cpu_seconds = cpu_percent / 100 * fields[FIELD_THREADS_MS] / 1e3;
    trial_report(trial, &metric_iops, operations / seconds);
    trial_report(trial, &metric_bandwidth, kib / KIB / seconds);
    trial_report(trial, &metric_cpu_per_op, cpu_seconds * 1e6 / operations);
    trial_report(trial, &metric_switches_per_op, fields[FIELD_CONTEXT_SWITCHES] / operations);
}

enum verdict fio_measure(struct trial *trial, struct scratch *file, struct job_plan plan,
                         const char *options)
{
    int error = scratch_prepare(file, plan.cache, trial->reason);
    if (error)
        return error == -EOPNOTSUPP ? SKIPPED : FAILED;
    char command[COMMAND_SIZE];
    compose(command, trial, file, &plan, options);
    double fields[FIELDS] = {0};
    struct device_counters before = device_counters(file->fd);
    enum verdict verdict = run_fio(trial, command, file->fd, fields);
    if (verdict == MEASURED)
        verdict = check_reach(trial, file->fd, plan, device_counters_since(file->fd, before),
                              (uint64_t)fields[FIELD_KIB] * KIB,
                              (uint64_t)fields[WRITE_FIELDS + FIELD_KIB] * KIB);
    if (verdict == MEASURED)
        report(trial, fields, plan.block_size);
    // fio's writes carry no stamps.
    if (plan.write_percent > 0 && scratch_refill(file, trial->reason))
        return FAILED;
    return verdict;
}
