// A lab's program as two processes. The client measures and reports. It tells the server which
// trial comes next, and the server calls the same `measure` function for its side of it.
#pragma once

#include "measure/options.h"
#include "rdma/channel.h"

struct end {
    bool is_server;
    struct channel channel;
    const char *peer_host;      // the client's way to the server
    const char *listen_address; // the server's, or NULL for all of its machine's
};

extern struct end this_end;

// Connects the two as the options say, or else as the tasks of a launcher. With neither it forks
// the server, on loopback, so call it before a device is opened. It returns in both processes, or
// exits with the reason.
void ends_connect(const struct options *options);

// Whether this process has been started as the server, by an option or by a launcher.
bool ends_only_serve(const struct options *options);

// The server's whole life: it exits when the client is done.
_Noreturn void ends_serve(const struct lab *lab);

// Both ends call this first in a trial.
int ends_begin(struct trial *trial);

// The client's last call.
void ends_close(void);
