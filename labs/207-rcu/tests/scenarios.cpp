#include "explorer/expect.hpp"
#include "lockfree/testing/field.hpp"
#include "lockfree/testing/scheme.hpp"
extern "C" {
#include "bench/rcu_scheme.h"
#include "rcu.h"
}

#include <algorithm>

extern "C" const size_t place_of_period; // from layout.c

using namespace explorer;

namespace
{

const char *const DOMAIN_FIELDS = "period deferred@128", *const THREAD_FIELDS =
                                                             "reading_since taken inner@128";

// In rcu_scheme.c, the first member of a domain and of a handle is rcu.c's own.
void *inner(void *outer)
{
    name(outer, "(internal)");
    return *static_cast<void **>(outer);
}

void play(const Plan &plan, const scheme &flavour, const std::vector<std::string> &scripts)
{
    explore_scheme(plan,
                   {&flavour, [](void *domain) { name(inner(domain), "domain", DOMAIN_FIELDS); },
                    [](void *self, const char *label) { name(inner(self), label, THREAD_FIELDS); },
                    scripts});
}

// rcu.c called directly, with one reader, on a box that starts with A.
struct Scene {
    Scene()
    {
        name(domain, "domain", DOMAIN_FIELDS);
        name(reader, "T1", THREAD_FIELDS);
        name(box, "box");
        begin_nodes("retired.next retired.destroy number@24 check");
        *box = version_create(0);
    }

    uint64_t period() const { return observe(field_at<uint64_t>(domain, place_of_period)); }
    const version *load() const { return rcu_qsbr_scheme.enter(nullptr, box); } // a bare acquire

    void look() const
    {
        const version *seen = load();
        linger();
        read(seen->number);
    }

    void section() const { rcu_read_lock(reader), look(), rcu_read_unlock(reader); }

    void update() const
    {
        scheme waiting{};
        waiting.retire = [](void *it, version *old) {
            rcu_synchronize(static_cast<rcu_domain *>(it));
            version_destroy(&old->retired);
        };
        box_update(&waiting, domain, box, 1);
    }

    void update_and_defer() const
    {
        scheme deferring{};
        deferring.retire = [](void *it, version *old) {
            rcu_defer(static_cast<rcu_domain *>(it), &old->retired, version_destroy);
        };
        box_update(&deferring, domain, box, 1);
    }

    void finish() const
    {
        version_destroy(static_cast<retired *>(*box));
        release(box);
        rcu_domain_destroy(domain);
    }

    rcu_domain *domain = rcu_domain_create(1, RCU_READERS_FENCE);
    rcu_thread *reader = rcu_join(domain);
    atomic_pointer *box = static_cast<atomic_pointer *>(allocate_zeroed(sizeof(atomic_pointer)));
};

// The next two periods are on either side of what 31 or 32 bits can count, or both are beyond it.
void in_late_periods(const std::string &story, const std::function<void(Scene &)> &threads)
{
    for (uint64_t period : {(1ULL << 31) - 1, (1ULL << 32) - 1, 1ULL << 32, (1ULL << 32) + 5}) {
        std::string whole = "The period is " + std::to_string(period) + ". " NARROWED " " + story;
        explore({.story = whole.c_str(), .delays = 0, .must_free = true}, [&] {
            Scene scene;
            write(field_at<uint64_t>(scene.domain, place_of_period), period);
            threads(scene);
            scene.finish();
        });
    }
}

} // namespace

TEST_CASE("a reader that fences is safe from an update", "[step1]")
{
    play({}, rcu_fence_scheme, {"update leave", "read read leave"});
}

TEST_CASE("a reader is safe from two updaters", "[step1]")
{
    explore(
        {.story = "Thread 1 reads the box. Threads 2 and 3 each update it.", .must_free = true},
        [] {
            Scene scene;
            together({[&] { scene.section(); }, [&] { scene.update(); }, [&] { scene.update(); }});
            scene.finish();
        });
}

TEST_CASE("an updater that has slept does not turn the period back", "[step1]")
{
    explore({"Thread 1 calls rcu_synchronize() once, and thread 2 twice."}, [] {
        Scene scene;
        auto synchronize = [&] { rcu_synchronize(scene.domain); };
        together({synchronize, [&] { synchronize(), synchronize(); }});
        auto periods = history_of(field_at<uint64_t>(scene.domain, place_of_period));
        verify(std::is_sorted(periods.begin(), periods.end()),
               "the period has gone backwards, so an old reader can pass for a new one.");
        scene.finish();
    });
}

