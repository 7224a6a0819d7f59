// Leaves out a second look at a variable that puts a thread where a luckier first one would have.
//
//     seen = load(top);                               now = load(serving);
//     do node->next = seen;                           while (now != mine)
//     while (!CAS(top, &seen, node));                     now = load(serving);
//
// No round is idle, since the variable changes. But the thread is then as it would be if its first
// load had read the new value, and the search visits that execution. Whether this is so, two short
// runs decide, one by each route. Their answer is kept for that history and that value.
#include "run.hpp"

#include <utility>

namespace
{

constexpr size_t LARGEST_STACK = 1 << 16;

// A thread on its way from the load to the head of the loop, and on until it is next told anything.
struct Route {
    int thread, first, last; // the places of the load and of the event that it goes on from
    std::string at_load = {}, at_head = {}; // its stack
    uint64_t rest = 0;                      // a digest of all else
    bool is_done = false;
};

Route *route;

std::string stack_from(Address start)
{
    size_t size = Address(self->stack) + STACK_SIZE - start;
    if (size > LARGEST_STACK)
        end_run(Ending::REDUNDANT);
    return {memory_at(start), size};
}

bool is_on_last_stretch()
{
    return self->number == route->thread && self->progress.events > route->last;
}

// The thread's earlier load of that variable, if it has only looked at things since.
int load_before(const Graph &graph, int look)
{
    for (int at = graph[look].previous;
         graph[at].kind == READ || graph[at].kind == CHOICE || graph[at].kind == FENCE;
         at = graph[at].previous) {
        Event load = graph[at];
        if (load.location != graph[look].location)
            continue;
        bool was_unlucky = load.part == graph[look].part && load.value != graph[look].value;
        load.value = graph[look].value;
        // The other route must not order more than this one does.
        Order own = graph[look].order(), other = load.order();
        bool is_no_stronger =
            other == RELAXED || own == SEQ_CST || (own != RELAXED && other != SEQ_CST);
        return was_unlucky && is_no_stronger && !load.acquires_nothing ? at : NONE;
    }
    return NONE;
}

bool follow(Route &to_follow, Graph graph)
{
    search.tree = {};
    search.graph() = std::move(graph);
    route = &to_follow;
    run.follows_route = true;
    run_program(nullptr);
    run.follows_route = false;
    return !run.voids_search && run.ending != Ending::OUT_OF_TIME;
}

} // namespace

void after_look(int head_reached_at)
{
    if (run.is_in_line || run.follows_route || settings.turns || !search.reductions.retries ||
        has_steps_to_repeat(*self))
        return;
    const Graph &graph = search.graph();
    int look = self->events.back(), load = load_before(graph, look);
    if (load == NONE || head_reached_at <= graph[load].place)
        return;
    if (search.tree.retries.has(graph[look].history, graph[look].value))
        drop_thread();
    if (search.tree.tried.add(graph[look].history, graph[look].value)) {
        run.retry = look;
        end_run(Ending::REDUNDANT);
    }
}

bool judge_retry(int look)
{
    Tree main = std::move(search.tree);
    const Event &second = main.graph()[look], &load = main.graph()[load_before(main.graph(), look)];
    Route by_retry{second.thread, load.place, second.place},
        by_load{by_retry.thread, by_retry.first, load.place};

    Graph causes = main.graph().with_only(NONE, second.causes);
    auto find = [&](const Event &like) {
        return int(std::find_if(causes.events.begin(), causes.events.end(),
                                [&](const Event &event) {
                                    return event.kind == READ && event.thread == like.thread &&
                                           event.place == like.place;
                                }) -
                   causes.events.begin());
    };
    bool goes_on = follow(by_retry, causes);
    if (goes_on && by_retry.is_done) {
        causes[find(load)].source = causes[find(second)].source;
        causes[find(load)].value = second.value;
        causes.derive_clocks(find(load));
        Clock kept = second.causes;
        kept.count[second.thread] = load.place + 1;
        by_load.at_load = by_retry.at_load;
        follow(by_load, causes.with_only(NONE, kept));
    }
    search.tree = std::move(main);
    if (!by_load.is_done || by_load.rest != by_retry.rest || by_load.at_head != by_retry.at_head)
        return true;
    search.tree.retries.add(second.history, second.value);
    return !search.reductions.waits || !search.tree.waits.add(second.history, second.value) ||
           search.tree.withdraw(look);
}

void route_at_request()
{
    if (self->number == route->thread && self->progress.events == route->first) {
        std::string &stack = route->at_load;
        if (!stack.empty()) // both routes must start with the same garbage
            stack.copy(self->stack + STACK_SIZE - stack.size(), stack.size());
        else if (const Frame *frame = calling_frame())
            stack = stack_from(frame->stack_pointer);
    }
    route_at_news();
}

void route_at_head(const Frame &frame)
{
    if (!is_on_last_stretch() || !route->at_head.empty())
        return;
    route->at_head = stack_from(frame.stack_pointer);
    route->rest = mixed(Address(frame.block), self->seed);
    for (uint64_t value : self->habits.registers)
        route->rest = mixed(route->rest, value);
}

// The second route has the first one's stack. So neither may go back into a scenario's own code, or
// be unwound, where both would free the same things.
void route_at_return(Code to)
{
    if (Address(to) < program_constants.start || Address(to) >= program_constants.end)
        route_at_news();
}

// What the failed round has written elsewhere, the next one must have overwritten by now.
void route_at_news()
{
    if (!is_on_last_stretch())
        return;
    route->is_done = !route->at_head.empty();
    route->rest =
        mixed(mixed(route->rest, self->progress.memory), Value(self->progress.lasting_effects()));
    end_run(Ending::REDUNDANT);
}
