// runtime PROGRAM.so SECONDS ROUNDS OUTPUTS REUSE SCHEDULE [ARGUMENT...]
// `./lab explore` runs it, and reads its JSON.
#include "../engine/record.hpp"
#include "../program/program.hpp"
#include "estimate.hpp"
#include "watchdog.hpp"

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <unistd.h>

constexpr double SECONDS_FOR_A_SIMPLER = 2; // finding, after the first
constexpr size_t MOST_OUTPUTS = 100000;

namespace
{

std::set<std::string> outputs;
const char *limit = "";

double seconds_so_far()
{
    static const auto began = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

std::string time_left(const Totals &totals, double runs_in_all)
{
    double seconds = (runs_in_all / double(totals.runs) - 1) * seconds_so_far();
    if (!(seconds > 0))
        return "";
    for (auto [unit, size, most] : {std::tuple(" s", 1, 90),
                                    {" minutes", 60, 90},
                                    {" hours", 3600, 48},
                                    {" days", 86400, 365}})
        if (seconds < double(size) * most)
            return ", and roughly " + std::to_string(std::lround(seconds / size + 0.5)) + unit +
                   " to go";
    return ", and years to go";
}

void show_progress(const Totals &totals, bool is_over)
{
    static const bool on_terminal = isatty(STDERR_FILENO);
    static double due = 2;
    if (is_over && on_terminal && due > 2)
        std::fputs("\r\033[K", stderr);
    double now = seconds_so_far();
    std::optional<double> runs = now < 1.5 || is_over ? std::nullopt : estimate_of_runs(now);
    if (is_over || now < due)
        return;
    std::fprintf(stderr, "%ld executions in %.0f s%s%s", totals.complete, due,
                 runs ? time_left(totals, *runs).c_str() : "", on_terminal ? "\033[K\r" : "\n");
    due += on_terminal ? 1 : 10;
}

void keep_output()
{
    if (run.ending == Ending::COMPLETE && settings.orders_output)
        outputs.insert(run.output);
}

bool goes_on(const Totals &totals)
{
    keep_output();
    if (totals.failing) {
        static const double last_moment = seconds_so_far() + SECONDS_FOR_A_SIMPLER;
        if (seconds_so_far() > last_moment)
            return false;
    }
    show_progress(totals, false);
    limit = time_is_up ? "seconds" : outputs.size() >= MOST_OUTPUTS ? "outputs" : "";
    return !*limit;
}

// For the tests, which compare each search with a plainer one.
void choose_reductions()
{
    const char *given = std::getenv("FASTPATH_WITHOUT");
    auto is_on = [&](const char *name) { return !given || !std::strstr(given, name); };
    search.reductions = {is_on("first-rounds"), is_on("waits"), is_on("retries"), is_on("barriers"),
                         is_on("twins")};
}

void print_record(const Totals &totals)
{
    Json json = record_of_run();
    add_sites(json);
    json.number("executions", totals.complete).number("runs", totals.runs);
    json.number("milliseconds", long(seconds_so_far() * 1000)).text("limit", limit);
    json.number("cut_loop", long(search.cuts.loop)).number("cut_length", long(search.cuts.length));
    json.number("cut_computation", long(search.cuts.computation));
    json.number("most_outputs", MOST_OUTPUTS).number("most_events", MOST_EVENTS);
    json.text("schedule", abridged(totals.failing.value_or("")))
        .list("outputs", outputs, Json::quoted);
    std::puts(std::string(json).c_str());
}

} // namespace

int main(int count, char **words)
{
    if (count < 7)
        return 2;
    seconds_so_far();
    std::vector<std::string> arguments{"program"};
    arguments.insert(arguments.end(), words + 7, words + count);
    load_program(words[1], arguments);
    read_scopes(words[1] + std::string(".scopes"));
    set_time_limit(std::strtod(words[2], nullptr));
    settings.is_checked = true;
    choose_reductions();
    settings.rounds = int(std::strtol(words[3], nullptr, 10));
    settings.orders_output = words[4][0] == '1';
    settings.reuses_addresses = words[5][0] == '1';
    // What is collected from all runs, no worker could hand back.
    if (const char *jobs = std::getenv("FASTPATH_JOBS");
        jobs && !settings.orders_output && !counts_operations())
        settings.jobs = int(std::strtol(jobs, nullptr, 10));
    bool replays = *words[6]; // a search has an empty schedule
    Totals totals = replays ? Totals{0, 0, words[6]} : search_all(goes_on);
    show_progress(totals, true);
    if (!replays && totals.complete == 0 && run.is_ruled_out && !*limit &&
        run.ending != Ending::REFUSED) {
        run.ending = Ending::REFUSED;
        run.detail = "no execution satisfies the program's assumptions, so nothing was checked";
    }
    bool shows_run = totals.failing && run.ending != Ending::REFUSED;
    if (shows_run) {
        if (!replays) {
            set_time_limit(0);
            time_is_up = 0;
        }
        search.tree = {};
        settings.keeps_rows = true;
        run_program(&*totals.failing);
        keep_output();
        if (run.ending == Ending::OUT_OF_TIME) {
            limit = "seconds";
        } else if (!replays && run.ending != Ending::FINDING) {
            run.ending = Ending::REFUSED;
            run.detail = "the program does not repeat itself: it failed once, and not again in the "
                         "same schedule. Does it use getrandom() or the like?";
        }
    }
    print_record(totals);
}
