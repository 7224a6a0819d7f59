// The baseline: a ring under one mutex.
#include "adapters.h"

#include <pthread.h>
#include <stdlib.h>

struct mutex_queue {
    pthread_mutex_t lock;
    uint64_t head, tail, capacity;
    uint64_t items[];
};

static bool enqueue(struct mutex_queue *queue, uint64_t item)
{
    pthread_mutex_lock(&queue->lock);
    bool has_room = queue->tail - queue->head < queue->capacity;
    if (has_room)
        queue->items[queue->tail++ & (queue->capacity - 1)] = item;
    pthread_mutex_unlock(&queue->lock);
    return has_room;
}

static bool dequeue(struct mutex_queue *queue, uint64_t *item)
{
    pthread_mutex_lock(&queue->lock);
    bool has_item = queue->tail != queue->head;
    if (has_item)
        *item = queue->items[queue->head++ & (queue->capacity - 1)];
    pthread_mutex_unlock(&queue->lock);
    return has_item;
}

static void *create(size_t capacity, uint64_t first)
{
    struct mutex_queue *queue = malloc(sizeof *queue + capacity * sizeof(uint64_t));
    if (queue)
        *queue = (struct mutex_queue){PTHREAD_MUTEX_INITIALIZER, first, first, capacity};
    return queue;
}

ONE_BY_ONE(put, const uint64_t, enqueue(end, items[i]))
ONE_BY_ONE(get, uint64_t, dequeue(end, &items[i]))

const struct queue_ops mutex_ops = {create, free, put, get};
