#include "storage/storage_lab.h"

#include "measure/options.h"
#include "storage/fio.h"
#include "storage/reach_check.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

const struct axis axis_block_size = {"block size", 4 * KIB, 128 * MIB, 4 * KIB, true};
const struct axis axis_depth = {"depth", 1, 4096, 1, false};
const struct axis axis_threads = {"thread count", 1, 4096, 1, false};
const struct axis axis_batch = {"task size", 1, MIB, 1, false};
const struct axis axis_round = {"round size", 1, 4096, 1, false};

const struct metric metric_achieved_depth = {"achieved_depth", "1"};
const struct metric metric_submit_latency = {"submit_latency", "us"};
const struct metric metric_completion_latency = {"completion_latency", "us"};
const struct metric metric_request_size = {"request_size", "KiB"};
const struct metric metric_flushes_per_op = {"flushes_per_op", "1"};
const struct metric metric_write_iops = {"write_iops", "1/s"};
const struct metric metric_read_iops = {"read_iops", "1/s"};

static struct scratch file;

static int64_t largest_block(const struct lab *lab, const struct options *options)
{
    int64_t largest = 0, points[MAX_POINTS];
    for (int index = 0; lab->experiments[index]; index++) {
        const struct experiment *experiment = lab->experiments[index];
        int count = options_points(options, experiment, points);
        for (int i = 0; experiment->axis == &axis_block_size && i < count; i++)
            largest = points[i] > largest ? points[i] : largest;
    }
    return largest;
}

int storage_open(const struct lab *lab, const struct options *options)
{
    int64_t block = largest_block(lab, options);
    if (block > options->size) {
        warnx("a block of %s does not fit in a file of %s: raise --size, or choose with --at",
              size_text(block).text, size_text(options->size).text);
        return EXIT_USAGE;
    }
    signal(SIGXFSZ, SIG_IGN); // so that a file size limit is an error with a message
    char reason[REASON_SIZE];
    int error = scratch_open(&file, options->dir, options->size, reason);
    if (error) {
        warnx("%s (see --dir and --size)", reason);
        return error == -EIO || error == -ENOMEM ? EXIT_FAILURE : EXIT_USAGE;
    }
    if (scratch_is_in_ram(&file) && !options->events)
        warnx("'%s' is in RAM, so these figures describe no disk (see --dir)", options->dir);
    return EXIT_SUCCESS;
}

void storage_close(void)
{
    scratch_close(&file);
}

struct scratch *storage_file(void)
{
    return &file;
}

struct job_plan storage_plan(const struct trial *trial)
{
    const struct storage_series *series = trial->series->detail;
    const struct axis *axis = trial->experiment->axis;
    struct job_plan plan = series->plan;
    if (axis == &axis_block_size)
        plan.block_size = (size_t)trial->x;
    else if (axis == &axis_batch)
        plan.batch = (unsigned)trial->x;
    else if (axis == &axis_round)
        plan.round = (unsigned)trial->x;
    else if (axis)
        plan.depth = (unsigned)trial->x;
    return plan_with_defaults(plan);
}

struct run {
    io_engine *engine;
    struct job_plan plan;
    struct job_limits limits;
    struct job_result *result;
};

static void *run_in_thread(void *argument)
{
    struct run *run = argument;
    job_run(&file, run->engine, run->plan, run->limits, run->result);
    return NULL;
}

// Each job gets a new thread. io_uring sizes a thread's worker pool by the first ring that the
// thread creates, so a job at depth 1 would otherwise throttle every deeper one after it.
static enum verdict run_job(struct trial *trial, struct run run)
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_in_thread, &run);
    if (error) {
        trial_explain(trial, FAILED, "cannot start a thread: %s", strerror(error));
        return FAILED;
    }
    pthread_join(thread, NULL);
    return trial_explain(trial, run.result->verdict, "%s", run.result->reason);
}

static double per_second(uint64_t count, uint64_t nanoseconds)
{
    return (double)count * NS_PER_SECOND / (double)nanoseconds;
}

