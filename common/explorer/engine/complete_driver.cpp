// The complete search: one run for each graph, and the simplest failure among the first that it
// meets. In between come samples, and second looks at the loops that it has cut short.
#include "complete_workers.hpp"

#include <climits>
#include <tuple>
#include <utility>

namespace
{

// After the first finding, the search looks so much further for a simpler one.
constexpr long RUNS_FOR_A_SIMPLER = 2000;
// Work is counted in events and not in seconds, so that a verdict is the same on every machine.
constexpr long HEAD_START = 100000, WORK_FOR_A_SIMPLER = 200000;
constexpr long FIRST_SAMPLES = 6000000, FIRST_SECOND_LOOKS = 300000;
constexpr long EARLY_SHARE = 3; // until then, samples get so many times the work of the search
constexpr long SHARE = 16;      // from then on, either gets one part in so many
constexpr long SAMPLES_FOR_A_SITE = 40;
constexpr long WORK_ALONE = 1000000; // after a run that no worker could have handled

auto cost_of(const std::string &schedule)
{
    long delays = 0, switches = 0;
    char current = '0';
    for (char step : schedule) {
        bool is_delay = step == 'd' || step == 'w';
        delays += is_delay;
        switches += !is_delay && step != current;
        current = is_delay ? current : step;
    }
    return std::tuple(delays, switches, schedule.size());
}

long work_of_run()
{
    long events = search.graph().size(), work = events;
    for (const Thread &thread : threads)
        work += thread.state == Thread::ABSENT ? 0 : thread.quiet_rounds / 4;
    return run.is_in_line ? work : work + events * events / 40;
}

// What a run can learn that changes the runs after it.
auto lessons_so_far()
{
    return std::tuple(search.cuts.endless.size(), search.cuts.computation,
                      search.flags.of_loops.size());
}

class Searcher
{
  public:
    Totals totals;

    // Returns whether there is more to do.
    bool take_next_run()
    {
        if (wants_a_sample())
            sample();
        else if (workers)
            oversee_workers();
        else if (is_large && settings.jobs > 1 && searched >= alone_until && !totals.failing)
            start_workers();
        else
            is_over = !search_once();
        is_large |= searched >= HEAD_START && !is_early() && !totals.failing;
        return (!is_over || wants_a_sample()) && !(is_large && totals.failing);
    }

    // If the time is up, any finding will do.
    void stop_workers()
    {
        if (workers && !totals.failing)
            totals.failing = news.schedule;
        workers.reset();
    }

  private:
    Tree aside; // for the runs in line
    bool is_over = false;
    // From then on it looks for no simpler finding, and workers may take over.
    bool is_large = false;
    long searched = 0, sampled = 0, samples = 0, looked = 0, last_run = -1, last_work = LONG_MAX;
    long alone_until = 0;
    std::optional<Workers> workers;
    Workers::News news{};
    Tally before_workers;

    // Returns false if the run does not count, and nothing is to be done about it.
    static bool run_once(bool &has_more)
    {
        run_program(nullptr);
        search.void_runs = run.retry != NONE || run.is_void ? search.void_runs + 1 : 0;
        // Its threads read something that differs in each run, so no lesson is ever of use.
        if (search.void_runs > 2 * MOST_EVENTS)
            search.reductions.waits = search.reductions.retries = false;
        if (run.retry == NONE)
            return !run.is_void;
        has_more = judge_retry(run.retry) || search.tree.advance();
        return false;
    }

    // Which redundant runs there are depends on what each worker has learnt.
    static long work_that_counts()
    {
        return run.ending == Ending::COMPLETE || run.suspect ? work_of_run() : 0;
    }

    bool search_once()
    {
        auto lessons = lessons_so_far();
        if (bool has_more = true; !run_once(has_more))
            return has_more;
        totals.runs++;
        searched += is_large ? work_that_counts() : work_of_run();
        totals.complete += run.ending == Ending::COMPLETE || run.ending == Ending::FINDING;
        if (run.suspect || lessons != lessons_so_far())
            alone_until = searched + WORK_ALONE;
        if (run.ending == Ending::FINDING)
            keep(schedule_of_run());
        else if (run.suspect && !totals.failing)
            look_again(run.suspect);
        // It can no longer be complete. So it starts again, and cuts that loop short this time.
        if (search.cuts.endless.size() > std::get<0>(lessons) && !totals.failing) {
            search.tree = {};
            totals.complete = 0;
            return true;
        }
        return totals.runs != last_run && searched < last_work && search.tree.advance();
    }

