// The checks that every queue must pass: each item that it accepts arrives exactly once, and in its
// producer's order.
#pragma once

extern "C" {
#include "lockfree/queue_ops.h"
}
#include "explorer/explorer.hpp"

// A first value for the counters, which wrap after `items` items.
constexpr uint64_t wrapping_after(uint64_t items)
{
    return 0 - items;
}

// That value, and the same distance short of where 31, 32 or 63 bits would run out.
inline std::vector<uint64_t> at_every_width(uint64_t first)
{
    return {first, first + (1ULL << 31), first + (1ULL << 32), first + (1ULL << 63)};
}

// For a test whose counters start there: what to ask if it fails or hangs.
std::string about_counters_from(uint64_t first);

// For the explorer. Each script is one thread's words: "put" or "get" for one item, "put3" or
// "get3" for three in one call, and "leave" to give up its handle. A full or empty queue may refuse
// them. `before` is played first, alone, and what is left at the end is taken out and checked too.
struct QueueScenario {
    queue_ops ops;
    size_t capacity;
    std::string before;
    std::vector<std::string> scripts;
    const char *fields = "";      // of the queue, for the explorer's table
    const char *node_fields = ""; // and of what else it allocates
    bool never_full = false;      // no put may be refused
    uint64_t first = 0;
    bool may_miss_items = false; // a get may find nothing though the queue was never empty
};

void explore_queue(explorer::Plan plan, const QueueScenario &scenario);

// The functions behind a queue's `put` and `get`, for the messages.
struct QueueCalls {
    const char *put, *get;
};

// On one thread: it holds `capacity` items and no more, and gives them back in order, lap after
// lap. Unless `first` is 0, it is tried at_every_width().
void check_bounded_fifo(const queue_ops &ops, QueueCalls calls, size_t capacity, uint64_t first);

// It is not created with any of these capacities, and errno is EINVAL.
void check_refused(const queue_ops &ops, const std::vector<size_t> &capacities);

// On real threads with random delays, once from 0 and once from just below the wrap.
void stress_queue(const queue_ops &ops, QueueCalls calls, size_t capacity, unsigned producers,
                  unsigned consumers);
