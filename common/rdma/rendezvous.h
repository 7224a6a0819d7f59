// How two tasks of a launcher find each other. The server listens on any free port, and leaves a
// note in a folder that both can see:
//
//     PORT SECRET HOST ADDRESS...
//
// The note is named after the job, and only its owner can read it. The client must send the secret,
// so a port that another job has taken over, or a stranger who connects, does no harm.
#pragma once

#include "rdma/channel.h"
#include "rdma/launcher.h"

struct partner {
    struct channel channel;
    const char *listen_address; // the server's: loopback if the two share a node, or NULL for all
    // Only in the client:
    int nodes; // 1 or 2
    char server_host[256];
};

// It says why and ends the program if the other task does not come.
void rendezvous(struct partner *partner, struct task task);
