// The ring before its optimisations, to measure each in turn. It loads the other side's counter for
// every item.
#include "adapters.h"
#include "lockfree/shared.h"

#include <stdlib.h>

// Where `head` is among the counters. `tail` is the first.
enum { BESIDE = 1, APART = CACHE_PAD / sizeof(atomic_word) };

struct plain_ring {
    alignas(CACHE_PAD) atomic_word counters[2 * APART];
    uint64_t capacity;
    uint64_t *items;
};

static inline void publish(atomic_word *counter, uint64_t value, bool seq_cst)
{
    if (seq_cst)
        *counter = value;
    else
        // Release: pairs with the other side's load, which is at least an acquire.
        atomic_store_explicit(counter, value, memory_order_release);
}

static inline uint64_t observe(atomic_word *counter, bool seq_cst)
{
    // Acquire: pairs with publish().
    return seq_cst ? *counter : atomic_load_explicit(counter, memory_order_acquire);
}

static inline bool push(struct plain_ring *ring, uint64_t item, int head_at, bool seq_cst)
{
    uint64_t tail = atomic_load_explicit(&ring->counters[0], memory_order_relaxed);
    if (tail - observe(&ring->counters[head_at], seq_cst) == ring->capacity)
        return false;
    ring->items[tail & (ring->capacity - 1)] = item;
    publish(&ring->counters[0], tail + 1, seq_cst);
    return true;
}

static inline bool pop(struct plain_ring *ring, uint64_t *item, int head_at, bool seq_cst)
{
    uint64_t head = atomic_load_explicit(&ring->counters[head_at], memory_order_relaxed);
    if (head == observe(&ring->counters[0], seq_cst))
        return false;
    *item = ring->items[head & (ring->capacity - 1)];
    publish(&ring->counters[head_at], head + 1, seq_cst);
    return true;
}

static void destroy(void *ring)
{
    free(((struct plain_ring *)ring)->items);
    free(ring);
}

static void *create(size_t capacity, uint64_t first)
{
    struct plain_ring *ring = aligned_alloc(alignof(struct plain_ring), sizeof *ring);
    if (!ring)
        return NULL;
    *ring = (struct plain_ring){{[0] = first, [BESIDE] = first, [APART] = first}, capacity};
    ring->items = calloc(capacity, sizeof *ring->items);
    if (ring->items)
        return ring;
    destroy(ring);
    return NULL;
}

#define PLAIN_OPS(name, head_at, seq_cst)                                                          \
    ONE_BY_ONE(name##_push, const uint64_t, push(end, items[i], head_at, seq_cst))                 \
    ONE_BY_ONE(name##_pop, uint64_t, pop(end, &items[i], head_at, seq_cst))                        \
    const struct queue_ops name##_ops = {create, destroy, name##_push, name##_pop}

PLAIN_OPS(seq_cst, BESIDE, true);
PLAIN_OPS(release, BESIDE, false);
PLAIN_OPS(padded, APART, false);
