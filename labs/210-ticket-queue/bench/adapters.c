#include "adapters.h"

#include "ticket.h"

static void *create(size_t capacity, uint64_t first)
{
    return ticket_create(capacity, first);
}

static void destroy(void *queue)
{
    ticket_destroy(queue);
}

ONE_BY_ONE(put, const uint64_t, ticket_try_enqueue(end, items[i]))
ONE_BY_ONE(get, uint64_t, ticket_try_dequeue(end, &items[i]))

const struct queue_ops ticket_ops = {create, destroy, put, get};
