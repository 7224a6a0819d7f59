// example [--faults | --switches] [--stacks FILE] COMMAND...
//
// Runs a command, and says in which functions it has spent its time. With --faults it says where
// the page faults were, and with --switches where a thread left its core. --stacks writes each call
// stack and its count to a new file, for a flame graph. The exit status is the command's.
#include "base/status.h"
#include "command.h"
#include "names.h"
#include "sampler.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A prime rate, so that it does not keep step with what a program does every millisecond.
enum { RATE = 997, RING_SIZE = 256 * 1024, SHOWN = 6 };

static const char *const event_names[] = {"cycles", "the clock", "page faults", "context switches"};

static const char *parse(int argc, char **argv, enum event *event)
{
    static const struct option options[] = {
        {"faults", no_argument, NULL, EVENT_PAGE_FAULTS},
        {"switches", no_argument, NULL, EVENT_SWITCHES},
        {"stacks", required_argument, NULL, 's'},
        {0},
    };
    const char *stacks = NULL;
    int option;
    while ((option = getopt_long(argc, argv, "+", options, NULL)) != -1 && option != '?')
        if (option == 's')
            stacks = optarg;
        else if (*event != EVENT_CYCLES)
            errx(EXIT_USAGE, "it can sample only one kind of event at a time");
        else
            *event = (enum event)option;
    if (option == '?' || optind == argc)
        errx(EXIT_USAGE, "usage: %s [--faults | --switches] [--stacks FILE] COMMAND...", argv[0]);
    return stacks;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

// Shares of the program's own time alone would hide a bottleneck in the kernel. So this adds the
// samples that the kernel's time would have got. Nobody knows their stacks.
static void estimate_kernel(const struct command *command, struct profile *profile)
{
    uint64_t no_stack = 0;
    struct sample sample = {.in_kernel = true, .addresses = &no_stack};
    long samples = (long)(seconds_of(command->usage.ru_stime) * RATE);
    for (long i = 0; i < samples; i++)
        if ((errno = -profile_add_sample(profile, sample)))
            err(EXIT_FAILURE, "cannot keep the profile");
}

static void report(const struct command *command, const struct sampler *sampler,
                   struct profile *profile)
{
    printf("%.2f s passed. On a core: %.2f s in the program, and %.2f s in the kernel.\n",
           (double)command->wall_ns / 1e9, seconds_of(command->usage.ru_utime),
           seconds_of(command->usage.ru_stime));
    printf("%zu samples of %s, and %" PRIu64 "%s lost.\n", profile->sample_count,
           event_names[sampler->sampling.event], profile->lost,
           sampler_may_have_lost_more(sampler) ? " or more" : "");
    if (command->status != 0)
        printf("The command ended with status %d.\n", command->status);
    if (!sampler->sampling.sees_kernel && sampler->sampling.event == EVENT_PAGE_FAULTS) {
        puts("These are the faults of the program's own code. Those in the kernel are unknown.");
    } else if (!sampler->sampling.sees_kernel) {
        puts("The kernel could not be sampled, so its share comes from the times above.");
        estimate_kernel(command, profile);
    }
    struct count *counts = count_samples(profile, BY_FUNCTION);
    for (struct count *count = counts; count->name && count < counts + SHOWN; count++)
        printf("%5.1f%%  %s\n", 100.0 * (double)count->samples / (double)profile->sample_count,
               count->name);
    counts_free(counts);
}

static bool write_stacks(FILE *file, struct profile *profile)
{
    struct count *counts = count_samples(profile, BY_STACK);
    for (struct count *count = counts; count->name; count++)
        fprintf(file, "%s %zu\n", count->name, count->samples);
    counts_free(counts);
    bool has_failed = ferror(file);
    return fclose(file) == 0 && !has_failed;
}

int main(int argc, char **argv)
{
    struct sampling wanted = {EVENT_CYCLES, RATE, true, RING_SIZE};
    const char *stacks = parse(argc, argv, &wanted.event);
    struct command command;
    struct sampler sampler;
    if ((errno = -command_prepare(&command, argv + optind)))
        err(EXIT_FAILURE, "cannot make a process");
    if ((errno = -sampler_open(&sampler, wanted, command.pid)))
        errx(EXIT_CANNOT_RUN,
             "perf_event_open: %s. It needs kernel.perf_event_paranoid to be at most %d, or root, "
             "and no container that forbids it",
             strerror(errno), wanted.event == EVENT_SWITCHES ? 1 : 2);
    FILE *file = stacks ? fopen(stacks, "wxe") : NULL;
    if (stacks && !file)
        err(EXIT_FAILURE, "cannot create %s", stacks);

    signal(SIGINT, SIG_IGN); // Ctrl-C ends the command, and its profile is still shown
    signal(SIGQUIT, SIG_IGN);
    struct profile profile = {0};
    int error = command_start(&command);
    if (!error)
        error = sampler_follow(&sampler, command.ended, &profile);
    command_finish(&command);
    if (error) {
        if (stacks)
            unlink(stacks);
        errx(EXIT_FAILURE, "cannot profile %s: %s", argv[optind], strerror(-error));
    }

    report(&command, &sampler, &profile);
    if (file && !write_stacks(file, &profile))
        err(EXIT_FAILURE, "cannot write %s", stacks);
    profile_free(&profile);
    sampler_close(&sampler);
    return command.status;
}
