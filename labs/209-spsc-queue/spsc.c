// SOLUTION to lab 209. To write it yourself first, run: ./lab start 209

// Queues for one producer and one consumer, with no read-modify-write and no fence.
//
// Why the ring is right: each counter has one writer and only rises, so a value that is out of date
// errs on the safe side: the producer sees less room than there is, and the consumer fewer items.
// `tail` hands a slot to the consumer and `head` hands it back, each by a release and an acquire.
//
// Why the queue is right: its rings form a circle, and those from `front` to `back` hold the items.
// The producer never enters the consumer's ring from behind, and the consumer leaves a ring only
// when the producer has left it and it is empty. A new ring goes in just after `back`, a link that
// the consumer cannot be following.
//
// The ring is Lamport's, from "Specifying Concurrent Program Modules", 1983. The circle of rings is
// the design of Cameron Desrochers's ReaderWriterQueue.
#include "spsc.h"

#include <errno.h>
#include <stdlib.h>

// What one side keeps to itself: its own counter, and the other's as it last saw it.
struct view {
    alignas(CACHE_PAD) uint64_t head;
    uint64_t tail;
};

struct ring {
    alignas(CACHE_PAD) atomic_word tail; // items pushed; written by the producer alone
    alignas(CACHE_PAD) atomic_word head; // items popped; written by the consumer alone
    struct view producer, consumer;
    alignas(CACHE_PAD) uint64_t capacity;
    struct ring *next; // in a queue's circle
    alignas(CACHE_PAD) uint64_t items[];
};

struct spsc {
    alignas(CACHE_PAD) _Atomic(struct ring *) back;  // written by the producer alone
    alignas(CACHE_PAD) _Atomic(struct ring *) front; // written by the consumer alone
};

static uint64_t *slot_of(struct ring *ring, uint64_t counter)
{
    return &ring->items[counter & (ring->capacity - 1)];
}

bool ring_push(struct ring *ring, uint64_t item)
{
    // Step 1: work from ring->producer, and load ring->head only when that view says "full". Fill
    // slot_of() the tail, then publish the new tail. The counters may wrap; their difference is
    // right.
    struct view *view = &ring->producer;
    uint64_t tail = view->tail;
    if (RARELY(tail - view->head == ring->capacity)) {
        // Acquire: pairs with the release in ring_pop(), so its read of the slot precedes our
        // write.
        view->head = atomic_load_explicit(&ring->head, memory_order_acquire);
        if (tail - view->head == ring->capacity)
            return false;
    }
    *slot_of(ring, tail) = item;
    view->tail = tail + 1;
    // Release: pairs with the acquire in ring_pop(), which then sees the item.
    atomic_store_explicit(&ring->tail, tail + 1, memory_order_release);
    return true;
}

bool ring_pop(struct ring *ring, uint64_t *item)
{
    // Step 1: the mirror image, from ring->consumer.
    struct view *view = &ring->consumer;
    uint64_t head = view->head;
    if (RARELY(head == view->tail)) {
        // Acquire: pairs with the release in ring_push().
        view->tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
        if (head == view->tail)
            return false;
    }
    *item = *slot_of(ring, head);
    view->head = head + 1;
    // Release: pairs with the acquire in ring_push(), which may then write over the slot.
    atomic_store_explicit(&ring->head, head + 1, memory_order_release);
    return true;
}

// For the producer. `ring` is empty and comes next in the circle.
static void move_back_to(struct spsc *queue, struct ring *ring, uint64_t item)
{
    // Step 2: push the item, then publish the ring as `back`.
    ring_push(ring, item);
    // Release: pairs with the acquire in spsc_dequeue(), which then sees the last items of the ring
    // that we leave, its link, and this item.
    atomic_store_explicit(&queue->back, ring, memory_order_release);
}

bool spsc_try_enqueue(struct spsc *queue, uint64_t item)
{
    // Step 2: push to `back`. If that is full, move on to the next ring, unless the consumer is in
    // it: an item put there would overtake those in the rings between.
    struct ring *back = atomic_load_explicit(&queue->back, memory_order_relaxed);
    if (!RARELY(!ring_push(back, item)))
        return true;
    // Acquire: pairs with the release in spsc_dequeue(). The consumer has done with the next ring,
    // whose link we may soon change.
    if (back->next == atomic_load_explicit(&queue->front, memory_order_acquire))
        return false;
    move_back_to(queue, back->next, item);
    return true;
}

bool spsc_enqueue(struct spsc *queue, uint64_t item)
{
    // Step 2: if spsc_try_enqueue() fails, make a ring of the same capacity, from any count, link
    // it in just after `back`, and move there.
    if (spsc_try_enqueue(queue, item))
        return true;
    struct ring *back = atomic_load_explicit(&queue->back, memory_order_relaxed);
    struct ring *added = ring_create(back->capacity, 0);
    if (!added)
        return false;
    added->next = back->next;
    back->next = added;
    move_back_to(queue, added, item);
    return true;
}

bool spsc_dequeue(struct spsc *queue, uint64_t *item)
{
    // Step 2: pop from `front`. If that is empty and the producer has moved on, follow it to the
    // next ring. Think about what the producer can do between those two observations.
    struct ring *front = atomic_load_explicit(&queue->front, memory_order_relaxed);
    if (!RARELY(!ring_pop(front, item)))
        return true;
    // Acquire: pairs with the release in move_back_to().
    if (front == atomic_load_explicit(&queue->back, memory_order_acquire))
        return false;
    // The producer may have filled this ring since we looked. Now it has left, so this look is
    // final.
    if (ring_pop(front, item))
        return true;
    struct ring *next = front->next;
    // Release: pairs with the acquire in spsc_try_enqueue(), as our read of the link comes first.
    atomic_store_explicit(&queue->front, next, memory_order_release);
    return ring_pop(next, item);
}

struct ring *ring_create(size_t capacity, uint64_t first)
{
    // With any other capacity, the mask in slot_of() would put two items in one slot.
    bool is_power_of_two = capacity > 0 && (capacity & (capacity - 1)) == 0;
    if (!is_power_of_two || capacity > SIZE_MAX / 2 / sizeof(uint64_t)) {
        errno = EINVAL;
        return NULL;
    }
    size_t size = sizeof(struct ring) + capacity * sizeof(uint64_t);
    struct ring *ring = aligned_alloc(CACHE_PAD, (size + CACHE_PAD - 1) / CACHE_PAD * CACHE_PAD);
    if (!ring)
        return NULL;
    atomic_init(&ring->tail, first);
    atomic_init(&ring->head, first);
    ring->producer = ring->consumer = (struct view){first, first};
    ring->capacity = capacity;
    ring->next = ring;
    return ring;
}

void ring_destroy(struct ring *ring)
{
    free(ring);
}

struct spsc *spsc_create(size_t capacity, uint64_t first)
{
    struct spsc *queue = aligned_alloc(CACHE_PAD, sizeof *queue);
    struct ring *ring = queue ? ring_create(capacity, first) : NULL;
    if (!ring) {
        free(queue);
        return NULL;
    }
    atomic_init(&queue->back, ring);
    atomic_init(&queue->front, ring);
    return queue;
}

void spsc_destroy(struct spsc *queue)
{
    struct ring *last = queue->back;
    for (struct ring *ring = last->next, *next; ring != last; ring = next) {
        next = ring->next;
        ring_destroy(ring);
    }
    ring_destroy(last);
    free(queue);
}
