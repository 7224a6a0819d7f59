#include "adapters.h"

#include "spsc.h"

static void *create_ring(size_t capacity, uint64_t first)
{
    return ring_create(capacity, first);
}

static void destroy_ring(void *ring)
{
    ring_destroy(ring);
}

ONE_BY_ONE(push, const uint64_t, ring_push(end, items[i]))
ONE_BY_ONE(pop, uint64_t, ring_pop(end, &items[i]))

const struct queue_ops ring_ops = {create_ring, destroy_ring, push, pop};

static void *create_queue(size_t capacity, uint64_t first)
{
    return spsc_create(capacity, first);
}

static void destroy_queue(void *queue)
{
    spsc_destroy(queue);
}

ONE_BY_ONE(try_enqueue, const uint64_t, spsc_try_enqueue(end, items[i]))
ONE_BY_ONE(enqueue, const uint64_t, spsc_enqueue(end, items[i]))
ONE_BY_ONE(dequeue, uint64_t, spsc_dequeue(end, &items[i]))

const struct queue_ops spsc_ops = {create_queue, destroy_queue, try_enqueue, dequeue};
const struct queue_ops spsc_growing_ops = {create_queue, destroy_queue, enqueue, dequeue};
