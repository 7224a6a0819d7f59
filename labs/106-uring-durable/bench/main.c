#include "durable_io.h"
#include "pool_io.h"
#include "record.h"
#include "storage/available.h"
#include "storage/storage_lab.h"

#include <string.h>

#define DURABLE_WRITES .write_percent = 100, .sync = SYNC_EACH_DATA

static const struct experiment depth = {
    .name = "depth",
    .title = "buffered sequential 4 KiB writes, each covered by an fdatasync",
    .axis = &axis_depth,
    .points = {1, 4, 16, 64, 256},
    .more_points = {1024},
    .metrics = {&metric_iops, &metric_p50, &metric_p99, &metric_cpu_per_op, &metric_flushes_per_op},
    .series =
        {
            {"linked", ENGINE(linked_io_run, DURABLE_WRITES)},
            {"group-commit", ENGINE(group_io_run, DURABLE_WRITES)},
            {"pool", ENGINE(pool_io_run, DURABLE_WRITES, .batch = 256)},
        },
};

static const struct experiment write_then_read = {
    .name = "write-then-read",
    .title = "4 KiB writes, each linked to an fdatasync, then as many cached reads",
    .axis = &axis_depth,
    .points = {1, 4, 16, 64, 256, 512},
    .metrics = {&metric_iops, &metric_write_iops, &metric_read_iops},
    .series = {{"linked", WRITE_THEN_READ(linked_io_run, SYNC_EACH_DATA)}},
};

static const struct lab lab = {
    .name = "106-uring-durable",
    .title = "durable writes: linked syncs and group commit",
    STORAGE_LAB,
    .can_run = uring_is_available,
    .experiments = {&depth, &write_then_read},
};

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "record") == 0)
        return record_main(argc - 1, argv + 1);
    return lab_main(&lab, argc, argv);
}
