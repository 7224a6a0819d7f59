#include "base/clock.h"
#include "lab_port.h"
#include "measure/units.h"
#include "rdma/absence.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const struct metric metric_time = {"time", "us"};
static const struct metric metric_time_per_page = {"time_per_page", "us"};

enum action { REGISTER, REGISTER_UNTOUCHED, COPY };

// Returns how long it took, or 0 and errno. Deregistering is part of the price.
static uint64_t time_once(enum action action, const struct resources *resources, char *memory,
                          size_t size)
{
    if (action == REGISTER_UNTOUCHED)
        madvise(memory, size, MADV_DONTNEED);
    uint64_t start = now_ns();
    if (action == COPY) {
        memcpy(resources->buffer, memory, size);
    } else {
        struct ibv_mr *region = ibv_reg_mr(resources->domain, memory, size, IBV_ACCESS_LOCAL_WRITE);
        if (!region)
            return 0;
        ibv_dereg_mr(region);
    }
    return now_ns() - start + 1;
}

static enum verdict measure(struct trial *trial)
{
    enum action action = *(const enum action *)trial->series->detail;
    size_t size = (size_t)trial->x;
    struct resources resources;
    int error = resources_create(&resources, lab_port.context, size, IBV_ACCESS_LOCAL_WRITE, 1,
                                 trial->reason);
    if (error)
        return error == -ENOMEM ? SKIPPED : FAILED;
    // That showed that so much may be locked. Twice as much may not be.
    ibv_dereg_mr(resources.region);
    resources.region = NULL;

    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t spent = 0, count = 0, took = 0;
    if (memory != MAP_FAILED) {
        madvise(memory, size, MADV_NOHUGEPAGE); // the same pages at every size
        memset(memory, 1, size);
        uint64_t end = now_ns() + (uint64_t)(trial->seconds * NS_PER_SECOND);
        do {
            spent += took = time_once(action, &resources, memory, size);
            count++;
        } while (took && now_ns() < end);
    }
    error = took ? 0 : errno;
    if (memory != MAP_FAILED)
        munmap(memory, size);
    resources_destroy(&resources);
    if (error)
        return trial_explain(trial, FAILED, "cannot register: %s", strerror(error));
    double microseconds = (double)spent / (double)count / 1e3;
    trial_report(trial, &metric_time, microseconds);
    trial_report(trial, &metric_time_per_page, microseconds / ((double)size / (4 * KIB)));
    return MEASURED;
}

static const struct axis buffer_size = {"buffer size", 4 * KIB, 128 * MIB, 4 * KIB, true};

static const struct experiment registration = {
    .name = "registration",
    .title = "registering and deregistering a buffer, beside copying it",
    .axis = &buffer_size,
    .points = {4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB},
    .more_points = {16 * MIB, 64 * MIB},
    .metrics = {&metric_time, &metric_time_per_page},
    .series =
        {
            {"register", measure, &(const enum action){REGISTER}},
            {"register-untouched", measure, &(const enum action){REGISTER_UNTOUCHED}},
            {"memcpy", measure, &(const enum action){COPY}},
        },
};

static int open_port(const struct lab *lab, const struct options *options)
{
    (void)lab;
    lab_port_open(options, false);
    return EXIT_SUCCESS;
}

static const struct lab lab = {
    .name = "301-verbs-resources",
    .title = "a device, a port and a registered buffer",
    .rdma_ends = 1,
    .can_run = verbs_are_available,
    .open = open_port,
    .close = lab_port_close,
    .experiments = {&registration},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
