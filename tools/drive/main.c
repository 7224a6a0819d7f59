// The program behind ./lab drive. docs/drive.md gives the method.
#include "cpu_share.h"
#include "engine.h"
#include "measure/report.h"
#include "sync_io.h"
#include "timeline.h"
#include "trials.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define SMALLEST_FILE (16 * MIB)

// The long write may take as long as all the trials together: five repeats of sixteen points.
enum { LONG_WRITE_IN_TRIALS = 80 };

// A series and fio on the same job. With NULL for an engine, both use the one that queues.
#define JOB(engine, ...) STORAGE_SERIES(measure_drive, engine, NULL, __VA_ARGS__)
#define WITH_FIO(name, ...)                                                                        \
    {name, JOB(__VA_ARGS__)},                                                                      \
    {                                                                                              \
        "fio-" name, JOB(__VA_ARGS__), .rival_of = (name)                                          \
    }
#define ONE_WRITE .random = true, .cache = CACHE_BYPASSED, .write_percent = 100, .one_pass = true
#define CPU_METRICS &metric_cpu_per_op, &metric_cpu_busy, &metric_cpu_wait

static const struct experiment depth = {
    .name = "depth",
    .title = "random 4 KiB reads, by requests in flight",
    .axis = &axis_depth,
    .points = {1, 2, 4, 8, 16, 32, 64, 128, 256},
    .metrics = {&metric_iops, &metric_mean_latency, CPU_METRICS},
    .series = {WITH_FIO("read", NULL, DIRECT_READS)},
};

static const struct experiment latency = {
    .name = "latency",
    .title = "one random 4 KiB operation at a time",
    .metrics = {&metric_iops, &metric_mean_latency, &metric_p50, &metric_p99, CPU_METRICS},
    .series = {WITH_FIO("read", sync_io_run, DIRECT_READS),
               WITH_FIO("write", sync_io_run, ONE_WRITE),
               WITH_FIO("synced-write", sync_io_run, ONE_WRITE, .sync = SYNC_EACH_DATA)},
};

static const struct experiment sequential = {
    .name = "sequential",
    .title = "1 MiB blocks in order, at depth 8",
    .metrics = {&metric_bandwidth, CPU_METRICS},
    .series = {WITH_FIO("read", NULL, LARGE_BLOCKS),
               WITH_FIO("write", NULL, LARGE_BLOCKS, ONE_DURABLE_PASS)},
};

static const struct experiment random_blocks = {
    .name = "random",
    .title = "random 4 KiB blocks, at depth 128",
    .metrics = {&metric_iops, CPU_METRICS},
    .series = {WITH_FIO("read", NULL, DIRECT_READS, .depth = 128),
               WITH_FIO("write", NULL, ONE_WRITE, .sync = SYNC_AT_END, .depth = 128)},
};

static const struct options *chosen;
static const struct queueing_engine *engine;

static bool has_an_engine(char reason[REASON_SIZE])
{
    engine = choose_engine(reason);
    return engine != NULL;
}

static int reserve_file(const char *dir, off_t size)
{
    char reason[REASON_SIZE];
    signal(SIGXFSZ, SIG_IGN); // so that a file size limit is an error with a message
    // A single page first, since reserving room in RAM would take that much memory.
    int error = scratch_reserve(storage_file(), dir, STAMPED_PAGE, reason);
    if (!error) {
        bool is_in_ram = scratch_is_in_ram(storage_file());
        storage_close();
        if (is_in_ram) {
            warnx("'%s' is in RAM, so there is no drive to judge (see --dir)", dir);
            return EXIT_USAGE;
        }
        error = scratch_reserve(storage_file(), dir, size, reason);
    }
    if (!error)
        return EXIT_SUCCESS;
    warnx("%s (see --dir and --size)", reason);
    return error == -EIO || error == -ENOMEM ? EXIT_FAILURE : EXIT_USAGE;
}

static void announce(const struct lab *lab, const struct options *options, off_t size)
{
    int64_t most = size + trials_most_written(lab, options, size);
    fprintf(stderr,
            "%sThis writes at most %s, all to one nameless scratch file of %s. Ctrl-C stops it.\n",
            options->events ? "notice\t" : "", size_text(most).text, size_text(size).text);
    if (options->events)
        fprintf(stderr, "parameter\tmost_written\t%lld\n", (long long)most);
}

static int open_and_fill(const struct lab *lab, const struct options *options)
{
    chosen = options;
    off_t size = options->size - options->size % MIB;
    if (size < SMALLEST_FILE) {
        warnx("the scratch file would be %s, and a drive needs at least %s (see --dir and --size)",
              size_text(options->size).text, size_text(SMALLEST_FILE).text);
        return EXIT_USAGE;
    }
    int status = reserve_file(options->dir, size);
    if (status != EXIT_SUCCESS)
        return status;
    announce(lab, options, size);
    trials_use(engine);
    if (options->events)
        report_fact("engine", "%s", engine->name);

    struct job_result result;
    timeline_record(storage_file(), engine->run, LONG_WRITE_IN_TRIALS * options->seconds,
                    options->events, &result);
    if (result.verdict == MEASURED)
        return EXIT_SUCCESS;
    warnx("%s: %s", result.verdict == SKIPPED ? "cannot run here" : "the long write failed",
          result.reason);
    storage_close();
    return result.verdict == SKIPPED ? EXIT_CANNOT_RUN : EXIT_FAILURE;
}

static void report_and_close(void)
{
    timeline_report(chosen);
    storage_close();
}

static const struct lab lab = {
    .name = "drive",
    .title = "the figures of a datasheet, and a long write",
    .uses_storage = true,
    .open = open_and_fill,
    .close = report_and_close,
    .can_run = has_an_engine,
    // Reads first, which gives the drive time to empty its cache after the long write.
    .experiments = {&depth, &latency, &sequential, &random_blocks},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
