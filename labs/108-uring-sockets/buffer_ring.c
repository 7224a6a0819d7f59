#include "buffer_ring.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void lend(struct buffer_ring *pool, struct buffer *buffer)
{
    io_uring_buf_ring_add(pool->entries, buffer->bytes, pool->capacity,
                          (unsigned short)(buffer - pool->buffers),
                          io_uring_buf_ring_mask(pool->count), 0);
    // A release store of the ring's tail, and no system call: we are this ring's one producer.
    io_uring_buf_ring_advance(pool->entries, 1);
    pool->lent++;
}

void backlog_add(struct backlog *backlog, struct buffer_ring *pool, unsigned id, unsigned size)
{
    struct buffer *buffer = &pool->buffers[id];
    *buffer = (struct buffer){.bytes = buffer->bytes, .size = size};
    *(backlog->count++ ? &backlog->last->next : &backlog->first) = buffer;
    backlog->last = buffer;
    pool->lent--;
}

void backlog_give_back(struct backlog *backlog, struct buffer_ring *pool)
{
    struct buffer *buffer = backlog->first;
    backlog->first = buffer->next;
    backlog->count--;
    pool->returned++;
    lend(pool, buffer);
}

int buffer_ring_open(struct buffer_ring *pool, struct io_uring *ring, unsigned count,
                     unsigned capacity)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = (count * sizeof(struct io_uring_buf) + page - 1) / page * page;
    *pool = (struct buffer_ring){aligned_alloc(page, size), calloc(count, sizeof(struct buffer)),
                                 calloc(count, capacity), count, capacity};
    if (!pool->entries || !pool->buffers || !pool->memory)
        return -ENOMEM;
    memset(pool->entries, 0, size);
    struct io_uring_buf_reg registration = {
        .ring_addr = (uintptr_t)pool->entries, .ring_entries = count, .bgid = BUFFER_GROUP};
    int error = io_uring_register_buf_ring(ring, &registration, 0);
    for (unsigned id = 0; !error && id < count; id++) {
        pool->buffers[id].bytes = pool->memory + (size_t)id * capacity;
        lend(pool, &pool->buffers[id]);
    }
    return error;
}

void buffer_ring_close(struct buffer_ring *pool)
{
    free(pool->memory);
    free(pool->buffers);
    free(pool->entries);
}
