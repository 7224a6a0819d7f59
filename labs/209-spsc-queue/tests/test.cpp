#include "lockfree/testing/field.hpp"
#include "lockfree/testing/queue.hpp"
#include "testing/catch.hpp"
extern "C" {
#include "bench/adapters.h"
#include "spsc.h"
}

#include <utility>

extern "C" const size_t place_of_tail, place_of_head; // from layout.c

constexpr QueueCalls RING_CALLS = {"ring_push()", "ring_pop()"};

TEST_CASE("the ring holds its capacity, in order", "[step1]")
{
    check_bounded_fifo(ring_ops, RING_CALLS, 1, 0);
    check_bounded_fifo(ring_ops, RING_CALLS, 8, 0);
}

TEST_CASE("the ring's counters may wrap", "[step1]")
{
    check_bounded_fifo(ring_ops, RING_CALLS, 8, wrapping_after(3));
}

TEST_CASE("each side leaves the other's counter alone until it must look", "[step1]")
{
    ring *shared = ring_create(4, 0);
    // A false counter shows whether the other side has loaded it.
    uint64_t &tail = field_at<uint64_t>(shared, place_of_tail);
    uint64_t &head = field_at<uint64_t>(shared, place_of_head), item = 0;
    EXPECT((ring_push(shared, 1) && ring_push(shared, 2)), "There is room for these.");

    uint64_t true_head = std::exchange(head, tail - 4);
    EXPECT(ring_push(shared, 3), "ring_push() used ring->head, though its view showed room.");
    head = true_head;

    EXPECT(ring_pop(shared, &item), "There are three items.");
    tail = head;
    EXPECT(ring_pop(shared, &item), "ring_pop() used ring->tail, though its view showed items.");
    ring_destroy(shared);
}

TEST_CASE("real threads lose nothing in the ring", "[step1]")
{
    stress_queue(ring_ops, RING_CALLS, 64, 1, 1);
}

TEST_CASE("try_enqueue does not grow the queue", "[step2]")
{
    check_bounded_fifo(spsc_ops, {"spsc_try_enqueue()", "spsc_dequeue()"}, 8, 0);
}

TEST_CASE("the queue grows by a ring of the same capacity", "[step2]")
{
    spsc *queue = spsc_create(4, 0);
    int accepted = 0;
    for (uint64_t item = 0; item < 100; item++)
        accepted += (item < 5 ? spsc_enqueue : spsc_try_enqueue)(queue, item);
    spsc_destroy(queue);
    EXPECT(accepted == 8,
           "The fifth spsc_enqueue() should add one ring, with room for four items.");
}

TEST_CASE("real threads lose nothing in a queue that grows", "[step2]")
{
    stress_queue(spsc_growing_ops, {"spsc_enqueue()", "spsc_dequeue()"}, 2, 1, 1);
}

TEST_CASE("a capacity that cannot work is refused")
{
    for (const queue_ops &ops : {ring_ops, spsc_ops})
        check_refused(ops, {0, 3, 1000, size_t{1} << 63, SIZE_MAX});
}
