#include "lockfree/testing/queue.hpp"
#include "testing/catch.hpp"
extern "C" {
#include "bench/mpmc_adapters.h"
#include "mpmc.h"
}

#include <cerrno>
#include <memory>
#include <numeric>
#include <thread>

using Items = std::vector<uint64_t>;

constexpr QueueCalls CALLS = {"enqueue()", "subqueue_dequeue(), with claim() and read_items(),"};

// Blocks of four items, and two of them in the pool.
struct Queue {
    uint64_t first = wrapping_after(4);
    std::unique_ptr<mpmc, void (*)(mpmc *)> owned{mpmc_create(4, 2, first), mpmc_destroy};
    mpmc *queue = owned.get();
    subqueue *token = mpmc_join(queue);
};

static Items numbers(uint64_t first, size_t count)
{
    Items items(count);
    std::iota(items.begin(), items.end(), first);
    return items;
}

static bool put(subqueue *token, uint64_t first, size_t count)
{
    return subqueue_enqueue(token, numbers(first, count).data(), count);
}

static Items take(subqueue *token, size_t most)
{
    Items items(most);
    items.resize(subqueue_dequeue(token, items.data(), most));
    return items;
}

TEST_CASE("try_enqueue takes all or nothing, and only from the pool", "[step1]")
{
    Queue q;
    Items items = numbers(1, 9);
    EXPECT(!subqueue_try_enqueue(q.token, items.data(), 9),
           "enqueue() should refuse nine items, which do not fit in a pool of eight.");
    EXPECT(subqueue_try_enqueue(q.token, items.data(), 3), "enqueue() should accept three items.");
    EXPECT(subqueue_try_enqueue(q.token, items.data(), 5),
           "Five more should fit, as the first block has room for one.");
    EXPECT(!subqueue_try_enqueue(q.token, items.data(), 1), "The pool is in use.");
    EXPECT(mpmc_size_approx(q.queue) == 8,
           "enqueue() should raise the tail by the items that it accepts, and no others.");
    EXPECT(put(q.token, 1, 100), "subqueue_enqueue() should go on to the heap.");
    EXPECT(mpmc_size_approx(q.queue) == 108, "The tail should rise by one for each item.");
}

TEST_CASE("an enqueue of no items does nothing", "[step1]")
{
    Queue q;
    uint64_t item = 1;
    EXPECT(subqueue_enqueue(q.token, &item, 0), "enqueue() should accept a count of 0.");
    EXPECT(mpmc_size_approx(q.queue) == 0, "enqueue() should leave the tail where it was.");
}

TEST_CASE("items cross blocks in order, in bulks of every size", "[step2]")
{
    for (size_t bulk = 1; bulk <= 10; bulk++) {
        INFO("With " << bulk << " at a time:");
        Queue q;
        for (uint64_t first = 1; first <= 20 * bulk; first += bulk)
            REQUIRE(put(q.token, first, bulk));
        for (uint64_t first = 1; first <= 20 * bulk; first += 4 + bulk) {
            Items expected = numbers(first, std::min(4 + bulk, 20 * bulk + 1 - first));
            EXPECT(take(q.token, 4 + bulk) == expected,
                   "The next items should come out, in order.");
        }
    }
}

TEST_CASE("positions have 64 bits", "[step2]")
{
    for (uint64_t first : at_every_width(wrapping_after(4))) {
        INFO(about_counters_from(first));
        if_it_hangs(about_counters_from(first));
        Queue q{first};
        for (uint64_t item = 1; item < 20; item += 3) {
            REQUIRE(put(q.token, item, 3));
            EXPECT(mpmc_size_approx(q.queue) == 3, "The tail should be three past the head.");
            EXPECT(take(q.token, 5) == numbers(item, 3), "The three items should come out.");
        }
    }
}

TEST_CASE("a block that has been read goes back to the pool", "[step2]")
{
    Queue q;
    for (int lap = 0; lap < 5; lap++) {
        EXPECT(subqueue_try_enqueue(q.token, numbers(1, 8).data(), 8),
               "The queue is empty, so read_items() should have released every block.");
        EXPECT(take(q.token, 20) == numbers(1, 8), "subqueue_dequeue() should take what there is.");
        EXPECT(take(q.token, 20).empty(), "claim() should grant nothing from an empty sub-queue.");
    }
}

TEST_CASE("real threads with tokens lose nothing", "[step2]")
{
    stress_queue(small_tokens_ops, CALLS, 16, 2, 2);
}

