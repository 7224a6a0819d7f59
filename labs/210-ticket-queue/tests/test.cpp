#include "lockfree/testing/queue.hpp"
#include "testing/catch.hpp"
extern "C" {
#include "bench/adapters.h"
#include "demos/flag_queue.h"
#include "ticket.h"
}

constexpr QueueCalls CALLS = {"ticket_try_enqueue()", "ticket_try_dequeue()"};

// The first three need no second thread, and pass by showing the bug.

TEST_CASE("with a ticket and a flag, a full queue loses an item", "[lesson]")
{
    flag_queue queue{};
    uint64_t item = 0;
    for (uint64_t put : {1, 2, 3})
        flag_enqueue(&queue, put);
    REQUIRE(flag_try_dequeue(&queue, &item));
    REQUIRE(item == 3);
}

TEST_CASE("with a ticket and a flag, a flag from the last lap repeats an item", "[lesson]")
{
    flag_queue queue{};
    uint64_t item = 0;
    flag_enqueue(&queue, 1);
    flag_enqueue(&queue, 2);
    for (uint64_t expected : {1, 2, 1}) {
        REQUIRE(flag_try_dequeue(&queue, &item));
        REQUIRE(item == expected);
    }
}

TEST_CASE("with a ticket and a flag, a failed dequeue spends the next item's ticket", "[lesson]")
{
    flag_queue queue{.clears_flag = true};
    uint64_t item = 0;
    REQUIRE_FALSE(flag_try_dequeue(&queue, &item));
    flag_enqueue(&queue, 1);
    REQUIRE_FALSE(flag_try_dequeue(&queue, &item));
}

TEST_CASE("counters compare across the wrap", "[step1]")
{
    const uint64_t half = UINT64_MAX / 2;
    for (uint64_t a : {uint64_t{0}, uint64_t{1} << 31, half, half + 1, UINT64_MAX}) {
        EXPECT(!ticket_precedes(a, a), "For ticket_precedes(), no value precedes itself.");
        for (uint64_t steps : {uint64_t{1}, uint64_t{3} << 30, uint64_t{1} << 32, half}) {
            INFO("With a = " << a << " and b = " << a + steps << ", " << steps << " steps later:");
            EXPECT(ticket_precedes(a, a + steps), "a should precede b.");
            EXPECT(!ticket_precedes(a + steps, a), "b should not precede a.");
        }
    }
}

TEST_CASE("a full queue refuses", "[step2]")
{
    for (uint64_t first :
         {uint64_t{0}, wrapping_after(3), (uint64_t{1} << 31) - 3, (uint64_t{1} << 32) - 3}) {
        INFO(about_counters_from(first));
        if_it_hangs(about_counters_from(first));
        ticket_queue *queue = ticket_create(4, first);
        int accepted = 0;
        for (uint64_t item = 0; item < 10; item++)
            accepted += ticket_try_enqueue(queue, item);
        ticket_destroy(queue);
        EXPECT(accepted == 4,
               "ticket_try_enqueue() should accept four items for four slots, and no more.");
    }
}

TEST_CASE("a capacity that cannot work is refused", "[lesson]")
{
    check_refused(ticket_ops, {0, 1, 6, size_t{1} << 63});
}

TEST_CASE("the queue holds its capacity, in order", "[step3]")
{
    check_bounded_fifo(ticket_ops, CALLS, 2, 0);
    for (uint64_t before_wrap = 1; before_wrap < 20; before_wrap++)
        check_bounded_fifo(ticket_ops, CALLS, 8, wrapping_after(before_wrap));
}

TEST_CASE("real threads lose nothing", "[step3]")
{
    stress_queue(ticket_ops, CALLS, 64, 2, 2);
}