static void report_device(struct trial *trial, const struct job_result *result)
{
    const struct device_counters *device = &result->device;
    if (device->known && device->write_requests > 0)
        trial_report(trial, &metric_request_size,
                     (double)device->written_bytes / KIB / (double)device->write_requests);
    if (device->known && device->counts_flushes)
        trial_report(trial, &metric_flushes_per_op,
                     (double)device->flushes / (double)result->latency.count);
    for (const struct metric *const *metric = trial->experiment->metrics; *metric; metric++)
        if (!device->known &&
            (*metric == &metric_request_size || *metric == &metric_flushes_per_op))
            trial_explain(
                trial, MEASURED,
                "%s only: the disk under the file is unknown, or keeps no counters; use a "
                "folder on ext4, XFS or Btrfs (--dir)",
                (*metric)->name);
        else if (!device->counts_flushes && *metric == &metric_flushes_per_op)
            trial_explain(trial, MEASURED,
                          "flushes_per_op only: Linux counts no flushes for this kind of disk");
}

enum verdict measure_job(struct trial *trial, io_engine *engine, struct job_result *result)
{
    return measure_job_from(trial, engine, 0, result);
}

enum verdict measure_job_from(struct trial *trial, io_engine *engine, uint64_t first_block,
                              struct job_result *result)
{
    struct job_plan plan = storage_plan(trial);
    struct job_limits limits = {
        .seconds = trial->seconds, .seed = trial->seed, .first_block = first_block};
    enum verdict verdict = run_job(trial, (struct run){engine, plan, limits, result});
    if (verdict == MEASURED)
        verdict = check_reach(trial, file.fd, plan, result->device,
                              (result->latency.count - result->writes) * plan.block_size,
                              result->writes * plan.block_size);
    if (verdict != MEASURED)
        return verdict;

    const struct histogram *latency = &result->latency;
    double count = (double)latency->count;
    double iops = per_second(latency->count, result->used.wall_ns);
    trial_report(trial, &metric_iops, iops);
    trial_report(trial, &metric_bandwidth, iops * (double)plan.block_size / MIB);
    trial_report(trial, &metric_mean_latency, (double)latency->sum / count / 1e3);
    trial_report(trial, &metric_p50, histogram_percentile(latency, 50) / 1e3);
    trial_report(trial, &metric_p99, histogram_tail(latency, 99) / 1e3);
    trial_report(trial, &metric_p999, histogram_tail(latency, 99.9) / 1e3);
    trial_report(trial, &metric_cpu_per_op, (double)result->used.cpu_ns / count / 1e3);
    trial_report(trial, &metric_switches_per_op, (double)result->used.context_switches / count);
    trial_report(trial, &metric_achieved_depth,
                 (double)latency->sum / (double)result->used.wall_ns);
    if (result->submit_ns > 0) {
        trial_report(trial, &metric_submit_latency, (double)result->submit_ns / count / 1e3);
        trial_report(trial, &metric_completion_latency,
                     (double)(latency->sum - result->submit_ns) / count / 1e3);
    }
    report_device(trial, result);
    return MEASURED;
}

enum verdict measure_engine(struct trial *trial)
{
    const struct storage_series *series = trial->series->detail;
    struct job_result result;
    return measure_job(trial, series->engine, &result);
}

enum verdict measure_fio(struct trial *trial)
{
    const struct storage_series *series = trial->series->detail;
    return fio_measure(trial, &file, storage_plan(trial), series->fio_options);
}

enum verdict measure_write_then_read(struct trial *trial)
{
    const struct storage_series *series = trial->series->detail;
    struct job_plan plan = storage_plan(trial);
    plan.cache = CACHE_WARM; // as it is after buffered writes; and it stays so for the reads
    struct job_result writes, reads;
    struct job_limits limits = {.seconds = trial->seconds, .seed = trial->seed};
    enum verdict verdict = run_job(trial, (struct run){series->engine, plan, limits, &writes});
    if (verdict != MEASURED)
        return verdict;

    plan.write_percent = 0;
    plan.random = true;
    uint64_t count = writes.latency.count;
    limits = (struct job_limits){.operations = count, .seed = trial->seed};
    verdict = run_job(trial, (struct run){series->engine, plan, limits, &reads});
    if (verdict != MEASURED)
        return verdict;

    trial_report(trial, &metric_write_iops, per_second(count, writes.used.wall_ns));
    trial_report(trial, &metric_read_iops, per_second(count, reads.used.wall_ns));
    trial_report(trial, &metric_iops,
                 per_second(2 * count, writes.used.wall_ns + reads.used.wall_ns));
    return MEASURED;
}
