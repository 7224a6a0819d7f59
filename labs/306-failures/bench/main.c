#include "302-qp-states/bench/greeting.h"
#include "base/clock.h"
#include "loss.h"
#include "recovery.h"
#include "stream.h"

#include <errno.h>

static const struct metric metric_failure_time = {"failure_time", "ms"};
static const struct metric metric_recovery_time = {"recovery_time", "ms"};
static const struct metric metric_vs_formula = {"vs_formula", "1"};

enum failure { DEAD_PEER, NO_RECEIVE, BAD_RKEY, PSN_AHEAD };
enum { GREETING = 1000 };

static const enum ibv_wc_status expected[] = {[DEAD_PEER] = IBV_WC_RETRY_EXC_ERR,
                                              [NO_RECEIVE] = IBV_WC_RNR_RETRY_EXC_ERR,
                                              [BAD_RKEY] = IBV_WC_REM_ACCESS_ERR,
                                              [PSN_AHEAD] = IBV_WC_RETRY_EXC_ERR};

// Connects, with one thing wrong.
static int sabotage(struct session *session, enum failure failure)
{
    struct connection *connection = &session->connection;
    int error = session_establish(session);
    if (!error && failure == DEAD_PEER && this_end.is_server)
        error = connection_reset(connection); // it drops every packet from now on
    if (!error && failure == PSN_AHEAD && !this_end.is_server) {
        uint32_t promised = connection->mine.psn;
        error = connection_reset(connection);
        connection->mine.psn = (promised + 1000) & PSN_MASK;
        if (!error && (error = qp_to_rtr(connection)) == 0)
            error = qp_to_rts(connection);
    }
    if (failure == BAD_RKEY)
        connection->theirs.rkey ^= 1;
    return error ? error : session_meet(session);
}

// A write whose completion is left in the queue.
static int post_write(struct connection *connection)
{
    struct stream one = {.count = 1, .size = 64, .signal_every = 1};
    return stream_post(connection, &one, 1);
}

static int time_failure(struct session *session, enum failure failure, double *seconds)
{
    struct connection *connection = &session->connection;
    struct piece message = {connection->resources.buffer, 64};
    struct outcome outcome = {0};
    uint64_t start = now_ns();
    int error =
        failure == BAD_RKEY ? post_write(connection) : post_send(connection, 0, &message, 1);
    if (!error)
        error = collect(connection, connection->resources.send_completions, 1, &outcome);
    *seconds = (double)(now_ns() - start) / NS_PER_SECOND;
    if (!error && outcome.cause != expected[failure])
        return FAIL_WITH(connection->reason, EPROTO,
                         "the request ended in \"%s\", and not in \"%s\"",
                         ibv_wc_status_str(outcome.cause), ibv_wc_status_str(expected[failure]));
    return error;
}

static int recover(struct session *session)
{
    struct connection *connection = &session->connection;
    int error = connection_reset(connection);
    if (!error && this_end.is_server)
        error = greeting_expect(connection);
    if (!error)
        error = session_establish(session);
    return error ? error
                 : (this_end.is_server ? greeting_receive : greeting_send)(connection, GREETING);
}

static int fail_and_recover(struct session *session, enum failure failure)
{
    const struct qp_settings *settings = &session->connection.settings;
    double seconds = 0;
    int error = sabotage(session, failure);
    if (!error && !this_end.is_server)
        error = time_failure(session, failure, &seconds);
    if (!error)
        error = session_meet(session);
    double formula = ack_timeout_seconds(settings->timeout) * (settings->retry_count + 1);
    // The greeting should get through even if the machine is slow for a moment.
    session->connection.settings.timeout = qp_defaults().timeout;
    session->connection.settings.retry_count = qp_defaults().retry_count;
    uint64_t start = now_ns();
    if (!error)
        error = recover(session);
    trial_report(session->trial, &metric_recovery_time, (double)(now_ns() - start) / 1e6);
    trial_report(session->trial, &metric_failure_time, seconds * 1e3);
    trial_report(session->trial, &metric_vs_formula, seconds / formula);
    return error;
}

static int failure_side(struct session *session)
{
    return fail_and_recover(session, (enum failure)session->sides->variant);
}

static int dead_peer_side(struct session *session)
{
    return fail_and_recover(session, DEAD_PEER);
}

static const char *few_retries(const struct session *session, struct qp_settings *settings)
{
    settings->timeout = 16; // so that no answer, however slow, is taken for silence
    settings->retry_count = settings->rnr_retry = 1;
    settings->rnr_timer = 22;
    if (this_end.is_server && session->sides->variant == BAD_RKEY)
        settings->access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
    return NULL;
}

static const char *timeout_of_x(const struct session *session, struct qp_settings *settings)
{
    settings->timeout = (uint8_t)session->trial->x;
    settings->retry_count = (uint8_t)session->sides->variant;
    return NULL;
}

#define FAILURE(failure) SIDES(few_retries, failure_side, failure_side, .variant = (failure))
#define RETRIES(count) SIDES(timeout_of_x, dead_peer_side, dead_peer_side, .variant = (count))

static const struct experiment failures = {
    .name = "failures",
    .title = "four failures and the recovery, with one retry, timeout 16 and RNR timer 22",
    .metrics = {&metric_failure_time, &metric_recovery_time},
    .series =
        {
            {"bad-rkey", FAILURE(BAD_RKEY)},
            {"no-receive", FAILURE(NO_RECEIVE)},
            {"psn-ahead", FAILURE(PSN_AHEAD)},
            {"dead-peer", FAILURE(DEAD_PEER)},
        },
};

static const struct experiment timeout = {
    .name = "timeout",
    .title = "a send to a dead peer, against (retries + 1) x 4.096 us x 2^timeout",
    .axis = &(const struct axis){"timeout", 1, 18, 1},
    .points = {6, 8, 10, 12, 14, 16},
    .more_points = {18},
    .metrics = {&metric_failure_time, &metric_vs_formula},
    .series =
        {
            {"1-retry", RETRIES(1)},
            {"3-retries", RETRIES(3)},
        },
};

static const struct lab lab = {
    .name = "306-failures",
    .title = "how a connection fails, and the way back",
    TWO_ENDED_LAB,
    .experiments = {&failures, &timeout, &loss},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
