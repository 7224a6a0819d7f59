#include "lockfree/testing/field.hpp"
#include "lockfree/testing/misuse.hpp"
#include "lockfree/testing/scheme.hpp"
#include "lockfree/testing/tracked.hpp"
#include "testing/catch.hpp"
extern "C" {
#include "bench/rcu_scheme.h"
#include "reclaimer.h"
}

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <utility>

extern "C" const size_t place_of_period, place_of_reading_since; // from layout.c

// In these schemes the caller of rcu_synchronize() destroys its own nodes.
constexpr SchemeCalls FENCE_CALLS = {"rcu_read_lock(), rcu_read_unlock() and wait_for()",
                                     "rcu_synchronize()"};
constexpr SchemeCalls MEMBARRIER_CALLS = {"light_fence() and heavy_fence()", "rcu_synchronize()"};
constexpr SchemeCalls QSBR_CALLS = {"rcu_quiescent()", "rcu_synchronize()"};

// These tests are linked with answers too, and no step needs it.
#pragma weak rcu_after_fork

namespace
{

std::atomic<int> global_calls, expedited_calls;
bool membarrier_fails;
thread_local rcu_thread *reader_without_a_core;

// That reader finishes only when this thread gives up its core, in whatever way.
void let_the_reader_run()
{
    if (rcu_thread *reader = std::exchange(reader_without_a_core, nullptr))
        rcu_read_unlock(reader);
}

rcu_domain *open_domain(rcu_fencing fencing)
{
    rcu_domain *domain = rcu_domain_create(2, fencing);
    if (!domain)
        skip_test(std::string("membarrier is refused: ") + std::strerror(errno));
    global_calls = expedited_calls = 0;
    return domain;
}

} // namespace

extern "C" long __real_syscall(long number, ...);

