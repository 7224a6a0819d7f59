// Whose turn it is: first the events that the graph has, each after its causes, and then new ones.
#include "run.hpp"

Run run;
Settings settings;
Search search;
volatile sig_atomic_t time_is_up;

constexpr int SLICE = 128; // events, after which the threads that have had fewer go first

bool was_performed(int event)
{
    const Event &which = search.graph()[event];
    return threads[which.thread].progress.events > which.place;
}

static jmp_buf before_run;
static std::string_view schedule_left;

bool has_steps_to_repeat(const Thread &thread)
{
    return size_t(thread.progress.events) < thread.events.size() ||
           schedule_left.find(DIGITS[size_t(thread.number)]) != std::string_view::npos;
}

static int latest_of(const Thread &thread)
{
    return thread.progress.events ? thread.events[size_t(thread.progress.events) - 1] : NONE;
}

const Clock &known_to(const Thread &thread)
{
    return search.graph()[latest_of(thread)].happened;
}

// Counts the thread's next event as performed, if the graph has it and its cause has been.
static bool repeats_event(Thread &thread)
{
    if (size_t(thread.progress.events) >= thread.events.size())
        return false;
    const Event &event = search.graph()[thread.events[size_t(thread.progress.events)]];
    if ((event.source != NONE && !was_performed(event.source)) ||
        (event.after != NONE && !was_performed(event.after)))
        return false;
    const Event &wanted = thread.request.event;
    if (thread.state != Thread::READY || wanted.kind != event.kind || wanted.code != event.code ||
        wanted.location != event.location || (event.kind == WRITE && wanted.value != event.value) ||
        (event.kind == READ && event.source == NONE && thread.request.initial != event.value))
        refuse(wanted.code ? wanted.code : event.code,
               "the program does not repeat itself: given the same schedule, it did something "
               "else here. Does it use getrandom() or the like?");
    thread.progress.events++;
    return true;
}

int perform(const Request &request, int row)
{
    settle_last_write();
    if (run.follows_route)
        route_at_request();
    if (self->kin.twins_to_join)
        note_event_between_joins(request.event.kind);
    end_blocks();
    self->request = request;
    self->request.event.history = self->history;
    self->last_row = row;
    if (run.is_in_line && !run.is_sample)
        self->habits.state = digest_at_call() + request.event.kind;
    if (settings.turns)
        perform_in_turn(row);
    else if (!repeats_event(*self))
        suspend();
    tell_thread(search.graph()[latest_of(*self)].value);
    if (request.event.kind == READ)
        self->has_shared_since_load = false;
    if (row != NONE && run.rows[size_t(row)].time == NONE) {
        run.rows[size_t(row)].time = run.time++;
        run.rows[size_t(row)].event = latest_of(*self);
    }
    return latest_of(*self);
}

static void take_turn(Thread &thread)
{
    thread.progress.events++;
    resume(thread);
}

static void replay_graph()
{
    const Graph &graph = search.graph();
    for (int index = 0; index < graph.size(); index++) {
        const Event &event = graph[index];
        if (event.kind == GHOST)
            continue;
        threads[event.thread].events.push_back(index);
        if (event.kind == CREATE || event.kind == JOIN || event.kind == END)
            threads[event.thread].changes_until = event.place + 1;
    }
    for (bool has_moved = true; std::exchange(has_moved, false);) {
        for (Thread &thread : threads) {
            while (repeats_event(thread)) {
                resume(thread);
                has_moved = true;
            }
        }
    }
}

bool can_go_on(const Thread &thread)
{
    return thread.state == Thread::READY && !waits_for_twin(thread) &&
           (thread.request.event.kind != JOIN || threads[thread.joins].state == Thread::FINISHED);
}

static Thread *in_mid_update()
{
    for (Thread &thread : threads)
        if (thread.state == Thread::READY && thread.request.event.modifies)
            return &thread;
    return nullptr;
}

static bool would_wait(const Thread &thread)
{
    const Request &request = thread.request;
    return request.newest && !run.is_in_line && search.reductions.waits &&
           search.tree.waits_on(*request.newest, request);
}

// One that would wait comes last, but it does come: an older store may be of use to it.
static Thread &next_thread()
{
    Thread *next = nullptr, *waiting = nullptr;
    for (Thread &thread : threads) {
        if (!can_go_on(thread) || thread.tired_at == thread.progress.events ||
            (next && thread.progress.events / SLICE >= next->progress.events / SLICE))
            continue;
        if (!would_wait(thread))
            next = &thread;
        else if (!waiting)
            waiting = &thread;
    }
    return next ? *next : waiting ? *waiting : *judge_standstill();
}

void learn_that_load_waits()
{
    const Graph &graph = search.graph();
    int read = latest_of(*self);
    if (graph[read].modifies && graph[read].value == graph[graph[read].previous].value)
        read = graph[read].previous;
    if (run.is_in_line || !search.reductions.waits || graph[read].kind != READ ||
        self->has_shared_since_load ||
        !search.tree.waits.add(graph[read].history, graph[read].value))
        return;
    run.is_void = search.tree.withdraw(read);
    end_run(Ending::REDUNDANT);
}

