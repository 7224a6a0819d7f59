// Symmetry reduction. *Twins* are threads that one parent creates in a row, with the same function
// and argument. To swap two of them turns any execution into another with the same findings.
//
// So a twin starts only after the twin before it has made its first store, or has ended. Nothing is
// lost: sort any execution's events so that each comes after its causes, and rename the twins in
// the order of their first stores. What a thread does before its first store causes nothing in
// another thread, so it can be put off until just before that store. The wait orders no memory.
//
// The argument fails if the program can tell twins apart. Each run watches for that, and then the
// search begins anew without this reduction.
#include "run.hpp"

[[noreturn]] static void tell_twins_apart()
{
    search.reductions.twins = false;
    begin_search_anew();
}

static bool is_twin(const Thread &thread)
{
    return thread.state != Thread::ABSENT && thread.kin.eldest != NONE;
}

static bool is_uneven(const Thread &thread, int epoch)
{
    return std::count(thread.kin.uneven.begin(), thread.kin.uneven.end(), epoch);
}

void look_for_twin(Thread &child)
{
    int epoch = self->progress.events - 1; // the one that ends with this creation
    int before = std::exchange(self->kin.latest_child, child.number);
    bool was_quiet = self->kin.individual_at != epoch;
    self->kin.is_individual = true;
    if (is_twin(*self))
        tell_twins_apart();
    if (!search.reductions.twins || run.is_in_line || settings.is_scenario || before == NONE)
        return;
    Thread &elder = threads[before];
    if (!was_quiet || search.graph()[elder.creation].place != epoch - 1 ||
        elder.body != child.body || elder.argument != child.argument)
        return;
    if (elder.kin.is_individual)
        tell_twins_apart();
    child.kin.elder = before;
    child.kin.eldest = elder.kin.eldest = is_twin(elder) ? elder.kin.eldest : before;
    self->kin.uneven.push_back(epoch);
    run.has_twins = true;
}

int first_store_of(const Thread &thread)
{
    const Graph &graph = search.graph();
    auto performed = thread.events.begin() + thread.progress.events;
    auto found = std::find_if(thread.events.begin(), performed, [&](int index) {
        return graph[index].kind == WRITE || graph[index].kind == END;
    });
    return found == performed ? NONE : *found;
}

bool waits_for_twin(const Thread &thread)
{
    return thread.request.event.kind == START && thread.kin.elder != NONE &&
           first_store_of(threads[thread.kin.elder]) == NONE;
}

void note_individual(Thread &thread)
{
    if (is_twin(thread) || thread.kin.twins_to_join)
        tell_twins_apart();
    thread.kin.is_individual = true;
    thread.kin.individual_at = thread.progress.events;
}

void note_join(Thread &joined)
{
    unsigned &left = self->kin.twins_to_join;
    if (!is_twin(joined)) {
        joined.kin.is_individual = true; // too late to get a twin
    } else if (!(left & 1U << joined.number)) {
        for (const Thread &other : threads)
            if (is_twin(other) && other.kin.eldest == joined.kin.eldest)
                left |= 1U << other.number;
        threads[joined.kin.eldest].kin.result = joined.result;
    } else if (joined.result != threads[joined.kin.eldest].kin.result) {
        tell_twins_apart();
    }
    left &= ~(1U << joined.number);
    if (left)
        self->kin.uneven.push_back(self->progress.events);
}

void note_event_between_joins(Kind kind)
{
    if (kind != JOIN)
        tell_twins_apart();
}

void note_conflict(int thread, int epoch)
{
    if (is_uneven(threads[thread], epoch) || is_uneven(*self, self->progress.events))
        tell_twins_apart();
}

void require_twins_to_have_started()
{
    for (const Thread &thread : threads)
        if (is_twin(thread) && waits_for_twin(thread))
            tell_twins_apart();
}

void require_twins_to_have_ended()
{
    for (const Thread &thread : threads)
        if ((is_twin(thread) && thread.state != Thread::FINISHED) ||
            (thread.state != Thread::ABSENT && thread.kin.twins_to_join))
            tell_twins_apart();
}
