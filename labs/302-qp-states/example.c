// example [--listen | --connect HOST]
//
// Connects two queue pairs by hand, one state at a time, and sends one message to show that it has
// worked. connection_establish() is the same steps in one call.
#include "qp_states.h"
#include "rdma/spin.h"
#include "two_ends.h"

#include <string.h>

static const char greeting[] = "Hello through a queue pair";

// The least that it takes to move one message.
static void post_receive(struct connection *connection)
{
    const struct ibv_mr *region = connection->resources.region;
    struct ibv_sge room = {(uintptr_t)region->addr, sizeof greeting, region->lkey};
    struct ibv_recv_wr request = {.sg_list = &room, .num_sge = 1}, *refused;
    if ((errno = ibv_post_recv(connection->qp, &request, &refused)))
        err(EXIT_FAILURE, "cannot post a receive");
}

static void post_send(struct connection *connection)
{
    const struct ibv_mr *region = connection->resources.region;
    memcpy(region->addr, greeting, sizeof greeting);
    struct ibv_sge message = {(uintptr_t)region->addr, sizeof greeting, region->lkey};
    struct ibv_send_wr *refused, request = {.opcode = IBV_WR_SEND,
                                            .send_flags = IBV_SEND_SIGNALED,
                                            .sg_list = &message,
                                            .num_sge = 1};
    if ((errno = ibv_post_send(connection->qp, &request, &refused)))
        err(EXIT_FAILURE, "cannot post a send");
}

static void wait_for_completion(struct ibv_cq *queue)
{
    struct ibv_wc completion;
    struct spin spin = {.patience_ms = PATIENCE_MS};
    int found;
    while ((found = ibv_poll_cq(queue, 1, &completion)) == 0 && spin_again(&spin))
        continue;
    if (found <= 0)
        errx(EXIT_FAILURE, "no completion came");
    if (completion.status != IBV_WC_SUCCESS)
        errx(EXIT_FAILURE, "the message failed: %s", ibv_wc_status_str(completion.status));
}

int main(int argc, char **argv)
{
    struct two_ends ends;
    two_ends_open(&ends, argc, argv, NULL); // forks, unless told to be one end
    struct channel *channel = &ends.meeting.channel;
    struct connection connection;
    char *reason = connection.reason;

    must(connection_create(&connection, &ends.port, qp_defaults()), reason); // in RESET
    must(qp_to_init(&connection), reason);
    if (ends.is_server)
        post_receive(&connection); // allowed from INIT on, and needed before the message comes

    // Each end needs the other's numbers, and they cannot come by RDMA yet.
    struct wire_card wire = card_encode(&connection.mine);
    must(channel_exchange(channel, &wire, sizeof wire, reason), reason);
    must(card_decode(&wire, &connection.theirs, reason), reason);
    must(qp_to_rtr(&connection), reason);        // ready to receive
    must(qp_to_rts(&connection), reason);        // ready to send
    must(channel_meet(channel, reason), reason); // and now we know that the other end is too

    if (ends.is_server) {
        wait_for_completion(connection.resources.receive_completions);
        printf("server: received \"%.*s\"\n", (int)sizeof greeting, connection.resources.buffer);
    } else {
        printf("client: queue pair %u is connected to %u, and its first PSN is %u\n",
               connection.mine.qpn, connection.theirs.qpn, connection.mine.psn);
        post_send(&connection);
        wait_for_completion(connection.resources.send_completions);
    }

    two_ends_finish(&ends);
    connection_destroy(&connection);
    two_ends_close(&ends);
    return 0;
}
