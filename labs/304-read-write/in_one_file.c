// One-sided RDMA: the client reads a board in the server's memory, takes a ticket and pins up a
// message. This file gives away the answer to lab 304, and a part of lab 307's.
//
//     cc -O2 in_one_file.c -lrdmacm -libverbs -o in_one_file
//     ./in_one_file --listen ADDRESS     the IP address of the server's RoCE or IPoIB interface
//     ./in_one_file --connect ADDRESS    the same address
//
// An error ends the process. That is safe: the kernel stops the NIC before it takes memory away.
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PORT "18515"
enum { PATIENCE_MS = 10 * 1000, LISTEN_PATIENCE_MS = 600 * 1000 };

// The client has a board too, so that each field has a place to be copied to or from.
static struct board {
    _Alignas(8) uint64_t next_ticket; // an atomic needs that alignment
    char welcome[64], message[64];
} board;

// Where the server's board is, in big-endian order. Any client that connects gets to know it.
static struct {
    uint64_t address;
    uint32_t rkey, unused; // so that every compiler makes it 16 bytes
} where;

static struct rdma_event_channel *manager;
static struct rdma_cm_id *id;
static struct ibv_mr *region;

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

// Returns the identifier that the connection manager's next event is about.
static struct rdma_cm_id *expect(enum rdma_cm_event_type wanted, int patience_ms)
{
    struct rdma_cm_event *event;
    for (int64_t deadline = now_ms() + patience_ms; rdma_get_cm_event(manager, &event) < 0;) {
        must(errno == EAGAIN ? 0 : errno, "take an event");
        int64_t left = deadline - now_ms(); // a peer that has lost power sends no word
        if (left <= 0)
            errx(1, "%s did not come in time; is the peer there?", rdma_event_str(wanted));
        int ready = poll(&(struct pollfd){.fd = manager->fd, .events = POLLIN}, 1, (int)left);
        must(ready < 0 && errno != EINTR ? errno : 0, "sleep");
    }
    if (event->event != wanted)
        errx(1, "%s (status %d) came in place of %s; is the peer there?",
             rdma_event_str(event->event), event->status, rdma_event_str(wanted));
    if (event->param.conn.private_data_len >= sizeof where) // the server's answer carries it
        memcpy(&where, event->param.conn.private_data, sizeof where);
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

// It spins, since an operation takes microseconds. Lab 303 shows how to sleep.
static struct ibv_wc complete(struct ibv_cq *queue)
{
    struct ibv_wc completion;
    int found;
    for (int64_t deadline = now_ms() + PATIENCE_MS; !(found = ibv_poll_cq(queue, 1, &completion));)
        if (now_ms() > deadline)
            errx(1, "a completion did not come in time; is the peer there?");
    must(found < 0 ? EIO : 0, "poll for a completion");
    if (completion.status != IBV_WC_SUCCESS)
        errx(1, "a request failed: %s", ibv_wc_status_str(completion.status));
    return completion;
}

// Works on one field of the two boards, and returns when ours may be used again.
static void perform(enum ibv_wr_opcode opcode, size_t offset, uint32_t length, uint32_t operand)
{
    struct ibv_sge ours = {(uintptr_t)&board + offset, length, region->lkey};
    struct ibv_send_wr *refused, request = {.opcode = opcode, .sg_list = &ours, .num_sge = 1};
    request.send_flags = IBV_SEND_SIGNALED;      // or only a failure would bring a completion
    if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) { // `wr` is a union: fill in only one member
        request.wr.atomic.remote_addr = be64toh(where.address) + offset;
        request.wr.atomic.rkey = be32toh(where.rkey);
        request.wr.atomic.compare_add = operand;
    } else {
        request.wr.rdma.remote_addr = be64toh(where.address) + offset;
        request.wr.rdma.rkey = be32toh(where.rkey);
        request.imm_data = htobe32(operand); // only an opcode that ends in _WITH_IMM sends it
    }
    must(ibv_post_send(id->qp, &request, &refused), "post a request");
    complete(id->send_cq);
}

