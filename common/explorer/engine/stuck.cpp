// What it means when no thread can go on.
//
// A thread that waits is never woken. In its place the search has another execution, in which the
// thread's load reads the store that it was waiting for. So a wait that has missed a store makes
// this execution redundant, and only one that has missed none is a deadlock.
#include "run.hpp"

// A loop that counts is followed so far while a thread that could go on is kept waiting.
constexpr int ENDLESS = 100;

static bool is_tired(const Thread &thread)
{
    return can_go_on(thread) && thread.tired_at == thread.progress.events;
}

static bool has_exited(const Thread &thread)
{
    return thread.state == Thread::WAITING && thread.request.event.kind == END;
}

static bool is_in_idle_round(const Event &event)
{
    const Thread &thread = threads[event.thread];
    return thread.state == Thread::SPINNING && event.place >= thread.round_began;
}

// A spinning thread's last round leaves every value as it found it. So it is news only to one that
// has looked in the middle of it.
static bool changes_nothing(const Event &store, const Event &seen)
{
    if (!is_in_idle_round(store) || threads[seen.thread].state == Thread::WAITING)
        return false;
    if (store.value == seen.value)
        return true;
    const Event *source = seen.source == NONE ? nullptr : &search.graph()[seen.source];
    return is_hidden(store.location) && !(seen.peeks && source && source->thread == store.thread &&
                                          is_in_idle_round(*source) && source->modifies);
}

static bool is_overtaken(int index)
{
    const Graph &graph = search.graph();
    const Event &seen = graph[index];
    // A sample makes its stores in their order.
    int first = !run.is_sample ? 0 : seen.kind == READ ? seen.source + 1 : index;
    return seen.location &&
           std::any_of(graph.events.begin() + first, graph.events.end(), [&](const Event &store) {
               return store.location == seen.location && store.rank > graph.rank_of(index) &&
                      store.thread != seen.thread && !changes_nothing(store, seen);
           });
}

template <typename Test> static bool any_in_last_round(const Thread &thread, Test holds)
{
    int first = thread.state == Thread::WAITING ? thread.progress.events - 1 : thread.round_began;
    return std::any_of(thread.events.begin() + first, thread.events.end(), holds);
}

static bool has_missed_a_store(const Thread &thread)
{
    return !has_exited(thread) && any_in_last_round(thread, is_overtaken);
}

bool has_news(const Thread &thread)
{
    return can_look_again(thread) && has_missed_a_store(thread);
}

// Whether the store is one that a thread could see only in the middle of an idle round.
static bool is_only_seen_in_passing(int read)
{
    const Graph &graph = search.graph();
    const Event &seen = graph[read];
    if (!seen.peeks || seen.source == NONE || is_in_idle_round(seen) ||
        !is_in_idle_round(graph[seen.source]) || !graph[seen.source].modifies)
        return false;
    const Thread &reader = threads[seen.thread];
    if (reader.state == Thread::WAITING && reader.events.back() == read)
        return false; // it has done nothing with what it saw
    int oldest = graph.oldest_visible(read);
    return std::none_of(graph.events.begin(), graph.events.end(), [&](const Event &store) {
        return store.kind == WRITE && store.location == seen.location &&
               store.value == seen.value && store.rank >= oldest && !is_in_idle_round(store);
    });
}

// The rounds that come after an idle one are left out, which is a loss if they could be noticed.
static void note_rounds_that_matter(const Thread &spinning)
{
    const Graph &graph = search.graph();
    bool holds_a_lock = false;
    for (size_t place = size_t(spinning.round_began); place < spinning.events.size(); place++) {
        int index = spinning.events[place];
        const Event &event = graph[index];
        holds_a_lock |= event.modifies && is_hidden(event.location);
        // Its next round would have put its own value back.
        if (event.kind == WRITE && !event.modifies && !is_hidden(event.location) &&
            is_overtaken(index))
            search.cuts.loop = spinning.loop;
    }
    for (int index = 0; holds_a_lock && index < graph.size(); index++)
        if (is_only_seen_in_passing(index) && graph[graph[index].source].thread == spinning.number)
            search.cuts.loop = spinning.loop;
}

// Its round has changed nothing, but might if it came in the middle of another thread's.
static bool depends_on_timing(const Thread &thread)
{
    const Graph &graph = search.graph();
    return thread.state == Thread::SPINNING && any_in_last_round(thread, [&](int index) {
               return graph[index].peeks &&
                      std::any_of(
                          graph.events.begin(), graph.events.end(), [&](const Event &other) {
                              return other.kind == WRITE &&
                                     other.location == graph[index].location &&
                                     other.thread != thread.number && is_in_idle_round(other);
                          });
           });
}

