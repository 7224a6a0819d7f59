// The other way to order a run: one operation at a time, by the thread that a Schedule chooses.
// Unlike the complete search, it can count preemptions, and can stop all threads but one.
#include "bounded_agenda.hpp"
#include "run.hpp"

#include <utility>

namespace
{

constexpr int LONGEST_TURN = 200; // operations in a row, after which another thread gets a turn
constexpr int MOST_OPERATIONS = 900;
constexpr int MOST_BLOCKS = 200000;
constexpr int LOOKS_THAT_MAKE_A_SPIN = 3;

// An operation that changed nothing.
struct Look {
    Code code;
    Location location;
    int store;
    bool operator==(const Look &other) const
    {
        return code == other.code && location == other.location && store == other.store;
    }
};

struct Worker {
    enum State { GOING, SPINNING, BLOCKED } state;
    bool chosen_already; // for its next operation
    Location blocked_on;
    std::vector<Look> looks; // since it last changed anything
};

std::array<Worker, MOST_WORKERS + 1> workers;
int last_worker, operations, last_change, turn_used, blocks_run;

unsigned workers_that_are(Worker::State state)
{
    unsigned set = 0;
    for (int number = 1; number <= MOST_WORKERS; number++)
        set |= unsigned(threads[number].state == Thread::READY && workers[number].state == state)
               << number;
    return set;
}

bool may_wait()
{
    return !settings.never_waits || settings.turns->lockstep;
}

[[noreturn]] void fail_as_blocking()
{
    fail("blocking", {}, std::to_string(last_worker));
}

[[noreturn]] void fail_as_endless()
{
    if (!may_wait() && workers_that_are(Worker::GOING) & ~(1U << last_worker))
        fail_as_blocking();
    fail(operations - last_change > operations / 2 ? "deadlock" : "livelock", {});
}

int next_after_last(unsigned set)
{
    int number = last_worker;
    do
        number = number % MOST_WORKERS + 1;
    while (!(set & 1U << number));
    return number;
}

int choose_worker()
{
    unsigned ready = workers_that_are(Worker::GOING);
    unsigned able = ready | workers_that_are(Worker::SPINNING);
    if (!able)
        fail("asleep", {});
    if (++operations > MOST_OPERATIONS)
        fail_as_endless();

    int longest = settings.turns->lockstep ? settings.turns->lockstep : LONGEST_TURN;
    bool could_go_on = ready & 1U << last_worker;
    bool goes_on = could_go_on && (turn_used < longest || !may_wait());
    // A thread may only look as if it spins. So when no other is ready, it runs after all.
    int ordinary = goes_on ? last_worker : next_after_last(ready ? ready : able);
    int next = settings.turns->choose_thread(ordinary, ready, able, !could_go_on);
    turn_used = goes_on && next == last_worker ? turn_used + 1 : 1;
    run.operations_of_first += next == 1;
    return last_worker = next;
}

void note_look(const Look &look)
{
    if (self->number == 0 || !may_wait())
        return;
    Worker &own = workers[self->number];
    own.looks.push_back(look);
    auto repeats = std::count(own.looks.begin(), own.looks.end(), look);
    own.state = repeats >= LOOKS_THAT_MAKE_A_SPIN ? Worker::SPINNING : Worker::GOING;
}

void note_change(Location location)
{
    last_change = operations;
    for (Worker &worker : workers) {
        bool watches = std::any_of(worker.looks.begin(), worker.looks.end(),
                                   [&](const Look &look) { return look.location == location; });
        if (watches || &worker == &workers[self->number])
            worker.looks.clear();
        if (worker.state == Worker::BLOCKED ? worker.blocked_on == location : worker.looks.empty())
            worker.state = Worker::GOING;
    }
}

void block_on(Location location, int row)
{
    if (row != NONE) {
        Row attempt = run.rows[size_t(row)];
        attempt.operation = attempt.operation[0] == 'l' ? "cannot lock" : "sleep on";
        row_now(attempt);
    }
    if (self->number == 0)
        fail("asleep", {});
    if (!may_wait())
        fail_as_blocking();
    workers[self->number].state = Worker::BLOCKED;
    workers[self->number].blocked_on = location;
    suspend();
}

Reaction reaction_to(const Request &request, int store)
{
    return request.react ? (*request.react)(search.tree.value_of(store, request)) : Reaction{};
}

// To pass over a seq_cst store in a seq_cst access is to have come before it, and a preemption
// shows that more plainly.
int most_worth_trying(const Event &event, const std::vector<int> &stores)
{
    auto is_in_the_way = [&](int store) {
        return event.on_failure == SEQ_CST && search.graph()[store].order() == SEQ_CST;
    };
    return int(std::find_if(stores.begin(), stores.end() - 1, is_in_the_way) - stores.begin());
}

// Returns which of `stores` the access reads, or is placed after.
size_t choose_store(const Request &request, const std::vector<int> &stores)
{
    const Event &event = request.event;
    if (self->number == 0 || request.is_aside || is_hidden(event.location) || event.modifies)
        return 0;
    Schedule &schedule = *settings.turns;
    // The first delay of a weak CAS that would succeed is to fail.
    int failures = request.is_weak && reaction_to(request, stores[0]).written;
    int most = schedule.wants_delays() ? most_worth_trying(event, stores) + failures : 0;
    for (int count = most; count > 0; count--) { // the last that is kept is the first to run
        int store = stores[size_t(count - failures)];
        bool writes = event.kind == WRITE || reaction_to(request, store).written;
        if (count == failures || !writes ||
            search.graph().modifier_of(store, event.location, NONE) == NONE)
            schedule.keep_delay(count);
    }
    int chosen = schedule.choose_delay(int(stores.size()) - 1 + failures);
    if (chosen && chosen == failures) {
        self->fails_weakly = true;
        search.graph().events.back().on_success = event.on_failure;
    }
    return size_t(std::max(chosen - failures, 0));
}

void note_access(const Request &request, int newest, size_t choice)
{
    const Event &event = request.event;
    if (event.kind == WRITE && search.tree.value_of(newest, request) != event.value)
        note_change(event.location);
    else if (event.kind == WRITE && !is_hidden(event.location))
        note_look({event.code, event.location, NONE}); // an exchange that finds a spin lock taken
    else if (event.kind == READ && !choice && !request.is_aside &&
             !reaction_to(request, newest).written)
        note_look({event.code, event.location, newest});
}

void begin_or_resume(Thread &thread)
{
    if (!thread.has_begun) {
        search.tree.extend_as_told(completed_request(thread), 0);
        thread.progress.events++;
    }
    resume(thread);
}

} // namespace

