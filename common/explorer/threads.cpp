// Whose turn it is. The scenario's threads are real ones, so thread-local variables work, but each
// sleeps on its semaphore until the schedule chooses it.
#include "explorer/run.hpp"
#include "explorer/schedule.hpp"

#include <algorithm>
#include <link.h>
#include <sched.h>
#include <semaphore.h>
#include <thread>
#include <utility>

extern "C" char __executable_start, _end;

namespace explorer
{

constexpr int SLICE = 200; // operations in a row, after which another thread gets a turn
constexpr int MOST_OPERATIONS = 2000;
constexpr int LOOKS_THAT_MAKE_A_SPIN = 3;

struct Look {
    Code code;
    int location, store;
    bool operator==(const Look &other) const
    {
        return code == other.code && location == other.location && store == other.store;
    }
};

struct Thread {
    enum { FINISHED, READY, SPINNING, BLOCKED } state;
    const std::function<void()> *body;
    bool chosen_already; // for its next operation
    const void *blocked_on;
    std::vector<Look> looks; // since it last changed anything
    sem_t turn;
    Address locals, locals_end; // its thread-local variables
};

static std::array<Thread, THREADS> threads;
static int operations, last_change, slice_used;

static void sleep_until_turn(int number)
{
    while (sem_wait(&threads[number].turn) != 0)
        continue;
}

static void hand_over(int number)
{
    run.current = number;
    sem_post(&threads[number].turn);
}

static unsigned threads_that_are(int state)
{
    unsigned set = 0;
    for (int number = 1; number < THREADS; number++)
        set |= unsigned(threads[number].state == state) << number;
    return set;
}

static bool may_wait()
{
    return !run.plan->never_waits || run.schedule->lockstep;
}

[[noreturn]] static void fail_as_blocking()
{
    fail(Finding::BLOCKING, "Blocking: thread " + std::to_string(run.current) +
                                " cannot finish while the other threads are stopped.");
}

[[noreturn]] static void fail_as_endless()
{
    if (!may_wait() && threads_that_are(Thread::READY) & ~(1U << run.current))
        fail_as_blocking();
    if (operations - last_change > MOST_OPERATIONS / 2)
        fail(Finding::DEADLOCK, "Deadlock: every thread that is left waits, or goes round a loop "
                                "that changes nothing, and no thread is going to end that.");
    fail(Finding::LIVELOCK, "Livelock: after " + std::to_string(MOST_OPERATIONS) +
                                " operations the threads still change things and do not finish.");
}

static int next_after_current(unsigned set)
{
    int number = run.current;
    do
        number = (number + 1) % THREADS;
    while (!(set & 1U << number));
    return number;
}

// Returns 0 when all have finished.
static int choose_next()
{
    unsigned ready = threads_that_are(Thread::READY);
    unsigned able = ready | threads_that_are(Thread::SPINNING);
    if (!able && threads_that_are(Thread::BLOCKED))
        fail(Finding::DEADLOCK,
             "Deadlock: every thread that is left is asleep in a lock or a wait.");
    if (!able)
        return 0;
    if (++operations > MOST_OPERATIONS)
        fail_as_endless();

    int slice = run.schedule->lockstep ? run.schedule->lockstep : SLICE;
    bool could_go_on = ready & 1U << run.current;
    bool goes_on = could_go_on && (slice_used < slice || !may_wait());
    // A thread may only look as if it spins. So when no other is ready, it runs after all.
    int ordinary = goes_on ? run.current : next_after_current(ready ? ready : able);
    int next = run.schedule->choose_thread(ordinary, ready, able, !could_go_on);
    slice_used = goes_on && next == run.current ? slice_used + 1 : 1;
    run.first_thread_operations += next == 1;
    return next;
}

void await_turn()
{
    int self = run.current;
    settle_last_write();
    if (self == 0 || std::exchange(threads[self].chosen_already, false))
        return;
    int next = choose_next();
    if (next == self)
        return;
    hand_over(next);
    sleep_until_turn(self);
    if (run.finding != Finding::NONE)
        throw Stopped{};
}

void linger()
{
    Inside inside; // the code under test may have called back into the scenario
    await_turn();
    record({run.current, CALLER, "linger"});
}

void end_slice()
{
    slice_used = SLICE;
}

void block_on(const void *object)
{
    if (run.current == 0)
        fail(Finding::DEADLOCK, "Deadlock: the only thread waits for another.");
    if (!may_wait())
        fail_as_blocking();
    threads[run.current].state = Thread::BLOCKED;
    threads[run.current].blocked_on = object;
    await_turn();
}

void wake_blocked(const void *object, bool all)
{
    for (Thread &thread : threads) {
        if (thread.state != Thread::BLOCKED || thread.blocked_on != object)
            continue;
        thread.state = Thread::READY;
        if (!all)
            return;
    }
}

void note_look(Code code, int location, int store)
{
    Thread &self = threads[run.current];
    if (run.current == 0 || !may_wait())
        return;
    self.looks.push_back({code, location, store});
    auto repeats = std::count(self.looks.begin(), self.looks.end(), self.looks.back());
    self.state = repeats >= LOOKS_THAT_MAKE_A_SPIN ? Thread::SPINNING : Thread::READY;
}

void note_change(int location)
{
    last_change = operations;
    for (Thread &thread : threads) {
        bool watches = std::any_of(thread.looks.begin(), thread.looks.end(),
                                   [&](const Look &look) { return look.location == location; });
        if (!watches && &thread != &threads[run.current])
            continue;
        thread.looks.clear();
        if (thread.state == Thread::SPINNING)
            thread.state = Thread::READY;
    }
}

static void find_thread_locals(Thread &thread)
{
    auto look_in_executable = [](dl_phdr_info *program, size_t, void *argument) {
        auto *found = static_cast<Thread *>(argument);
        found->locals = found->locals_end = Address(program->dlpi_tls_data);
        for (int i = 0; i < program->dlpi_phnum; i++)
            if (program->dlpi_phdr[i].p_type == PT_TLS)
                found->locals_end += program->dlpi_phdr[i].p_memsz;
        return 1; // it comes first
    };
    dl_iterate_phdr(look_in_executable, &thread);
}

bool outlives_run(Address address)
{
    return (address >= Address(&__executable_start) && address < Address(&_end)) ||
           std::any_of(threads.begin(), threads.end(), [&](const Thread &thread) {
               return address >= thread.locals && address < thread.locals_end;
           });
}

[[noreturn]] static void serve(int number)
{
    Thread &self = threads[number];
    find_thread_locals(self);
    sem_post(&threads[0].turn);
    for (;;) {
        sleep_until_turn(number);
        int next = 0;
        try {
            if (run.finding == Finding::NONE) {
                (*self.body)();
                settle_last_write();
                self.state = Thread::FINISHED;
                next = choose_next();
            }
        } catch (const Stopped &) {
            depth_in_subject = 0;
        }
        self.state = Thread::FINISHED;
        hand_over(next);
    }
}

static void start_threads()
{
    // Handing over within a core is several times quicker than waking another.
    cpu_set_t here{};
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    for (Thread &thread : threads)
        sem_init(&thread.turn, 0, 0);
    find_thread_locals(threads[0]);
    for (int number = 1; number < THREADS; number++) {
        std::thread(serve, number).detach();
        sleep_until_turn(0);
    }
}

void reset_threads()
{
    if (!threads[0].locals)
        start_threads();
    operations = last_change = slice_used = 0;
}

void together(const std::vector<std::function<void()>> &bodies)
{
    if (bodies.size() >= THREADS)
        fail(Finding::UNSUPPORTED, "A scenario has at most four threads.");
    settle_last_write();
    for (size_t i = 0; i < bodies.size(); i++) {
        Thread &thread = threads[i + 1];
        thread.state = Thread::READY;
        thread.body = &bodies[i];
        thread.chosen_already = true; // it starts when it is first chosen
        thread.looks.clear();
        run.knows[i + 1].learn(run.knows[0]);
    }
    try {
        hand_over(choose_next());
        sleep_until_turn(0);
    } catch (const Stopped &) { // NOLINT(bugprone-empty-catch): thrown again below
    }
    for (int number = 1; number < THREADS; number++) {
        if (threads[number].state != Thread::FINISHED) { // after a failure: let it unwind
            hand_over(number);
            sleep_until_turn(0);
        }
        run.knows[0].learn(run.knows[number]);
    }
    if (run.finding != Finding::NONE)
        throw Stopped{};
}

} // namespace explorer
