// SOLUTION to lab 303. To write it yourself first, run: ./lab start 303

// Two-sided messages: each send lands in the oldest receive that the peer has posted.
//
// Two things get used up, and they come back separately:
//
//     our send buffer     by its completion: the peer's device has the message
//     the peer's receive  by a credit: the peer's program has used the message and posted again
//
// A completion does not stand for a credit. A sender that confuses them meets "receiver not ready".
#include "messages.h"

#include "rdma/spin.h"

#include <errno.h>
#include <string.h>

// The device knows memory only by region, so each piece goes with its region's local key.
static void describe(const struct connection *connection, const struct piece *pieces, int count,
                     struct ibv_sge entries[MAX_PIECES])
{
    // Step 1: fill in one scatter/gather entry for each piece.
    for (int i = 0; i < count; i++)
        entries[i] = (struct ibv_sge){.addr = (uintptr_t)pieces[i].at,
                                      .length = pieces[i].length,
                                      .lkey = connection->resources.region->lkey};
}

static int submit_receive(struct connection *connection, uint64_t id, const struct piece *pieces,
                          int count)
{
    // Step 1: one work request, for ibv_post_recv(). That returns a positive errno.
    struct ibv_sge entries[MAX_PIECES];
    describe(connection, pieces, count, entries);
    struct ibv_recv_wr request = {.wr_id = id, .sg_list = entries, .num_sge = count}, *refused;
    int error = ibv_post_recv(connection->qp, &request, &refused);
    return error
               ? FAIL_WITH(connection->reason, error, "cannot post a receive: %s", strerror(error))
               : 0;
}

static int submit_send(struct connection *connection, uint64_t id, const struct piece *pieces,
                       int count)
{
    // Step 1: the same for ibv_post_send(). A send has no completion unless it asks for one.
    struct ibv_sge entries[MAX_PIECES];
    describe(connection, pieces, count, entries);
    struct ibv_send_wr *refused, request = {.wr_id = id,
                                            .opcode = IBV_WR_SEND,
                                            .send_flags = IBV_SEND_SIGNALED,
                                            .sg_list = entries,
                                            .num_sge = count};
    int error = ibv_post_send(connection->qp, &request, &refused);
    return error ? FAIL_WITH(connection->reason, error, "cannot post a send: %s", strerror(error))
                 : 0;
}

int post_receive(struct connection *connection, uint64_t id, const struct piece *pieces, int count)
{
    int error = check_pieces(connection, pieces, count, true);
    return error ? error : submit_receive(connection, id, pieces, count);
}

int post_send(struct connection *connection, uint64_t id, const struct piece *pieces, int count)
{
    int error = check_pieces(connection, pieces, count, false);
    return error ? error : submit_send(connection, id, pieces, count);
}

static int poll_once(struct connection *connection, struct ibv_cq *queue, struct ibv_wc *completion)
{
    // Step 2: call ibv_poll_cq() once. Return -EAGAIN if the queue is empty, and fail with EIO if
    // the call does or the completion's status is not success. ibv_wc_status_str() gives a reason.
    int found = ibv_poll_cq(queue, 1, completion);
    if (found == 0)
        return -EAGAIN;
    if (found < 0)
        return FAIL_WITH(connection->reason, EIO, "cannot poll the completion queue");
    if (completion->status != IBV_WC_SUCCESS)
        return FAIL_WITH(connection->reason, EIO, "a request failed: %s",
                         ibv_wc_status_str(completion->status));
    return 0;
}

static int time_out(struct connection *connection)
{
    return FAIL_WITH(connection->reason, ETIMEDOUT,
                     "no completion came in %g s; is the peer still there?",
                     connection->patience_ms / 1e3);
}

int wait_polling(struct connection *connection, struct ibv_cq *queue, struct ibv_wc *completion)
{
    // Step 2: poll until there is a result, or time_out(). rdma/spin.h keeps the time.
    struct spin spin = {.patience_ms = connection->patience_ms};
    int result;
    while ((result = poll_once(connection, queue, completion)) == -EAGAIN)
        if (!spin_again(&spin))
            return time_out(connection);
    return result;
}

