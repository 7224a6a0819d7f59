#include "complete_trust.hpp"

int Tree::append(const Event &event)
{
    graph().events.push_back(event);
    graph().derive_clocks(graph().size() - 1);
    return graph().size() - 1;
}

Value Tree::value_of(int store, const Request &request)
{
    return store == NONE ? request.initial : graph()[store].value;
}

bool Tree::waits_on(int store, const Request &request)
{
    Value value = value_of(store, request);
    return waits.has(request.event.history, value) ||
           (request.react && (*request.react)(value).waits);
}

void Tree::read_from(int read, int store, Value value)
{
    graph()[read].source = store;
    graph()[read].value = value;
    graph().derive_clocks(read);
}

void Tree::keep_other_sources(int read, const Request &request)
{
    for (size_t i = stores.size(); i-- > 1;) {
        Value value = value_of(stores[i], request);
        Reaction reaction = request.react ? (*request.react)(value) : Reaction{};
        // Only a first choice is ever revisited, so this wait would never end.
        if (reaction.waits || waits.has(request.event.history, value))
            continue;
        // Two cannot modify one store, and no revisit deletes a cause.
        int rival =
            reaction.written ? graph().modifier_of(stores[i], graph()[read].location, NONE) : NONE;
        if (rival != NONE && graph()[rival].is_in(graph()[graph()[read].previous].causes))
            continue;
        levels.back().branches.push_back(
            {Branch::READ_FROM, read, stores[i], value, reaction.written});
    }
}

// For each location, the newest store among some events.
class NewestRanks
{
  public:
    int &operator[](Location location)
    {
        for (auto &[known, rank] : ranks)
            if (known == location)
                return rank;
        return ranks.emplace_back(location, 0).second;
    }
    void clear() { ranks.clear(); }

  private:
    std::vector<std::pair<Location, int>> ranks;
};

// The latest event from `first` on that a revisit by `write` may not delete, or else first - 1. It
// is one that passed over a store or a place that there was, given the causes of `write`.
static int last_with_a_later_choice(const Graph &graph, int first, int write)
{
    auto is_cause = [&](int index) { return graph[index].is_in(graph[write].causes); };
    static NewestRanks newest;
    newest.clear();
    auto count_in = [](const Event &store) {
        int &rank = newest[store.location];
        rank = std::max(rank, store.rank);
    };
    int last = first - 1;
    for (int index = 0; index < write; index++) {
        const Event &event = graph[index];
        if (event.kind == WRITE && (index < first || is_cause(index)))
            count_in(event);
        // A store that has revisited a load stays, and so does that load.
        if (event.source > index && !is_cause(event.source))
            last = std::max(last, event.source);
    }
    for (int index = first; index < write; index++) {
        const Event &event = graph[index];
        if (is_cause(index) || event.is_fixed)
            continue;
        if (event.location ? newest[event.location] > graph.rank_of(index)
                           : event.kind == CHOICE && event.value != 0)
            last = std::max(last, index);
        if (event.kind == WRITE)
            count_in(event);
    }
    return last;
}

void Tree::keep_revisits(int write)
{
    const Graph &now = graph();
    auto is_cause = [&](int index) { return now[index].is_in(now[write].causes); };
    auto could_read_it = [&](int index) {
        return now[index].location == now[write].location && now[index].kind == READ &&
               !now[index].is_fixed && !is_cause(index);
    };
    int earliest = 0;
    while (earliest < write && !could_read_it(earliest))
        earliest++;
    if (earliest == write)
        return;
    earliest = last_with_a_later_choice(now, earliest, write) + 1;
    // Two cannot modify one store, so only a revisit that deletes the other leads anywhere.
    int rival = now[write].modifies
                    ? now.modifier_of(now[now[write].previous].source, now[write].location, write)
                    : NONE;
    for (int index = (rival == NONE ? write : rival) - 1; index >= earliest; index--)
        if (could_read_it(index))
            levels.back().branches.push_back({Branch::REVISIT, write, index});
}

// Leaves the stores that it may follow in `stores`, and keeps a branch for each from `first` on.
void Tree::keep_places(int write, size_t first)
{
    if (graph()[write].modifies)
        stores.assign(1, graph()[graph()[write].previous].source);
    else
        graph().visible_stores(write, stores);
    for (size_t i = stores.size(); i-- > first;)
        levels.back().branches.push_back({Branch::PLACE_AFTER, write, stores[i]});
}

static Event ghost_of(const Event &load)
{
    Event ghost{GHOST};
    ghost.thread = load.thread;
    ghost.place = load.place;
    ghost.source = load.source;
    return ghost;
}

bool Tree::place(int write, int store)
{
    Graph &now = graph();
    if (now.modifier_of(store, now[write].location, write) != NONE)
        return false;
    now.place_after(write, store);
    if (const Level &level = levels.back(); write == level.revisiting) {
        Event &load = now[level.revisited] = level.load;
        if (now.oldest_visible(level.revisited) > now[write].rank ||
            !now.seq_cst_has_an_order(write, level.revisited))
            return false;
        if (waits.has(load.history, load.value))
            load = ghost_of(load);
        return true;
    }
    // Nothing comes after an event that is the newest in every order, so it closes no cycle.
    bool is_newest = std::none_of(now.events.begin(), now.events.end(), [&](const Event &other) {
        return other.location == now[write].location && other.rank > now[write].rank;
    });
    return is_newest || now.seq_cst_has_an_order(write);
}

bool Tree::add_write(const Event &event)
{
    int write = append(event);
    keep_revisits(write);
    keep_places(write, 1);
    return place(write, stores[0]);
}

