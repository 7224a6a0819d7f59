#include "aio_io.h"
#include "count_calls.h"
#include "pool_io.h"
#include "storage/available.h"
#include "storage/storage_lab.h"
#include "sync_io.h"
#include "uring_io.h"

static const struct metric metric_syscalls_per_op = {"syscalls_per_op", "1"};

static io_engine *counted_engine;
static uint64_t counted_calls;

static int run_counted(struct io_job *job)
{
    uint64_t before = system_calls_of_this_thread();
    int error = counted_engine(job);
    counted_calls = system_calls_of_this_thread() - before;
    return error;
}

// For the engines with one thread. A pool's futex calls are made inside libc, out of sight.
static enum verdict measure_counted(struct trial *trial)
{
    counted_engine = ((const struct storage_series *)trial->series->detail)->engine;
    struct job_result result;
    enum verdict verdict = measure_job(trial, run_counted, &result);
    if (verdict == MEASURED)
        trial_report(trial, &metric_syscalls_per_op,
                     (double)counted_calls / (double)result.latency.count);
    return verdict;
}

#define COUNTED(engine, ...) STORAGE_SERIES(measure_counted, engine, NULL, __VA_ARGS__)
#define DIRECT_PASS ONE_DURABLE_PASS, .cache = CACHE_BYPASSED
#define DIRECT_32 .cache = CACHE_BYPASSED, .depth = 32

static const struct experiment depth = {
    .name = "depth",
    .title = "direct random 4 KiB reads, by requests in flight",
    .axis = &axis_depth,
    .points = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024},
    .metrics = {&metric_iops, &metric_mean_latency, &metric_p99, &metric_achieved_depth,
                &metric_cpu_per_op, &metric_syscalls_per_op},
    .series =
        {
            {"io_uring", COUNTED(uring_io_run, DIRECT_READS)},
            {"fio", FIO("--ioengine=io_uring", DIRECT_READS), .rival_of = "io_uring"},
            {"fio-unbatched", FIO("--ioengine=io_uring" FIO_UNBATCHED, DIRECT_READS),
             .rival_of = "io_uring"},
            {"libaio", COUNTED(aio_io_run, DIRECT_READS)},
            {"pool", ENGINE(pool_io_run, DIRECT_READS, .batch = 256)},
            {"pread", COUNTED(sync_io_run, DIRECT_READS), .only_first_x = true},
        },
};

static const struct experiment write_size = {
    .name = "write-size",
    .title = "direct sequential overwrites, with one sync at the end",
    .axis = &axis_block_size,
    .points = {4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB},
    .more_points = {8 * MIB},
    .metrics = {&metric_bandwidth, &metric_iops, &metric_request_size, &metric_cpu_per_op},
    .series =
        {
            {"pwrite", ENGINE(sync_io_run, DIRECT_PASS)},
            {"io_uring-depth-1", ENGINE(uring_io_run, DIRECT_PASS)},
            {"io_uring-depth-16", ENGINE(uring_io_run, DIRECT_PASS, .depth = 16)},
        },
};

static const struct experiment patterns = {
    .name = "patterns",
    .title = "direct 4 KiB operations at depth 32",
    .metrics = {&metric_iops, &metric_p50, &metric_p99, &metric_cpu_per_op},
    .series =
        {
            {"sequential-read", ENGINE(uring_io_run, DIRECT_32)},
            {"random-read", ENGINE(uring_io_run, DIRECT_32, .random = true)},
            {"mixed-70-30", ENGINE(uring_io_run, DIRECT_32, .random = true, .write_percent = 30)},
        },
};

static const struct lab lab = {
    .name = "105-uring-basics",
    .title = "io_uring: two rings and one system call",
    STORAGE_LAB,
    .can_run = uring_is_available,
    .experiments = {&depth, &write_size, &patterns},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