    static void work_once(Share &share)
    {
        auto lessons = lessons_so_far();
        bool has_more = true, counts = run_once(has_more);
        bool is_finding = counts && run.ending == Ending::FINDING;
        std::string schedule = is_finding ? schedule_of_run() : "";
        if (run.suspect || lessons != lessons_so_far() || run.ending >= Ending::REFUSED ||
            schedule.size() >= share.schedule.size()) {
            share.state = Share::GIVEN_UP;
            return;
        }
        share.cut_loop = search.cuts.loop;
        if (counts) {
            share.runs++;
            share.complete += run.ending == Ending::COMPLETE || is_finding;
            share.work += work_that_counts();
        }
        if (is_finding) {
            share.schedule[schedule.copy(share.schedule.data(), schedule.size())] = 0;
            share.state = Share::FOUND;
        } else if (!has_more || (counts && !search.tree.advance())) {
            share.state = Share::DONE;
        }
    }

    void start_workers()
    {
        before_workers = {totals.complete, totals.runs, searched, search.cuts.loop};
        workers.emplace(settings.jobs, work_once);
        news = {Share::GOING};
    }

    // The samples keep step with the first shares, as they would with a single process.
    void oversee_workers()
    {
        if (news.state == Share::FOUND) {
            totals.failing = news.schedule;
            return;
        }
        news = workers->await_news();
        if (news.state == Share::GIVEN_UP && !time_is_up) {
            alone_until = before_workers.work + 2 * news.in_all.work + WORK_ALONE;
            news.in_all = news.in_order = {};
        }
        totals.complete = before_workers.complete + news.in_all.complete;
        totals.runs = before_workers.runs + news.in_all.runs;
        searched = before_workers.work + news.in_order.work;
        search.cuts.loop = news.in_all.cut_loop ? news.in_all.cut_loop : before_workers.cut_loop;
        is_over = news.state == Share::DONE;
        if (is_over || (news.state == Share::GIVEN_UP && !time_is_up))
            workers.reset();
    }

    bool is_early() const
    {
        return !is_large && sampled < FIRST_SAMPLES &&
               (samples == 0 || samples < SAMPLES_FOR_A_SITE * long(search.samples.sites.size()));
    }

    // A small search that is complete needs none.
    bool wants_a_sample() const
    {
        if (settings.is_scenario || totals.failing)
            return false;
        if (is_over && !search.cuts.loop && !search.cuts.length)
            return false;
        if (is_early())
            return is_over || (searched >= HEAD_START && sampled < searched * EARLY_SHARE);
        return sampled < searched / SHARE;
    }

    void sample()
    {
        std::swap(search.tree, aside);
        std::string schedule = run_sample();
        samples++;
        // One that never ends says little, and the next is likely to be the same.
        sampled += work_of_run() * (search.graph().size() >= MOST_EVENTS_IN_LINE ? 4 : 1);
        std::swap(search.tree, aside);
        if (run.ending == Ending::FINDING)
            keep_from_line(schedule);
    }

    void keep(const std::string &schedule)
    {
        if (!totals.failing)
            last_run = totals.runs + RUNS_FOR_A_SIMPLER;
        if (!totals.failing || cost_of(schedule) < cost_of(*totals.failing))
            totals.failing = schedule;
    }

    void keep_from_line(const std::string &schedule)
    {
        totals.complete++;
        keep(schedule);
        last_work = searched + WORK_FOR_A_SIMPLER;
    }

    void look_again(Code loop)
    {
        bool can_finish = false;
        if (looked < FIRST_SECOND_LOOKS + searched / SHARE) {
            std::string schedule = schedule_of_run();
            std::swap(search.tree, aside);
            run_program(&schedule);
            looked += 4 * work_of_run();
            std::swap(search.tree, aside);
            can_finish = run.ending == Ending::COMPLETE;
            if (run.ending == Ending::FINDING)
                keep_from_line(schedule);
        }
        if (!can_finish && !search.cuts.loop && !search.cuts.length)
            search.cuts.loop = loop;
    }
};

} // namespace

Totals search_all(const std::function<bool(const Totals &)> &goes_on)
{
    search = {search.reductions, search.pairs};
    Searcher searcher;
    for (bool has_more = true; has_more;) {
        has_more = searcher.take_next_run();
        has_more = run.ending != Ending::REFUSED && goes_on(searcher.totals) && has_more;
    }
    searcher.stop_workers();
    return std::exchange(run.voids_search, false) ? search_all(goes_on) : searcher.totals;
}
