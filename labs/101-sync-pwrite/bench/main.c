#include "storage/storage_lab.h"
#include "sync_io.h"

#define WARM_WRITES .write_percent = 100, .cache = CACHE_WARM
#define COLD_PASS .cache = CACHE_COLD, .one_pass = true

static const struct experiment block_size = {
    .name = "block-size",
    .title = "sequential I/O by block size",
    .axis = &axis_block_size,
    .points = {4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB},
    .more_points = {16 * MIB, 32 * MIB, 64 * MIB, 128 * MIB},
    .metrics = {&metric_iops, &metric_bandwidth, &metric_p50, &metric_p99},
    .series =
        {
            {"cached-read", ENGINE(sync_io_run, .cache = CACHE_WARM)},
            {"cached-write", ENGINE(sync_io_run, WARM_WRITES)},
            {"synced-write", ENGINE(sync_io_run, WARM_WRITES, .sync = SYNC_EACH_DATA)},
        },
};

static const struct experiment sync_cost = {
    .name = "sync-cost",
    .title = "sequential 4 KiB overwrites, by what follows each one",
    .metrics = {&metric_iops, &metric_p50, &metric_p99, &metric_p999, &metric_cpu_per_op},
    .series =
        {
            {"no-sync", ENGINE(sync_io_run, WARM_WRITES)},
            {"fdatasync", ENGINE(sync_io_run, WARM_WRITES, .sync = SYNC_EACH_DATA)},
            {"fsync", ENGINE(sync_io_run, WARM_WRITES, .sync = SYNC_EACH_FULL)},
        },
};

static const struct experiment patterns = {
    .name = "patterns",
    .title = "4 KiB operations on a file that starts outside the page cache",
    .metrics = {&metric_iops, &metric_p50, &metric_p99, &metric_p999, &metric_cpu_per_op},
    .series =
        {
            {"sequential-read", ENGINE(sync_io_run, COLD_PASS)},
            {"random-read", ENGINE(sync_io_run, COLD_PASS, .random = true)},
            {"mixed-70-30", ENGINE(sync_io_run, COLD_PASS, .random = true, .write_percent = 30)},
        },
};

static const struct experiment cached_read = {
    .name = "cached-read",
    .title = "random 4 KiB reads from the page cache",
    .metrics = {&metric_iops, &metric_p50, &metric_p99, &metric_p999, &metric_cpu_per_op},
    .series =
        {
            {"pread", ENGINE(sync_io_run, CACHED_READS)},
            {"fio", FIO("--ioengine=psync", CACHED_READS), .rival_of = "pread"},
        },
};

static const struct lab lab = {
    .name = "101-sync-pwrite",
    .title = "pwrite, pread and the page cache",
    STORAGE_LAB,
    .experiments = {&block_size, &sync_cost, &patterns, &cached_read},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
