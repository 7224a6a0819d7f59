#include "greeting.h"

#include "rdma/payload.h"
#include "rdma/spin.h"

#include <errno.h>
#include <string.h>

static struct ibv_sge start_of_buffer(const struct connection *connection, uint32_t length)
{
    const struct ibv_mr *region = connection->resources.region;
    return (struct ibv_sge){
        .addr = (uintptr_t)region->addr, .length = length, .lkey = region->lkey};
}

static int await(struct connection *connection, struct ibv_cq *queue, struct ibv_wc *completion)
{
    *completion = (struct ibv_wc){.status = IBV_WC_RESP_TIMEOUT_ERR}; // unless one comes
    struct spin spin = {.patience_ms = connection->patience_ms};
    while (ibv_poll_cq(queue, 1, completion) == 0 && spin_again(&spin))
        continue;
    if (completion->status != IBV_WC_SUCCESS)
        return FAIL_WITH(connection->reason, EIO, "the greeting did not get through: %s",
                         ibv_wc_status_str(completion->status));
    return 0;
}

int greeting_expect(struct connection *connection)
{
    struct ibv_sge room = start_of_buffer(connection, connection->settings.buffer_size);
    struct ibv_recv_wr request = {.sg_list = &room, .num_sge = 1}, *refused;
    int error = ibv_post_recv(connection->qp, &request, &refused);
    return error ? FAIL_WITH(connection->reason, error, "cannot receive: %s", strerror(error)) : 0;
}

int greeting_receive(struct connection *connection, uint32_t length)
{
    struct ibv_wc completion;
    int error = await(connection, connection->resources.receive_completions, &completion);
    if (error)
        return error;
    if (completion.byte_len != length)
        return FAIL_WITH(connection->reason, EBADMSG, "the greeting has %u bytes of %u",
                         completion.byte_len, length);
    return payload_check(connection->resources.buffer, length, length, connection->reason);
}

int greeting_send(struct connection *connection, uint32_t length)
{
    payload_fill(connection->resources.buffer, length, length);
    struct ibv_sge message = start_of_buffer(connection, length);
    struct ibv_send_wr request = {
        .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED, .sg_list = &message, .num_sge = 1};
    struct ibv_send_wr *refused;
    int error = ibv_post_send(connection->qp, &request, &refused);
    if (error)
        return FAIL_WITH(connection->reason, error, "cannot send: %s", strerror(error));
    struct ibv_wc completion;
    return await(connection, connection->resources.send_completions, &completion);
}
