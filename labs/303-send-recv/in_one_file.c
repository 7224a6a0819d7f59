// Requests and replies over RDMA: the client sends words, and the server sends each back in
// capitals. This file gives away the answer to lab 303, and a part of lab 307's.
//
//     cc -O2 in_one_file.c -lrdmacm -libverbs -o in_one_file
//     ./in_one_file --listen ADDRESS     the IP address of the server's RoCE or IPoIB interface
//     ./in_one_file --connect ADDRESS    the same address
//
// An error ends the process. That is safe: the kernel stops the NIC before it takes memory away.
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PORT "18515"
enum { MESSAGE_MOST = 256, PATIENCE_MS = 10 * 1000, LISTEN_PATIENCE_MS = 600 * 1000 };

static struct rdma_event_channel *manager;
static struct rdma_cm_id *id;
static struct ibv_mr *region;
static struct {
    char inbox[MESSAGE_MOST], outbox[MESSAGE_MOST];
} memory;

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

// The libraries' own waits have no deadline, and a peer that has lost power sends no word.
static void sleep_on(int fd, int64_t deadline, const char *awaited)
{
    int ready;
    do {
        int64_t left = deadline - now_ms();
        ready = left > 0 ? poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)left) : 0;
    } while (ready < 0 && errno == EINTR);
    must(ready < 0 ? errno : 0, "sleep");
    if (ready == 0)
        errx(1, "%s did not come in time; is the peer there?", awaited);
}

// Returns the identifier that the connection manager's next event is about.
static struct rdma_cm_id *expect(enum rdma_cm_event_type wanted, int patience_ms)
{
    struct rdma_cm_event *event;
    for (int64_t deadline = now_ms() + patience_ms; rdma_get_cm_event(manager, &event) < 0;) {
        must(errno == EAGAIN ? 0 : errno, "take an event");
        sleep_on(manager->fd, deadline, rdma_event_str(wanted));
    }
    if (event->event != wanted)
        errx(1, "%s (status %d) came in place of %s; is the peer there?",
             rdma_event_str(event->event), event->status, rdma_event_str(wanted));
    struct rdma_cm_id *subject = event->id;
    must(rdma_ack_cm_event(event), "acknowledge an event");
    return subject;
}

// The connection manager (lab 307) picks the device, the GID or LID, and an MTU that suits both.
static void find_peer(bool is_server, const char *host)
{
    struct addrinfo *found;
    int error = getaddrinfo(host, PORT, NULL, &found);
    if (error)
        errx(1, "cannot find %s: %s", host, gai_strerror(error));
    manager = rdma_create_event_channel();
    must(manager ? fcntl(manager->fd, F_SETFL, O_NONBLOCK) : -1,
         "open the RDMA connection manager");
    must(rdma_create_id(manager, &id, NULL, RDMA_PS_TCP), "create an identifier");
    if (is_server) {
        struct rdma_cm_id *listener = id;
        must(rdma_bind_addr(listener, found->ai_addr), "bind to that address");
        if (!listener->verbs) // even 127.0.0.1 would let in clients from every RDMA port
            errx(1, "%s is not the address of an RDMA port", host);
        must(rdma_listen(listener, 1), "listen");
        warnx("listening on %s", host);
        id = expect(RDMA_CM_EVENT_CONNECT_REQUEST, LISTEN_PATIENCE_MS);
        must(rdma_destroy_id(listener), "stop listening");
    } else {
        must(rdma_resolve_addr(id, NULL, found->ai_addr, PATIENCE_MS), "resolve the address");
        expect(RDMA_CM_EVENT_ADDR_RESOLVED, PATIENCE_MS);
        must(rdma_resolve_route(id, PATIENCE_MS), "resolve the route");
        expect(RDMA_CM_EVENT_ROUTE_RESOLVED, PATIENCE_MS);
    }
    freeaddrinfo(found);
}

// A message can land only in a receive that is posted already. From here on the inbox is the NIC's.
static void post_receive(void)
{
    struct ibv_sge room = {(uintptr_t)memory.inbox, MESSAGE_MOST, region->lkey};
    struct ibv_recv_wr *refused, request = {.sg_list = &room, .num_sge = 1};
    must(ibv_post_recv(id->qp, &request, &refused), "post a receive");
}

