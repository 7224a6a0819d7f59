#include "base/clock.h"
#include "measure/histogram.h"
#include "measure/lab.h"

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_LIBRARIES = 512, LARGEST_TOY = 1 << 24 };

static const struct metric metric_start_time = {"start_time", "ms"};

// Of a file that the build has put beside this program.
static const char *path_of(const char *name)
{
    static char path[2 * PATH_MAX];
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        err(EXIT_FAILURE, "cannot find this program's folder");
    snprintf(path, sizeof path, "%s/%s", dirname(self), name);
    return path;
}

// The loader tells libraries apart by their inodes, so each copy is a library of its own.
static int copy_of(const char *name)
{
    int original = open(path_of(name), O_RDONLY | O_CLOEXEC), copy = memfd_create(name, 0);
    if (original < 0 || copy < 0 || sendfile(copy, original, NULL, LARGEST_TOY) <= 0)
        err(EXIT_FAILURE, "cannot copy %s", path_of(name));
    close(original);
    return copy;
}

static bool runs(char *const arguments[], char *const environment[])
{
    pid_t child;
    int status;
    return posix_spawn(&child, arguments[0], NULL, NULL, arguments, environment) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static enum verdict measure(struct trial *trial)
{
    int copies[MOST_LIBRARIES + 1];
    char preload[32 * (MOST_LIBRARIES + 2)], count[24],
        *end = preload + sprintf(preload, "LD_PRELOAD=");
    // The provider comes last, as libc does, so each search for a name passes all the others.
    for (int64_t i = 0; i <= trial->x; i++) {
        copies[i] = copy_of(i < trial->x ? "toy-user.so" : "toy-provider.so");
        end += sprintf(end, "/proc/self/fd/%d ", copies[i]);
    }
    snprintf(count, sizeof count, "%d", (int)trial->x);
    char *arguments[] = {(char *)path_of("toy-program"), count, NULL};
    char *environment[] = {preload, (char *)trial->series->detail, NULL};

    struct histogram times = {0};
    bool loaded;
    do {
        uint64_t start = now_ns();
        loaded = runs(arguments, environment);
        histogram_add(&times, now_ns() - start);
    } while (loaded && (double)times.sum < trial->seconds * NS_PER_SECOND);
    for (int64_t i = 0; i <= trial->x; i++)
        close(copies[i]);
    trial_report(trial, &metric_start_time, histogram_percentile(&times, 50) / 1e6);
    return loaded ? MEASURED
                  : trial_explain(trial, FAILED, "the toy program did not get all its libraries");
}

static const struct experiment start_up = {
    .name = "start-up",
    .title = "from spawn to exit, with libraries that each import 256 functions",
    .axis = &(const struct axis){"libraries", 1, MOST_LIBRARIES, 1},
    .points = {1, 2, 4, 8, 16, 32, 64, 128},
    .more_points = {256, 512},
    .metrics = {&metric_start_time},
    .series = {{"lazy", measure}, {"now", measure, "LD_BIND_NOW=1"}},
};

static const struct lab lab = {
    .name = "401-dynamic-linking",
    .title = "how a program finds its libraries",
    .experiments = {&start_up},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
