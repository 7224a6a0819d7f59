// Sending and receiving on a reliable connection.
//
// Functions that return an int give 0, or a negative errno and a sentence in connection->reason.
#pragma once

#include "connection.h"

#include <errno.h>

#ifdef __cplusplus
extern "C" {
#endif

// A part of the connection's buffer.
struct piece {
    char *at;
    uint32_t length;
};

// The device would refuse such pieces too, but by breaking the connection. -EINVAL for too many,
// -EFAULT for one outside the buffer, and -EACCES if the device is to write there and may not.
static inline int check_pieces(struct connection *connection, const struct piece *pieces, int count,
                               bool device_writes)
{
    const struct ibv_mr *region = connection->resources.region;
    if (count < 0 || count > MAX_PIECES)
        return FAIL_WITH(connection->reason, EINVAL, "a request has from 0 to %d pieces, not %d",
                         MAX_PIECES, count);
    for (int i = 0; i < count; i++) {
        uintptr_t offset = (uintptr_t)pieces[i].at - (uintptr_t)region->addr; // huge if before it
        if (pieces[i].length == 0)
            continue;
        if (offset > region->length || pieces[i].length > region->length - offset)
            return FAIL_WITH(connection->reason, EFAULT,
                             "the %u bytes at %p are not in the connection's registered buffer",
                             pieces[i].length, (void *)pieces[i].at);
        if (device_writes && !(connection->settings.access & IBV_ACCESS_LOCAL_WRITE))
            return FAIL_WITH(
                connection->reason, EACCES,
                "the device may not write to our buffer without IBV_ACCESS_LOCAL_WRITE");
    }
    return 0;
}

// A message is up to MAX_PIECES pieces, end to end, and may be empty. From the call until the
// completion with that `id`, the pieces' memory is the device's. The array is not. Both
// begin with check_pieces().
int post_receive(struct connection *connection, uint64_t id, const struct piece *pieces, int count);
int post_send(struct connection *connection, uint64_t id, const struct piece *pieces, int count);

// Each takes the next completion from `queue`, which is one of the connection's two. -EIO if its
// status is an error; `completion` is filled in then too. -ETIMEDOUT after connection->patience_ms.
typedef int completion_waiter(struct connection *connection, struct ibv_cq *queue,
                              struct ibv_wc *completion);
completion_waiter wait_polling, wait_sleeping;

// A run of messages of one size, one way. Both ends have the same plan.
struct flow {
    uint32_t count, size;
    uint32_t depth;    // receives that the receiver keeps posted
    bool with_credits; // without, the sender just sends, and may find the receiver not ready
    // The sender's fills a message, and the receiver's uses one. Both return 0 or a negative errno.
    int (*handle)(void *context, char *message, uint32_t number);
    void *context;
};

// The sender's buffer holds settings.send_depth messages, and the receiver's flow->depth. Both
// queue pairs have room for flow->depth receives. Each end posts its own with flow_prepare(),
// before the other starts. They are still posted when the flow is over, ready for the next.
int flow_prepare(struct connection *connection, const struct flow *flow, bool is_receiver);
int flow_receive(struct connection *connection, const struct flow *flow);

// When it returns, every send has completed and every credit has come back.
int flow_send(struct connection *connection, const struct flow *flow);

#ifdef __cplusplus
}
#endif
