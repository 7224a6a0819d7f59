#include "302-qp-states/tests/pair.hpp"
extern "C" {
#include "stream.h"
}

namespace
{

constexpr uint32_t SIZE = 48, SEND_DEPTH = 64;

qp_settings sender()
{
    qp_settings settings = with_access(0);
    settings.send_depth = SEND_DEPTH;
    settings.max_inline = SIZE;
    return settings;
}

struct Streamer : Pair {
    explicit Streamer(stream plan)
        : Pair(sender(), with_access(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)), flow(plan)
    {
        connect();
        observer->lazy = true;
        payload_fill(near.resources.buffer, flow.count * SIZE, 1);
    }
    void expect_completion() const
    {
        ibv_wc_status status = raw_wait(near.resources.send_completions).status;
        EXPECT(!status, "A write failed: " << ibv_wc_status_str(status)
                                           << ". Look at its opcode, its keys and its addresses.");
    }
    void expect_delivered() const
    {
        EXPECT(payload_matches(far.resources.buffer, flow.count * SIZE, 1),
               "Message i should go from offset i * size in our buffer to the same in theirs.");
        EXPECT(far.resources.buffer[flow.count * SIZE] == 0,
               "Nothing should be written past the last.");
    }
    std::string signalled() const
    {
        std::string ids;
        for (const PostedSend &send : observer->sends)
            if (send.request.send_flags & IBV_SEND_SIGNALED)
                ids += (ids.empty() ? "" : " ") + std::to_string(send.request.wr_id);
        return ids;
    }

    stream flow;
};

} // namespace

TEST_CASE("a chain is one call, with a request for each message", "[step1]")
{
    TESTING("stream_post()");
    Streamer pair({.count = 10, .size = SIZE, .depth = 16, .chain = 7, .signal_every = 4});
    for (uint32_t length : {7, 3})
        SUCCEEDS(pair, stream_post(&pair.near, &pair.flow, length));
    const std::vector<PostedSend> &sends = pair.observer->sends;
    EXPECT((sends.size() == 10 && pair.observer->calls == 2),
           "Chains of 7 and 3 are 10 requests in 2 calls, and not "
               << sends.size() << " in " << pair.observer->calls
               << ". A list ends where `next` is NULL.");
    EXPECT((pair.flow.posted == 10 && pair.flow.posts == 2), "`posted` and `posts` should say so.");
    for (size_t i = 0; i < sends.size(); i++) {
        EXPECT(sends[i].request.wr_id == i, "Message i should have the wr_id i.");
        EXPECT(!(sends[i].request.send_flags & IBV_SEND_INLINE), "This stream is not inline.");
        EXPECT(sends[i].entries.at(0).addr == uintptr_t(pair.near.resources.buffer + i * SIZE),
               "Each request needs a scatter/gather entry of its own, for its own message.");
    }
    EXPECT(pair.signalled() == "3 7 9", "Of 10 messages with signal_every 4, the last of each four "
                                        "should ask for a completion, and "
                                        "so should the very last.");
    for (int i = 0; i < 3; i++)
        pair.expect_completion();
    pair.expect_delivered();

    pair.observer->refuse_posts = ENOMEM;
    EXPECT(stream_post(&pair.near, &pair.flow, 1) == -ENOMEM,
           "A refused post should give its negative errno.");
}

TEST_CASE("inline messages leave their buffer free at once", "[step1]")
{
    TESTING("stream_post()");
    Streamer pair({.count = MAX_CHAIN,
                   .size = SIZE,
                   .depth = 64,
                   .chain = 64,
                   .signal_every = 64,
                   .is_inline = true});
    SUCCEEDS(pair, stream_post(&pair.near, &pair.flow, MAX_CHAIN));
    for (const PostedSend &send : pair.observer->sends)
        EXPECT(send.request.send_flags & IBV_SEND_INLINE,
               "Every request should have IBV_SEND_INLINE.");
    EXPECT(pair.signalled() == "63", "Inline requests are signalled like any others.");
    std::memset(pair.near.resources.buffer, 0, MAX_CHAIN * SIZE);
    pair.expect_completion();
    pair.expect_delivered();
}

TEST_CASE("a completion stands for every request before it", "[step2]")
{
    TESTING("stream_reap()");
    Streamer pair({.count = 22, .size = SIZE, .depth = 32, .chain = 22, .signal_every = 5});
    SUCCEEDS(pair, stream_post(&pair.near, &pair.flow, 22));
    pair.observer->stall();
    while (pair.observer->sends_released < 22) {
        size_t before = pair.observer->sends_released;
        SUCCEEDS(pair, stream_reap(&pair.near, &pair.flow));
        EXPECT(pair.observer->sends_released > before,
               "stream_reap() should wait for a completion.");
        EXPECT(pair.flow.completed == pair.observer->sends_released,
               "`completed` should count every message up to the one whose completion came last.");
    }
    EXPECT(pair.flow.completions == 5, "`completions` should count the completions themselves.");

    pair.observer->lazy = false;
    expect_time_out(pair.near, [&] { return stream_reap(&pair.near, &pair.flow); });
    pair.observer->refuse_polls = true;
    EXPECT(stream_reap(&pair.near, &pair.flow) < 0,
           "A negative count from ibv_poll_cq() is an error.");
}

