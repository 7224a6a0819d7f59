#include "measure/topology.h"
#include "storage/available.h"
#include "storage/storage_lab.h"
#include "sync_io.h"
#include "tuned_io.h"

enum {
    REGISTERED = TUNE_FIXED_BUFFERS | TUNE_FIXED_FILE | TUNE_RING_FD,
    // SQPOLL excludes both TASKRUN flags, so there are two ways to have everything.
    TOGETHER = REGISTERED | TUNE_COOP_TASKRUN | TUNE_DEFER_TASKRUN | TUNE_SUBMIT_ALL,
    TOGETHER_POLLED = REGISTERED | TUNE_PIN_POLLER | TUNE_SUBMIT_ALL,
};

// The engine pins its poller to the last CPU that it may use. On a large machine that one is on
// another NUMA node or an efficiency core, so the engine is given two neighbouring cores.
static enum verdict measure_on_two_cores(struct trial *trial)
{
    run_on_places(0, 2);
    enum verdict verdict = measure_engine(trial);
    run_anywhere();
    return verdict;
}

#define PINNED(features, ...)                                                                      \
    STORAGE_SERIES(measure_on_two_cores, tuned_io_run, NULL, .engine_options = (features),         \
                   __VA_ARGS__)
#define TUNED(features, ...) ENGINE(tuned_io_run, .engine_options = (features), __VA_ARGS__)
#define FIO_REGISTERED "--ioengine=io_uring --fixedbufs --registerfiles"
#define DIRECT_32 DIRECT_READS, .depth = 32
#define CACHED_32 CACHED_READS, .depth = 32
#define CACHED_WRITES .write_percent = 100, .cache = CACHE_COLD, .one_pass = true

static const struct experiment features = {
    .name = "features",
    .title = "direct random 4 KiB reads at depth 32",
    .metrics = {&metric_iops, &metric_cpu_per_op, &metric_switches_per_op, &metric_p99},
    .series =
        {
            {"plain", TUNED(0, DIRECT_32)},
            {"fixed-buffers", TUNED(TUNE_FIXED_BUFFERS, DIRECT_32)},
            {"fixed-file", TUNED(TUNE_FIXED_FILE, DIRECT_32)},
            {"ring-fd", TUNED(TUNE_RING_FD, DIRECT_32)},
            {"coop-taskrun", TUNED(TUNE_COOP_TASKRUN, DIRECT_32)},
            {"single-issuer", TUNED(TUNE_SINGLE_ISSUER, DIRECT_32)},
            {"defer-taskrun", TUNED(TUNE_DEFER_TASKRUN, DIRECT_32)},
            {"submit-all", TUNED(TUNE_SUBMIT_ALL, DIRECT_32)},
            {"rounds-of-2", TUNED(0, DIRECT_32, .round = 2)},
            {"together", TUNED(TOGETHER, DIRECT_32, .round = 2)},
            {"fio", FIO(FIO_REGISTERED, DIRECT_32), .rival_of = "together"},
            {"fio-rounds-of-2", FIO(FIO_REGISTERED, DIRECT_32, .round = 2), .rival_of = "together"},
            {"fio-unbatched", FIO(FIO_REGISTERED FIO_UNBATCHED, DIRECT_32), .rival_of = "together"},
            {"sqpoll", TUNED(TUNE_SQPOLL, DIRECT_32)},
            {"sqpoll-pinned", PINNED(TUNE_PIN_POLLER, DIRECT_32)},
            {"sqpoll-shared", TUNED(TUNE_SHARE_POLLER, DIRECT_32)},
            {"together-sqpoll", PINNED(TOGETHER_POLLED, DIRECT_32)},
            {"iopoll", TUNED(TUNE_IOPOLL, DIRECT_32)},
            {"async", TUNED(TUNE_ASYNC, DIRECT_32)},
            {"async-2-workers", TUNED(TUNE_ASYNC | TUNE_FEW_WORKERS, DIRECT_32)},
        },
};

static const struct experiment rounds = {
    .name = "rounds",
    .title = "direct random 4 KiB reads at depth 32, by the most completions in a round",
    .axis = &axis_round,
    .points = {1, 2, 4, 8, 16, 32},
    .metrics = {&metric_iops, &metric_cpu_per_op},
    .series =
        {
            {"together", TUNED(TOGETHER, DIRECT_32)},
            {"fio", FIO(FIO_REGISTERED, DIRECT_32), .rival_of = "together"},
        },
};

static const struct experiment cached_reads = {
    .name = "cached-reads",
    .title = "random 4 KiB reads from the page cache, where no device hides the costs",
    .metrics = {&metric_iops, &metric_cpu_per_op, &metric_switches_per_op},
    .series =
        {
            {"pread", ENGINE(sync_io_run, CACHED_READS)},
            {"plain-depth-1", TUNED(0, CACHED_READS)},
            {"plain", TUNED(0, CACHED_32)},
            {"together", TUNED(TOGETHER, CACHED_32)},
            {"together-sqpoll", PINNED(TOGETHER_POLLED, CACHED_32)},
            {"async", TUNED(TUNE_ASYNC, CACHED_32)},
        },
};

static const struct experiment buffered_writes = {
    .name = "buffered-writes",
    .title = "sequential 4 KiB writes to the page cache, with no sync",
    .metrics = {&metric_iops, &metric_cpu_per_op, &metric_switches_per_op},
    .series =
        {
            {"pwrite", ENGINE(sync_io_run, CACHED_WRITES)},
            {"plain-depth-1", TUNED(0, CACHED_WRITES)},
            {"plain", TUNED(0, CACHED_WRITES, .depth = 32)},
            {"together", TUNED(TOGETHER, CACHED_WRITES, .depth = 32)},
        },
};

static const struct lab lab = {
    .name = "107-uring-tuned",
    .title = "io_uring's features, alone and together",
    STORAGE_LAB,
    .can_run = uring_is_available,
    .experiments = {&features, &rounds, &cached_reads, &buffered_writes},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
