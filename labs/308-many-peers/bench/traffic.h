// For the benchmark: numbered messages from every queue pair of the client in turn, which the
// server checks. Each function returns 0, or a negative errno and the reason in the endpoint.
#pragma once

#include "peers.h"
#include "rdma/channel.h"

enum { MESSAGE_SIZE = 1024, WINDOW = 16, MOST_PEERS = 1024 };

struct traffic {
    struct endpoint endpoint;
    struct channel *channel;
    uint32_t peers;
    uint64_t seed;
    bool reposts; // a server with a shared queue posts each slot again at once, and takes no event
    uint32_t sent, received; // both ends know these afterwards
};

// Keeps WINDOW sends in flight for that long, and returns when the server has dealt with the last.
// `to` is NULL on connections.
int traffic_send(struct traffic *traffic, const struct destination *to, double seconds);

// Spends `work_ns` on each message before it releases it.
int traffic_receive(struct traffic *traffic, uint64_t work_ns);
