// Runs a scenario in each schedule within its bound, cheapest first, and then in every execution.
#include "explorer/engine/bounded_agenda.hpp"
#include "explorer/shown.hpp"

#include <algorithm>
#include <map>

namespace explorer
{

constexpr long MOST_SCHEDULES = 1000000;
// An answer may have far more executions than the reference has. This is a count and not a time, so
// that a verdict is the same on every machine.
constexpr long MOST_RUNS = 150000;
constexpr int LONGEST_LOCKSTEP_TURN = 9;

static void begin(const Plan &plan, const Scenario &scenario)
{
    [[maybe_unused]] static const bool adopted = (adopt_program(), true);
    catch_crashes(); // each time, since Catch2 has handlers of its own
    set_scenario(scenario);
    ::search = {};
    settings = {};
    settings.main = run_scenario;
    settings.threads = MOST_WORKERS + 1;
    settings.reuses_addresses = settings.unwinds = true;
    settings.tries_weak_failures = false; // a schedule has them, as delays
    settings.is_scenario = true;
    settings.never_waits = plan.never_waits;
}

// Returns whether the run passed.
static bool run_in_turns(Schedule &schedule, Result &result)
{
    settings.turns = &schedule;
    run_program(nullptr);
    settings.turns = nullptr;
    result.schedules += run.ending != Ending::REDUNDANT;
    result.with_retry += run.lost_race;
    result.with_free += run.freed;
    result.most_operations = std::max(result.most_operations, run.operations_of_first);
    return run.ending == Ending::COMPLETE || run.ending == Ending::REDUNDANT;
}

// Any other finding of the engine's counts as a broken invariant.
static Finding finding_of_run()
{
    static const std::map<std::string, Finding> kinds = {
        {"race", Finding::RACE},
        {"freed-too-early", Finding::RACE},
        {"bad-access", Finding::BAD_ACCESS},
        {"crash", Finding::BAD_ACCESS},
        {"bad-free", Finding::BAD_ACCESS},
        {"use-after-free", Finding::USE_AFTER_FREE},
        {"double-free", Finding::DOUBLE_FREE},
        {"leak", Finding::LEAK},
        {"asleep", Finding::DEADLOCK},
        {"deadlock", Finding::DEADLOCK},
        {"livelock", Finding::LIVELOCK},
        {"endless", Finding::LIVELOCK},
        {"blocking", Finding::BLOCKING},
    };
    if (run.ending != Ending::FINDING)
        return run.ending == Ending::REFUSED ? Finding::UNSUPPORTED : Finding::NONE;
    return kinds.count(run.finding) ? kinds.at(run.finding) : Finding::INVARIANT;
}

static Result shown(Result result, const std::string &text)
{
    settings.keeps_rows = true;
    // Only the other form names thread 0.
    result.is_exact = text.size() > 1 && text[0] == '0';
    result.schedule = text;
    if (result.is_exact) {
        ::search.tree = {};
        run_program(&text);
    } else {
        Schedule schedule(text, nullptr);
        Result uncounted;
        run_in_turns(schedule, uncounted);
        result.schedule = schedule.text();
        result.preemptions = schedule.cost.preemptions;
        result.delays = schedule.cost.delays;
    }
    result.finding = finding_of_run();
    result.message = result.finding == Finding::NONE ? "" : run.detail;
    result.record = record_of_run().member("names", record_of_names());
    return result;
}

static Result without_schedule(Result result, Finding finding, const std::string &message)
{
    result.finding = finding;
    result.message = message;
    result.record.clear();
    return result;
}

static Result search_without_bound(Result result)
{
    Totals totals = search_all([](const Totals &so_far) { return so_far.runs < MOST_RUNS; });
    result.executions = totals.complete;
    if (totals.failing) {
        result = shown(result, *totals.failing);
        return result.finding != Finding::NONE
                   ? result
                   : without_schedule(result, Finding::UNSUPPORTED,
                                      "The scenario failed once, and not again in that execution.");
    }
    // What this search refuses, such as a look at the clock, the schedules have put up with.
    result.is_complete =
        run.ending != Ending::REFUSED && totals.runs < MOST_RUNS && !::search.cuts.length;
    result.cut_loop = ::search.cuts.loop;
    return result;
}

Result search(const Plan &plan, const Scenario &scenario)
{
    begin(plan, scenario);
    Result result;
    Agenda agenda({plan.preemptions, plan.delays});
    agenda.add({0, 0}, "");
    while (auto start = agenda.take_cheapest()) {
        if (Schedule schedule(*start, &agenda); !run_in_turns(schedule, result))
            return shown(result, *start);
        if (result.schedules == MOST_SCHEDULES)
            return without_schedule(result, Finding::UNSUPPORTED,
                                    "Too many schedules: the explorer stops at a million. The code "
                                    "makes far more atomic operations than the scenario expects.");
    }
    // A livelock takes preemptions without end, so no bounded search meets one.
    for (int turn = 1; turn <= LONGEST_LOCKSTEP_TURN; turn++)
        if (Schedule schedule("/" + std::to_string(turn), nullptr); !run_in_turns(schedule, result))
            return shown(result, schedule.text());

    if (plan.must_retry && !result.with_retry)
        return without_schedule(result, Finding::INVARIANT,
                                "No CAS lost a race in any schedule, though the threads compete. "
                                "This step needs a CAS in a loop.");
    if (plan.must_free && !result.with_free)
        return without_schedule(result, Finding::INVARIANT,
                                "Nothing was freed in any schedule while the threads ran.");
    return plan.bounded ? result : search_without_bound(result);
}

Result replay(const Plan &plan, const std::string &schedule, const Scenario &scenario)
{
    begin(plan, scenario);
    return shown({}, schedule);
}

} // namespace explorer
