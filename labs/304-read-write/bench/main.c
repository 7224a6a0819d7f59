#include "302-qp-states/bench/session.h"
#include "base/clock.h"
#include "one_sided.h"
#include "rdma/payload.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum operation { WRITE, NOTED_WRITE, READ, FETCH_ADD, COMPARE_SWAP };

// For a batch of a ping-pong: enough that large messages do not stay in a core's own caches.
enum { LANDING_BYTES = 2 * MIB, MOST_LANDING_PLACES = 512 };

static uint32_t size_of(const struct session *session)
{
    return session->trial->experiment->axis ? (uint32_t)session->trial->x : sizeof(uint64_t);
}

static struct piece part(struct session *session, uint64_t which)
{
    uint32_t size = size_of(session);
    return (struct piece){session->connection.resources.buffer + which * size, size};
}

static void record_since(struct session *session, uint64_t start, unsigned trips)
{
    uint64_t took = now_ns() - start;
    session->timed_ns += took;
    session_record(session, took / trips);
}

static int write_once(struct session *session, uint64_t number)
{
    struct connection *connection = &session->connection;
    struct piece out = part(session, 1), back = part(session, 0);
    payload_fill(out.at, out.length, number);
    uint64_t start = now_ns();
    int error = remote_write(connection, out, 0);
    record_since(session, start, 1);
    if (!error)
        error = remote_read(connection, back, 0);
    return error ? error : payload_check(back.at, back.length, number, connection->reason);
}

static int read_once(struct session *session)
{
    struct connection *connection = &session->connection;
    struct piece in = part(session, 1);
    memset(in.at, 0, in.length);
    uint64_t start = now_ns();
    int error = remote_read(connection, in, 0);
    record_since(session, start, 1);
    return error ? error
                 : payload_check(in.at, in.length, session->trial->seed, connection->reason);
}

static int increment_once(struct session *session, uint64_t expected)
{
    struct connection *connection = &session->connection;
    uint64_t *old = (uint64_t *)part(session, 1).at, start = now_ns();
    int error = session->sides->variant == FETCH_ADD
                    ? remote_fetch_add(connection, 0, 1, old)
                    : remote_compare_swap(connection, 0, expected, expected + 1, old);
    record_since(session, start, 1);
    if (!error && *old != expected)
        return FAIL_WITH(connection->reason, EBADMSG, "the remote counter has lost count");
    return error;
}

static int operate(struct session *session, uint32_t count)
{
    int error = 0;
    for (uint32_t i = 0; i < count && !error; i++) {
        switch (session->sides->variant) {
        case WRITE: error = write_once(session, session_payload(session, i)); break;
        case READ: error = read_once(session); break;
        default: error = increment_once(session, session->done + i);
        }
    }
    return error;
}

// The server lends its buffer, and sleeps.
static int completion_side(struct session *session)
{
    struct piece lent = part(session, 0);
    if (this_end.is_server && session->sides->variant == READ)
        payload_fill(lent.at, lent.length, session->trial->seed);
    int error = session_establish(session);
    return error ? error : session_repeat(session, this_end.is_server ? NULL : operate, UINT32_MAX);
}

static const char *lend_buffer(const struct session *session, struct qp_settings *settings)
{
    int operation = session->sides->variant;
    unsigned uses = operation == WRITE  ? PEER_WRITES | PEER_READS // it is read back
                    : operation == READ ? PEER_READS
                                        : PEER_DOES_ATOMICS;
    settings->buffer_size = 2 * size_of(session);
    if (this_end.is_server)
        settings->access = access_for(uses);
    if (uses == PEER_DOES_ATOMICS && lab_port.limits.atomic_cap == IBV_ATOMIC_NONE)
        return "this device has no atomic operations";
    return NULL;
}

// Each message of a batch lands in a part of its own, and all are checked after the last. Checking
// one at once would leave its cache lines with this core, for the next write to fetch on the clock.
static uint32_t landing_places(const struct session *session)
{
    return MIN(LANDING_BYTES / size_of(session), MOST_LANDING_PLACES);
}

static int pass_on(struct session *session, struct piece out, uint32_t index)
{
    uint64_t offset = (uint64_t)index * out.length;
    if (session->sides->variant == WRITE)
        return remote_write(&session->connection, out, offset);
    return remote_write_noted(&session->connection, out, offset, 0);
}

static int await_arrival(struct session *session, uint32_t index)
{
    struct connection *connection = &session->connection;
    struct piece in = part(session, index);
    if (session->sides->variant == WRITE)
        return payload_await_end(in.at, in.length, session_payload(session, index),
                                 connection->reason);
    uint32_t note, length;
    int error = wait_for_note(connection, &note, &length);
    return error ? error : post_receive(connection, 0, NULL, 0);
}

