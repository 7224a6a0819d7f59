#include "lockfree/testing/crowd.hpp"
#include "lockfree/testing/scheme.hpp"
#include "testing/catch.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

constexpr size_t BATCH = 4;
constexpr unsigned ROUNDS_PER_HANDLE = 100;

static void *open_domain(const scheme &reclaimer)
{
    void *domain = reclaimer.create(CROWD, BATCH);
    if (!domain)
        skip_test(std::string("membarrier is refused: ") + std::strerror(errno));
    return domain;
}

// Runs round(self, number) for each number below `rounds`, with a new handle now and then.
template <typename Round>
static void take_part(const scheme &reclaimer, void *domain, unsigned rounds, const Round &round)
{
    for (unsigned number = 0; number < rounds;) {
        void *self = reclaimer.join(domain);
        if (!self)
            continue; // others took each handle just before this thread looked at it
        do
            round(self, number);
        while (++number < rounds && number % ROUNDS_PER_HANDLE != 0);
        reclaimer.leave(self);
    }
}

void stress_box(const scheme &reclaimer, SchemeCalls calls, unsigned rounds)
{
    void *domain = open_domain(reclaimer);
    std::atomic<int64_t> balance{-version_balance()};
    std::atomic<uint64_t> damage{0};
    atomic_pointer box = version_create(0);
    in_a_crowd([&](unsigned) {
        uint64_t seen = 0;
        take_part(reclaimer, domain, rounds, [&](void *self, unsigned number) {
            seen |= reclaimer.read(self, &box, 4);
            box_update(&reclaimer, self, &box, number);
        });
        damage |= seen;
        balance += version_balance();
    });
    version_destroy(static_cast<retired *>(box));
    reclaimer.destroy(domain);
    EXPECT(damage == 0, "No reader should meet a version that has been destroyed. Look at "
                            << calls.protecting << ".");
    EXPECT(balance + version_balance() == 0,
           "Every version should be destroyed exactly once. Look at " << calls.reclaiming << ".");
}

void stress_container(const scheme &reclaimer, SchemeCalls calls, const Container &container)
{
    const unsigned rounds = 5000;
    void *domain = open_domain(reclaimer), *shared = container.create();
    std::vector<std::vector<uint64_t>> popped(CROWD + 1);
    auto pop = [&](void *self, unsigned consumer) {
        uint64_t value;
        return container.pop(shared, self, &value) && (popped[consumer].push_back(value), true);
    };
    in_a_crowd([&](unsigned thread) {
        take_part(reclaimer, domain, rounds, [&](void *self, unsigned number) {
            container.push(shared, self, thread * rounds + number);
            if (number % 8 != 0)
                pop(self, thread);
        });
    });
    take_part(reclaimer, domain, CROWD * rounds, [&](void *self, unsigned) { pop(self, CROWD); });
    container.push(shared, reclaimer.join(domain), 0); // for destroy to free
    container.destroy(shared);
    reclaimer.destroy(domain);

    const std::string cause =
        std::string(" Was a node freed and used again under its reader? Look at ") +
        calls.protecting + ".";
    std::vector<unsigned> arrivals(CROWD * rounds);
    bool in_order = true;
    for (const auto &values : popped) {
        uint64_t latest[CROWD] = {};
        for (uint64_t value : values) {
            if (value >= arrivals.size())
                FAIL("No value should come out that nobody pushed." << cause);
            arrivals[value]++;
            in_order = in_order && value >= std::exchange(latest[value / rounds], value);
        }
    }
    EXPECT(std::count(arrivals.begin(), arrivals.end(), 1) == CROWD * rounds,
           "Every value should come out exactly once." << cause);
    EXPECT((in_order || !container.is_fifo),
           "Each thread's values should come out in order." << cause);
}
