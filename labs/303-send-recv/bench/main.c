#include "302-qp-states/bench/session.h"
#include "measure/usage.h"
#include "messages.h"
#include "rdma/counters.h"
#include "rdma/payload.h"

#include <math.h>

static const struct metric metric_rnr_per_message = {"rnr_per_message", "1"};

enum { POLLING, SLEEPING };
enum { WITHOUT_CREDITS, WITH_CREDITS };
enum { FLOW_MESSAGE = 64, WORK_NS = 200000 };

static struct piece half(struct session *session, uint64_t which)
{
    uint32_t size = (uint32_t)session->trial->x;
    return (struct piece){session->connection.resources.buffer + which * size, size};
}

static int wait_on(struct session *session, struct ibv_cq *queue, struct ibv_wc *completion)
{
    completion_waiter *wait = session->sides->variant == SLEEPING ? wait_sleeping : wait_polling;
    return wait(&session->connection, queue, completion);
}

static int send_and_wait(struct session *session, struct piece message)
{
    struct ibv_wc completion;
    int error = post_send(&session->connection, 0, &message, 1);
    return error ? error
                 : wait_on(session, session->connection.resources.send_completions, &completion);
}

static int ping(struct session *session, uint32_t count)
{
    struct connection *connection = &session->connection;
    struct piece out = half(session, 0), back = half(session, 1);
    int error = 0;
    for (uint32_t i = 0; i < count && !error; i++) {
        struct ibv_wc completion;
        payload_fill(out.at, out.length, session_payload(session, i));
        uint64_t start = now_ns();
        error = post_receive(connection, 0, &back, 1);
        if (!error)
            error = send_and_wait(session, out);
        if (!error)
            error = wait_on(session, connection->resources.receive_completions, &completion);
        uint64_t round_trip = now_ns() - start;
        session->timed_ns += round_trip;
        session_record(session, round_trip / 2);
        if (!error)
            error = payload_check(back.at, back.length, session_payload(session, i),
                                  connection->reason);
    }
    return error;
}

// It answers from the half that the message came to, while the other half awaits the next.
static int pong(struct session *session, uint32_t count)
{
    struct connection *connection = &session->connection;
    int error = 0;
    for (uint32_t i = 0; i < count && !error; i++) {
        struct ibv_wc completion;
        if ((error = wait_on(session, connection->resources.receive_completions, &completion)))
            break;
        struct piece message = half(session, completion.wr_id);
        if ((error = send_and_wait(session, message)) == 0)
            error = post_receive(connection, completion.wr_id, &message, 1);
    }
    return error;
}

static int ping_pong(struct session *session)
{
    int error = 0;
    for (uint64_t which = 0; this_end.is_server && which < 2 && !error; which++) {
        struct piece room = half(session, which);
        error = post_receive(&session->connection, which, &room, 1);
    }
    if (!error)
        error = session_establish(session);
    struct usage before = usage_now();
    if (!error)
        error = session_repeat(session, this_end.is_server ? pong : ping, UINT32_MAX);
    struct usage after = usage_now();
    trial_report(session->trial, &metric_switches_per_op,
                 (double)(after.context_switches - before.context_switches) /
                     (double)session->done);
    return error;
}

static const char *two_halves(const struct session *session, struct qp_settings *settings)
{
    settings->buffer_size = 2 * (uint32_t)session->trial->x;
    return NULL;
}

static void send_lat(const struct session *session, char *command, size_t size)
{
    snprintf(command, size, "ib_send_lat -I 0 -s %d%s", (int)session->trial->x,
             session->sides->variant == SLEEPING ? " -e" : "");
}

#define PING_PONG(how)                                                                             \
    .configure = two_halves, .client = ping_pong, .server = ping_pong, .variant = (how)

static const struct experiment latency = {
    .name = "latency",
    .title = "a message and its echo: half the round trip",
    .axis = &axis_message_size,
    .points = {8, 64, 512, 4 * KIB, 16 * KIB, 64 * KIB},
    .more_points = {256 * KIB, MIB},
    .metrics = {&metric_p50, &metric_p99, &metric_switches_per_op},
    .series =
        {
            {"polling", SIDES(PING_PONG(POLLING))},
            {"events", SIDES(PING_PONG(SLEEPING))},
            {"perftest-polling", SIDES(PING_PONG(POLLING), .perftest = send_lat),
             .rival_of = "polling"},
            {"perftest-events", SIDES(PING_PONG(SLEEPING), .perftest = send_lat),
             .rival_of = "events"},
        },
};

static int fill(void *context, char *message, uint32_t number)
{
    payload_fill(message, FLOW_MESSAGE, session_payload(context, number));
    return 0;
}

// A receiver that keeps up never runs out, so this one has work to do.
static int use_slowly(void *context, char *message, uint32_t number)
{
    struct session *session = context;
    for (uint64_t end = now_ns() + WORK_NS; now_ns() < end;)
        continue;
    return payload_check(message, FLOW_MESSAGE, session_payload(session, number),
                         session->connection.reason);
}

static struct flow flow_of(struct session *session, uint32_t count)
{
    return (struct flow){.count = count,
                         .size = FLOW_MESSAGE,
                         .depth = (uint32_t)session->trial->x,
                         .with_credits = session->sides->variant == WITH_CREDITS,
                         .handle = this_end.is_server ? use_slowly : fill,
                         .context = session};
}

static int run_flow(struct session *session, uint32_t count)
{
    struct flow flow = flow_of(session, count);
    return (this_end.is_server ? flow_receive : flow_send)(&session->connection, &flow);
}

static double rnr_answers_received(void)
{
    return port_counter(lab_port.context, lab_port.number, "rcvd_rnr_err");
}

static int flow_side(struct session *session)
{
    struct flow flow = flow_of(session, 0);
    double before = rnr_answers_received();
    int error = flow_prepare(&session->connection, &flow, this_end.is_server);
    if (!error)
        error = session_establish(session);
    uint64_t start = now_ns();
    if (!error)
        error = session_repeat(session, run_flow, UINT32_MAX);
    double done = (double)session->done;
    trial_report(session->trial, &metric_message_rate, done * 1e9 / (double)(now_ns() - start));
    trial_report(session->trial, &metric_rnr_per_message, (rnr_answers_received() - before) / done);
    if (isnan(before))
        trial_explain(session->trial, MEASURED,
                      "only Soft-RoCE counts RNR answers as rcvd_rnr_err");
    return error;
}

static const char *flow_settings(const struct session *session, struct qp_settings *settings)
{
    settings->receive_depth = (uint32_t)session->trial->x;
    settings->buffer_size = FLOW_MESSAGE * (settings->receive_depth + settings->send_depth);
    return NULL;
}

#define FLOW(how)                                                                                  \
    .configure = flow_settings, .client = flow_side, .server = flow_side, .variant = (how)

static const struct experiment receive_depth = {
    .name = "receive-depth",
    .title = "64-byte messages to a receiver that works 200 us on each",
    .axis = &(const struct axis){"receive depth", 1, 4096, 1},
    .points = {1, 2, 4, 8, 16, 32, 64, 128},
    .metrics = {&metric_message_rate, &metric_rnr_per_message},
    .series =
        {
            {"credits", SIDES(FLOW(WITH_CREDITS))},
            {"no-credits", SIDES(FLOW(WITHOUT_CREDITS))},
        },
};

static const struct lab lab = {
    .name = "303-send-recv",
    .title = "sends, receives and credits",
    TWO_ENDED_LAB,
    .experiments = {&latency, &receive_depth},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