// A note vouches for every byte. The last word does not, so the rest may have to be waited for.
static int check_arrival(struct session *session, uint32_t index)
{
    struct piece in = part(session, index);
    return (session->sides->variant == WRITE ? payload_await : payload_check)(
        in.at, in.length, session_payload(session, index), session->connection.reason);
}

static int exchange(struct session *session, uint32_t index)
{
    struct piece out = part(session, landing_places(session));
    payload_fill(out.at, out.length, session_payload(session, index));
    if (this_end.is_server) {
        int error = await_arrival(session, index);
        return error ? error : pass_on(session, out, index);
    }
    uint64_t start = now_ns();
    int error = pass_on(session, out, index);
    if (!error)
        error = await_arrival(session, index);
    record_since(session, start, 2);
    return error;
}

static int rally(struct session *session, uint32_t count)
{
    int error = 0;
    for (uint32_t i = 0; i < count && !error; i++)
        error = exchange(session, i);
    for (uint32_t i = 0; i < count && !error; i++)
        error = check_arrival(session, i);
    return error;
}

static int ping_pong(struct session *session)
{
    int error = post_receive(&session->connection, 0, NULL, 0);
    if (!error)
        error = session_establish(session);
    return error ? error : session_repeat(session, rally, landing_places(session));
}

static const char *lend_both(const struct session *session, struct qp_settings *settings)
{
    // One more part is for what goes out.
    settings->buffer_size = (landing_places(session) + 1) * size_of(session);
    settings->access = access_for(PEER_WRITES);
    return NULL;
}

static void matching_perftest(const struct session *session, char *command, size_t size)
{
    static const char *const commands[] = {[WRITE] = "ib_write_lat -I 0",
                                           [READ] = "ib_read_lat",
                                           [FETCH_ADD] = "ib_atomic_lat -A FETCH_AND_ADD",
                                           [COMPARE_SWAP] = "ib_atomic_lat -A CMP_AND_SWAP"};
    snprintf(command, size, "%s -s %u", commands[session->sides->variant], size_of(session));
}

#define PERFTEST .perftest = matching_perftest
#define TO_COMPLETION(operation)                                                                   \
    .configure = lend_buffer, .client = completion_side, .server = completion_side,                \
    .variant = (operation)
#define PING_PONG(operation)                                                                       \
    .configure = lend_both, .client = ping_pong, .server = ping_pong, .variant = (operation)

static const struct experiment completion = {
    .name = "completion",
    .title = "from posting a request to its completion: a whole round trip",
    .axis = &axis_message_size,
    .points = {8, 64, 512, 4 * KIB, 16 * KIB, 64 * KIB},
    .more_points = {256 * KIB, MIB},
    .metrics = {&metric_p50, &metric_p99},
    .series =
        {
            {"write", SIDES(TO_COMPLETION(WRITE))},
            {"read", SIDES(TO_COMPLETION(READ))},
            {"perftest-read", SIDES(TO_COMPLETION(READ), PERFTEST), .rival_of = "read"},
        },
};

static const struct experiment atomics = {
    .name = "atomics",
    .title = "operations on 8 bytes, from posting to completion",
    .metrics = {&metric_p50, &metric_p99},
    .series =
        {
            {"read", SIDES(TO_COMPLETION(READ))},
            {"fetch-add", SIDES(TO_COMPLETION(FETCH_ADD))},
            {"perftest-fetch-add", SIDES(TO_COMPLETION(FETCH_ADD), PERFTEST),
             .rival_of = "fetch-add"},
            {"compare-swap", SIDES(TO_COMPLETION(COMPARE_SWAP))},
            {"perftest-compare-swap", SIDES(TO_COMPLETION(COMPARE_SWAP), PERFTEST),
             .rival_of = "compare-swap"},
        },
};

static const struct experiment arrival = {
    .name = "arrival",
    .title = "until the peer's program knows of a write: half the round trip of a ping-pong",
    .axis = &axis_message_size,
    .points = {8, 64, 512, 4 * KIB, 16 * KIB, 64 * KIB},
    .more_points = {256 * KIB, MIB},
    .metrics = {&metric_p50, &metric_p99},
    .series =
        {
            {"write", SIDES(PING_PONG(WRITE))},
            {"perftest-write", SIDES(PING_PONG(WRITE), PERFTEST), .rival_of = "write"},
            {"write-imm", SIDES(PING_PONG(NOTED_WRITE))},
        },
};

static const struct lab lab = {
    .name = "304-read-write",
    .title = "one-sided writes, reads and atomics",
    TWO_ENDED_LAB,
    .experiments = {&completion, &atomics, &arrival},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
