// How the two ends of a program find each other: one listens on a TCP port and the other connects.
// A function that fails says why and ends the program.
#pragma once

#include "rdma/channel.h"
#include "rdma/options.h"

#include <err.h>
#include <stdlib.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LOOPBACK "127.0.0.1"

struct meeting {
    bool is_server;
    struct channel channel;
    pid_t forked_server;
};

// Unless the options make this process one of the ends, it forks the server, on loopback, and
// returns in both processes. An open RDMA device does not survive that, so open it afterwards. A
// listener says that it is waiting, unless `quietly`.
void meeting_begin(struct meeting *meeting, const struct rdma_options *options, bool quietly);

// Waits for the server, if this process has forked it.
void meeting_end(struct meeting *meeting);

// For a call that returns a negative errno and a reason.
static inline void must(int result, const char *reason)
{
    if (result < 0)
        errx(EXIT_FAILURE, "%s", reason);
}

#ifdef __cplusplus
}
#endif