TEST_CASE("an inner section neither ends nor renews the outer one", "[step1]")
{
    const char *story = "Thread 1 locks, loads the box, locks and unlocks, and then uses what it "
                        "loaded. Thread 2 updates.";
    explore({.story = story, .must_free = true}, [] {
        Scene scene;
        together({[&] {
                      rcu_read_lock(scene.reader);
                      const version *seen = scene.load();
                      rcu_read_lock(scene.reader), linger(), rcu_read_unlock(scene.reader);
                      linger();
                      read(seen->number);
                      rcu_read_unlock(scene.reader);
                  },
                  [&] { scene.update(); }});
        scene.finish();
    });
}

TEST_CASE("a grace period does not wait for a section that begins later", "[step1]")
{
    const char *story =
        "Thread 1 is reading when threads 2 and 3 call rcu_synchronize(). Once both "
        "have begun a period, it starts another section, which it never ends.";
    explore({.story = story, .delays = 0}, [] {
        Scene scene;
        rcu_read_lock(scene.reader);
        auto synchronize = [&] { rcu_synchronize(scene.domain); };
        together({[&] {
                      rcu_read_unlock(scene.reader);
                      if (scene.period() >= 3)
                          rcu_read_lock(scene.reader);
                  },
                  synchronize, synchronize});
        scene.finish();
    });
}

TEST_CASE("periods of over 32 bits work as small ones do", "[step1]")
{
    in_late_periods("Thread 1 reads the box, and if a period has begun, stays in a new section. "
                    "Thread 2 updates.",
                    [](Scene &scene) {
                        uint64_t first = scene.period();
                        together({[&] {
                                      scene.section();
                                      if (scene.period() != first)
                                          rcu_read_lock(scene.reader);
                                  },
                                  [&] { scene.update(); }});
                    });
}

TEST_CASE("a reader with no fence is safe under an expedited membarrier", "[step2]")
{
    play({}, rcu_membarrier_scheme, {"read read leave", "update leave"});
}

TEST_CASE("a reader with no fence is safe under a global membarrier", "[step2]")
{
    play({}, rcu_global_scheme, {"read leave", "update leave"});
}

TEST_CASE("a QSBR reader is safe until it reports", "[step3]")
{
    play({}, rcu_qsbr_scheme, {"read read leave", "update leave"});
}

TEST_CASE("a report releases the updater though the thread stays online", "[step3]")
{
    const char *story = "Thread 1 is online. It reports if a period has begun, and otherwise goes "
                        "offline. Thread 2 updates.";
    explore({.story = story, .delays = 0, .must_free = true}, [] {
        Scene scene;
        rcu_online(scene.reader);
        together({[&] {
                      scene.look();
                      (scene.period() > 1 ? rcu_quiescent : rcu_offline)(scene.reader);
                  },
                  [&] { scene.update(); }});
        scene.finish();
    });
}

TEST_CASE("a report has all the bits of its period", "[step3]")
{
    in_late_periods("Thread 1 is online. It reports and reads, and then reports if a period has "
                    "begun, or else goes offline. Thread 2 updates.",
                    [](Scene &scene) {
                        uint64_t first = scene.period();
                        rcu_online(scene.reader);
                        together({[&] {
                                      rcu_quiescent(scene.reader), scene.look();
                                      (scene.period() != first ? rcu_quiescent
                                                               : rcu_offline)(scene.reader);
                                  },
                                  [&] { scene.update(); }});
                    });
}

TEST_CASE("a node deferred during a grace period waits for the next", "[step4]")
{
    const char *story =
        "A has been replaced by B, and deferred. Thread 1 reads, thread 2 replaces B "
        "and defers it, and thread 3 reclaims.";
    explore({.story = story, .must_free = true}, [] {
        Scene scene;
        scene.update_and_defer();
        together({[&] { scene.section(); }, [&] { scene.update_and_defer(); },
                  [&] { rcu_reclaim(scene.domain); }});
        scene.finish();
    });
}

TEST_CASE("two threads defer and reclaim and lose nothing", "[step4]")
{
    const char *story = "Each thread replaces the box's version, defers the old one and reclaims.";
    explore({.story = story, .must_retry = true, .must_free = true}, [] {
        Scene scene;
        auto both = [&] { scene.update_and_defer(), rcu_reclaim(scene.domain); };
        together({both, both});
        scene.finish();
    });
}

TEST_CASE("an online thread that never reports stalls the updater")
{
    const char *story = "Thread 1 is online and does nothing. Thread 2 updates.";
    expose(Finding::DEADLOCK, {story}, [] {
        Scene scene;
        rcu_online(scene.reader);
        together({[] {}, [&] { scene.update(); }});
        scene.finish();
    });
}

TEST_CASE("a handle is passed on")
{
    explore({"Thread 1 reads and leaves. Thread 2 joins, if it can, and reads."}, [] {
        Scene scene;
        together({[&] { scene.section(), rcu_leave(scene.reader); },
                  [&] { rcu_join(scene.domain) ? scene.section() : void(); }});
        scene.finish();
    });
}
