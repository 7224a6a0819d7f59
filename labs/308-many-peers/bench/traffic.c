#include "traffic.h"

#include "rdma/deadline.h"
#include "rdma/payload.h"
#include "rdma/spin.h"

#include <endian.h>
#include <string.h>

// A message is its number and then a payload. The last is only a number: how many came before it.
enum { NUMBER_SIZE = sizeof(uint64_t), PAYLOAD_SIZE = MESSAGE_SIZE - NUMBER_SIZE, RESEND_MS = 1 };

static void put_number(char *at, uint64_t number)
{
    number = htobe64(number);
    memcpy(at, &number, sizeof number);
}

static uint64_t number_at(const char *at)
{
    uint64_t number;
    memcpy(&number, at, sizeof number);
    return be64toh(number);
}

// As a datagram it may be lost like any other, so it is repeated until the server answers.
static int send_last(struct traffic *traffic, const struct destination *to)
{
    struct endpoint *endpoint = &traffic->endpoint;
    struct deadline deadline = deadline_in(PATIENCE_MS);
    put_number(send_slot(endpoint, 0), traffic->sent);
    int error;
    uint32_t slot;
    do {
        if (!(error = message_send(endpoint, 0, to, 0, NUMBER_SIZE)))
            error = endpoint_wait_sent(endpoint, &slot);
        if (!error && deadline_passed(deadline))
            return FAIL_WITH(endpoint->reason, ETIMEDOUT, "the server has not answered in %d s",
                             PATIENCE_MS / 1000);
    } while (!error && to && !becomes_readable(traffic->channel->fd, deadline_in(RESEND_MS)));
    return error;
}

// However short the time, every peer sends and the window fills. The clock is read once a window.
static bool has_more(const struct traffic *traffic, struct deadline end)
{
    uint32_t sent = traffic->sent;
    if (sent < traffic->peers || sent % WINDOW != 0)
        return true;
    return sent < UINT32_MAX - WINDOW && !deadline_passed(end);
}

int traffic_send(struct traffic *traffic, const struct destination *to, double seconds)
{
    struct endpoint *endpoint = &traffic->endpoint;
    struct deadline end = {now_ns() + (uint64_t)(seconds * 1e9)};
    int error = 0;
    for (uint32_t *sent = &traffic->sent; !error && has_more(traffic, end); ++*sent) {
        uint32_t slot = *sent;
        if (*sent >= WINDOW && (error = endpoint_wait_sent(endpoint, &slot)))
            break;
        char *message = send_slot(endpoint, slot);
        put_number(message, *sent);
        payload_fill(message + NUMBER_SIZE, PAYLOAD_SIZE, traffic->seed + *sent);
        error = message_send(endpoint, *sent % traffic->peers, to, slot, MESSAGE_SIZE);
    }
    for (uint32_t done = 0, slot; done < WINDOW && !error; done++)
        error = endpoint_wait_sent(endpoint, &slot);
    if (!error)
        error = send_last(traffic, to);
    return error ? error
                 : channel_swap(traffic->channel, &traffic->received, traffic->sent,
                                endpoint->reason);
}

// On a connection, each peer's messages must all come, in order, and by that peer's queue pair.
static int check(struct traffic *traffic, const struct message *message, uint32_t counts[])
{
    struct endpoint *endpoint = &traffic->endpoint;
    if (message->length != MESSAGE_SIZE)
        return FAIL_WITH(endpoint->reason, EBADMSG, "a message has %u bytes", message->length);
    uint64_t number = number_at(message->at), peer = number % traffic->peers;
    if (endpoint->settings.scheme != DATAGRAMS &&
        (number / traffic->peers != counts[peer]++ ||
         message->completion.qp_num != endpoint->ends[peer].mine.qpn))
        return FAIL_WITH(endpoint->reason, EBADMSG, "a message came out of turn");
    return payload_check(message->at + NUMBER_SIZE, PAYLOAD_SIZE, traffic->seed + number,
                         endpoint->reason);
}

static int poll_for_message(struct endpoint *endpoint, struct message *message)
{
    struct spin spin = {.patience_ms = endpoint->patience_ms};
    int result;
    while ((result = message_take(endpoint, message)) == -EAGAIN)
        if (!spin_again(&spin))
            return FAIL_WITH(endpoint->reason, ETIMEDOUT, "no message came; are the peers there?");
    return result;
}

static int repost(struct endpoint *endpoint, const struct message *message)
{
    struct ibv_sge room = {.addr = (uintptr_t)receive_slot(endpoint, message->slot),
                           .length = endpoint->slot_size,
                           .lkey = endpoint->resources.region->lkey};
    struct ibv_recv_wr request = {.wr_id = message->slot, .sg_list = &room, .num_sge = 1}, *refused;
    int error = ibv_post_srq_recv(endpoint->shared, &request, &refused);
    return error ? FAIL_WITH(endpoint->reason, error, "cannot post again: %s", strerror(error)) : 0;
}

int traffic_receive(struct traffic *traffic, uint64_t work_ns)
{
    struct endpoint *endpoint = &traffic->endpoint;
    bool is_reliable = endpoint->settings.scheme != DATAGRAMS, has_last = false;
    uint32_t counts[MOST_PEERS] = {0};
    while (!has_last || (is_reliable && traffic->received < traffic->sent)) {
        struct message message;
        int error = (traffic->reposts ? poll_for_message : message_wait)(endpoint, &message);
        if (!error && message.length == NUMBER_SIZE) {
            has_last = true;
            traffic->sent = (uint32_t)number_at(message.at);
        } else if (!error && !(error = check(traffic, &message, counts))) {
            traffic->received++;
            for (uint64_t start = work_ns ? now_ns() : 0; work_ns && now_ns() - start < work_ns;)
                continue;
        }
        if (error || (error = (traffic->reposts ? repost : message_release)(endpoint, &message)))
            return error;
    }
    return channel_swap(traffic->channel, &(uint32_t){traffic->received}, 0, endpoint->reason);
}
