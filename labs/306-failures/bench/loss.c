#include "loss.h"

#include "305-bandwidth/bench/stream_session.h"
#include "rdma/counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const struct metric metric_sends_per_packet = {"sends_per_packet", "1"};

// One stream is one repeat, whatever --seconds says: a shorter one might lose nothing.
static const struct stream whole_stream = {
    .count = 128, .size = 16 * KIB, .depth = 8, .chain = 1, .signal_every = 1};

static const char *configure(const struct session *session, struct qp_settings *settings)
{
    stream_settings(settings, &whole_stream);
    settings->mtu = IBV_MTU_1024; // as on plain Ethernet
    settings->timeout = (uint8_t)session->sides->variant;
    // Never on a real machine, whose network is not ours to spoil.
    const char *guest = getenv("FASTPATH_GUEST");
    if (!guest || strcmp(guest, "wired") != 0)
        return "packets are dropped only between two guests: FASTPATH_RDMA=guest ./lab run 306";
    return NULL;
}

// netem drops that share of what this guest sends. Acknowledgements travel the other way, unharmed.
static int drop_packets(struct session *session, int64_t per_thousand)
{
    char command[128];
    snprintf(command, sizeof command,
             "PATH=\"$PATH:/usr/sbin:/sbin\" tc qdisc replace dev eth0 root netem loss %g%%",
             (double)per_thousand / 10);
    if (system(command) != 0)
        return FAIL_WITH(session->connection.reason, EIO, "tc could not set the loss rate");
    return 0;
}

static double packets_sent(void)
{
    return port_counter(lab_port.context, lab_port.number, "sent_pkts");
}

static int client(struct session *session)
{
    struct stream stream = whole_stream;
    double before = packets_sent();
    int error = session_establish(session);
    if (!error)
        error = drop_packets(session, session->trial->x);
    if (!error)
        error = stream_fill_and_write(session, &stream);
    if (!error)
        error = drop_packets(session, 0);
    if (error)
        return error;
    const struct connection *connection = &session->connection;
    double bytes = (double)stream.count * stream.size;
    double packets = bytes / (128 << MIN(connection->mine.mtu, connection->theirs.mtu));
    trial_report(session->trial, &metric_bandwidth, bytes / MIB * 1e9 / (double)session->timed_ns);
    trial_report(session->trial, &metric_sends_per_packet, (packets_sent() - before) / packets);
    return session_meet(session);
}

static int server(struct session *session)
{
    int error = session_establish(session);
    this_end.channel.patience_ms = 6 * PATIENCE_MS; // a lossy stream may be that slow
    if (!error)
        error = session_meet(session);
    this_end.channel.patience_ms = PATIENCE_MS;
    return error ? error : stream_verify(session, &whole_stream);
}

const struct experiment loss = {
    .name = "loss",
    .title = "2 MiB in 16 KiB writes at depth 8, by packets lost in a thousand",
    .axis = &(const struct axis){"loss", 0, 100, 1, .from_zero = true},
    .points = {2, 5, 10, 20},
    .more_points = {50},
    .metrics = {&metric_bandwidth, &metric_sends_per_packet},
    .series =
        {
            {"timeout-12", SIDES(configure, client, server, .variant = 12)},
            {"timeout-16", SIDES(configure, client, server, .variant = 16)},
        },
};