void await_turn()
{
    if (!settings.turns)
        return;
    settle_last_write();
    if (self->number != 0 && !std::exchange(workers[self->number].chosen_already, false))
        suspend();
}

void yield_turn(Code code)
{
    if (!settings.turns) // sleeping orders nothing, and the complete search tries every order
        return;
    await_turn();
    row_now({"yield", code});
    turn_used = LONGEST_TURN;
}

void perform_in_turn(int row)
{
    const Request &request = self->request;
    while (request.event.kind == JOIN && threads[self->joins].state != Thread::FINISHED)
        suspend();
    if (search.graph().size() >= MOST_EVENTS - MOST_WORKERS)
        fail_as_endless();
    const std::vector<int> &stores = search.tree.propose(completed_request(*self));
    while (request.event.kind == READ && reaction_to(request, stores[0]).waits) {
        search.graph().events.pop_back();
        self->events.pop_back();
        block_on(request.event.location, row);
        search.tree.propose(completed_request(*self));
    }
    bool is_access = request.event.location != 0;
    int newest = is_access ? stores[0] : NONE;
    size_t choice = is_access ? choose_store(request, stores) : 0;
    if (!search.tree.settle(request, choice))
        settings.turns->give_up();
    self->progress.events++;
    if (is_access)
        note_access(request, newest, choice);
}

void count_block()
{
    if (++blocks_run > MOST_BLOCKS)
        fail("endless", {});
}

void take_turns()
{
    last_worker = operations = last_change = turn_used = blocks_run = 0;
    for (Worker &worker : workers) {
        worker.state = Worker::GOING;
        worker.chosen_already = true; // it starts when it is first chosen
        worker.looks.clear();
    }
    Thread &first = threads[0];
    while (first.state != Thread::FINISHED)
        begin_or_resume(can_go_on(first) ? first : threads[choose_worker()]);
    end_run(Ending::COMPLETE);
}
