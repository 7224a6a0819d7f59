#include "iostat.h"
#include "known_disk.h"
#include "measure/report.h"
#include "storage/available.h"
#include "storage/guest_drives.h"
#include "storage/storage_lab.h"
#include "sync_io.h"
#include "uring_io.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/utsname.h>

static const struct metric metric_busy = {"device_busy", "%"};
static const struct metric metric_await = {"await", "ms"};
static const struct metric metric_read_wait = {"read_wait", "ms"};
static const struct metric metric_write_wait = {"write_wait", "ms"};
static const struct metric metric_sync_time = {"sync_time", "ms"};
static const struct axis axis_total = {"total size", 256 * KIB, 8 * MIB, 256 * KIB, true};
static const struct axis axis_write_size = {"write size", 4 * KIB, 512 * KIB, 4 * KIB, true};

struct disk_series {
    struct queue_settings settings;
    io_engine *engine;
    struct job_plan plan;
    bool by_iostat; // the kernel's view of the job, and not the program's
};

static struct scratch disk;
static const struct disk_series *current;
static struct disk_stat change;
static struct job_result result;

// The harness also uses the disk, before and after the engine, and that must not be counted.
static int counted_engine(struct io_job *job)
{
    struct disk_stat before, after;
    int error = disk_stat_read(GUEST_KNOWN_DISK, &before);
    if (!error)
        error = current->engine(job);
    if (!error)
        error = disk_stat_read(GUEST_KNOWN_DISK, &after);
    if (!error)
        change = disk_stat_since(after, before);
    return error;
}

static enum verdict run(struct trial *trial, struct job_plan plan, struct job_limits limits)
{
    current = trial->series->detail;
    if (known_disk_set(current->settings, trial->reason))
        return FAILED;
    limits.seed = trial->seed;
    job_run(&disk, counted_engine, plan, limits, &result);
    return trial_explain(trial, result.verdict, "%s", result.reason);
}

static struct job_plan plan_of(const struct trial *trial)
{
    return ((const struct disk_series *)trial->series->detail)->plan;
}

static double seconds_taken(void)
{
    return (double)result.used.wall_ns / NS_PER_SECOND;
}

static enum verdict measure_depth(struct trial *trial)
{
    struct job_plan plan = plan_of(trial);
    plan.depth = (unsigned)trial->x;
    // Twice the usual time, since each request takes so much of it.
    enum verdict verdict = run(trial, plan, (struct job_limits){.seconds = 2 * trial->seconds});
    if (verdict != MEASURED)
        return verdict;
    if (current->by_iostat) {
        struct disk_rates rates = disk_rates_of(change, seconds_taken());
        trial_report(trial, &metric_iops, rates.read.requests);
        trial_report(trial, &metric_await, rates.read.await_ms);
        trial_report(trial, &metric_achieved_depth, rates.queue_length);
        trial_report(trial, &metric_busy, rates.busy * 100);
    } else {
        double reads = (double)result.latency.count, waited = (double)result.latency.sum;
        trial_report(trial, &metric_iops, reads / seconds_taken());
        trial_report(trial, &metric_await, waited / reads / 1e6);
        trial_report(trial, &metric_achieved_depth, waited / (double)result.used.wall_ns);
    }
    return MEASURED;
}

static enum verdict measure_merging(struct trial *trial)
{
    struct job_plan plan = plan_of(trial);
    plan.block_size = (size_t)trial->x;
    enum verdict verdict = run(trial, plan, (struct job_limits){.operations = 8});
    if (verdict == MEASURED)
        trial_report(trial, &metric_request_size,
                     disk_rates_of(change, seconds_taken()).write.request_size / KIB);
    return verdict;
}

static struct {
    int fd, error;
    atomic_bool must_stop;
    uint64_t reads, waited_ns;
} reader;

// From the end of the disk, where the job does not write.
static void *read_until_stopped(void *unused)
{
    static alignas(4096) char block[4096];
    do {
        uint64_t start = now_ns();
        off_t offset = 32 * MIB + (off_t)(reader.reads * 97 % 4096 * sizeof block);
        if (pread(reader.fd, block, sizeof block, offset) != (ssize_t)sizeof block)
            reader.error = -EIO;
        reader.waited_ns += now_ns() - start;
        reader.reads++;
    } while (!reader.must_stop && !reader.error);
    return unused;
}

static int writer_beside_a_reader(struct io_job *job)
{
    reader.fd = job->fd;
    reader.reads = reader.waited_ns = 0;
    reader.must_stop = false;
    pthread_t thread;
    int error = -pthread_create(&thread, NULL, read_until_stopped, NULL);
    if (error)
        return error;
    error = uring_io_run(job);
    reader.must_stop = true;
    pthread_join(thread, NULL);
    return error ? error : reader.error;
}

static enum verdict measure_scheduler(struct trial *trial)
{
    enum verdict verdict =
        run(trial, plan_of(trial), (struct job_limits){.seconds = 3 * trial->seconds});
    if (verdict == MEASURED) {
        trial_report(trial, &metric_read_wait,
                     (double)reader.waited_ns / (double)reader.reads / 1e6);
        trial_report(trial, &metric_write_wait,
                     (double)result.latency.sum / (double)result.latency.count / 1e6);
        trial_report(trial, &metric_iops, (double)result.latency.count / seconds_taken());
    }
    return verdict;
}