// Each is back in a state that it has been in, and was sent there by what the others keep doing.
static bool hold_each_other_up(const std::vector<Thread *> &tired)
{
    auto could_not_recur = [](int index) {
        const Graph &graph = search.graph();
        if (graph[index].kind != READ || !is_overtaken(index))
            return false;
        if (graph[index].source == NONE)
            return true;
        const Event &store = graph[graph[index].source];
        const Thread &storer = threads[store.thread];
        return !is_tired(storer) || store.place < storer.earlier_round_began;
    };
    return std::all_of(tired.begin(), tired.end(), [&](const Thread *thread) {
        return thread->same_state && thread->repeats >= settings.rounds &&
               !any_in_last_round(*thread, could_not_recur);
    });
}

void fail_as_stuck(const char *finding)
{
    std::vector<int> culprits;
    for (Thread &thread : threads) {
        self = &thread;
        if (thread.state == Thread::SPINNING || is_tired(thread))
            culprits.push_back(row_now({"goes round again", thread.loop}));
        else if (thread.state == Thread::WAITING || thread.state == Thread::READY)
            culprits.push_back(thread.last_row);
    }
    fail(finding, culprits);
}

// The search then runs this execution again in line, to learn whether the loop can ever end.
[[noreturn]] static void end_in_doubt(Code loop)
{
    if (run.is_in_line && !run.is_sample)
        look_for_a_way_out();
    run.suspect = loop;
    end_run(Ending::REDUNDANT);
}

[[noreturn]] static void complete()
{
    auto is_running = [](const Thread &thread) {
        return thread.state != Thread::ABSENT && thread.state != Thread::FINISHED &&
               !has_exited(thread);
    };
    if (run.is_ruled_out)
        end_run(Ending::REDUNDANT);
    if (std::none_of(threads.begin(), threads.end(), is_running))
        check_for_leaks();
    else if (!run.exited)
        fail_as_stuck("deadlock");
    end_run(Ending::COMPLETE);
}

Thread *judge_standstill()
{
    std::vector<Thread *> tired;
    bool missed = false;
    for (Thread &thread : threads) {
        if (is_tired(thread))
            tired.push_back(&thread);
        else if (thread.state == Thread::DROPPED)
            missed = true;
        else if (thread.state == Thread::WAITING || thread.state == Thread::SPINNING)
            // In another execution, a wait with a deadline times out.
            missed =
                missed || (thread.habits.has_deadline && !run.exited) || has_missed_a_store(thread);
        if (thread.state == Thread::SPINNING && !run.is_in_line)
            note_rounds_that_matter(thread);
    }
    if (run.has_twins && (!tired.empty() || run.is_ruled_out))
        require_twins_to_have_started();
    if (run.has_twins && !missed && (tired.empty() || run.exited))
        require_twins_to_have_ended();
    if (tired.empty()) {
        if (missed)
            end_run(Ending::REDUNDANT);
        for (const Thread &thread : threads)
            if (!run.exited && depends_on_timing(thread))
                end_in_doubt(thread.loop);
        complete();
    }
    Thread *next = *std::min_element(tired.begin(), tired.end(), [](Thread *a, Thread *b) {
        return a->progress.events < b->progress.events;
    });
    // A scenario is short, so there a loop that counts has had its chance by then.
    bool must_end = settings.is_scenario && !missed && !next->same_state;
    if (must_end && next->repeats >= ENDLESS && search.graph().size() >= MOST_EVENTS - ENDLESS &&
        std::none_of(tired.begin(), tired.end(), [](Thread *t) { return has_missed_a_store(*t); }))
        fail_as_stuck("livelock");
    if (run.is_in_line)
        look_for_a_way_out();
    bool all_are_back = std::all_of(tired.begin(), tired.end(),
                                    [](const Thread *thread) { return thread->same_state; });
    bool are_stuck = !missed && hold_each_other_up(tired);
    for (Thread *thread : tired) {
        bool holds_up_another = missed && (thread->same_state || thread->repeats >= ENDLESS);
        if (are_stuck || holds_up_another || has_missed_a_store(*thread) || run.exited) {
            if (are_stuck || !keeps_to_own_flags(*thread)) {
                search.cuts.loop = thread->loop;
                if (all_are_back && !run.exited)
                    end_in_doubt(thread->loop);
            }
            end_run(run.exited && !missed ? Ending::COMPLETE : Ending::REDUNDANT);
        }
    }
    return next;
}

void stop_spinning()
{
    // A load that has passed over a store is never revisited, so nothing can come of this graph,
    // unless it is a race with what the thread has done since.
    const Graph &graph = search.graph();
    int last = self->events.back();
    bool may_end = !run.is_in_line && graph[last].kind == READ && !self->has_shared_since_load;
    for (int index = 0; may_end && index < last; index++)
        if (graph[index].location == graph[last].location &&
            graph[index].rank > graph.rank_of(last) && graph[last].source < last)
            end_run(Ending::REDUNDANT);
    self->state = Thread::SPINNING;
    suspend();
}
