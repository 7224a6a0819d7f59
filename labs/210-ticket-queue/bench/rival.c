// The rival: Concurrency Kit's ring for many producers and consumers, inlined from its header.
#include "adapters.h"

#include <ck_ring.h>
#include <stdalign.h>
#include <stdlib.h>

struct item {
    uint64_t value;
};
CK_RING_PROTOTYPE(item, item)

struct rival {
    alignas(128) ck_ring_t ring;
    alignas(128) struct item items[];
};

static void *create(size_t capacity, uint64_t first)
{
    (void)first;
    struct rival *rival = aligned_alloc(128, sizeof *rival + capacity * sizeof(struct item));
    if (rival)
        ck_ring_init(&rival->ring, (unsigned)capacity);
    return rival;
}

static bool enqueue(struct rival *rival, uint64_t value)
{
    return ck_ring_enqueue_mpmc_item(&rival->ring, rival->items, &(struct item){value});
}

static bool dequeue(struct rival *rival, uint64_t *value)
{
    struct item item = {0};
    bool got = ck_ring_dequeue_mpmc_item(&rival->ring, rival->items, &item);
    *value = item.value;
    return got;
}

ONE_BY_ONE(put, const uint64_t, enqueue(end, items[i]))
ONE_BY_ONE(get, uint64_t, dequeue(end, &items[i]))

const struct queue_ops ck_ops = {create, free, put, get};
