// Client threads that keep a log busy, and read back each record that is acknowledged.
#pragma once

#include "log.h"
#include "measure/histogram.h"

enum { CLIENTS = 4, WINDOW = 32, PAYLOAD_SIZE = 200 }; // each keeps WINDOW appends in flight

struct clients {
    struct log *log;
    uint64_t run;          // goes into each payload, with the client and its count
    uint64_t end_ns, most; // a client submits nothing after this time, or this many
    // Optional. Called in a client's thread; the payload begins with a name and a space.
    void (*on_acknowledged)(uint64_t number, const char *payload);
    struct histogram latency; // of every append that was acknowledged
};

// Returns 0, or the first negative errno and its reason.
int clients_run(struct clients *clients, char reason[REASON_SIZE]);
