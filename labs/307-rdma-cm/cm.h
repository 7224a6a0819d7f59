// A reliable connection, made by the connection manager, librdmacm. An end is for one thread at a
// time.
//
//     client                      server
//                                 cm_open(), cm_listen()      on the listener
//     cm_open()
//     bind_source()               of host_address.h, to choose our port
//     cm_resolve_address()
//     cm_resolve_route()
//     cm_create_qp()
//     cm_connect() ─────────────> cm_take_request()           which makes a new end
//                                 cm_create_qp()
//                  <───────────── cm_accept(), or cm_reject() with no queue pair
//     cm_disconnect() <─────────> cm_disconnect()
//     cm_close()                  cm_close()
//
// Functions that return an int give 0, or a negative errno and a sentence in connection.reason. No
// wait lasts longer than connection.patience_ms: it ends with -ETIMEDOUT. Whatever has failed,
// cm_close() releases all that the end has.
#pragma once

#include "connection.h"
#include "rdma/deadline.h"

#include <rdma/rdma_cma.h>

#ifdef __cplusplus
extern "C" {
#endif

// How much private data each message has room for, on InfiniBand and RoCE. More gives -EMSGSIZE.
enum { CM_REQUEST_ROOM = 56, CM_ACCEPT_ROOM = 196, CM_REJECT_ROOM = 148 };

// What we keep of an event, since the library frees its own when that is acknowledged.
struct cm_event {
    enum rdma_cm_event_type type;
    int status; // 0, a negative errno, or the positive reason of a rejection
    struct rdma_cm_id *id;
    size_t private_size;              // the message's room, and not how much of it the peer used
    char private_data[UINT8_MAX + 1]; // zeros after private_size
};

struct cm_end {
    struct rdma_event_channel *events;
    struct rdma_cm_id *id;
    struct cm_event last; // the latest event
    bool disconnected;    // RDMA_CM_EVENT_DISCONNECTED has come
    // For the functions of messages.h. Its `port`, `mine` and `theirs` are not used.
    struct connection connection;
};

// Of the settings, the manager chooses `mtu`, `service_level`, `timeout` and `rnr_timer` itself.
// `rnr_retry` is sent to the peer, and applies to the peer's sends.
int cm_open(struct cm_end *end, struct qp_settings settings);

// A peer that is still connected is disconnected. connection.reason is kept, so an earlier failure
// can still be reported afterwards. Closing an end twice is harmless.
void cm_close(struct cm_end *end);

// Fills in end->last, which stays as it was after a failure.
int cm_next_event(struct cm_end *end, struct deadline deadline);

// `host` is a name or an IP address that belongs to the server's RDMA port.
int cm_resolve_address(struct cm_end *end, const char *host, uint16_t port);
int cm_resolve_route(struct cm_end *end);

// Leaves the queue pair in INIT. Post the first receives before connecting or accepting.
int cm_create_qp(struct cm_end *end);

// -ECONNREFUSED if the server rejects us, or nobody listens. After success and after a rejection,
// end->last has the server's private data.
int cm_connect(struct cm_end *end, const void *private_data, size_t size);

// A `*port` of 0 is replaced with a free one.
int cm_listen(struct cm_end *listener, const char *host, uint16_t *port);

// Waits for a client, and makes `end` the server's side of that connection. The caller need not
// initialise `end`: all of it is overwritten. It gets the listener's settings and patience, and an
// event channel of its own, and end->last has the client's private data. If the call fails, the
// sentence is in end->connection.reason, and `end` is fit for cm_close().
int cm_take_request(struct cm_end *listener, struct cm_end *end);

// It returns when the connection is established.
int cm_accept(struct cm_end *end, const void *private_data, size_t size);
int cm_reject(struct cm_end *end, const void *private_data, size_t size);

// As wait_sleeping(), but it also notices a peer that disconnects or dies. What had
// arrived by then is still delivered. Each request that is left gives -ECONNRESET, with
// `completion` filled in, and its buffer is then ours again. Post nothing more once
// end->disconnected is set: Soft-RoCE does not flush a receive that is posted after that.
int cm_wait(struct cm_end *end, struct ibv_cq *queue, struct ibv_wc *completion);

// Ends the connection at once, and waits for the peer to do so too, unless it has already.
int cm_disconnect(struct cm_end *end);

#ifdef __cplusplus
}
#endif
