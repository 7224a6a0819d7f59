#include "stream_session.h"

static const struct metric metric_completions = {"completions_per_message", "1"};
static const struct metric metric_posts = {"posts_per_message", "1"};

// Half of the usual limit on locked memory.
enum { BUFFER_SIZE = 4 * MIB, SMALL = 64, LARGE = 64 * KIB };

enum knob { SIZE, INLINE_SIZE, DEPTH, CHAIN, SIGNAL_EVERY, MTU };

// With as many messages as the buffer holds. Each experiment turns one knob to x.
static struct stream stream_of(const struct session *session)
{
    uint32_t x = (uint32_t)session->trial->x;
    struct stream stream = {.size = SMALL, .depth = 128, .chain = 1, .signal_every = 1};
    switch (session->sides->variant) {
    case INLINE_SIZE: stream.is_inline = true; // fall through
    case SIZE:
        stream.size = x;
        stream.signal_every = 16;
        break;
    case DEPTH: stream.depth = x; break;
    case CHAIN: stream.chain = x; break;
    case SIGNAL_EVERY: stream.signal_every = x; break;
    default: stream.size = LARGE;
    }
    stream.count = BUFFER_SIZE / stream.size;
    return stream;
}

static const char *configure(const struct session *session, struct qp_settings *settings)
{
    struct stream stream = stream_of(session);
    stream_settings(settings, &stream);
    if (session->sides->variant != MTU)
        return NULL;
    while (128 << settings->mtu > session->trial->x)
        settings->mtu--;
    if (128 << settings->mtu != session->trial->x)
        return "a path MTU is a power of two";
    return settings->mtu > lab_port.attributes.active_mtu ? "the port's MTU is smaller" : NULL;
}

static uint64_t posts, completions;

static int batch(struct session *session, uint32_t count)
{
    struct stream stream = stream_of(session);
    stream.count = count;
    int error = this_end.is_server ? 0 : stream_fill_and_write(session, &stream);
    posts += stream.posts;
    completions += stream.completions;
    if (!error)
        error = session_meet(session);
    return error || !this_end.is_server ? error : stream_verify(session, &stream);
}

static int either_side(struct session *session)
{
    struct stream stream = stream_of(session);
    posts = completions = 0;
    int error = session_establish(session);
    if (!error)
        error = session_repeat(session, batch, stream.count);
    double done = (double)session->done, rate = done * 1e9 / (double)session->timed_ns;
    trial_report(session->trial, &metric_message_rate, rate);
    trial_report(session->trial, &metric_bandwidth, rate * stream.size / MIB);
    trial_report(session->trial, &metric_posts, (double)posts / done);
    trial_report(session->trial, &metric_completions, (double)completions / done);
    return error;
}

static void write_bw(const struct session *session, char *command, size_t size)
{
    struct stream stream = stream_of(session);
    snprintf(command, size, "ib_write_bw -N -I 0 -s %u -t %u -Q %u", stream.size, stream.depth,
             stream.signal_every);
}

#define STREAM(knob)                                                                               \
    .configure = configure, .client = either_side, .server = either_side, .variant = (knob)

static const struct experiment size = {
    .name = "size",
    .title = "writes at depth 128, one in 16 signalled",
    .axis = &axis_message_size,
    .points = {64, 256, KIB, 4 * KIB, 16 * KIB, 64 * KIB},
    .more_points = {256 * KIB, MIB},
    .metrics = {&metric_bandwidth, &metric_message_rate},
    .series =
        {
            {"write", SIDES(STREAM(SIZE))},
            {"perftest", SIDES(STREAM(SIZE), .perftest = write_bw), .rival_of = "write"},
        },
};

static const struct experiment depth = {
    .name = "depth",
    .title = "64-byte writes, by how many are in flight",
    .axis = &(const struct axis){"depth", 1, 4096, 1},
    .points = {1, 2, 4, 8, 16, 32, 64, 128},
    .metrics = {&metric_message_rate, &metric_bandwidth},
    .series =
        {
            {"write", SIDES(STREAM(DEPTH))},
            {"perftest", SIDES(STREAM(DEPTH), .perftest = write_bw), .rival_of = "write"},
        },
};

static const struct experiment chain = {
    .name = "chain",
    .title = "64-byte writes at depth 128, by requests in one post",
    .axis = &(const struct axis){"chain", 1, MAX_CHAIN, 1},
    .points = {1, 2, 4, 8, 16, 32, 64},
    .metrics = {&metric_message_rate, &metric_bandwidth, &metric_posts},
    .series = {{"write", SIDES(STREAM(CHAIN))}},
};

static const struct experiment signalling = {
    .name = "signalling",
    .title = "64-byte writes at depth 128, with one in x signalled",
    .axis = &(const struct axis){"interval", 1, 128, 1},
    .points = {1, 2, 4, 8, 16, 32, 64, 128},
    .metrics = {&metric_message_rate, &metric_bandwidth, &metric_completions},
    .series = {{"write", SIDES(STREAM(SIGNAL_EVERY))}},
};

static const struct experiment inlining = {
    .name = "inline",
    .title = "small writes at depth 128, with the data in the request or fetched by the device",
    .axis = &(const struct axis){"message size", 8, KIB, 8, true},
    .points = {8, 32, 128, 256},
    .metrics = {&metric_message_rate, &metric_bandwidth},
    .series =
        {
            {"inline", SIDES(STREAM(INLINE_SIZE))},
            {"fetched", SIDES(STREAM(SIZE))},
        },
};

static const struct experiment mtu = {
    .name = "mtu",
    .title = "64 KiB writes, by path MTU",
    .axis = &(const struct axis){"packet size", 256, 4096, 256, true},
    .points = {256, 512, 1024, 2048, 4096},
    .metrics = {&metric_bandwidth, &metric_message_rate},
    .series = {{"write", SIDES(STREAM(MTU))}},
};

static const struct lab lab = {
    .name = "305-bandwidth",
    .title = "a stream of writes at full speed",
    TWO_ENDED_LAB,
    .experiments = {&size, &depth, &chain, &signalling, &inlining, &mtu},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
