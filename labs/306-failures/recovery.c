// SOLUTION to lab 306. To write it yourself first, run: ./lab start 306

// A reliable connection hides what it can, by sending again. When it cannot, one request completes
// with the cause, the queue pair goes to ERR, and all the remaining requests are flushed.
//
//     RTS ──> ERR ──> RESET ──> INIT ──> RTR ──> RTS        there is no shorter way back
//
// A request that timed out or was flushed may still have been carried out, with only its
// acknowledgement lost. Whether to repeat it is for the protocol above to decide.
#include "recovery.h"

#include "qp_states.h"
#include "rdma/deadline.h"

#include <errno.h>
#include <math.h>
#include <string.h>

double ack_timeout_seconds(uint8_t timeout)
{
    // Step 1: 4.096 µs × 2^timeout. The code 0 turns the timer off.
    return timeout == 0 ? INFINITY : ldexp(4.096e-6, timeout);
}

double rnr_delay_seconds(uint8_t rnr_timer)
{
    // Step 1: the codes 1, 2, 3, 4, 5, 6 are 0.01, 0.02, 0.03, 0.04, 0.06 and 0.08 ms. From code 2
    // on, every two steps double the time. The code 0 is as code 32 would be.
    int code = rnr_timer == 0 ? 32 : rnr_timer;
    return code == 1 ? 1e-5 : ldexp(code % 2 ? 1.5e-5 : 1e-5, code / 2);
}

int collect(struct connection *connection, struct ibv_cq *queue, unsigned count,
            struct outcome *outcome)
{
    // Step 2: lab 303's wait_polling() gives -EIO for a completion that failed. Of such a one only
    // wr_id, status, qp_num and vendor_err mean anything. `outcome` may hold anything at first.
    *outcome = (struct outcome){.cause = IBV_WC_SUCCESS};
    for (unsigned i = 0; i < count; i++) {
        struct ibv_wc completion = {.status = IBV_WC_SUCCESS};
        int error = wait_polling(connection, queue, &completion);
        if (error && completion.status == IBV_WC_SUCCESS)
            return error; // none came
        if (completion.status == IBV_WC_SUCCESS) {
            outcome->succeeded++;
        } else if (completion.status == IBV_WC_WR_FLUSH_ERR) {
            outcome->flushed++;
        } else {
            outcome->cause = completion.status;
            outcome->culprit = completion.wr_id;
        }
    }
    return 0;
}

int next_async_event(struct connection *connection, enum ibv_event_type *type)
{
    // Step 3: ibv_get_async_event() blocks, so first wait for the context's async_fd with
    // becomes_readable(), from rdma/deadline.h. Every event must be acknowledged.
    struct ibv_context *context = connection->port->context;
    if (!becomes_readable(context->async_fd, deadline_in(connection->patience_ms)))
        return FAIL_WITH(connection->reason, ETIMEDOUT, "no asynchronous event came in %g s",
                         connection->patience_ms / 1e3);
    struct ibv_async_event event;
    if (ibv_get_async_event(context, &event) < 0)
        return FAIL_WITH(connection->reason, EIO, "cannot take an event: %s", strerror(errno));
    *type = event.event_type;
    ibv_ack_async_event(&event); // or destroying what it names would wait for ever
    return 0;
}

static void discard_completions(struct ibv_cq *queue)
{
    // Step 4: poll until the queue is empty.
    struct ibv_wc completion;
    while (ibv_poll_cq(queue, 1, &completion) > 0)
        continue;
}

// Intel's irdma takes RESET for ERR, and then refuses INIT. There only a new queue pair will do.
static int back_to_init(struct connection *connection)
{
    if (qp_to_init(connection) == 0)
        return 0;
    int error = connection_replace_qp(connection);
    discard_completions(connection->resources.send_completions);
    discard_completions(connection->resources.receive_completions);
    return error ? error : qp_to_init(connection);
}

int connection_reset(struct connection *connection)
{
    // Step 4: RESET needs no attribute but the state, and empties the queue pair without completing
    // what was in it. Completions that were made before may still be in both queues. Choose a
    // random_psn() for connection->mine, and finish with back_to_init().
    struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_RESET};
    int error = ibv_modify_qp(connection->qp, &attributes, IBV_QP_STATE);
    if (error)
        return FAIL_WITH(connection->reason, error, "cannot reset the queue pair: %s",
                         strerror(error));
    // After the reset, since until then more may come.
    discard_completions(connection->resources.send_completions);
    discard_completions(connection->resources.receive_completions);
    // The QPN usually stays, so only the PSN tells a late packet of the old connection from a new
    // one.
    connection->mine.psn = random_psn();
    return back_to_init(connection);
}
