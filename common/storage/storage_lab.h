// What a storage lab's main.c is written with: a series is an engine and a plan.
#pragma once

#include "measure/metrics.h"
#include "measure/units.h"
#include "storage/job_run.h"

// The experiment's axis says which field of the plan x sets.
extern const struct axis axis_block_size, axis_depth, axis_threads, axis_batch, axis_round;

extern const struct metric metric_achieved_depth, metric_submit_latency, metric_completion_latency,
    metric_request_size, metric_flushes_per_op, metric_write_iops, metric_read_iops;

struct storage_series {
    io_engine *engine;
    const char *fio_options; // separated by spaces
    struct job_plan plan;
};

#define STORAGE_SERIES(measure_, engine_, fio_options_, ...)                                       \
    .measure = (measure_), .detail = &(const struct storage_series)                                \
    {                                                                                              \
        (engine_), (fio_options_),                                                                 \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

// Series. The last arguments initialise a struct job_plan.
#define ENGINE(engine, ...) STORAGE_SERIES(measure_engine, engine, NULL, __VA_ARGS__)
#define FIO(options, ...) STORAGE_SERIES(measure_fio, NULL, options, __VA_ARGS__)
// fio gets the labs' batches, unless these follow its options. They are its own: one at a time.
#define FIO_UNBATCHED " --iodepth_batch_submit=1 --iodepth_batch_complete_max=1"
#define WRITE_THEN_READ(engine, policy)                                                            \
    STORAGE_SERIES(measure_write_then_read, engine, NULL, .write_percent = 100, .sync = (policy))

// Plans that several labs use.
#define DIRECT_READS .random = true, .cache = CACHE_BYPASSED
#define CACHED_READS .random = true, .cache = CACHE_WARM
#define ONE_DURABLE_PASS .write_percent = 100, .sync = SYNC_AT_END, .one_pass = true

// The members of struct lab that all storage labs share.
#define STORAGE_LAB .uses_storage = true, .open = storage_open, .close = storage_close

int storage_open(const struct lab *lab, const struct options *options);
void storage_close(void);

// The file that is measured, for a program that opens it in its own way.
struct scratch *storage_file(void);

// The series' plan at the trial's x.
struct job_plan storage_plan(const struct trial *trial);

enum verdict measure_engine(struct trial *trial);
enum verdict measure_fio(struct trial *trial);

// Synced writes for the trial's time, then as many random reads from the page cache.
enum verdict measure_write_then_read(struct trial *trial);

// For a lab that measures something more: runs the trial's plan and reports the usual metrics.
enum verdict measure_job(struct trial *trial, io_engine *engine, struct job_result *result);
enum verdict measure_job_from(struct trial *trial, io_engine *engine, uint64_t first_block,
                              struct job_result *result);
