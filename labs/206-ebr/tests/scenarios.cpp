#include "explorer/expect.hpp"
#include "lockfree/testing/field.hpp"
#include "lockfree/testing/scheme.hpp"
#include "lockfree/testing/tracked.hpp"
extern "C" {
#include "bench/epoch_scheme.h"
#include "stack.h"
}

extern "C" const size_t place_of_epoch; // from layout.c

using namespace explorer;

namespace
{

const Container the_stack = container_of(stack_create, stack_destroy, stack_push, stack_pop);

void name_domain(void *domain)
{
    name(domain, "domain", "epoch orphans");
}

void name_handle(void *self, const char *label)
{
    name(self, label, "pinned_in taken depth@128 fresh fresh_count");
}

void play(Plan plan, const std::vector<std::string> &scripts, const Container *container = nullptr,
          unsigned preloaded = 0)
{
    plan.never_waits = true;
    explore_scheme(plan, {&epoch_scheme, name_domain, name_handle, scripts, container, preloaded});
}

// For step 1, in which nothing can be retired yet.
struct Bare {
    Bare()
    {
        name_domain(domain);
        name_handle(reader, "T1");
    }

    uint64_t epoch() const { return observe(field_at<uint64_t>(domain, place_of_epoch)); }

    epoch_domain *domain = epoch_domain_create(1, 1);
    epoch_thread *reader = epoch_join(domain);
};

} // namespace

TEST_CASE("the epoch goes no further than a pin allows", "[step1]")
{
    const char *story = "Thread 1 pins and unpins. Thread 2 tries three times to advance.";
    explore({.story = story, .delays = 2, .never_waits = true}, [] {
        Bare scene;
        together({[&] {
                      epoch_pin(scene.reader);
                      uint64_t when_pinned = scene.epoch();
                      linger();
                      // An advance that is under way may have looked at the readers already.
                      verify(scene.epoch() <= when_pinned + 1,
                             "the epoch ran away from a thread that was pinned.");
                      epoch_unpin(scene.reader);
                  },
                  [&] {
                      for (int i = 0; i < 3; i++)
                          epoch_try_advance(scene.domain);
                  }});
        epoch_domain_destroy(scene.domain);
    });
}

TEST_CASE("an advancer that has slept does not turn the epoch back", "[step1]")
{
    const char *story = "Nobody is pinned. Thread 1 tries once to advance, and thread 2 twice.";
    explore({.story = story, .never_waits = true}, [] {
        Bare scene;
        uint64_t highest = 0;
        auto advance = [&] {
            uint64_t epoch = epoch_try_advance(scene.domain);
            highest = std::max(highest, epoch);
        };
        together({advance, [&] { advance(), advance(); }});
        verify(epoch_try_advance(scene.domain) > highest,
               "the epoch has gone backwards, or an advance returned one that had not come.");
        epoch_domain_destroy(scene.domain);
    });
}

TEST_CASE("two advancers do not both take the step that one pin allows", "[step1]")
{
    const char *story = "A thread is pinned in epoch 1. Threads 1 and 2 each try to advance.";
    explore({.story = story, .never_waits = true, .must_retry = true}, [] {
        Bare scene;
        epoch_pin(scene.reader);
        auto advance = [&] { return epoch_try_advance(scene.domain); };
        auto within_limit = [&] { verify(advance() <= 2, "the epoch is two ahead of the pin."); };
        together({within_limit, within_limit});
        verify(advance() == 2, "the epoch should now be 2, and stay there.");
        epoch_domain_destroy(scene.domain);
    });
}

TEST_CASE("a pin is seen by an advancer that began before it", "[step1]")
{
    const char *story = "Thread 1 pins and stays pinned. Threads 2 and 3 each try to advance.";
    explore({.story = story, .never_waits = true, .must_retry = true}, [] {
        Bare scene;
        uint64_t when_pinned = 0;
        auto advance = [&] { epoch_try_advance(scene.domain); };
        together({[&] { epoch_pin(scene.reader), when_pinned = scene.epoch(); }, advance, advance});
        verify(scene.epoch() <= when_pinned + 1,
               "the epoch took two steps after a thread had pinned.");
        epoch_domain_destroy(scene.domain);
    });
}

TEST_CASE("a reader is safe from updates", "[step2]")
{
    play({.delays = 2}, {"read", "update update"});
}

TEST_CASE("a reader that pins twice is safe from updates", "[step2]")
{
    play({}, {"read read", "update update"});
}

TEST_CASE("a reader is safe when it advances the epoch too", "[step2]")
{
    play({}, {"update read", "update update"});
}

TEST_CASE("a reader is safe when a third thread advances the epoch", "[step2]")
{
    play({.delays = 0}, {"read", "update update", "update"});
}

TEST_CASE("a collect that is overtaken in the first epoch frees nothing", "[step2]")
{
    const char *story =
        "A reader is pinned in epoch 1, and holds a node that thread 1 has retired. "
        "Thread 1 collects. Thread 2 advances, and pins.";
    explore({.story = story, .delays = 0}, [] {
        epoch_domain *domain = epoch_domain_create(3, 2);
        epoch_thread *updater = epoch_join(domain), *later = epoch_join(domain);
        name_domain(domain), name_handle(updater, "T1"), name_handle(later, "T2");
        epoch_pin(epoch_join(domain));
        Tracked node{};
        epoch_retire(updater, &node.link, Tracked::destroy);
        together({[&] { epoch_collect(updater); },
                  [&] { epoch_try_advance(domain), epoch_pin(later); }});
        verify(!node.destroyed, "the node went under its reader. In epoch 1, `epoch - 2` wraps.");
        epoch_domain_destroy(domain);
    });
}

TEST_CASE("the stack frees nodes and suffers no ABA", "[step2]")
{
    play({}, {"pop", "pop pop push"}, &the_stack, 2);
}

TEST_CASE("the stack hands values from pushers to poppers", "[step2]")
{
    play({}, {"push pop", "push push pop pop"}, &the_stack);
}

TEST_CASE("nodes that a leaving thread hands on stay safe and are not lost", "[step3]")
{
    play({}, {"read update update", "update leave"});
}

TEST_CASE("two threads leave at once and one comes back", "[step3]")
{
    play({}, {"update leave", "update leave join update update"});
}
