// BROKEN ON PURPOSE. Every atomic here is seq_cst, so no memory order is to blame.
#include "flag_queue.h"

void flag_enqueue(struct flag_queue *queue, uint64_t item)
{
    uint64_t at = atomic_fetch_add(&queue->tail, 1) % FLAG_SLOTS;
    queue->slots[at].item = item;
    queue->slots[at].ready = true;
}

bool flag_try_dequeue(struct flag_queue *queue, uint64_t *item)
{
    uint64_t at = atomic_fetch_add(&queue->head, 1) % FLAG_SLOTS;
    if (!queue->slots[at].ready)
        return false;
    *item = queue->slots[at].item;
    if (queue->clears_flag)
        queue->slots[at].ready = false;
    return true;
}