TEST_CASE("a failure behind a success is not overlooked", "[step2]")
{
    TESTING("stream_reap()");
    Streamer pair({.count = 8, .size = SIZE, .depth = 8, .chain = 4, .signal_every = 2});
    SUCCEEDS(pair, stream_post(&pair.near, &pair.flow, 4));
    pair.near.theirs.rkey ^= 1;
    SUCCEEDS(pair, stream_post(&pair.near, &pair.flow, 1)); // not even signalled
    // So that one poll finds all three completions.
    for (spin patience{5000}; state_of(pair.near) != IBV_QPS_ERR && spin_again(&patience);)
        continue;
    int result = stream_reap(&pair.near, &pair.flow);
    EXPECT(pair.observer->sends_released >= 4,
           "It should take all the completions that are there, up to REAP_BATCH.");
    while (!result && pair.observer->sends_released < 5)
        result = stream_reap(&pair.near, &pair.flow);
    EXPECT(result == -EIO, "The fifth write has a bad rkey. Check the status of every completion.");
    EXPECT(pair.flow.completed <= 4, "A message that failed should not count as completed.");
}

TEST_CASE("a stream keeps its depth and arrives whole", "[step3]")
{
    TESTING("stream_write()");
    struct Shape {
        uint32_t count, depth, chain, signal_every;
    };
    for (Shape shape : {Shape{20, 1, 1, 1},
                        {100, 8, 1, 1},
                        {101, 8, 1, 8},
                        {103, 12, 4, 1},
                        {99, 9, 5, 5},
                        {101, 10, 4, 7},
                        {200, 64, 1, 1},
                        {3, 64, 16, 16},
                        {0, 4, 1, 1}}) {
        INFO("The stream has count " << shape.count << ", depth " << shape.depth << ", chain "
                                     << shape.chain << " and signal_every " << shape.signal_every
                                     << ".");
        Streamer pair({shape.count, SIZE, shape.depth, shape.chain, shape.signal_every});
        const Observer &observer = *pair.observer;
        pair.observer->send_depth = shape.depth;
        size_t idle_room = 0;
        pair.observer->when_stuck = [&](ibv_cq *) {
            if (observer.sends.size() < shape.count)
                idle_room = std::max(
                    idle_room, shape.depth - (observer.sends.size() - observer.sends_released));
        };
        SUCCEEDS(pair, stream_write(&pair.near, &pair.flow));
        EXPECT(idle_room < shape.chain,
               "It waited for a completion while there was room for a chain.");
        EXPECT(observer.sends.size() == shape.count, "Each message should be posted once.");
        EXPECT(observer.calls == (shape.count + shape.chain - 1) / shape.chain,
               "Every chain but the last should be whole.");
        EXPECT(observer.sends_released == shape.count,
               "It should return only when all have completed. Until then the buffer is the "
               "device's.");
        pair.expect_delivered();
    }
}

TEST_CASE("a stream that cannot work or that fails says so", "[step3]")
{
    TESTING("stream_write()");
    Streamer pair({.count = 100, .size = SIZE, .depth = 8, .chain = 2, .signal_every = 8});
    int result = stream_write(&pair.near, &pair.flow);
    EXPECT((result == -EINVAL && pair.observer->sends.empty()),
           "A stream that check_stream() refuses should give its error, with nothing sent.");
    pair.flow.chain = 1;
    pair.observer->refuse_posts = ENOMEM;
    EXPECT(stream_write(&pair.near, &pair.flow) == -ENOMEM,
           "The error of a post should be passed on.");
    pair.observer->refuse_posts = 0;
    pair.near.theirs.rkey ^= 1;
    EXPECT(stream_write(&pair.near, &pair.flow) == -EIO, "So should that of a completion.");
}

TEST_CASE("a stream must fit the buffers, the queue and the inline limit")
{
    Streamer pair({});
    for (stream plan : {stream{1000, SIZE, 8, 1, 1},
                        {1 << 16, 1 << 16, 8, 1, 1},
                        {1, SIZE, SEND_DEPTH + 1, 1, 1},
                        {1, SIZE + 1, 8, 1, 1, true},
                        {1, SIZE, 8, 0, 1},
                        {1, SIZE, 8, 1, 0},
                        {1, 0, 8, 1, 1}})
        REQUIRE(stream_write(&pair.near, &plan) == -EINVAL);
    REQUIRE(pair.observer->sends.empty());
}
