#include "302-qp-states/bench/session.h"
#include "base/clock.h"
#include "clients.h"
#include "node.h"
#include "storage/available.h"
#include "storage/scratch.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

static const struct metric metric_append_rate = {"append_rate", "1/s"};
static const struct metric metric_batch = {"batch", "records"};

static const char *folder;
static struct scratch scratch;
static uint64_t most_appends;

static int append_for_a_while(struct trial *trial, struct log_file *file, struct connection *backup)
{
    uint64_t start = now_ns();
    struct clients clients = {.run = trial->seed,
                              .end_ns = start + (uint64_t)(trial->seconds * NS_PER_SECOND),
                              .most = most_appends};
    int error = log_open(&clients.log, file, backup, (unsigned)trial->x, trial->reason);
    if (error)
        return error;
    error = clients_run(&clients, trial->reason);
    double seconds = (double)(now_ns() - start) / NS_PER_SECOND,
           appends = (double)clients.latency.count;
    trial_report(trial, &metric_batch, appends / (double)log_close(clients.log));
    trial_report(trial, &metric_append_rate, appends / seconds);
    trial_report(trial, &metric_p50, histogram_percentile(&clients.latency, 50) / 1e3);
    trial_report(trial, &metric_p99, histogram_tail(&clients.latency, 99) / 1e3);
    return error;
}

// Both ends run this. The server is the backup, and has nothing to do for a local log.
static enum verdict measure(struct trial *trial)
{
    // Here and not in open_lab(), which would leave both ends with the same file.
    if (!scratch.chunk && (scratch_open(&scratch, folder, STAMPED_PAGE, trial->reason) ||
                           scratch_prepare(&scratch, CACHE_COLD, trial->reason)))
        errx(EXIT_USAGE, "%s", trial->reason);
    bool replicated = *(const bool *)trial->series->detail;
    struct log_file file = {scratch.fd};
    if (ftruncate(file.fd, 0) < 0)
        err(EXIT_FAILURE, "cannot empty the scratch file");
    if (ends_begin(trial) || log_file_recover(&file, trial->reason))
        return FAILED;
    struct connection connection = {0};
    int error = replicated ? replica_connect(&connection, &lab_port, &this_end.channel, &file,
                                             this_end.is_server)
                           : 0;
    if (!error && replicated && this_end.is_server)
        error = backup_serve(&connection, &this_end.channel, &file);
    if (error)
        trial_explain(trial, FAILED, "%s", connection.reason);
    else if (!this_end.is_server)
        error = append_for_a_while(trial, &file, replicated ? &connection : NULL);
    // Neither queue pair goes while the other may be waiting for an acknowledgement.
    if (!error && replicated)
        error = channel_meet(&this_end.channel, trial->reason);
    connection_destroy(&connection);
    if (!error)
        trial->reason[0] = 0; // recovery leaves one even when it succeeds
    return error ? FAILED : MEASURED;
}

static int open_lab(const struct lab *lab, const struct options *options)
{
    folder = options->dir;
    most_appends =
        (uint64_t)options->size / CLIENTS / (offsetof(struct record, payload) + PAYLOAD_SIZE);
    return session_lab_open(lab, options);
}

static bool can_run(char reason[REASON_SIZE])
{
    return verbs_are_available(reason) && uring_is_available(reason);
}

static const struct experiment batch = {
    .name = "batch",
    .title = "128 appends of 200 bytes in flight, by the most records in a batch",
    .axis = &(const struct axis){"limit", 1, BATCH_MOST_RECORDS, 1},
    .points = {1, 4, 16, 64},
    .more_points = {2, 8, 32},
    .metrics = {&metric_append_rate, &metric_p50, &metric_p99, &metric_batch},
    .series = {{"local", measure, &(const bool){false}},
               {"replicated", measure, &(const bool){true}}},
};

static const struct lab lab = {
    .name = "402-replicated-log",
    .title = "a replicated log that survives a power cut",
    .uses_storage = true,
    .rdma_ends = 2,
    .can_run = can_run,
    .open = open_lab,
    .close = session_lab_close,
    .experiments = {&batch},
};

int main(int argc, char **argv)
{
    return argc > 1 && is_node_command(argv[1]) ? node_main(argc, argv)
                                                : lab_main(&lab, argc, argv);
}
