// An echo server: every byte that a client sends comes back, in order.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct echo_settings {
    int listener;         // it does not block, and stays the caller's
    unsigned buffer_size; // for epoll, of each connection's own buffer
    unsigned buffers;     // for io_uring, shared by all: a power of two, up to 32,768
    // If a connection waits this long for a buffer and none comes free, the client that holds the
    // most is dropped.
    unsigned patience_ms;
};

struct echo_counts {
    uint64_t system_calls, partial_sends;
    uint64_t shortages; // receives that ended for want of a buffer
    uint64_t evictions;
    uint64_t lasting_accepts, lasting_receives; // completions after which the request lived on
};

// Those that return an int give 0 or a negative errno.
struct echo_server {
    int (*create)(void **echo, const struct echo_settings *settings);
    // In the thread that created it. Returns after `stop`, with every connection closed.
    int (*run)(void *echo, struct echo_counts *counts);
    int (*stop)(void *echo); // from another thread
    void (*destroy)(void *echo);
};

extern const struct echo_server echo_by_epoll, echo_by_uring;

#ifdef __cplusplus
}
#endif