void begin_search_anew()
{
    if (settings.keeps_rows)
        run_again();
    run.voids_search = true;
    end_run(Ending::REFUSED);
}

const Request &completed_request(Thread &thread)
{
    Event &event = thread.request.event;
    event.thread = uint8_t(thread.number);
    event.place = uint16_t(thread.progress.events);
    event.previous = latest_of(thread);
    event.source = event.kind == START  ? thread.creation
                   : event.kind == JOIN ? latest_of(threads[thread.joins])
                                        : NONE;
    if (event.kind == START && thread.kin.elder != NONE)
        event.after = first_store_of(threads[thread.kin.elder]);
    thread.events.push_back(search.graph().size());
    return thread.request;
}

bool can_look_again(const Thread &thread)
{
    return thread.state == Thread::WAITING
               ? thread.request.event.kind == READ
               : thread.state == Thread::SPINNING && thread.round_began < thread.progress.events;
}

static bool take_event(Thread &thread, size_t choice)
{
    if (time_is_up)
        end_run(Ending::OUT_OF_TIME);
    const Graph &graph = search.graph();
    const Request &request = completed_request(thread);
    int newest = newest_store(request.event.location);
    if (choice == 0 && !(request.event.modifies && graph[request.event.previous].source != newest))
        search.tree.extend_after(request, newest);
    else if ((request.event.location && graph.size() >= MOST_EVENTS) ||
             !search.tree.extend_as_told(request, choice))
        return false;
    take_turn(thread);
    return true;
}

bool take_step(Thread &thread, size_t choice)
{
    while (can_look_again(thread)) {
        thread.state = Thread::READY;
        resume(thread);
    }
    return can_go_on(thread) && search.graph().size() < MOST_EVENTS_IN_LINE &&
           take_event(thread, choice) && (!in_mid_update() || take_event(thread, 0));
}

static void follow_schedule(std::string_view schedule)
{
    for (size_t at = 0; at < schedule.size();) {
        size_t number = DIGITS.find(schedule[at]);
        size_t end = std::min(schedule.find_first_not_of("dw", at + 1), schedule.size());
        bool fits = number < THREADS, wakes = schedule[end - 1] == 'w';
        schedule_left = schedule.substr(at);
        if (fits && threads[number].request.event.is_spurious != wakes)
            fits = !wakes && take_step(threads[number], 0);
        schedule_left = schedule.substr(end);
        if (!fits || !take_step(threads[number], end - at - 1))
            refuse(nullptr, "the schedule does not fit this program, from character " +
                                std::to_string(at + 1) + " on");
        at = end;
    }
}

[[noreturn]] static void extend_in_line()
{
    int length = search.graph().size();
    while (search.graph().size() < length + SLICE * THREADS)
        if (!take_step(next_thread(), 0))
            end_run(Ending::REDUNDANT);
    look_for_a_way_out();
}

[[noreturn]] static void extend_graph()
{
    for (;;) {
        if (time_is_up)
            end_run(Ending::OUT_OF_TIME);
        Thread *updating = in_mid_update();
        Thread &thread = updating ? *updating : next_thread();
        if (!updating && search.graph().size() >= MOST_EVENTS) {
            search.cuts.length =
                thread.request.event.code ? thread.request.event.code : search.cuts.length;
            run.suspect = search.cuts.length;
            if (Code loop = thread.habits.long_loop;
                loop && !settings.is_scenario &&
                !std::count(search.cuts.endless.begin(), search.cuts.endless.end(), loop))
                search.cuts.endless.push_back(loop);
            end_run(Ending::REDUNDANT);
        }
        if (!search.tree.extend(completed_request(thread)))
            end_run(Ending::REDUNDANT);
        take_turn(thread);
    }
}

void run_again()
{
    _longjmp(before_run, 1);
}

void run_program(const std::string *schedule)
{
    _setjmp(before_run);
    run.exited = run.has_registered = run.refuses_allocations = run.lost_race = run.freed = false;
    run.time = run.operations_of_first = run.blocks_made = 0;
    run.is_ruled_out = run.is_void = run.has_twins = false;
    run.output.clear();
    run.rows.clear();
    run.is_in_line = schedule || run.is_sample;
    run.suspect = nullptr;
    run.retry = NONE;
    run.number++;
    schedule_left = {};
    if (run.is_in_line || settings.turns)
        search.graph().events.clear();
    begin_threads(run.is_in_line);
    begin_memory();
    begin_heap();
    begin_calls();
    begin_clock();
    if (_setjmp(after_run)) {
        self = nullptr;
        if (settings.unwinds && run.ending == Ending::REDUNDANT && !run.follows_route)
            unwind_threads();
        return;
    }
    if (settings.turns)
        take_turns();
    if (run.is_sample)
        take_sample();
    if (schedule) {
        static std::string steps; // a run unwinds nothing
        follow_schedule(steps = unabridged(*schedule));
        extend_in_line();
    }
    replay_graph();
    if (run.follows_route)
        end_run(Ending::REDUNDANT);
    extend_graph();
}
