#include "timeline.h"

#include "cpu_share.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// When the samples run out, neighbours merge. So any run ends with 64 to 128 of them, and two runs
// share their times.
enum { SAMPLES = 128, FIRST_SAMPLE_NS = NS_PER_SECOND / 64 };

// Reading back is seldom slower than writing, and never by this much on a drive that works.
enum { READ_BACK_PATIENCE = 10 };

static struct {
    struct scratch *file;
    io_engine *engine;
    struct io_source source; // the one that this file listens in on
    double seconds;
    bool show_progress;
    uint64_t started_ns, elapsed_ns, sample_ns;
    uint64_t bytes[SAMPLES];
    off_t written;
    struct cpu_share cpu;
} timeline;

static void progress(double fraction, const char *stage)
{
    if (timeline.show_progress)
        fprintf(stderr, "progress\t%d\t100\t%s\n", (int)(100 * fmin(fraction, 1)), stage);
}

static void merge_samples(void)
{
    for (size_t i = 0; i < SAMPLES / 2; i++)
        timeline.bytes[i] = timeline.bytes[2 * i] + timeline.bytes[2 * i + 1];
    memset(timeline.bytes + SAMPLES / 2, 0, sizeof timeline.bytes / 2);
    timeline.sample_ns *= 2;
}

static void done(struct io_job *job, struct io_request *request, int error)
{
    timeline.elapsed_ns = now_ns() - timeline.started_ns;
    while (timeline.elapsed_ns / timeline.sample_ns >= SAMPLES)
        merge_samples();
    uint64_t *sample = &timeline.bytes[timeline.elapsed_ns / timeline.sample_ns];
    if (*sample == 0)
        progress(fmax((double)timeline.written / (double)timeline.file->size,
                      (double)timeline.elapsed_ns / NS_PER_SECOND / timeline.seconds),
                 "the long write");
    *sample += request->length;
    timeline.written += (off_t)request->length;
    timeline.source.done(job, request, error);
}

static int run_recorded(struct io_job *job)
{
    timeline.source = job->source;
    job->source.done = done;
    timeline.started_ns = now_ns();
    int error = run_with_cpu_share(timeline.engine, job, &timeline.cpu);
    timeline.file->size = timeline.written; // before job_run() reads it back
    progress(1, "reading it back");
    expect_within(READ_BACK_PATIENCE * timeline.seconds);
    return error;
}

void timeline_record(struct scratch *file, io_engine *engine, double seconds, bool show_progress,
                     struct job_result *result)
{
    timeline.file = file;
    timeline.engine = engine;
    timeline.seconds = seconds;
    timeline.show_progress = show_progress;
    timeline.sample_ns = FIRST_SAMPLE_NS;
    struct job_plan plan = {LARGE_BLOCKS, .write_percent = 100, .sync = SYNC_AT_END,
                            .one_pass = true};
    expect_within(seconds);
    job_run(file, run_recorded, plan, (struct job_limits){.seconds = seconds}, result);
}

// report_row() has whole numbers for x, and these are fractions of a second.
static void print_row(double second, const char *metric, const char *unit, double value)
{
    if (isfinite(value))
        printf("timeline,writes,%.6f,%s,%s,%.1f,%.1f,%.1f,1\n", second, metric, unit, value, value,
               value);
}

void timeline_report(const struct options *options)
{
    if (!options->csv)
        puts("\ntimeline: one long sequential write\n  second      MiB/s  MiB so far");
    uint64_t count = timeline.elapsed_ns / timeline.sample_ns;
    count += count == 0;
    double from = 0, total = 0;
    for (uint64_t i = 0; i < count; i++) {
        // The last sample takes in what is left over, which by itself may be too short for a rate.
        bool is_last = i + 1 == count;
        double to =
            (double)(is_last ? timeline.elapsed_ns : (i + 1) * timeline.sample_ns) / NS_PER_SECOND;
        double mib =
            is_last ? (double)timeline.written / MIB - total : (double)timeline.bytes[i] / MIB;
        total += mib;
        if (options->csv) {
            print_row(to, "bandwidth", "MiB/s", mib / (to - from));
            print_row(to, "written", "MiB", total);
        } else {
            printf("%8.3f %10.1f %11.0f\n", to, mib / (to - from), total);
        }
        from = to;
    }
    if (options->csv) {
        print_row(from, metric_cpu_busy.name, metric_cpu_busy.unit, timeline.cpu.busy);
        print_row(from, metric_cpu_wait.name, metric_cpu_wait.unit, timeline.cpu.wait);
    }
}
