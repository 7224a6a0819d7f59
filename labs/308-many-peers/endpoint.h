// All that one program has for talking to many peers: one set of setup.h's resources, a buffer that
// is cut into slots, and its queue pairs. It is for one thread at a time, and takes the
// asynchronous events of its port's context, so have no other taker.
//
// Functions that return an int give 0, or a negative errno and a sentence in `reason`.
#pragma once

#include "connection.h"

#ifdef __cplusplus
extern "C" {
#endif

enum scheme {
    QUEUE_EACH,   // a connection to each peer, each with its own receive queue
    SHARED_QUEUE, // a connection to each peer, and one receive queue for them all
    DATAGRAMS,    // no connections: one queue pair can talk to every peer
};

struct endpoint_settings {
    enum scheme scheme;
    uint32_t queue_pairs;
    uint32_t depth;        // the receives in each receive queue
    uint32_t limit;        // a shared queue is refilled when fewer are left; from 1 to `depth`
    uint32_t message_size; // the longest
    uint32_t send_slots;   // for all the queue pairs together; may be 0
    uint32_t qkey;         // which a datagram must carry to be let in
};

struct endpoint {
    const struct port *port;
    struct endpoint_settings settings;
    struct resources resources;
    uint32_t slots, slot_size; // for receiving. The send slots lie behind these.
    // One for each queue pair, for qp_states.h's functions. They have no resources of their own.
    struct connection *ends;
    bool *has_stopped; // for each: it is in ERR, and will take no more from the shared queue
    bool has_wr_calls; // they were all created with send_ops_flags, for the ibv_wr_ calls

    struct ibv_srq *shared;  // NULL in the other two schemes
    uint32_t *spare, spares; // the slots that are waiting for the next refill
    bool is_low;             // the limit event has come, and no refill has followed yet
    uint64_t refills, waits;

    int patience_ms; // for a completion
    char reason[REASON_SIZE];
};

// Posts every receive. Connected queue pairs are left in INIT, for connection_establish(), and
// those for datagrams in RTS. After a failure there is nothing to destroy.
int endpoint_create(struct endpoint *endpoint, const struct port *port,
                    struct endpoint_settings settings);

// Any address handle must have gone first.
void endpoint_destroy(struct endpoint *endpoint);

// Which of `ends` has the queue pair of that number, or -1.
int endpoint_index_of(const struct endpoint *endpoint, uint32_t qp_num);

static inline char *receive_slot(const struct endpoint *endpoint, uint32_t slot)
{
    return endpoint->resources.buffer + (size_t)slot * endpoint->slot_size;
}

static inline char *send_slot(const struct endpoint *endpoint, uint32_t slot)
{
    return receive_slot(endpoint, endpoint->slots + slot);
}

// Waits until some send has completed, and says which slot is ours again. Sends on different queue
// pairs complete in any order.
int endpoint_wait_sent(struct endpoint *endpoint, uint32_t *slot);

#ifdef __cplusplus
}
#endif