static void serve(struct rdma_conn_param terms)
{
    board = (struct board){.next_ticket = 41, .welcome = "Take a ticket"};
    struct ibv_recv_wr *refused, no_room = {0}; // a write with immediate data uses up a receive
    must(ibv_post_recv(id->qp, &no_room, &refused), "post a receive");
    where.address = htobe64((uintptr_t)&board);
    where.rkey = htobe32(region->rkey);
    terms.private_data = &where;
    terms.private_data_len = sizeof where;
    must(rdma_accept(id, &terms), "accept");
    expect(RDMA_CM_EVENT_ESTABLISHED, PATIENCE_MS);

    // Only this completion says that the message is all there. Watching the memory would not.
    struct ibv_wc note = complete(id->recv_cq);
    if (note.opcode != IBV_WC_RECV_RDMA_WITH_IMM)
        errx(1, "the client sent a message in place of a write");
    printf("server: ticket %u has pinned up \"%.*s\", and the next is %" PRIu64 "\n",
           be32toh(note.imm_data), (int)sizeof board.message, board.message, board.next_ticket);
    expect(RDMA_CM_EVENT_DISCONNECTED, PATIENCE_MS); // until then the client may need our NIC
    must(rdma_disconnect(id), "disconnect");
}

static void visit(struct rdma_conn_param terms)
{
    must(rdma_connect(id, &terms), "connect");
    expect(RDMA_CM_EVENT_ESTABLISHED, PATIENCE_MS);
    perform(IBV_WR_RDMA_READ, offsetof(struct board, welcome), sizeof board.welcome, 0);
    printf("client: the board says \"%.*s\"\n", (int)sizeof board.welcome, board.welcome);
    perform(IBV_WR_ATOMIC_FETCH_AND_ADD, offsetof(struct board, next_ticket), 8, 1);
    printf("client: took ticket %" PRIu64 "\n", board.next_ticket); // the value before adding
    snprintf(board.message, sizeof board.message, "Written without your help");
    perform(IBV_WR_RDMA_WRITE_WITH_IMM, offsetof(struct board, message), sizeof board.message,
            (uint32_t)board.next_ticket);
    must(rdma_disconnect(id), "disconnect");
    expect(RDMA_CM_EVENT_DISCONNECTED, PATIENCE_MS);
}

int main(int argc, char **argv)
{
    bool is_server = argc == 3 && strcmp(argv[1], "--listen") == 0;
    if (!is_server && (argc != 3 || strcmp(argv[1], "--connect") != 0))
        errx(2, "usage: %s --listen ADDRESS | --connect ADDRESS", argv[0]);
    find_peer(is_server, argv[2]);
    struct ibv_device_attr limits;
    must(ibv_query_device(id->verbs, &limits), "query the device");
    must(limits.atomic_cap == IBV_ATOMIC_NONE ? ENOTSUP : 0, "use atomics on this device");

    // Given no protection domain and no completion queues, rdma_create_qp() puts its own in `id`.
    struct ibv_qp_init_attr wanted = {
        .qp_type = IBV_QPT_RC,
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1}};
    must(rdma_create_qp(id, NULL, &wanted), "create a queue pair");
    unsigned access = IBV_ACCESS_LOCAL_WRITE;
    if (is_server) // only the server opens its memory to the other end
        access |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
    region = ibv_reg_mr(id->pd, &board, sizeof board, access);
    must(region ? 0 : -1, "register memory (see ulimit -l)");

    // The first two say how many reads and atomics may be under way. With 0, none is allowed.
    struct rdma_conn_param terms = {
        .responder_resources = 1, .initiator_depth = 1, .retry_count = 6};
    if (is_server)
        serve(terms);
    else
        visit(terms);

    rdma_destroy_qp(id); // first: until then the NIC may use the memory
    must(ibv_dereg_mr(region), "deregister the memory");
    must(rdma_destroy_id(id), "destroy the identifier");
    rdma_destroy_event_channel(manager);
    return 0;
}
