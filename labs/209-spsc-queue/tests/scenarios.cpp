#include "explorer/expect.hpp"
#include "lockfree/testing/queue.hpp"
extern "C" {
#include "bench/adapters.h"
#include "spsc.h"
}

using namespace explorer;

static const char RING[] = "tail head@128 producer.head@256 producer.tail consumer.head@384 "
                           "consumer.tail capacity@512 next items[0]@640 items[1]";
static const Plan WAIT_FREE = {.never_waits = true};

static QueueScenario growing(size_t capacity, const char *before, std::vector<std::string> scripts)
{
    return {spsc_growing_ops, capacity, before, std::move(scripts), "back front@128", RING, true};
}

TEST_CASE("an item is there when the tail says so", "[step1]")
{
    explore_queue(WAIT_FREE, {ring_ops, 2, "", {"put put", "get get"}, RING, "", true});
}

TEST_CASE("a slot is written again only after it has been read", "[step1]")
{
    explore_queue(
        WAIT_FREE,
        {ring_ops, 2, "put2", {"put put", "get get"}, RING, "", false, wrapping_after(3)});
}

TEST_CASE("the producer fills a ring and leaves it behind the consumer's back", "[step2]")
{
    explore_queue(WAIT_FREE, growing(1, "", {"put put put", "get get get"}));
}

TEST_CASE("the producer comes round to a ring that the consumer has left", "[step2]")
{
    explore_queue(WAIT_FREE, growing(1, "put2 get", {"put put put", "get get"}));
}

TEST_CASE("no item overtakes by entering the consumer's ring", "[step2]")
{
    explore_queue(WAIT_FREE, growing(2, "put4", {"put put", "get get get"}));
}

TEST_CASE("with no memory the queue refuses, stays whole and reuses its rings", "[step2]")
{
    explore({.story = "Two rings of one item are full, and every allocation fails."}, [] {
        spsc *queue = spsc_create(1, 0);
        name(queue, "queue", "back front@128");
        verify(spsc_enqueue(queue, 1) && spsc_enqueue(queue, 2), "the queue did not grow.");
        verify(!spsc_try_enqueue(queue, 9), "spsc_try_enqueue() added to a full queue.");
        refuse_allocations(true);
        verify(!spsc_enqueue(queue, 9), "spsc_enqueue() returned true, and there was no memory.");
        auto next_is = [&](uint64_t expected) {
            uint64_t item = 0;
            return spsc_dequeue(queue, &item) && item == expected;
        };
        verify(next_is(1) && next_is(2), "the failure has damaged the queue.");
        verify(spsc_try_enqueue(queue, 3) && spsc_try_enqueue(queue, 4),
               "an empty ring was not used again.");
        verify(next_is(3) && next_is(4), "the items in the reused rings did not arrive in order.");
        verify(spsc_enqueue(queue, 5) && spsc_enqueue(queue, 6),
               "spsc_enqueue() wanted a new ring, and the old ones had room.");
        refuse_allocations(false);
        spsc_destroy(queue);
    });
}
