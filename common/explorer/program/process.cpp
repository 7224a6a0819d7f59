// What a program asks of the process around it, and what it tells a verifier.
#include "program.hpp"

#include <cstring>
#include <getopt.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace
{

// A verdict must not depend on the machine, and a pool with a thread for each CPU must be small.
constexpr int CPUS = 2;

bool has_parsed_options, handles_broken_pipe;

// getopt() keeps its place in the C library, where no run would see a race and none starts afresh.
void before_parsing_options(Code code)
{
    if (self->number != 0 || self->children != 0)
        refuse(code, "getopt() is modelled only before the first thread is created");
    if (!std::exchange(has_parsed_options, true) && optind == 1)
        optind = 0;
    self->progress.effects++;
}

} // namespace

void begin_process()
{
    has_parsed_options = handles_broken_pipe = false;
    optind = 1;
}

bool survives_broken_pipe()
{
    return handles_broken_pipe;
}

MODEL(int, getopt)(int count, char **words, const char *letters)
{
    before_parsing_options(CALLER);
    return getopt(count, words, letters);
}

MODEL(int, getopt_long)(int count, char **words, const char *letters, option *names, int *index)
{
    before_parsing_options(CALLER);
    return getopt_long(count, words, letters, names, index);
}

// Nothing sends a signal, so no handler ever runs.
MODEL(sighandler_t, signal)(int number, sighandler_t handler)
{
    if (number == SIGPIPE)
        handles_broken_pipe = handler != SIG_DFL;
    return SIG_DFL;
}

MODEL(int, sigaction)(int number, const struct sigaction *action, struct sigaction *earlier)
{
    if (action) {
        plain_access(CALLER, action, sizeof action->sa_handler, false);
        __wrap_signal(number, action->sa_handler);
    }
    if (earlier) {
        plain_access(CALLER, earlier, sizeof *earlier, true);
        *earlier = {};
    }
    return 0;
}

MODEL(int, prctl)(int request)
{
    if (request != PR_SET_NAME && request != PR_SET_TIMERSLACK)
        refuse(CALLER, "of prctl(), only PR_SET_NAME and PR_SET_TIMERSLACK are modelled");
    return 0;
}

MODEL(int, sched_getaffinity)(long, size_t size, unsigned char *set)
{
    plain_access(CALLER, set, size, true);
    std::memset(set, 0, size);
    *set = (1 << CPUS) - 1;
    return 0;
}

MODEL(long, sysconf)(int name)
{
    return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? CPUS : sysconf(name);
}

MODEL(void, __VERIFIER_assume)(int holds)
{
    if (holds)
        return;
    // The other threads run on, since one of their stores may yet make the assumption true.
    run.is_ruled_out = true;
    exit_program(0, CALLER);
}

// clang-format off
MODEL(bool, __VERIFIER_nondet_bool)() { return choose(CALLER, "chooses true", 2); }
MODEL(int, get_nprocs)() { return CPUS; }
MODEL(int, sched_getcpu)() { return choose(CALLER, "runs on CPU 1", CPUS); }
MODEL(int, gettid)() { return int(own_handle()); }
MODEL(long, does_nothing)() { return 0; }
// clang-format on
