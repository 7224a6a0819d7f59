#include "302-qp-states/bench/session.h"
#include "base/clock.h"
#include "traffic.h"

#include <errno.h>
#include <math.h>

enum { POOL = 64, LIMIT = 32, QKEY = 308, PEERS_UNDER_LOAD = 4, UNKNOWN = INT32_MAX };

static const struct metric metric_pinned = {"pinned", "KiB"}, metric_lost = {"lost", "%"};
static const struct axis axis_peers = {"number of peers", 1, MOST_PEERS, 1};
static const struct axis axis_work = {"work per message", 0, 10000, 1, .from_zero = true};

// The detail of a series.
struct server {
    enum scheme scheme;
    bool reposts;
};

static const struct server queue_each = {QUEUE_EACH}, shared_queue = {SHARED_QUEUE},
                           shared_repost = {SHARED_QUEUE, true}, datagrams = {DATAGRAMS};

// The kernel's own count, which takes in a NIC's queues as well as our buffer.
static uint32_t pinned_kib(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    uint32_t kib = UNKNOWN;
    while (status && fgets(line, sizeof line, status) && sscanf(line, "VmPin: %u", &kib) != 1)
        continue;
    if (status)
        fclose(status);
    return kib;
}

static struct endpoint_settings settings_for(enum scheme scheme, uint32_t peers)
{
    struct endpoint_settings settings = {
        .scheme = scheme, .queue_pairs = peers, .message_size = MESSAGE_SIZE, .qkey = QKEY};
    if (this_end.is_server) {
        settings.queue_pairs = scheme == DATAGRAMS ? 1 : peers;
        // A server cannot know which peer will be the busy one, so each gets a whole window.
        settings.depth = scheme == QUEUE_EACH ? WINDOW : POOL;
        settings.limit = LIMIT;
    } else {
        settings.scheme = scheme == DATAGRAMS ? DATAGRAMS : QUEUE_EACH;
        settings.depth = 1;
        settings.send_slots = WINDOW;
    }
    return settings;
}

static int connect_all(struct endpoint *endpoint)
{
    for (uint32_t i = 0; i < endpoint->settings.queue_pairs; i++) {
        int error = connection_establish(&endpoint->ends[i], &this_end.channel);
        if (error)
            return FAIL_WITH(endpoint->reason, -error, "%s", endpoint->ends[i].reason);
    }
    return 0;
}

static int find_destination(struct endpoint *endpoint, struct destination *to)
{
    struct connection *first = &endpoint->ends[0];
    struct wire_card wire = card_encode(&first->mine);
    int error = channel_exchange(&this_end.channel, &wire, sizeof wire, endpoint->reason);
    if (!error)
        error = card_decode(&wire, &first->theirs, endpoint->reason);
    return error ? error : destination_from_card(endpoint, &first->theirs, to);
}

static int run(struct trial *trial, struct traffic *traffic, const struct destination *to,
               uint32_t pinned)
{
    char *reason = traffic->endpoint.reason;
    uint64_t work_ns = trial->experiment->axis == &axis_work ? (uint64_t)trial->x * 1000 : 0;
    int error = channel_swap(&this_end.channel, &pinned, UNKNOWN, reason);
    uint64_t start = now_ns();
    if (!error)
        error = this_end.is_server ? traffic_receive(traffic, work_ns)
                                   : traffic_send(traffic, to, trial->seconds);
    if (error)
        return error;
    trial_report(trial, &metric_message_rate, traffic->received * 1e9 / (double)(now_ns() - start));
    trial_report(trial, &metric_lost, 100.0 * (traffic->sent - traffic->received) / traffic->sent);
    trial_report(trial, &metric_pinned, pinned == UNKNOWN ? (double)NAN : pinned);
    return channel_meet(&this_end.channel, reason);
}

static enum verdict introduce_and_run(struct trial *trial, struct traffic *traffic)
{
    struct endpoint *endpoint = &traffic->endpoint;
    struct destination to = {0};
    int error = endpoint->settings.scheme == DATAGRAMS ? find_destination(endpoint, &to)
                                                       : connect_all(endpoint);
    bool fits = !to.handle || to.longest >= MESSAGE_SIZE; // both ends see the same two MTUs
    if (!error && fits)
        error = run(trial, traffic, to.handle ? &to : NULL, pinned_kib());
    if (to.handle)
        ibv_destroy_ah(to.handle);
    if (error)
        return trial_explain(trial, FAILED, "%s", endpoint->reason);
    return fits ? MEASURED
                : trial_explain(trial, SKIPPED, "the MTU is too small for a datagram of %d bytes",
                                MESSAGE_SIZE);
}

// If either end cannot have its endpoint, both skip the trial.
static enum verdict measure(struct trial *trial)
{
    if (ends_begin(trial))
        return FAILED;
    const struct server *server = trial->series->detail;
    struct traffic traffic = {
        .channel = &this_end.channel,
        .peers = trial->experiment->axis == &axis_peers ? (uint32_t)trial->x : PEERS_UNDER_LOAD,
        .seed = trial->seed,
        .reposts = server->reposts,
    };
    struct endpoint *endpoint = &traffic.endpoint;
    int error = endpoint_create(endpoint, &lab_port, settings_for(server->scheme, traffic.peers));
    char theirs[REASON_SIZE] = "";
    snprintf(theirs, sizeof theirs, "%s", error ? endpoint->reason : "");
    enum verdict verdict = FAILED;
    if (channel_exchange(&this_end.channel, theirs, sizeof theirs, trial->reason) == 0) {
        theirs[sizeof theirs - 1] = '\0';
        verdict = error       ? trial_explain(trial, SKIPPED, "%s", endpoint->reason)
                  : theirs[0] ? trial_explain(trial, SKIPPED, "at the other end: %s", theirs)
                              : introduce_and_run(trial, &traffic);
    }
    endpoint_destroy(endpoint);
    return verdict;
}

static const struct experiment peers = {
    .name = "peers",
    .title = "1 KiB messages to one server, 16 in flight, by the number of peers that send them",
    .axis = &axis_peers,
    .points = {1, 4, 16, 64},
    .more_points = {256},
    .metrics = {&metric_pinned, &metric_message_rate, &metric_lost},
    .series =
        {
            {"queue-each", measure, &queue_each},
            {"shared-queue", measure, &shared_queue},
            {"shared-repost", measure, &shared_repost},
            {"datagrams", measure, &datagrams},
        },
};

static const struct experiment overload = {
    .name = "overload",
    .title = "four peers send as fast as they may, by the server's microseconds of work on each",
    .axis = &axis_work,
    .points = {250, 500, 750, 1000},
    .metrics = {&metric_lost, &metric_message_rate},
    .series =
        {
            {"shared-queue", measure, &shared_queue},
            {"datagrams", measure, &datagrams},
        },
};

static const struct lab lab = {
    .name = "308-many-peers",
    .title = "one server, many peers",
    TWO_ENDED_LAB,
    .experiments = {&peers, &overload},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