int wait_sleeping(struct connection *connection, struct ibv_cq *queue, struct ibv_wc *completion)
{
    // Step 3: as wait_polling(), but asleep. ibv_req_notify_cq() asks for one event, for the next
    // completion to be added. ibv_get_cq_event() would block for ever, so first wait for the fd of
    // resources.events with becomes_readable(), from rdma/deadline.h. An event may be an old one or
    // the other queue's, and each must be acknowledged with ibv_ack_cq_events(). Set the deadline
    // once, or such events could put it off for ever.
    struct ibv_comp_channel *events = connection->resources.events;
    struct deadline deadline = deadline_in(connection->patience_ms);
    int result;
    while ((result = poll_once(connection, queue, completion)) == -EAGAIN) {
        int error = ibv_req_notify_cq(queue, 0);
        if (error)
            return FAIL_WITH(connection->reason, error, "cannot ask for an event: %s",
                             strerror(error));
        // A completion that came just before that request brings no event, so look again.
        if ((result = poll_once(connection, queue, completion)) != -EAGAIN)
            break;
        if (!becomes_readable(events->fd, deadline))
            return time_out(connection);
        struct ibv_cq *source;
        void *source_context;
        if (ibv_get_cq_event(events, &source, &source_context) < 0)
            return FAIL_WITH(connection->reason, EIO, "cannot take an event: %s", strerror(errno));
        ibv_ack_cq_events(source, 1); // or ibv_destroy_cq() would wait for ever
    }
    return result;
}

static struct piece slot(const struct connection *connection, const struct flow *flow,
                         uint64_t index)
{
    return (struct piece){connection->resources.buffer + index * flow->size, flow->size};
}

int flow_prepare(struct connection *connection, const struct flow *flow, bool is_receiver)
{
    // A credit is an empty message, and needs a receive like any other.
    int error = 0;
    for (uint32_t i = 0; i < flow->depth && !error; i++) {
        struct piece room = slot(connection, flow, i);
        error = post_receive(connection, i, &room, is_receiver ? 1 : 0);
    }
    return error;
}

int flow_receive(struct connection *connection, const struct flow *flow)
{
    // Step 4: for each message, wait for it, hand it to flow->handle, and post its slot() again.
    // Its wr_id says which slot. With credits, then send an empty message, and wait for that to
    // complete.
    struct resources *resources = &connection->resources;
    for (uint32_t number = 0; number < flow->count; number++) {
        struct ibv_wc completion;
        int error = wait_polling(connection, resources->receive_completions, &completion);
        if (error)
            return error;
        struct piece room = slot(connection, flow, completion.wr_id);
        error = flow->handle(flow->context, room.at, number);
        if (!error)
            error = post_receive(connection, completion.wr_id, &room, 1);
        // Only now: the credit promises a receive that is posted.
        if (!error && flow->with_credits && (error = post_send(connection, 0, NULL, 0)) == 0)
            error = wait_polling(connection, resources->send_completions, &completion);
        if (error)
            return error;
    }
    return 0;
}

static int take_credit(struct connection *connection)
{
    // Step 4: wait for a credit, and replace the receive that it used up.
    struct ibv_wc completion;
    int error = wait_polling(connection, connection->resources.receive_completions, &completion);
    return error ? error : post_receive(connection, completion.wr_id, NULL, 0);
}

int flow_send(struct connection *connection, const struct flow *flow)
{
    // Step 4: have flow->handle fill each message, in one of settings.send_depth slots, and send
    // it. Wait only when you must: for a completion if no slot is free, and with credits, for a
    // credit if all flow->depth are spent. Sends complete in order.
    struct ibv_cq *sends = connection->resources.send_completions;
    uint32_t slots = connection->settings.send_depth;
    uint32_t in_flight = 0, credits_spent = 0, next_slot = 0;
    struct ibv_wc completion;
    int error = 0;
    for (uint32_t number = 0; number < flow->count && !error; number++) {
        if (in_flight == slots && (error = wait_polling(connection, sends, &completion)) == 0)
            in_flight--;
        if (!error && credits_spent == flow->depth && (error = take_credit(connection)) == 0)
            credits_spent--;
        struct piece message = slot(connection, flow, next_slot);
        next_slot = next_slot + 1 < slots ? next_slot + 1 : 0;
        if (!error)
            error = flow->handle(flow->context, message.at, number);
        if (!error)
            error = post_send(connection, number, &message, 1);
        in_flight++;
        credits_spent += flow->with_credits;
    }
    for (; in_flight > 0 && !error; in_flight--)
        error = wait_polling(connection, sends, &completion);
    for (; credits_spent > 0 && !error; credits_spent--)
        error = take_credit(connection);
    return error;
}
