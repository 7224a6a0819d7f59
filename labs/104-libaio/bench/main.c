#include "aio_io.h"
#include "storage/available.h"
#include "storage/storage_lab.h"

#define UNCACHED_READS .random = true, .cache = CACHE_COLD, .one_pass = true

static const struct experiment depth = {
    .name = "depth",
    .title = "direct random 4 KiB reads, by requests in flight",
    .axis = &axis_depth,
    .points = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024},
    .metrics = {&metric_iops, &metric_submit_latency, &metric_completion_latency,
                &metric_mean_latency, &metric_p99, &metric_cpu_per_op},
    .series =
        {
            {"libaio", ENGINE(aio_io_run, DIRECT_READS)},
            {"fio", FIO("--ioengine=libaio", DIRECT_READS), .rival_of = "libaio"},
            {"fio-unbatched", FIO("--ioengine=libaio" FIO_UNBATCHED, DIRECT_READS),
             .rival_of = "libaio"},
        },
};

static const struct experiment buffered_submit = {
    .name = "buffered-submit",
    .title = "random 4 KiB reads that miss the page cache, with and without O_DIRECT",
    .axis = &axis_depth,
    .points = {1, 4, 16, 64},
    .metrics = {&metric_iops, &metric_submit_latency, &metric_completion_latency},
    .series =
        {
            {"direct", ENGINE(aio_io_run, DIRECT_READS)},
            {"buffered", ENGINE(aio_io_run, UNCACHED_READS)},
        },
};

static const struct lab lab = {
    .name = "104-libaio",
    .title = "asynchronous I/O with libaio",
    STORAGE_LAB,
    .can_run = aio_is_available,
    .experiments = {&depth, &buffered_submit},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
