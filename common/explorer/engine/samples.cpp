// Runs that look for shallow bugs. The complete search is depth first, so in a large program it
// never gets back to the early steps.
//
// In a sample, a thread runs until it waits or ends, but for one or two points that are drawn
// beforehand, as in PCT (Burckhardt, Kothari, Musuvathi and Nagarakatte, ASPLOS 2010). A point is
// drawn by its place in the source, so a line that runs once is tried as often as a busy loop is.
#include "run.hpp"

#include <utility>

namespace
{

constexpr size_t CALLS_IN_A_SITE = 16;
constexpr int LATEST_STALE_LOAD = 500; // in a longer graph, the check of seq_cst takes too long

struct Point {
    size_t site;
    int visit;
};

uint64_t dice;
std::string steps;

size_t below(size_t bound)
{
    return size_t(scrambled(scrambled(++dice)) >> 32) % bound;
}

// Half of them are the first or the last time round, and the others favour the early times.
Point draw_point()
{
    size_t site = below(search.samples.sites.size());
    auto most = size_t(search.samples.sites[site].most_visits);
    switch (below(8)) {
    case 0: return {site, int(most)};
    case 1: return {site, 1 + int(below(most))};
    case 2:
    case 3: return {site, 1 + int(below(std::min(most, size_t{4} << below(5))))};
    default: return {site, 1};
    }
}

Point visit(const Thread &thread)
{
    uint64_t key = scrambled(Address(thread.request.event.code) * THREADS + size_t(thread.number));
    key += thread.request.event.kind;
    size_t depth = thread.frames.size();
    for (size_t at = depth - std::min(depth, CALLS_IN_A_SITE); at < depth; at++)
        key = scrambled(key + Address(thread.frames[at].returns_to));
    size_t number =
        search.samples.numbers.try_emplace(key, search.samples.sites.size()).first->second;
    if (number == search.samples.sites.size())
        search.samples.sites.push_back({});
    Samples::Site &site = search.samples.sites[number];
    site.most_visits = std::max(site.most_visits, ++site.visits);
    return {number, site.visits};
}

// Any thread that is not in the set and can go on.
Thread *draw_thread(unsigned but, bool times_out = false)
{
    std::array<Thread *, THREADS> able{};
    size_t count = 0;
    for (Thread &thread : threads)
        if (!(but & 1U << thread.number) &&
            (can_go_on(thread) || has_news(thread) ||
             (times_out && can_look_again(thread) && thread.habits.has_deadline)))
            able[count++] = &thread;
    return count ? able[below(count)] : nullptr;
}

class Sample
{
  public:
    Sample()
    {
        for (Point &point : points)
            point = search.samples.sites.empty() || (&point != points.data() && below(3))
                        ? Point{}
                        : draw_point();
    }

    [[noreturn]] void take()
    {
        for (int last = MOST_EVENTS_IN_LINE; search.graph().size() < last;) {
            if (run.exited)
                last = std::min(last, search.graph().size() + MOST_EVENTS);
            if (!can_go_on(*current) || has_had_its_turn())
                change_thread();
            else if (reaches_a_point() && !takes_other_choice() && preempt())
                continue;
            steps += step_as_text(DIGITS[size_t(current->number)], current->request.event, choice);
            if (!take_step(*current, size_t(std::exchange(choice, 0))))
                break;
        }
        end_run(Ending::REDUNDANT);
    }

  private:
    std::array<Point, 2> points{};
    Thread *current = threads.data();
    unsigned preempted = 0;
    int choice = 0, turn_began = 0;
    // A loop that counts may be a wait or may be work, so samples differ in how long they bear one.
    int most_repeats = 2 << below(10), longest_turn = 256 << below(10);
    bool keeps_preempted_waiting = below(2);

    bool has_had_its_turn() const
    {
        return search.graph().size() - turn_began > longest_turn ||
               (current->tired_at == current->progress.events && current->repeats >= most_repeats);
    }

    void switch_to(Thread &next)
    {
        current = &next;
        preempted &= ~(1U << next.number);
        turn_began = search.graph().size();
    }

    void change_thread()
    {
        unsigned own = 1U << current->number;
        Thread *next = nullptr;
        if (keeps_preempted_waiting && !can_go_on(*current))
            next = draw_thread(preempted);
        next = next ? next : draw_thread(own);
        next = next ? next : draw_thread(0, true);
        switch_to(next ? *next : *judge_standstill());
        if (can_go_on(*current) && reaches_a_point())
            takes_other_choice();
    }

    bool reaches_a_point()
    {
        const Event &event = current->request.event;
        if (!event.location && event.kind != CHOICE)
            return false;
        Point here = visit(*current);
        return std::any_of(points.begin(), points.end(), [&](const Point &point) {
            return point.site == here.site && point.visit == here.visit;
        });
    }

    // A time-out, a spurious wake-up or the like, or sometimes a stale load.
    bool takes_other_choice()
    {
        const Request &request = current->request;
        if (request.event.kind == CHOICE)
            choice = 1 + int(below(size_t(request.choices) - 1));
        else if (request.event.kind == READ && !request.react &&
                 search.graph().size() < LATEST_STALE_LOAD)
            choice = below(3) == 0;
        return choice;
    }

    bool preempt()
    {
        preempted |= 1U << current->number;
        Thread *next = draw_thread(preempted);
        if (next)
            switch_to(*next);
        return next && can_go_on(*next);
    }
};

} // namespace

void take_sample()
{
    dice = search.samples.taken << 32;
    steps.clear();
    for (Samples::Site &site : search.samples.sites)
        site.visits = 0;
    Sample().take();
}

std::string run_sample()
{
    search.samples.taken++;
    run.is_sample = true;
    run_program(nullptr);
    run.is_sample = false;
    return steps;
}
