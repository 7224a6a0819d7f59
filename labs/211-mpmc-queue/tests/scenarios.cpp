#include "explorer/expect.hpp"
#include "lockfree/testing/field.hpp"
#include "lockfree/testing/queue.hpp"
extern "C" {
#include "bench/mpmc_adapters.h"
#include "mpmc.h"
}

using namespace explorer;

static const char BLOCK[] = "consumed items[0]@128 items[1]";
static const char SUBQUEUE[] =
    "tail head@128 optimistic overcommit times_fullest end@256 last index@384 has_producer@424";

// The structures are private to C, so the names for the table go by offsets.
static void *pointer_in(void *object, size_t offset)
{
    uintptr_t address = observe(field_at<uint64_t>(object, offset));
    return reinterpret_cast<void *>(address); // NOLINT(*-int-to-ptr)
}

// Blocks hold two items, and the pool has one block.
static QueueScenario with_tokens(const char *before, std::vector<std::string> scripts)
{
    queue_ops ops = small_tokens_ops;
    ops.create = [](size_t capacity, uint64_t first) {
        void *queue = small_tokens_ops.create(capacity, first);
        void *blocks = pointer_in(queue, 8), *free_list = pointer_in(blocks, 8);
        name(blocks, "blocks", "pool_used");
        name(pointer_in(blocks, 16), "pooled", BLOCK);
        name(free_list, "free_list", "top");
        name(pointer_in(free_list, CACHE_PAD), "node", "next value references");
        return queue;
    };
    ops.join_consumer = [](void *queue) {
        void *token = small_tokens_ops.join_consumer(queue);
        name(token, "token");
        return token;
    };
    ops.join_producer = [](void *queue) {
        void *token = small_tokens_ops.join_producer(queue);
        name(token, "sub", SUBQUEUE);
        require_handover(
            &field_at<uint64_t>(token, 144), &field_at<uint64_t>(token, 136),
            "a consumer subtracts another's overcommit, and nothing makes the other's claim part "
            "of the `optimistic` that it goes on to add to. It could be granted items that do not "
            "exist. Load `overcommit` with acquire, and add to it with release.");
        name(pointer_in(token, 384), "index",
             "older first size entries[0].block entries[0].in_use");
        return token;
    };
    return {ops, 2, before, std::move(scripts), "subqueues", BLOCK, true, 0, true};
}

TEST_CASE("with no memory an enqueue refuses, and leaves the queue whole", "[step1]")
{
    explore({.story = "The pool has four blocks of two items, and every allocation fails."}, [] {
        mpmc *queue = mpmc_create(2, 4, 0);
        subqueue *token = mpmc_join(queue), *other = mpmc_join(queue);
        const uint64_t items[9] = {};
        refuse_allocations(true);
        verify(subqueue_enqueue(other, items, 1), "an item was refused, and the pool had room.");
        verify(!subqueue_enqueue(token, items, 9) && !subqueue_enqueue(token, items, 7),
               "more items were accepted than the pool has room for.");
        verify(mpmc_size_approx(queue) == 1, "a failed enqueue has moved the tail.");
        verify(subqueue_enqueue(token, items, 6), "a failed enqueue has kept its blocks.");
        verify(!mpmc_join(queue) && !mpmc_implicit(queue), "a producer joined with no memory.");
        refuse_allocations(false);
        mpmc_destroy(queue);
    });
}

TEST_CASE("the items of one call appear together", "[step1]")
{
    const char *story = "Blocks hold two items. Thread 1 enqueues five in one call, and thread 2 "
                        "asks for the size.";
    explore({.story = story}, [] {
        mpmc *queue = mpmc_create(2, 4, 0);
        subqueue *token = mpmc_join(queue);
        name(token, "sub", SUBQUEUE);
        const uint64_t items[5] = {};
        together({[&] { subqueue_enqueue(token, items, 5); },
                  [&] {
                      size_t size = subqueue_size_approx(token);
                      verify(size % 5 == 0, "only " + std::to_string(size) +
                                                " of the five were there. Publish the tail once.");
                  }});
        mpmc_destroy(queue);
    });
}

TEST_CASE("three consumers race for one item, and the next is not lost", "[step2]")
{
    explore_queue({.delays = 0, .never_waits = true},
                  with_tokens("put", {"get", "get", "get put"}));
}

TEST_CASE("a consumer gets a later item than the one that it claimed", "[step2]")
{
    explore_queue({}, with_tokens("put", {"get", "put get"}));
}

TEST_CASE("an overcommit is owned up to while another consumer claims", "[step2]")
{
    explore_queue({.preemptions = 3, .delays = 0}, with_tokens("put2", {"get2", "get get"}));
}

TEST_CASE("a consumer that sees an overcommit sees the claim behind it", "[step2]")
{
    explore_queue({}, with_tokens("put", {"get", "get put get"}));
}

TEST_CASE("a consumer that gets only part of what it claimed owns up to the rest", "[step2]")
{
    explore_queue({.delays = 0}, with_tokens("put3", {"get2", "get2"}));
}

TEST_CASE("the last of two readers frees a block", "[step2]")
{
    QueueScenario scenario = with_tokens("put4", {"get3", "get2"});
    scenario.first = wrapping_after(2);
    explore_queue({.never_waits = true, .must_free = true}, scenario);
}

TEST_CASE("a block is reused, or the index outgrown, under a consumer", "[step2]")
{
    explore_queue({}, with_tokens("put2", {"get2 get", "put"}));
}

TEST_CASE("two producers join at once, or one takes over from the other", "[step2]")
{
    explore_queue({.delays = 0, .must_retry = true}, with_tokens("", {"put", "put get"}));
}

TEST_CASE("two implicit producers find their own sub-queues", "[step2]")
{
    explore_queue({.delays = 0, .must_retry = true},
                  {small_implicit_ops, 2, "", {"put put", "put get"}, "subqueues", BLOCK, true});
}

TEST_CASE("an implicit producer takes the seat that another has left")
{
    const char *story = "The first id's seat is taken, so both threads come to the second's. Each "
                        "takes a seat and leaves.";
    explore({.story = story}, [] {
        constexpr size_t SEATS = 24, SEAT_SIZE = 16, FIRST_ID = 2, STRANGER = 99;
        mpmc *queue = mpmc_create(2, 1, 0);
        write(field_at<uint64_t>(queue, SEATS + FIRST_ID * SEAT_SIZE), STRANGER);
        auto visit = [=] { mpmc_implicit(queue), mpmc_implicit_leave(queue); };
        together({visit, visit});
        mpmc_destroy(queue);
    });
}

TEST_CASE("a stopped consumer stops a producer that may not allocate")
{
    const char *story =
        "The pool has four blocks of two items. Thread 1 takes the one item. Thread "
        "2 puts an item in without allocating and takes one out, ten times.";
    expose(Finding::INVARIANT, {.story = story, .preemptions = 1, .delays = 0}, [] {
        mpmc *queue = mpmc_create(2, 4, 0);
        subqueue *token = mpmc_join(queue);
        name(token, "sub", SUBQUEUE);
        uint64_t item = 0, taken = 0;
        subqueue_try_enqueue(token, &item, 1);
        together({[&] { subqueue_dequeue(token, &taken, 1); },
                  [&] {
                      for (int round = 0; round < 10; round++) {
                          verify(subqueue_try_enqueue(token, &item, 1),
                                 "an item is refused, though most of the pool is free.");
                          subqueue_dequeue(token, &item, 1);
                      }
                  }});
        mpmc_destroy(queue);
    });
}