TEST_CASE("real threads without tokens lose nothing", "[step2]")
{
    stress_queue(small_implicit_ops, CALLS, 16, 2, 2);
}

TEST_CASE("two items of one producer can hold two blocks", "[lesson]")
{
    Queue q;
    REQUIRE(subqueue_try_enqueue(q.token, numbers(1, 5).data(), 5));
    REQUIRE(take(q.token, 3) == numbers(1, 3));
    REQUIRE_FALSE(subqueue_try_enqueue(mpmc_join(q.queue), numbers(1, 1).data(), 1));
}

TEST_CASE("there is no order between producers", "[lesson]")
{
    Queue q;
    subqueue *other = mpmc_join(q.queue);
    REQUIRE((put(q.token, 1, 1) && put(other, 2, 1)));
    uint64_t item = 0;
    REQUIRE(mpmc_dequeue(q.queue, nullptr, &item, 1) == 1);
    REQUIRE(item == 2);
}

TEST_CASE("a new producer takes over a finished one's sub-queue", "[lesson]")
{
    Queue q;
    REQUIRE(put(q.token, 1, 3));
    mpmc_leave(q.token);
    REQUIRE(mpmc_join(q.queue) == q.token);
    REQUIRE(mpmc_join(q.queue) != q.token);
    REQUIRE(put(q.token, 4, 3));
    REQUIRE(take(q.token, 9) == numbers(1, 6));
}

TEST_CASE("a consumer with a token does not starve a producer", "[lesson]")
{
    Queue q;
    REQUIRE((put(q.token, 0, 1) && put(mpmc_join(q.queue), 1, 1000)));
    mpmc_consumer token{};
    uint64_t item = 1;
    for (int calls = 0; calls < 300 && item != 0; calls++)
        REQUIRE(mpmc_dequeue(q.queue, &token, &item, 1) == 1);
    REQUIRE(item == 0);
}

TEST_CASE("a consumer without a token does not starve a producer", "[lesson]")
{
    constexpr int PRODUCERS = 5;
    for (int busy = 0; busy < PRODUCERS; busy++) {
        Queue q;
        std::vector<subqueue *> tokens{q.token};
        while (tokens.size() < PRODUCERS)
            tokens.push_back(mpmc_join(q.queue));
        for (subqueue *token : tokens)
            REQUIRE((token == tokens[busy] ? put(token, 1, 1000) : put(token, 0, 1)));
        int quiet_items = 0;
        for (int calls = 0; calls < PRODUCERS * MPMC_CALLS_PER_TURN; calls++) {
            uint64_t item = 1;
            REQUIRE(mpmc_dequeue(q.queue, nullptr, &item, 1) == 1);
            quiet_items += item == 0;
        }
        REQUIRE(quiet_items == PRODUCERS - 1);
    }
}

TEST_CASE("sizes that cannot work are refused", "[lesson]")
{
    const std::pair<size_t, uint64_t> refused[] = {
        {0, 0}, {1000, 0}, {2 * size_t{MPMC_LARGEST_BLOCK}, 0}, {4, 3}, {4, UINT64_MAX}};
    for (auto [block_items, first] : refused) {
        errno = 0;
        bool is_refused = !mpmc_create(block_items, 2, first) && errno == EINVAL;
        EXPECT(is_refused, "With blocks of " << block_items << ", counting from " << first << ".");
    }
}

TEST_CASE("the smallest blocks and pools work", "[step2]")
{
    for (size_t block_items : {1, 2})
        for (uint32_t pool_blocks : {0, 1, 3}) {
            Queue q{0, {mpmc_create(block_items, pool_blocks, 0), mpmc_destroy}};
            REQUIRE((put(q.token, 1, 1) && put(q.token, 2, 9)));
            EXPECT(take(q.token, 20) == numbers(1, 10),
                   "Ten items should come out of blocks of " << block_items << ".");
        }
}

TEST_CASE("threads that come and go share one implicit sub-queue", "[lesson]")
{
    Queue q;
    subqueue *mine = mpmc_implicit(q.queue), *theirs = nullptr;
    size_t strays = 0;
    for (int thread = 0; thread < MPMC_MOST_IMPLICIT + 10; thread++)
        std::thread([&] {
            subqueue *found = mpmc_implicit(q.queue);
            strays += !found || found == mine || (theirs && found != theirs) ||
                      mpmc_implicit(q.queue) != found;
            theirs = found;
            mpmc_implicit_leave(q.queue);
        }).join();
    REQUIRE(strays == 0);
    REQUIRE(mpmc_implicit(q.queue) == mine);
}
