// For the programs of labs 302 to 306: one trial, on a fresh connection between the two ends.
#pragma once

#include "301-verbs-resources/bench/lab_port.h"
#include "measure/histogram.h"
#include "measure/metrics.h"
#include "measure/units.h"
#include "qp_states.h"
#include "rdma/absence.h"
#include "rdma/ends.h"

struct session {
    struct trial *trial;
    const struct sides *sides;
    struct connection connection; // in INIT at first
    uint64_t done;                // operations so far, which also numbers their payloads
    uint64_t timed_ns;            // the client's total for them, without filling and checking
    struct histogram latency;
};

// Each returns 0, or a negative errno with the reason in the connection.
typedef int session_side(struct session *session);
typedef int session_batch(struct session *session, uint32_t count);

// A series' `detail`.
struct sides {
    // Changes the default settings of this end. Optional. It may return a reason to skip.
    const char *(*configure)(const struct session *session, struct qp_settings *settings);
    session_side *client, *server;
    int variant; // for those three
    // In a peer's series: the perftest program and options that do the same as those three. They
    // run briefly first, to find how many iterations fill a repeat.
    void (*perftest)(const struct session *session, char *command, size_t size);
};

#define SIDES(...)                                                                                 \
    measure_session, &(const struct sides)                                                         \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
enum verdict measure_session(struct trial *trial);

int session_establish(struct session *session);
int session_meet(struct session *session);

// Both ends call this. It runs `batch` on both with the same counts, of at most `most`, until the
// client's time is up. A server that has nothing to do passes NULL.
int session_repeat(struct session *session, session_batch *batch, uint32_t most);

// Counts one operation towards p50 and p99.
void session_record(struct session *session, uint64_t nanoseconds);

// The number of the payload of the batch's operation `index`.
uint64_t session_payload(const struct session *session, uint32_t index);

int session_lab_open(const struct lab *lab, const struct options *options);
void session_lab_close(void);
#define TWO_ENDED_LAB                                                                              \
    .rdma_ends = 2, .can_run = verbs_are_available, .open = session_lab_open,                      \
    .close = session_lab_close

extern const struct axis axis_message_size;
