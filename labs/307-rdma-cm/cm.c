// SOLUTION to lab 307. To write it yourself first, run: ./lab start 307

// The connection manager finds the peer by its IP address, carries the connection information, and
// takes the queue pair through its states.
//
// A call that involves the network only starts something. Its result comes later, as an event:
//
//     rdma_resolve_addr()     ADDR_RESOLVED       or ADDR_ERROR
//     rdma_resolve_route()    ROUTE_RESOLVED      or ROUTE_ERROR
//     rdma_connect()          ESTABLISHED         or REJECTED, UNREACHABLE, CONNECT_ERROR
//     rdma_listen()           CONNECT_REQUEST, once for each client
//     rdma_accept()           ESTABLISHED         or REJECTED, UNREACHABLE, CONNECT_ERROR
//     rdma_disconnect()       DISCONNECTED, which also comes unasked when the peer goes
//
// Unlike most verbs, these calls fail with -1 and errno.
#include "cm.h"

#include "cm_errors.h"
#include "host_address.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

enum { BACKLOG = 128 };

static int open_channel(struct cm_end *end)
{
    end->events = rdma_create_event_channel();
    if (!end->events)
        return cm_call_failed(end, "create an event channel");
    // The library drops a few events itself, and would then block although poll() had seen one.
    if (fcntl(end->events->fd, F_SETFL, O_NONBLOCK) < 0)
        return cm_call_failed(end, "make the event channel non-blocking");
    return 0;
}

int cm_open(struct cm_end *end, struct qp_settings settings)
{
    *end = (struct cm_end){.connection = {.settings = settings, .patience_ms = PATIENCE_MS}};
    int error = open_channel(end);
    // RDMA_PS_TCP asks for a reliable connection. No TCP is involved.
    if (!error && rdma_create_id(end->events, &end->id, NULL, RDMA_PS_TCP) < 0)
        return cm_call_failed(end, "create an identifier");
    return error;
}

int cm_next_event(struct cm_end *end, struct deadline deadline)
{
    // Step 1: take an event with rdma_get_cm_event(). While that fails with EAGAIN, wait for the
    // channel's fd with becomes_readable(), or return cm_timed_out(). Copy the event to end->last,
    // with the private data of its param.conn, and acknowledge it.
    struct rdma_cm_event *event;
    while (rdma_get_cm_event(end->events, &event) < 0) {
        if (errno != EAGAIN)
            return cm_call_failed(end, "take an event");
        if (!becomes_readable(end->events->fd, deadline))
            return cm_timed_out(end);
    }
    const struct rdma_conn_param *peer = &event->param.conn;
    end->last = (struct cm_event){.type = event->event, .status = event->status, .id = event->id};
    if (peer->private_data) {
        end->last.private_size = peer->private_data_len;
        memcpy(end->last.private_data, peer->private_data, peer->private_data_len);
    }
    rdma_ack_cm_event(event); // frees it, private data and all
    return 0;
}

// Waits for the result of a call. Any other event than `wanted` is an error.
static int expect(struct cm_end *end, enum rdma_cm_event_type wanted)
{
    struct deadline deadline = deadline_in(end->connection.patience_ms);
    int error;
    do
        error = cm_next_event(end, deadline);
    while (!error && end->last.type == RDMA_CM_EVENT_ADDR_CHANGE); // no reason to stop
    if (error == -ETIMEDOUT)
        return cm_never_came(end, wanted);
    return error || end->last.type == wanted ? error : cm_wrong_event(end);
}

int cm_resolve_address(struct cm_end *end, const char *host, uint16_t port)
{
    // Step 2: turn host and port into a socket address with host_address(). Start resolving it,
    // with connection.patience_ms as the timeout, and expect() the result. Pass NULL as the source,
    // which keeps one that bind_source() has set. If a call of librdmacm fails, here or in a later
    // step, return cm_call_failed().
    struct sockaddr_storage server;
    int error = host_address(host, port, &server, end->connection.reason);
    if (error)
        return error;
    int patience_ms = end->connection.patience_ms;
    if (rdma_resolve_addr(end->id, NULL, (struct sockaddr *)&server, patience_ms) < 0)
        return cm_call_failed(end, "resolve the address");
    return expect(end, RDMA_CM_EVENT_ADDR_RESOLVED);
}

