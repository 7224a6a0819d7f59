// The program's clock, which gives the same readings whenever an execution is repeated.
//
// Each thread counts the time that it has spent. A reading is the sum of those counts, as far as
// they happen before it, so time never runs backwards along a chain of synchronisation.
#include "run.hpp"

#include <cerrno>
#include <climits>
#include <sys/time.h>

namespace
{

constexpr int64_t SECOND = 1000000000, BEGINNING = SECOND * SECOND;
// A wait may time out any amount late. Here it is so late that all of the program's other
// deadlines have passed too. A loop that goes on after that is not waiting for one of them.
constexpr int64_t LATENESS = SECOND << 22;

struct Timeline {
    std::vector<std::pair<int, int64_t>> spent; // in all, by the thread's count of events
    int readings;                               // since its last wait with a deadline
    bool has_timed_out;
};
std::array<Timeline, THREADS> timelines;

int64_t now()
{
    note_individual(*self);
    int64_t time = BEGINNING;
    for (int thread = 0; thread < THREADS; thread++) {
        int known = thread == self->number ? INT_MAX : known_to(*self).count[thread];
        const auto &spent = timelines[thread].spent;
        auto latest = std::find_if(spent.rbegin(), spent.rend(),
                                   [&](const auto &entry) { return entry.first < known; });
        time += latest == spent.rend() ? 0 : latest->second;
    }
    return time;
}

void spend(int64_t time)
{
    note_individual(*self);
    auto &spent = timelines[self->number].spent;
    if (spent.empty() || spent.back().first != self->progress.events)
        spent.emplace_back(self->progress.events, spent.empty() ? 0 : spent.back().second);
    // Sixteen threads together must not reach the end of a 64-bit count of nanoseconds.
    spent.back().second = std::min(spent.back().second + time, BEGINNING / 2);
}

// The first readings take no time, and later ones ever more, so that a loop on the clock ends.
int64_t read_clock()
{
    int readings = timelines[self->number].readings++;
    if (readings >= 2)
        spend(int64_t{1} << std::min(readings - 2, 32));
    tell_thread(Value(now()));
    return now();
}

int64_t nanoseconds_in(Code code, const timespec *time)
{
    plain_access(code, time, sizeof *time, false);
    return std::clamp<int64_t>(time->tv_sec, 0, 2 * SECOND) * SECOND + time->tv_nsec % SECOND;
}

int sleep_for(Code code, int64_t time)
{
    spend(std::clamp<int64_t>(time, 0, BEGINNING));
    yield_turn(code);
    return 0;
}

template <typename Time> int tell_time(Code code, Time *place, int64_t unit)
{
    plain_access(code, place, sizeof *place, true);
    int64_t time = read_clock();
    *place = {time / SECOND, time % SECOND / unit};
    return 0;
}

} // namespace

void begin_clock()
{
    for (Timeline &timeline : timelines) {
        timeline.spent.clear();
        timeline.readings = 0;
        timeline.has_timed_out = false;
    }
}

int after_timed_wait(Code code, const timespec *deadline, int error)
{
    Timeline &own = timelines[self->number];
    own.readings = 0;
    if (error == ETIMEDOUT) {
        int64_t end = std::max(now(), deadline ? nanoseconds_in(code, deadline) : 0);
        spend((end + SECOND - 1) / SECOND * SECOND + LATENESS - now());
        own.has_timed_out = true;
    }
    return error;
}

// A heartbeat loop works out a new deadline in each round. Its state is the same all the same, if
// times are counted from the present.
uint64_t digest_with_clock(Address from, Address to)
{
    const Timeline &own = timelines[self->number];
    auto digest = uint64_t(own.readings);
    int64_t present = own.has_timed_out ? now() : 0;
    for (Address at = from; at < to; at += 8) {
        uint64_t word = *memory_at<uint64_t>(at);
        for (int64_t unit = 1; present && unit <= SECOND; unit *= 1000) {
            uint64_t age = uint64_t(present / unit) - word, near = uint64_t(2 * LATENESS / unit);
            if (age + near < 2 * near) {
                word = scrambled(age + uint64_t(unit));
                break;
            }
        }
        digest += scrambled(word + at * 0x9e3779b97f4a7c15U);
    }
    return digest;
}

MODEL(time_t, time)(time_t *place)
{
    if (!place)
        return read_clock() / SECOND;
    plain_access(CALLER, place, sizeof *place, true);
    return *place = read_clock() / SECOND;
}

MODEL(int, clock_nanosleep)(clockid_t, int flags, const timespec *time)
{
    return sleep_for(CALLER, nanoseconds_in(CALLER, time) - (flags & TIMER_ABSTIME ? now() : 0));
}

// clang-format off
MODEL(clock_t, clock)() { return (read_clock() - BEGINNING) / (SECOND / CLOCKS_PER_SEC); }
MODEL(int, clock_gettime)(clockid_t, timespec *place) { return tell_time(CALLER, place, 1); }
MODEL(int, timespec_get)(timespec *place, int base) { tell_time(CALLER, place, 1); return base; }
MODEL(int, gettimeofday)(timeval *place) { return tell_time(CALLER, place, 1000); }
// std::chrono's steady_clock::now() and system_clock::now()
MODEL(int64_t, _ZNSt6chrono3_V212steady_clock3nowEv)() { return read_clock(); }
MODEL(int64_t, _ZNSt6chrono3_V212system_clock3nowEv)() { return read_clock(); }

MODEL(int, sleep)(unsigned seconds) { return sleep_for(CALLER, seconds * SECOND); }
MODEL(int, usleep)(unsigned microseconds) { return sleep_for(CALLER, microseconds * int64_t{1000}); }
MODEL(int, nanosleep)(const timespec *time) { return sleep_for(CALLER, nanoseconds_in(CALLER, time)); }
MODEL(int, thrd_sleep)(const timespec *time) { return sleep_for(CALLER, nanoseconds_in(CALLER, time)); }
// clang-format on
