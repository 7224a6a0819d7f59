#include "lockfree/testing/crowd.hpp"
#include "lockfree/testing/queue.hpp"
#include "testing/catch.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <numeric>
#include <random>

std::string about_counters_from(uint64_t first)
{
    if (first == 0)
        return "";
    std::string start = "The counters start at " + std::to_string(first);
    if (first > wrapping_after(1 << 20))
        return start +
               ", and soon wrap round to 0. Are two of them compared with < or >? " NARROWED;
    return start + ". " NARROWED;
}

static void check_fifo_from(const queue_ops &ops, QueueCalls calls, size_t capacity, uint64_t first)
{
    INFO(about_counters_from(first));
    if_it_hangs(about_counters_from(first));
    std::unique_ptr<void, void (*)(void *)> queue(ops.create(capacity, first), ops.destroy);
    std::vector<uint64_t> in(capacity + 1), out(capacity + 1);
    for (uint64_t lap = 0; lap < 3; lap++) {
        INFO("On lap " << lap + 1 << ":");
        std::iota(in.begin(), in.end(), (lap << 40) + 1);
        EXPECT(ops.get(queue.get(), out.data(), 1) == 0,
               calls.get << " should get nothing from an empty queue.");
        EXPECT(ops.put(queue.get(), in.data(), in.size()) == capacity,
               calls.put << " should accept as many items as the capacity, and no more.");
        EXPECT(ops.get(queue.get(), out.data(), out.size()) == capacity,
               "As many items should come out as went in. Either "
                   << calls.put << " has not published them all, or " << calls.get
                   << " miscounts.");
        EXPECT(std::equal(in.begin(), in.end() - 1, out.begin()),
               "The items should come out whole, with all 64 bits, and in the order in which they "
               "went in. Do "
                   << calls.put << " and " << calls.get << " use the same slot?");
    }
}

void check_bounded_fifo(const queue_ops &ops, QueueCalls calls, size_t capacity, uint64_t first)
{
    for (uint64_t start : first ? at_every_width(first) : std::vector<uint64_t>{0})
        check_fifo_from(ops, calls, capacity, start);
}

void check_refused(const queue_ops &ops, const std::vector<size_t> &capacities)
{
    for (size_t capacity : capacities) {
        errno = 0;
        bool refused = !ops.create(capacity, 0) && errno == EINVAL;
        EXPECT(refused, "A capacity of " << capacity << " should be refused with EINVAL.");
    }
}

namespace
{

constexpr uint64_t ITEMS_EACH = 10000;
constexpr size_t MOST_AT_ONCE = 7;

struct Stress {
    const queue_ops &ops;
    void *queue;
    std::atomic<unsigned> producing;
    std::array<std::vector<uint64_t>, CROWD + 1> got; // by consumer; the last is the final sweep

    // Returns how many items to move next.
    static size_t dawdle(std::minstd_rand &random)
    {
        if (random() % 64 == 0)
            std::this_thread::yield();
        for (volatile unsigned turns = random() % 100; turns > 0; turns = turns - 1)
            continue;
        return 1 + random() % MOST_AT_ONCE;
    }

    void produce(unsigned number)
    {
        std::minstd_rand random(number + 1);
        void *end = ops_join(ops.join_producer, queue);
        std::array<uint64_t, MOST_AT_ONCE> items;
        for (uint64_t sent = 0; sent < ITEMS_EACH;) {
            std::iota(items.begin(), items.end(), item_of(number, sent + 1));
            size_t count = ops.put(end, items.data(), std::min(dawdle(random), ITEMS_EACH - sent));
            sent += count;
            if (count == 0)
                std::this_thread::yield();
        }
        ops_leave(ops.leave_producer, end);
        producing--;
    }

    void consume(unsigned number)
    {
        std::minstd_rand random(number + 1);
        void *end = ops_join(ops.join_consumer, queue);
        std::array<uint64_t, MOST_AT_ONCE> items;
        // The limit ends a queue that repeats its items for ever.
        while (got[number].size() <= CROWD * ITEMS_EACH) {
            bool all_put = producing == 0;
            size_t count = ops.get(end, items.data(), dawdle(random));
            got[number].insert(got[number].end(), items.begin(), items.begin() + count);
            if (count == 0 && all_put)
                break;
            if (count == 0)
                std::this_thread::yield();
        }
        ops_leave(ops.leave_consumer, end);
    }
};

void audit(const Stress &stress, QueueCalls calls, unsigned producers)
{
    std::vector<unsigned> arrivals(producers * ITEMS_EACH);
    size_t invented = 0, overtaken = 0;
    for (const std::vector<uint64_t> &items : stress.got) {
        std::array<uint64_t, CROWD> last{};
        for (uint64_t item : items) {
            uint64_t producer = producer_of(item), sequence = sequence_of(item);
            if (producer >= producers || sequence - 1 >= ITEMS_EACH) {
                invented++;
                continue;
            }
            overtaken += sequence < last[producer];
            last[producer] = sequence;
            arrivals[producer * ITEMS_EACH + sequence - 1]++;
        }
    }
    size_t lost = std::count(arrivals.begin(), arrivals.end(), 0);
    size_t repeated = arrivals.size() - lost - std::count(arrivals.begin(), arrivals.end(), 1);
    EXPECT(invented == 0, "No item should arrive that nobody put. Can "
                              << calls.get << " read a slot before " << calls.put
                              << " has filled it?");
    EXPECT(repeated == 0, "No item should arrive twice. Can "
                              << calls.get << " take a slot twice, or " << calls.put
                              << " overwrite one that is still to be read?");
    EXPECT(lost == 0, "No item should be lost. Can "
                          << calls.put << " accept an item and not publish it, or " << calls.get
                          << " pass one by?");
    EXPECT(overtaken == 0, "No item should overtake an earlier one from the same producer. Do "
                               << calls.put << " and " << calls.get
                               << " go through the slots in the same order?");
}

} // namespace

void stress_queue(const queue_ops &ops, QueueCalls calls, size_t capacity, unsigned producers,
                  unsigned consumers)
{
    REQUIRE(producers + consumers <= CROWD);
    for (uint64_t first : {uint64_t{0}, wrapping_after(1024)}) {
        INFO((first ? "With counters that wrap:" : "With counters from 0:"));
        Stress stress{ops, ops.create(capacity, first), {producers}, {}};
        in_a_crowd([&](unsigned number) {
            if (number < producers)
                stress.produce(number);
            else if (number < producers + consumers)
                stress.consume(number);
        });
        stress.consume(CROWD);
        ops.destroy(stress.queue);
        audit(stress, calls, producers);
    }
}