void Tree::add_read(int read, const Request &request)
{
    graph().visible_stores(read, stores);
    auto is_of_use = [&](int store) { return !waits_on(store, request); };
    int source = stores[0];
    graph()[read].is_fixed = request.event.is_fixed && is_of_use(source);
    if (!graph()[read].is_fixed)
        keep_other_sources(read, request);
    else if (!(*request.react)(value_of(source, request)).written)
        source = *std::find_if(stores.rbegin(), stores.rend(), is_of_use); // it teaches the least
    read_from(read, source, value_of(source, request));
}

bool Tree::extend(const Request &request)
{
    if (request.event.kind == WRITE)
        return add_write(request.event);
    int index = append(request.event);
    for (int choice = request.choices; choice-- > 1;)
        if (!waits.has(request.event.history, Value(choice)))
            levels.back().branches.push_back({Branch::CHOOSE, index, NONE, Value(choice)});
    if (request.event.kind == READ)
        add_read(index, request);
    return true;
}

bool Tree::extend_as_told(const Request &request, size_t choice)
{
    propose(request);
    return settle(request, choice);
}

void Tree::extend_after(const Request &request, int newest_store)
{
    int index = append(request.event);
    if (request.event.kind == READ)
        read_from(index, newest_store, value_of(newest_store, request));
    else if (request.event.kind == WRITE)
        graph()[index].rank = graph().rank_of(newest_store) + 1;
}

const std::vector<int> &Tree::propose(const Request &request)
{
    int index = append(request.event);
    if (request.event.kind == WRITE)
        keep_places(index, MOST_EVENTS);
    else if (request.event.kind == READ)
        graph().visible_stores(index, stores);
    return stores;
}

bool Tree::settle(const Request &request, size_t choice)
{
    int index = graph().size() - 1;
    switch (request.event.kind) {
    case CHOICE: graph()[index].value = choice; return choice < size_t(request.choices);
    case WRITE: return choice < stores.size() && place(index, stores[choice]);
    case READ:
        if (choice >= stores.size())
            return false;
        read_from(index, stores[choice], value_of(stores[choice], request));
        return choice == 0 || graph().seq_cst_has_an_order(index);
    default: return choice == 0;
    }
}

void Tree::revisit(int read)
{
    Level level{graph().with_only(read, graph().events.back().causes)};
    if (levels.back().branches.empty())
        levels.pop_back();
    levels.push_back(std::move(level));
    int write = graph().size() - 1;
    read_from(read, write, graph()[write].value);
    levels.back().revisited = read;
    levels.back().revisiting = write;
    levels.back().load = graph()[read];
    keep_places(write, 0);
}

bool Tree::withdraw(int read)
{
    Level &level = levels.back();
    std::vector<Event> &events = level.graph.events;
    auto cut_at = [&](int index) {
        events.resize(size_t(index));
        while (!level.branches.empty() && level.branches.back().event >= index)
            level.branches.pop_back();
    };
    if (events.back().modifies && events.back().previous == read) { // it has put back what it found
        cut_at(graph().size() - 1);
        if (level.revisiting == graph().size())
            return false;
    }
    if (read == level.revisited && level.revisiting == graph().size() - 1) {
        graph()[read] = ghost_of(graph()[read]);
        return true;
    }
    graph().visible_stores(read, stores);
    if (read != graph().size() - 1)
        return true;
    if (graph()[read].source != stores[0])
        return false;
    cut_at(read);
    return true;
}

// Returns whether it leads straight to a consistent graph. It may leave more branches either way.
bool Tree::follow(const Branch &branch)
{
    graph().events.resize(size_t(branch.event) + 1);
    if (branch.how <= Branch::CHOOSE && waits.has(graph()[branch.event].history, branch.value))
        return false;
    switch (branch.how) {
    case Branch::CHOOSE: graph()[branch.event].value = branch.value; return true;
    case Branch::PLACE_AFTER: return place(branch.event, branch.other);
    case Branch::REVISIT: revisit(branch.other); return false;
    case Branch::READ_FROM: break;
    }
    read_from(branch.event, branch.other, branch.value);
    if (!graph().seq_cst_has_an_order(branch.event))
        return false;
    if (!branch.written)
        return true;
    // Most of these writes meet a rival and only revisit it, which takes no run of the program.
    Event write = graph()[branch.event];
    write.kind = WRITE;
    write.on_failure = write.on_success;
    write.modifies = true;
    write.part = WHOLE;
    write.place++;
    write.value = *branch.written;
    write.previous = branch.event;
    write.source = NONE;
    return add_write(write);
}

bool Tree::advance()
{
    for (;;) {
        while (levels.back().branches.empty()) {
            if (levels.size() == 1)
                return false;
            levels.pop_back();
        }
        Branch branch = levels.back().branches.back();
        levels.back().branches.pop_back();
        if (follow(branch))
            return true;
    }
}

bool Tree::jump_to(const Level &level, size_t branch)
{
    levels.assign(1, level);
    levels[0].branches.clear();
    return follow(level.branches[branch]);
}

static constexpr auto has_any = [](const auto &level) { return !level.branches.empty(); };

bool Tree::has_branches() const
{
    return std::any_of(levels.begin(), levels.end(), has_any);
}

void Tree::drop_last_branch()
{
    std::vector<Branch> &branches = std::find_if(levels.begin(), levels.end(), has_any)->branches;
    branches.erase(branches.begin());
}

void Tree::keep_only_last_branch()
{
    levels.erase(std::find_if(levels.begin(), levels.end(), has_any) + 1, levels.end());
    levels.back().branches.resize(1);
}
