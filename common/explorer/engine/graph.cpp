#include "graph.hpp"

static bool acquires(Order order)
{
    return order != RELAXED && order != RELEASE;
}

static bool releases(Order order)
{
    return order >= RELEASE;
}

// What the store knew if it is a release, or else the latest release fence in its thread. Since
// C++20, an earlier release of the same location does not count.
static const Clock *latest_release(const Graph &graph, int index)
{
    if (releases(graph[index].order()))
        return &graph[index].happened;
    for (int at = index; graph[at].follows_release_fence; at = graph[at].previous)
        if (graph[at].kind == FENCE && releases(graph[at].order()))
            return &graph[at].happened;
    return nullptr;
}

void Graph::derive_clocks(int index)
{
    Graph &graph = *this;
    Event &event = graph[index];
    event.happened = event.previous == NONE ? Clock{} : graph[event.previous].happened;
    event.causes = event.previous == NONE ? Clock{} : graph[event.previous].causes;
    event.happened.count[event.thread] = event.causes.count[event.thread] = event.place + 1;
    event.follows_release_fence =
        (event.kind == FENCE && releases(event.order())) ||
        (event.previous != NONE && graph[event.previous].follows_release_fence);

    if (event.after != NONE)
        event.causes.learn(graph[event.after].causes);
    if (event.source != NONE) {
        const Event &source = graph[event.source];
        event.causes.learn(source.causes);
        if (event.kind != READ)
            event.happened.learn(source.happened);
        else if (acquires(event.order()) && !event.acquires_nothing)
            event.happened.learn(source.released);
    }
    if (event.kind == FENCE && acquires(event.order()))
        for (int at = event.previous;
             at != NONE && !(graph[at].kind == FENCE && acquires(graph[at].order()));
             at = graph[at].previous)
            if (graph[at].kind == READ && graph[at].source != NONE)
                event.happened.learn(graph[graph[at].source].released);
    if (event.kind == WRITE) {
        const Clock *release = latest_release(graph, index);
        event.released = release ? *release : Clock{};
        if (int read = event.modifies ? graph[event.previous].source : NONE; read != NONE)
            event.released.learn(graph[read].released); // it continues that release sequence
    }
}

int Graph::oldest_visible(int index) const
{
    const Event &access = (*this)[index];
    const Clock &known = (*this)[access.previous].happened;
    int oldest = 0;
    for (int other = 0; other < size(); other++) {
        const Event &event = (*this)[other];
        // Loads of the two halves of a pair may be reordered, as those of two variables may.
        if (event.location == access.location && event.is_in(known) &&
            (!access.part || !event.part || event.part == access.part))
            oldest = std::max(oldest, rank_of(other));
        else if (event.kind == GHOST && event.thread == access.thread &&
                 event.place == access.place)
            oldest = std::max(oldest, rank_of(event.source));
    }
    return oldest;
}

void Graph::visible_stores(int index, std::vector<int> &stores) const
{
    int oldest = oldest_visible(index);
    stores.clear();
    for (int other = 0; other < size(); other++) {
        const Event &event = (*this)[other];
        if (event.location == (*this)[index].location && event.kind == WRITE && other != index &&
            event.rank >= oldest)
            stores.push_back(other);
    }
    if (oldest == 0)
        stores.push_back(NONE);
    std::sort(stores.begin(), stores.end(), [&](int a, int b) { return rank_of(a) > rank_of(b); });
}

int Graph::modifier_of(int store, Location location, int other_than) const
{
    for (int other = 0; other < size(); other++) {
        const Event &event = (*this)[other];
        if (event.location == location && event.modifies && other != other_than &&
            (*this)[event.previous].source == store)
            return other;
    }
    return NONE;
}

void Graph::place_after(int write, int store)
{
    int rank = rank_of(store) + 1;
    for (Event &event : events)
        if (event.location == (*this)[write].location && event.kind == WRITE && event.rank >= rank)
            event.rank++;
    (*this)[write].rank = rank;
}

Graph Graph::with_only(int last, const Clock &clock) const
{
    Graph kept;
    kept.events.reserve(events.size() * 2);
    std::vector<int> moved_to(events.size(), NONE);
    for (int index = 0; index < size(); index++) {
        if (index <= last || (*this)[index].is_in(clock)) {
            moved_to[size_t(index)] = kept.size();
            kept.events.push_back((*this)[index]);
        }
    }
    for (Event &event : kept.events)
        for (int *link : {&event.previous, &event.source, &event.after})
            *link = *link == NONE ? NONE : moved_to[size_t(*link)];
    return kept;
}