// Counts the calls, which still go to the kernel.
extern "C" long __wrap_syscall(long number, ...)
{
    long given[6];
    va_list arguments;
    va_start(arguments, number);
    for (long &argument : given)
        argument = va_arg(arguments, long);
    va_end(arguments);
    global_calls += number == SYS_membarrier && int(given[0]) == MEMBARRIER_CMD_GLOBAL;
    expedited_calls +=
        number == SYS_membarrier && int(given[0]) == MEMBARRIER_CMD_PRIVATE_EXPEDITED;
    if (number == SYS_membarrier && membarrier_fails)
        return errno = ENOMEM, -1;
    if (number == SYS_sched_yield || number == SYS_futex)
        let_the_reader_run();
    return __real_syscall(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

#define GIVES_UP_THE_CORE(type, name, parameters, ...)                                             \
    extern "C" type __real_##name parameters;                                                      \
    extern "C" type __wrap_##name parameters                                                       \
    {                                                                                              \
        let_the_reader_run();                                                                      \
        return __real_##name(__VA_ARGS__);                                                         \
    }

GIVES_UP_THE_CORE(int, sched_yield, (), )
GIVES_UP_THE_CORE(void, thrd_yield, (), )
GIVES_UP_THE_CORE(int, nanosleep, (const timespec *time, timespec *left), time, left)
GIVES_UP_THE_CORE(int, usleep, (useconds_t time), time)

// First, since a registration cannot be undone.
TEST_CASE("the kernel refuses an expedited membarrier until the process has registered")
{
    long offered = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    if (offered < 0 || !(offered & MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        skip_test("this kernel has no expedited membarrier");
    REQUIRE(
        (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) < 0 && errno == EPERM));
    rcu_domain_destroy(open_domain(RCU_MEMBARRIER));
    REQUIRE(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0);
}

TEST_CASE("real threads that fence share a box", "[step1]")
{
    global_calls = expedited_calls = 0;
    stress_box(rcu_fence_scheme, FENCE_CALLS, 1000);
    EXPECT(global_calls + expedited_calls == 0, "This flavour should make no membarrier call.");
}

TEST_CASE("sections nest to any depth", "[step1]")
{
    for (unsigned depth : {3, 70000}) {
        rcu_domain *domain = open_domain(RCU_READERS_FENCE);
        rcu_thread *reader = rcu_join(domain);
        const uint64_t &since = field_at<uint64_t>(reader, place_of_reading_since);
        for (unsigned i = 0; i < depth; i++)
            rcu_read_lock(reader);
        for (unsigned i = 1; i < depth; i++)
            rcu_read_unlock(reader);
        bool was_reading = since != 0;
        rcu_read_unlock(reader);
        bool is_reading = since != 0;
        rcu_domain_destroy(domain);
        EXPECT(was_reading, "After " << depth
                                     << " nested locks and one unlock fewer, the thread should "
                                        "still be reading. Count every inner section.");
        EXPECT(!is_reading, "The last of " << depth << " unlocks should announce IDLE.");
    }
}

TEST_CASE("an updater gives up its core to a reader that needs it", "[step1]")
{
    rcu_domain *domain = open_domain(RCU_READERS_FENCE);
    reader_without_a_core = rcu_join(domain);
    rcu_read_lock(reader_without_a_core);
    if_it_hangs("The reader finishes only when wait_for() calls sched_yield(), as on one core.");
    rcu_synchronize(domain);
    bool has_finished = !std::exchange(reader_without_a_core, nullptr);
    rcu_domain_destroy(domain);
    EXPECT(has_finished, "rcu_synchronize() returned while an older section was still open.");
}

TEST_CASE("a grace period does not end if its membarrier has failed", "[step2]")
{
    for (rcu_fencing fencing : {RCU_MEMBARRIER, RCU_MEMBARRIER_GLOBAL}) {
        rcu_domain *domain = open_domain(fencing);
        Ending ending = in_a_child([=] { membarrier_fails = true, rcu_synchronize(domain); });
        rcu_domain_destroy(domain);
        EXPECT(!ending.has_returned, "heavy_fence() should abort if membarrier() fails. The "
                                     "readers have not fenced, so nothing can be freed safely.");
    }
}

TEST_CASE("an expedited domain makes the expedited call", "[step2]")
{
    rcu_domain *domain = open_domain(RCU_MEMBARRIER);
    rcu_synchronize(domain);
    EXPECT((expedited_calls > 0 && global_calls == 0),
           "RCU_MEMBARRIER should use MEMBARRIER_CMD_PRIVATE_EXPEDITED.");
    rcu_domain_destroy(domain);
}

TEST_CASE("a global domain makes the global call", "[step2]")
{
    rcu_domain *domain = open_domain(RCU_MEMBARRIER_GLOBAL);
    rcu_synchronize(domain);
    EXPECT((global_calls > 0 && expedited_calls == 0),
           "RCU_MEMBARRIER_GLOBAL should use MEMBARRIER_CMD_GLOBAL.");
    rcu_domain_destroy(domain);
}

TEST_CASE("real threads share a box under membarrier", "[step2]")
{
    stress_box(rcu_membarrier_scheme, MEMBARRIER_CALLS, 1000);
}

TEST_CASE("real threads share a box under QSBR", "[step3]")
{
    stress_box(rcu_qsbr_scheme, QSBR_CALLS, 200);
}

TEST_CASE("a batch shares one grace period and an empty one needs none", "[step4]")
{
    rcu_domain *domain = open_domain(RCU_READERS_FENCE);
    const auto *period = &field_at<uint64_t>(domain, place_of_period);
    rcu_thread *reader = rcu_join(domain);
    std::vector<Tracked> nodes(5);
    rcu_read_lock(reader);
    EXPECT(rcu_reclaim(domain) == 0, "With nothing deferred, rcu_reclaim() should return 0.");
    for (Tracked &node : nodes)
        rcu_defer(domain, &node.link, Tracked::destroy);
    EXPECT(!nodes[0].destroyed, "rcu_defer() should destroy nothing.");
    rcu_read_unlock(reader);

    EXPECT(rcu_reclaim(domain) == 5, "rcu_reclaim() should return how many nodes it destroyed.");
    EXPECT(*period == 2, "The whole batch should have taken one grace period, from 1 to 2.");
    rcu_domain_destroy(domain);
    for (const Tracked &node : nodes)
        EXPECT(node.destroyed == 1, "Each node should be destroyed once.");
}

TEST_CASE("the reclaimer works beside readers and leaves nothing behind", "[step4]")
{
    rcu_domain *domain = open_domain(RCU_READERS_FENCE);
    reclaimer *background = reclaimer_start(domain, 50);
    atomic_pointer box = version_create(0);
    const unsigned rounds = 5000;
    std::atomic<int> damaged{0};
    auto work = [&] {
        scheme deferring{};
        deferring.retire = [](void *it, version *old) {
            rcu_defer(static_cast<rcu_domain *>(it), &old->retired, version_destroy);
        };
        rcu_thread *self = rcu_join(domain);
        for (unsigned round = 0; round < rounds; round++) {
            rcu_read_lock(self);
            auto *seen = static_cast<version *>(__atomic_load_n(&box, __ATOMIC_ACQUIRE));
            box_update(&deferring, domain, &box, round);
            if (seen->number != ~seen->check)
                damaged++;
            rcu_read_unlock(self);
        }
    };
    std::thread other(work);
    work();
    other.join();
    EXPECT(reclaimer_stop(background).nodes == 2 * rounds,
           "Every node given to rcu_defer() should be freed, and counted, by rcu_reclaim().");
    EXPECT(damaged == 0, "No reader should meet a version that has been destroyed. Does "
                         "rcu_reclaim() take its nodes before it waits?");
    version_destroy(static_cast<retired *>(box));
    rcu_domain_destroy(domain);
}

TEST_CASE("real threads share a box under the global membarrier")
{
    stress_box(rcu_global_scheme, MEMBARRIER_CALLS, 20);
}

TEST_CASE("stopping the reclaimer cuts its rest short")
{
    rcu_domain *domain = open_domain(RCU_READERS_FENCE);
    const uint64_t a_day = UINT64_C(86400) * 1000 * 1000;
    reclaimer *background = reclaimer_start(domain, a_day);
    Tracked node{};
    rcu_defer(domain, &node.link, Tracked::destroy);
    REQUIRE(reclaimer_stop(background).grace_periods == 1);
    REQUIRE(node.destroyed == 1);
    rcu_domain_destroy(domain);
}

TEST_CASE("a destroy may defer the next node of a long list")
{
    rcu_domain *domain = open_domain(RCU_READERS_FENCE);
    Chain chain([=](retired *node, auto destroy) { rcu_defer(domain, node, destroy); });
    REQUIRE(rcu_reclaim(domain) == 1);
    rcu_domain_destroy(domain);
    REQUIRE(chain.destroyed == Chain::LENGTH);
}

TEST_CASE("the child of a fork does not wait for its parent's readers")
{
    for (rcu_fencing fencing : {RCU_READERS_FENCE, RCU_MEMBARRIER}) {
        rcu_domain *domain = open_domain(fencing);
        rcu_thread *own = rcu_join(domain), *other = rcu_join(domain);
        rcu_read_lock(own), rcu_online(other), rcu_read_lock(other);
        pid_t child = fork();
        REQUIRE(child >= 0);
        if (child == 0) {
            alarm(60);
            rcu_after_fork(domain, own);
            bool still_reading = field_at<uint64_t>(own, place_of_reading_since) != 0;
            rcu_read_unlock(own);
            bool is_free = rcu_join(domain) == other;
            rcu_read_lock(other), rcu_read_unlock(other);
            rcu_synchronize(domain);
            _exit(still_reading && is_free ? 0 : 1);
        }
        int status = -1;
        REQUIRE(waitpid(child, &status, 0) == child);
        REQUIRE(status == 0);
        rcu_domain_destroy(domain);
    }
}

TEST_CASE("misuse stops at an assertion")
{
    rcu_domain *domain = open_domain(RCU_READERS_FENCE);
    rcu_thread *self = rcu_join(domain);
    expect_assertion("one unlock too many", [=] { rcu_read_unlock(self); });
    expect_assertion("is online may report", [=] { rcu_quiescent(self); });
    expect_assertion("an open read section",
                     [=] { rcu_online(self), rcu_read_lock(self), rcu_quiescent(self); });
    expect_assertion("leaves while reading", [=] { rcu_online(self), rcu_leave(self); });
    expect_assertion("has left already", [=] { rcu_leave(self), rcu_leave(self); });
    rcu_domain_destroy(domain);
}