static enum verdict measure_dirty(struct trial *trial)
{
    struct job_plan plan = plan_of(trial);
    uint64_t writes = (uint64_t)trial->x / plan.block_size;
    enum verdict verdict = run(trial, plan, (struct job_limits){.operations = writes});
    if (verdict == MEASURED) {
        double in_pwrite = (double)result.latency.sum / NS_PER_SECOND;
        trial_report(trial, &metric_bandwidth, (double)trial->x / MIB / in_pwrite);
        trial_report(trial, &metric_sync_time, (seconds_taken() - in_pwrite) * 1e3);
    }
    return verdict;
}

#define ON_DISK(measure, ...)                                                                      \
    measure, &(const struct disk_series)                                                           \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define DIRECT_WRITES .write_percent = 100, .cache = CACHE_BYPASSED
#define BUFFERED_WRITES .write_percent = 100, .cache = CACHE_COLD, .sync = SYNC_AT_END
#define READS_UNDER(name, by_iostat)                                                               \
    ON_DISK(measure_depth, {name, .no_merges = true}, uring_io_run, {DIRECT_READS}, by_iostat)
#define FLOOD_UNDER(name, requests)                                                                \
    ON_DISK(measure_scheduler, {name, requests, .no_merges = true}, writer_beside_a_reader,        \
            {DIRECT_WRITES, .random = true, .depth = 64})
// Requests of 16 KiB make the disk much slower than the page cache, even in an emulated guest.
#define DIRTY_UP_TO(mib)                                                                           \
    ON_DISK(measure_dirty, {.largest_kib = 16, .dirty_limit_mib = (mib)}, sync_io_run,             \
            {BUFFERED_WRITES, .block_size = 64 * KIB})

static const struct experiment depth = {
    .name = "depth",
    .title = "direct random 4 KiB reads from a disk that takes 5 ms, and 8 at once",
    .axis = &axis_depth,
    .points = {1, 2, 4, 8, 16, 32},
    .more_points = {64, 128},
    .metrics = {&metric_iops, &metric_await, &metric_achieved_depth, &metric_busy},
    .series =
        {
            {"program", READS_UNDER("none", false)},
            {"iostat", READS_UNDER("none", true)},
            {"iostat-deadline", READS_UNDER("mq-deadline", true)},
        },
};

static const struct experiment merging = {
    .name = "merging",
    .title = "eight neighbouring writes, to a disk that takes requests of up to 64 KiB",
    .axis = &axis_write_size,
    .points = {4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB},
    .metrics = {&metric_request_size},
    .series =
        {
            {"direct", ON_DISK(measure_merging, {0}, sync_io_run, {DIRECT_WRITES})},
            {"direct-batch",
             ON_DISK(measure_merging, {0}, uring_io_run, {DIRECT_WRITES, .depth = 8})},
            {"buffered", ON_DISK(measure_merging, {0}, sync_io_run, {BUFFERED_WRITES})},
        },
};

static const struct experiment schedulers = {
    .name = "schedulers",
    .title = "one read at a time, beside 64 direct random writes at a time",
    .metrics = {&metric_read_wait, &metric_write_wait, &metric_iops},
    .series =
        {
            {"none", FLOOD_UNDER("none", 0)},
            {"mq-deadline", FLOOD_UNDER("mq-deadline", 256)},
            {"kyber", FLOOD_UNDER("kyber", 256)},
            {"bfq", FLOOD_UNDER("bfq", 256)},
        },
};

static const struct experiment dirty = {
    .name = "dirty",
    .title = "buffered 64 KiB writes, and then a sync, by the limit on dirty memory",
    .axis = &axis_total,
    .points = {MIB, 2 * MIB, 4 * MIB, 8 * MIB},
    .metrics = {&metric_bandwidth, &metric_sync_time},
    .series = {{"high-limit", DIRTY_UP_TO(128)}, {"low-limit", DIRTY_UP_TO(2)}},
};

static int open_disk(const struct lab *lab, const struct options *options)
{
    (void)lab;
    char reason[REASON_SIZE];
    int error = known_disk_open(&disk, reason);
    if (error) {
        warnx("cannot run here: %s", reason);
        return EXIT_CANNOT_RUN;
    }
    if (options->events) {
        report_fact("drive", "null_blk, %d ms, depth %d", KNOWN_LATENCY_MS, KNOWN_DEPTH);
        struct utsname system;
        if (uname(&system) == 0)
            report_fact("drive_kernel", "%s", system.release);
        report_fact("emulated", "true");
    }
    return EXIT_SUCCESS;
}

static void close_disk(void)
{
    char reason[REASON_SIZE];
    if (known_disk_set((struct queue_settings){0}, reason))
        warnx("%s", reason);
    scratch_close(&disk);
}

static const struct lab lab = {
    .name = "110-block-layer",
    .title = "the block layer: queues, merges, schedulers and writeback",
    .open = open_disk,
    .close = close_disk,
    .can_run = uring_is_available,
    .experiments = {&depth, &merging, &schedulers, &dirty},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