int cm_resolve_route(struct cm_end *end)
{
    // Step 2: the same for the route.
    if (rdma_resolve_route(end->id, end->connection.patience_ms) < 0)
        return cm_call_failed(end, "resolve the route");
    return expect(end, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

int cm_create_qp(struct cm_end *end)
{
    // Step 2: make connection.resources with lab 301's resources_create(), on the device that the
    // manager has chosen, with completion queues as deep as the larger of the two depths. Then
    // describe a queue pair as lab 302's connection.c does, create it with rdma_create_qp(), and
    // put it in connection.qp.
    struct connection *connection = &end->connection;
    struct resources *resources = &connection->resources;
    struct qp_settings settings = connection->settings;
    int completions = (int)MAX(settings.send_depth, settings.receive_depth);
    int error = resources_create(resources, end->id->verbs, settings.buffer_size, settings.access,
                                 completions, connection->reason);
    if (error)
        return error;
    struct ibv_qp_init_attr wanted = {
        .qp_type = IBV_QPT_RC,
        .send_cq = resources->send_completions,
        .recv_cq = resources->receive_completions,
        .cap = {.max_send_wr = settings.send_depth,
                .max_recv_wr = settings.receive_depth,
                .max_send_sge = MAX_PIECES,
                .max_recv_sge = MAX_PIECES,
                .max_inline_data = settings.max_inline},
    };
    if (rdma_create_qp(end->id, resources->domain, &wanted) < 0)
        return cm_call_failed(end, "create a queue pair");
    connection->qp = end->id->qp;
    return 0;
}

static struct rdma_conn_param our_terms(const struct cm_end *end, const void *private_data,
                                        size_t size)
{
    // Step 2: the private data, and the two retry counts of the settings. Allow as many reads and
    // atomics as the device does, in both directions: RDMA_MAX_RESP_RES and RDMA_MAX_INIT_DEPTH.
    return (struct rdma_conn_param){
        .private_data = private_data,
        .private_data_len = (uint8_t)size,
        .responder_resources = RDMA_MAX_RESP_RES, // becomes max_dest_rd_atomic
        .initiator_depth = RDMA_MAX_INIT_DEPTH,   // becomes max_rd_atomic
        .retry_count = end->connection.settings.retry_count,
        .rnr_retry_count = end->connection.settings.rnr_retry,
    };
}

int cm_connect(struct cm_end *end, const void *private_data, size_t size)
{
    // Step 2: return cm_too_long() if the data does not fit. Connect on our_terms(), and wait until
    // the connection is established.
    if (size > CM_REQUEST_ROOM)
        return cm_too_long(end, size, CM_REQUEST_ROOM);
    struct rdma_conn_param terms = our_terms(end, private_data, size);
    if (rdma_connect(end->id, &terms) < 0)
        return cm_call_failed(end, "connect");
    // Our queue pair is still in INIT. Taking the server's reply moves it to RTR and RTS.
    return expect(end, RDMA_CM_EVENT_ESTABLISHED);
}

int cm_listen(struct cm_end *listener, const char *host, uint16_t *port)
{
    // Step 3: bind the identifier to the host_address(), and listen with room for BACKLOG requests.
    // rdma_get_src_port() gives the port, in network byte order.
    struct sockaddr_storage own;
    int error = host_address(host, *port, &own, listener->connection.reason);
    if (error)
        return error;
    if (rdma_bind_addr(listener->id, (struct sockaddr *)&own) < 0)
        return cm_call_failed(listener, "bind to the address");
    if (rdma_listen(listener->id, BACKLOG) < 0)
        return cm_call_failed(listener, "listen");
    *port = ntohs(rdma_get_src_port(listener->id));
    return 0;
}

int cm_take_request(struct cm_end *listener, struct cm_end *end)
{
    // Step 3: start `end` afresh, as cm.h says, and expect() a request on the listener. If that
    // fails, copy its reason from the listener to `end`. The event brings a new identifier, which
    // is now ours to destroy. Give `end` a channel with open_channel(), and move the identifier
    // there with rdma_migrate_id().
    *end = (struct cm_end){.connection = {.settings = listener->connection.settings,
                                          .patience_ms = listener->connection.patience_ms}};
    int error = expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
    if (error)
        return FAIL_WITH(end->connection.reason, -error, "%s", listener->connection.reason);
    end->last = listener->last;
    end->id = listener->last.id; // before anything can fail, so that cm_close() finds it
    error = open_channel(end);
    if (!error && rdma_migrate_id(end->id, end->events) < 0)
        return cm_call_failed(end, "move the identifier to its own channel");
    return error;
}

int cm_accept(struct cm_end *end, const void *private_data, size_t size)
{
    // Step 3: as cm_connect(), for the other side.
    if (size > CM_ACCEPT_ROOM)
        return cm_too_long(end, size, CM_ACCEPT_ROOM);
    struct rdma_conn_param terms = our_terms(end, private_data, size);
    if (rdma_accept(end->id, &terms) < 0) // moves our queue pair to RTR and RTS, and then replies
        return cm_call_failed(end, "accept");
    return expect(end, RDMA_CM_EVENT_ESTABLISHED);
}

int cm_reject(struct cm_end *end, const void *private_data, size_t size)
{
    // Step 3: refuse the client, if the data fits. No event follows on this side.
    if (size > CM_REJECT_ROOM)
        return cm_too_long(end, size, CM_REJECT_ROOM);
    if (rdma_reject(end->id, private_data, (uint8_t)size) < 0)
        return cm_call_failed(end, "reject");
    return 0;
}

// Takes old completion events, asks for a new one, and polls once. It never sleeps. After -EAGAIN,
// the queue's next completion will make the completion channel's fd readable.
static int arm_and_poll(struct cm_end *end, struct ibv_cq *queue, struct ibv_wc *completion)
{
    struct ibv_comp_channel *events = end->connection.resources.events;
    struct ibv_cq *source;
    void *source_context;
    while (becomes_readable(events->fd, deadline_in(0)) &&
           ibv_get_cq_event(events, &source, &source_context) == 0)
        ibv_ack_cq_events(source, 1);
    if ((errno = ibv_req_notify_cq(queue, 0)))
        return cm_call_failed(end, "ask for a completion event");
    int found = ibv_poll_cq(queue, 1, completion);
    if (found < 0)
        return FAIL_WITH(end->connection.reason, EIO, "cannot poll the completion queue");
    if (found == 0)
        return -EAGAIN;
    return completion->status == IBV_WC_SUCCESS ? 0 : cm_request_failed(end, completion);
}

static int heed_event(struct cm_end *end, struct deadline deadline)
{
    // Step 4: take the next event. If it is DISCONNECTED, note that in `end`, and answer with
    // rdma_disconnect(). DEVICE_REMOVAL is a cm_wrong_event(). Ignore any other.
    int error = cm_next_event(end, deadline);
    if (error)
        return error;
    if (end->last.type == RDMA_CM_EVENT_DEVICE_REMOVAL)
        return cm_wrong_event(end);
    if (end->last.type != RDMA_CM_EVENT_DISCONNECTED)
        return 0;
    end->disconnected = true;
    // The event has left our queue pair in RTS. This call moves it to ERR, which flushes it.
    return rdma_disconnect(end->id) < 0 ? cm_call_failed(end, "disconnect") : 0;
}

int cm_wait(struct cm_end *end, struct ibv_cq *queue, struct ibv_wc *completion)
{
    // Step 4: repeat arm_and_poll() until it has a result. In between, sleep in poll() on the fds
    // of both channels, the completions' and the manager's, and heed_event() if the manager has
    // one. Set the deadline once; deadline_left_ms() gives poll() its time.
    struct deadline deadline = deadline_in(end->connection.patience_ms);
    int result;
    while ((result = arm_and_poll(end, queue, completion)) == -EAGAIN) {
        struct pollfd channels[] = {{.fd = end->connection.resources.events->fd, .events = POLLIN},
                                    {.fd = end->events->fd, .events = POLLIN}};
        if (deadline_passed(deadline))
            return cm_timed_out(end);
        if (poll(channels, 2, deadline_left_ms(deadline)) < 0 && errno != EINTR)
            return cm_call_failed(end, "sleep");
        if (channels[1].revents && (result = heed_event(end, deadline)))
            break;
    }
    return result;
}

int cm_disconnect(struct cm_end *end)
{
    // Step 4: unless it is over already, disconnect, expect() the event, and note it in `end`.
    if (end->disconnected)
        return 0;
    if (rdma_disconnect(end->id) < 0)
        return cm_call_failed(end, "disconnect");
    int error = expect(end, RDMA_CM_EVENT_DISCONNECTED);
    end->disconnected = !error;
    return error;
}

void cm_close(struct cm_end *end)
{
    // Step 4: destroy the queue pair, the resources, the identifier and the channel, as far as they
    // exist, and each after all that uses it. Leave no pointer to any of them.
    if (end->connection.qp)
        rdma_destroy_qp(end->id); // from here on the device leaves our buffer alone
    resources_destroy(&end->connection.resources);
    if (end->id)
        rdma_destroy_id(end->id); // would wait for ever for an event that is not acknowledged
    if (end->events)
        rdma_destroy_event_channel(end->events);
    end->connection.qp = NULL;
    end->id = NULL;
    end->events = NULL;
}
