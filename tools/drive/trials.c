#include "trials.h"

#include "cpu_share.h"
#include "measure/options.h"
#include "measure/shuffle.h"
#include "storage/fio.h"

#include <stdio.h>

static const struct queueing_engine *queueing;
static io_engine *trial_engine;
static struct cpu_share cpu;

void trials_use(const struct queueing_engine *engine)
{
    queueing = engine;
}

// How much of the file's start a trial uses. Reads range over all of it. Writes make at most one
// pass over a small part, which bounds both the wear and the time that it takes to read them back.
static off_t span_of(const struct job_plan *plan, off_t file_size)
{
    if (plan->write_percent == 0)
        return file_size;
    off_t span = file_size < 16 * GIB ? file_size / 16 : GIB;
    span = span < MIB ? MIB : span - span % MIB;
    return plan->depth > 1 ? span : span / 4;
}

int64_t trials_most_written(const struct lab *lab, const struct options *options, off_t file_size)
{
    int64_t most = 0, points[MAX_POINTS];
    for (int index = 0; lab->experiments[index]; index++) {
        const struct experiment *experiment = lab->experiments[index];
        for (const struct series *series = experiment->series; series->name; series++) {
            const struct storage_series *detail = series->detail;
            if (detail->plan.write_percent == 0 || !options_select(options, experiment, series))
                continue;
            int passes = series->rival_of ? 2 : 1; // after fio, the stamps are written again
            most += span_of(&detail->plan, file_size) * passes * options->repeats *
                    options_points(options, experiment, points);
        }
    }
    return most;
}

static int run_watched(struct io_job *job)
{
    return run_with_cpu_share(trial_engine, job, &cpu);
}

static enum verdict measure_ours(struct trial *trial, io_engine *engine, uint64_t first_block)
{
    trial_engine = engine ? engine : queueing->run;
    struct job_result result;
    enum verdict verdict = measure_job_from(trial, run_watched, first_block, &result);
    trial_report(trial, &metric_cpu_busy, cpu.busy);
    trial_report(trial, &metric_cpu_wait, cpu.wait);
    return verdict;
}

static enum verdict measure_rival(struct trial *trial, bool queues, struct job_plan plan,
                                  off_t offset)
{
    char options[128];
    snprintf(options, sizeof options, "--ioengine=%s --offset=%lld --size=%lld",
             queues ? queueing->name : "psync", (long long)offset,
             (long long)(storage_file()->size - offset));
    enum verdict verdict = fio_measure(trial, storage_file(), plan, options);
    // fio is spared its latency statistics. One at a time, the mean follows from the rate.
    if (!queues && trial->experiment->metrics[0] == &metric_iops)
        trial_report(trial, &metric_mean_latency, 1e6 / trial->values[0]);
    return verdict;
}

enum verdict measure_drive(struct trial *trial)
{
    // The labs give each series of a repeat the same offsets. Here a trial would then find the
    // blocks of the one before it in the drive's cache.
    static uint64_t trials;
    trial->seed = scramble(trial->seed + trials++);

    const struct storage_series *series = trial->series->detail;
    struct job_plan plan = storage_plan(trial);
    struct scratch *file = storage_file();
    off_t whole = file->size;
    uint64_t first_block = 0;
    if (!plan.random && plan.write_percent == 0)
        first_block = trial->seed % ((uint64_t)whole / plan.block_size / 2);

    file->size = span_of(&plan, whole);
    enum verdict verdict =
        trial->series->rival_of
            ? measure_rival(trial, !series->engine, plan, (off_t)(first_block * plan.block_size))
            : measure_ours(trial, series->engine, first_block);
    file->size = whole;
    return verdict;
}
