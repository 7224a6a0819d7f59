// RDMA's connection manager: a server speaks version 2 of a protocol, and a client tries version 1
// first. This file gives away the answer to lab 307, and a part of lab 303's.
//
//     cc -O2 in_one_file.c -lrdmacm -libverbs -o in_one_file
//     ./in_one_file --listen ADDRESS     the IP address of the server's RoCE or IPoIB interface
//     ./in_one_file --connect ADDRESS    the same address
//
// An error ends the process. That is safe: the kernel stops the NIC before it takes memory away.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PORT "18515"
enum { PATIENCE_MS = 10 * 1000, LISTEN_PATIENCE_MS = 600 * 1000 };

static struct rdma_event_channel *manager;
static char message[64];
static char peer_says[UINT8_MAX + 1]; // the last event's private data, always ended with a 0
static bool refused;                  // that event was a rejection that gave a reason

// Some calls return -1 and set errno. Most verbs return the error's number itself.
static void must(int result, const char *what)
{
    if (result)
        errx(1, "cannot %s: %s", what, strerror(result == -1 ? errno : abs(result)));
}

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Sleeps until the manager has news, or `fd` (unless it is -1). Returns true for the manager.
static bool sleep_on(int fd, int64_t deadline, const char *awaited)
{
    struct pollfd fds[] = {{.fd = manager->fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    int ready;
    do {
        int64_t left = deadline - now_ms();
        ready = left > 0 ? poll(fds, 2, (int)left) : 0;
    } while (ready < 0 && errno == EINTR);
    must(ready < 0 ? errno : 0, "sleep");
    if (ready == 0)
        errx(1, "%s did not come in time; is the peer there?", awaited);
    return fds[0].revents;
}

// A call that involves the network only starts something, and its result comes as an event.
// Returns the identifier that the event is about.
static struct rdma_cm_id *expect(enum rdma_cm_event_type wanted, int patience_ms)
{
    struct rdma_cm_event *event;
    for (int64_t deadline = now_ms() + patience_ms; rdma_get_cm_event(manager, &event) < 0;) {
        must(errno == EAGAIN ? 0 : errno, "take an event");
        sleep_on(-1, deadline, rdma_event_str(wanted));
    }
    memset(peer_says, 0, sizeof peer_says);
    if (event->param.conn.private_data)
        memcpy(peer_says, event->param.conn.private_data, event->param.conn.private_data_len);
    refused = event->event == RDMA_CM_EVENT_REJECTED && peer_says[0];
    if (event->event != wanted && !refused)
        errx(1, "%s (status %d) came in place of %s; is the peer there?",
             rdma_event_str(event->event), event->status, rdma_event_str(wanted));
    struct rdma_cm_id *subject = event->id;
    must(rdma_ack_cm_event(event), "acknowledge an event"); // frees it, private data and all
    return subject;
}

// Given no protection domain and no completion queues, rdma_create_qp() puts its own in `id`.
static struct ibv_mr *create_qp(struct rdma_cm_id *id)
{
    struct ibv_qp_init_attr wanted = {
        .qp_type = IBV_QPT_RC,
        .cap = {.max_send_wr = 1, .max_recv_wr = 2, .max_send_sge = 1, .max_recv_sge = 1}};
    must(rdma_create_qp(id, NULL, &wanted), "create a queue pair");
    struct ibv_mr *region = ibv_reg_mr(id->pd, message, sizeof message, IBV_ACCESS_LOCAL_WRITE);
    must(region ? 0 : -1, "register memory (see ulimit -l)");
    return region;
}

static void establish(struct rdma_cm_id *id, bool is_server, const char *text)
{
    struct rdma_conn_param terms = {.private_data = text,
                                    .private_data_len = (uint8_t)strlen(text),
                                    .retry_count = 6,
                                    .rnr_retry_count = 6}; // 7 can mean for ever
    must(is_server ? rdma_accept(id, &terms) : rdma_connect(id, &terms), "connect");
    expect(RDMA_CM_EVENT_ESTABLISHED, PATIENCE_MS);
}

// Sleeps until the queue has a completion. Returns false if the connection's end has flushed it.
static bool complete(struct rdma_cm_id *id, struct ibv_cq *queue, struct ibv_wc *done)
{
    for (int64_t deadline = now_ms() + PATIENCE_MS;;) {
        // Ask first and look afterwards: a completion that is there already brings no event.
        must(ibv_req_notify_cq(queue, 0), "ask for a completion event");
        int found = ibv_poll_cq(queue, 1, done);
        must(found < 0 ? EIO : 0, "poll for a completion");
        if (found && done->status != IBV_WC_SUCCESS && done->status != IBV_WC_WR_FLUSH_ERR)
            errx(1, "a request failed: %s", ibv_wc_status_str(done->status));
        if (found)
            return done->status == IBV_WC_SUCCESS;
        if (sleep_on(queue->channel->fd, deadline, "a completion")) {
            expect(RDMA_CM_EVENT_DISCONNECTED, PATIENCE_MS);
            must(rdma_disconnect(id), "disconnect"); // the event alone flushes nothing
        } else {
            void *context;
            must(ibv_get_cq_event(queue->channel, &queue, &context), "take a completion event");
            ibv_ack_cq_events(queue, 1);
        }
    }
}

static void destroy(struct rdma_cm_id *id, struct ibv_mr *region)
{
    rdma_destroy_qp(id); // first: until then the NIC may use the memory
    must(ibv_dereg_mr(region), "deregister the memory");
    must(rdma_destroy_id(id), "destroy the identifier");
}

static void serve(struct sockaddr *address, const char *host)
{
    struct rdma_cm_id *listener;
    must(rdma_create_id(manager, &listener, NULL, RDMA_PS_TCP), "create an identifier");
    must(rdma_bind_addr(listener, address), "bind to that address");
    if (!listener->verbs) // even 127.0.0.1 would let in clients from every RDMA port
        errx(1, "%s is not the address of an RDMA port", host);
    must(rdma_listen(listener, 8), "listen");
    warnx("listening on %s", host);
    // Each request brings a new identifier, which is ours to destroy even if we refuse.
    struct rdma_cm_id *id = expect(RDMA_CM_EVENT_CONNECT_REQUEST, LISTEN_PATIENCE_MS);
    while (strcmp(peer_says, "version 2") != 0) {
        must(rdma_reject(id, "try version 2", sizeof "try version 2"), "reject");
        must(rdma_destroy_id(id), "destroy the identifier");
        id = expect(RDMA_CM_EVENT_CONNECT_REQUEST, LISTEN_PATIENCE_MS);
    }
    must(rdma_destroy_id(listener), "stop listening");

    struct ibv_mr *region = create_qp(id);
    // Before accepting, since the message may overtake the event that says we are connected.
    must(rdma_post_recv(id, NULL, message, sizeof message, region), "post a receive");
    must(rdma_post_recvv(id, NULL, NULL, 0), "post a receive"); // there only to be flushed
    establish(id, true, "welcome");
    struct ibv_wc done;
    if (!complete(id, id->recv_cq, &done))
        errx(1, "the peer has gone before its message came");
    printf("server: received \"%.*s\"\n", (int)done.byte_len, message);
    if (complete(id, id->recv_cq, &done))
        errx(1, "the peer has sent one message too many");
    printf("server: the connection is over, and the request was flushed\n");
    destroy(id, region);
}

static bool visit(struct sockaddr *address, const char *version)
{
    struct rdma_cm_id *id; // a new one each time: one that was rejected cannot try again
    must(rdma_create_id(manager, &id, NULL, RDMA_PS_TCP), "create an identifier");
    must(rdma_resolve_addr(id, NULL, address, PATIENCE_MS), "resolve the address");
    expect(RDMA_CM_EVENT_ADDR_RESOLVED, PATIENCE_MS); // now it has a device, and both GIDs
    must(rdma_resolve_route(id, PATIENCE_MS), "resolve the route");
    expect(RDMA_CM_EVENT_ROUTE_RESOLVED, PATIENCE_MS); // and now a path, with its MTU and any LIDs
    struct ibv_mr *region = create_qp(id);
    establish(id, false, version);
    bool accepted = !refused;
    printf("client: \"%s\" is %s with \"%s\"\n", version, accepted ? "accepted" : "rejected",
           peer_says);
    if (accepted) {
        strcpy(message, "Hello through a managed connection");
        must(rdma_post_send(id, NULL, message, strlen(message), region, IBV_SEND_SIGNALED), "send");
        struct ibv_wc done;
        if (!complete(id, id->send_cq, &done)) // disconnecting would not wait for it, but flush it
            errx(1, "the peer has gone before it got the message");
        must(rdma_disconnect(id), "disconnect");
        expect(RDMA_CM_EVENT_DISCONNECTED, PATIENCE_MS);
    }
    destroy(id, region);
    return accepted;
}

int main(int argc, char **argv)
{
    bool is_server = argc == 3 && strcmp(argv[1], "--listen") == 0;
    if (!is_server && (argc != 3 || strcmp(argv[1], "--connect") != 0))
        errx(2, "usage: %s --listen ADDRESS | --connect ADDRESS", argv[0]);
    struct addrinfo *found;
    int error = getaddrinfo(argv[2], PORT, NULL, &found);
    if (error)
        errx(1, "cannot find %s: %s", argv[2], gai_strerror(error));
    manager = rdma_create_event_channel();
    must(manager ? fcntl(manager->fd, F_SETFL, O_NONBLOCK) : -1, "open the connection manager");

    if (is_server)
        serve(found->ai_addr, argv[2]);
    else if (!visit(found->ai_addr, "version 1") && !visit(found->ai_addr, "version 2"))
        errx(1, "the server speaks none of our versions");
    rdma_destroy_event_channel(manager);
    freeaddrinfo(found);
    return 0;
}