// The outbox is the NIC's until the send has completed.
static void post_send(uint32_t length)
{
    struct ibv_sge message = {(uintptr_t)memory.outbox, length, region->lkey};
    struct ibv_send_wr *refused, request = {.opcode = IBV_WR_SEND,
                                            .send_flags = IBV_SEND_SIGNALED,
                                            .sg_list = &message,
                                            .num_sge = length > 0}; // a length of 0 can mean 2 GiB
    must(ibv_post_send(id->qp, &request, &refused), "post a send");
}

// Sleeps until the queue has a completion. For a receive, returns the length of the message.
static uint32_t complete(struct ibv_cq *queue)
{
    for (int64_t deadline = now_ms() + PATIENCE_MS;;) {
        // Ask first and look afterwards: a completion that is there already brings no event.
        must(ibv_req_notify_cq(queue, 0), "ask for a completion event");
        struct ibv_wc completion;
        int found = ibv_poll_cq(queue, 1, &completion);
        must(found < 0 ? EIO : 0, "poll for a completion");
        if (found && completion.status != IBV_WC_SUCCESS)
            errx(1, "a request failed: %s", ibv_wc_status_str(completion.status));
        if (found)
            return completion.byte_len;
        sleep_on(queue->channel->fd, deadline, "a completion");
        void *context;
        must(ibv_get_cq_event(queue->channel, &queue, &context), "take a completion event");
        ibv_ack_cq_events(queue, 1); // or destroying the queue would wait for ever
    }
}

static void serve(void)
{
    for (uint32_t length; (length = complete(id->recv_cq)) > 0;) {
        for (uint32_t i = 0; i < length; i++)
            memory.outbox[i] = (char)toupper((unsigned char)memory.inbox[i]);
        post_receive(); // before the reply, which lets the client send again
        post_send(length);
        complete(id->send_cq);
    }
    // Disconnecting flushes what is unfinished. After the goodbye, we know that nothing is.
    must(rdma_disconnect(id), "disconnect");
    expect(RDMA_CM_EVENT_DISCONNECTED, PATIENCE_MS);
}

static void ask(void)
{
    static const char *const words[] = {"post", "before", "you send"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        memcpy(memory.outbox, words[i], strlen(words[i]));
        post_send((uint32_t)strlen(words[i]));
        complete(id->send_cq);
        int length = (int)complete(id->recv_cq);
        printf("client: sent \"%s\", and got \"%.*s\"\n", words[i], length, memory.inbox);
        post_receive();
    }
    post_send(0); // goodbye, which the server answers by disconnecting
    expect(RDMA_CM_EVENT_DISCONNECTED, PATIENCE_MS);
    must(rdma_disconnect(id), "disconnect");
}

int main(int argc, char **argv)
{
    bool is_server = argc == 3 && strcmp(argv[1], "--listen") == 0;
    if (!is_server && (argc != 3 || strcmp(argv[1], "--connect") != 0))
        errx(2, "usage: %s --listen ADDRESS | --connect ADDRESS", argv[0]);
    find_peer(is_server, argv[2]);

    // Given no protection domain and no completion queues, rdma_create_qp() puts its own in `id`.
    struct ibv_qp_init_attr wanted = {
        .qp_type = IBV_QPT_RC,
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1}};
    must(rdma_create_qp(id, NULL, &wanted), "create a queue pair");
    region = ibv_reg_mr(id->pd, &memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE);
    must(region ? 0 : -1, "register memory (see ulimit -l)");
    post_receive(); // before the other end can send
    struct rdma_conn_param terms = {.retry_count = 6, .rnr_retry_count = 6}; // 7 can mean for ever
    must(is_server ? rdma_accept(id, &terms) : rdma_connect(id, &terms), "connect");
    expect(RDMA_CM_EVENT_ESTABLISHED, PATIENCE_MS);

    if (is_server)
        serve();
    else
        ask();

    rdma_destroy_qp(id); // first: until then the NIC may use the memory
    must(ibv_dereg_mr(region), "deregister the memory");
    must(rdma_destroy_id(id), "destroy the identifier");
    rdma_destroy_event_channel(manager);
    return 0;
}
