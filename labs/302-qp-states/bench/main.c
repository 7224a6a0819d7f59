#include "base/clock.h"
#include "greeting.h"
#include "session.h"

#include <sys/param.h>

enum stage { CREATE, TO_INIT, TO_RTR, TO_RTS, DESTROY, STAGES };

// One byte short of a packet, one packet, and one byte more.
static int greet(struct session *session)
{
    struct connection *connection = &session->connection;
    int error = session_establish(session);
    uint32_t mtu = 128U << MIN(connection->mine.mtu, connection->theirs.mtu);
    for (uint32_t length = mtu - 1; length <= mtu + 1 && !error; length++) {
        if (this_end.is_server)
            error = greeting_expect(connection);
        if (!error)
            error = session_meet(session);
        if (!error)
            error = (this_end.is_server ? greeting_receive : greeting_send)(connection, length);
    }
    return error;
}

// The states are local, so a spare queue pair can go through them with the same peer's information.
static int time_stages(struct session *session, uint32_t count)
{
    static int (*const transitions[STAGES])(struct connection *) = {
        [TO_INIT] = qp_to_init, [TO_RTR] = qp_to_rtr, [TO_RTS] = qp_to_rts};
    struct connection spare;
    int error = 0;
    for (uint32_t i = 0; i < count && !error; i++) {
        for (int stage = CREATE; stage < STAGES; stage++) {
            uint64_t start = now_ns();
            if (stage == CREATE)
                error = connection_create(&spare, &lab_port, qp_defaults());
            else if (stage == DESTROY)
                connection_destroy(&spare);
            else if (!error)
                error = transitions[stage](&spare);
            if (stage == session->sides->variant)
                session_record(session, now_ns() - start);
            spare.theirs = session->connection.theirs;
        }
    }
    return error ? FAIL_WITH(session->connection.reason, -error, "%s", spare.reason) : 0;
}

static int either_side(struct session *session)
{
    int error = greet(session);
    return error ? error : session_repeat(session, this_end.is_server ? NULL : time_stages, 1000);
}

#define STAGE(stage) SIDES(.client = either_side, .server = either_side, .variant = (stage))

static const struct experiment transitions = {
    .name = "transitions",
    .title = "the stages of a connection's life, each after three greetings that were checked",
    .metrics = {&metric_p50, &metric_p99},
    .series =
        {
            {"create", STAGE(CREATE)},
            {"to-init", STAGE(TO_INIT)},
            {"to-rtr", STAGE(TO_RTR)},
            {"to-rts", STAGE(TO_RTS)},
            {"destroy", STAGE(DESTROY)},
        },
};

static const struct lab lab = {
    .name = "302-qp-states",
    .title = "a queue pair, connected by hand",
    TWO_ENDED_LAB,
    .experiments = {&transitions},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
