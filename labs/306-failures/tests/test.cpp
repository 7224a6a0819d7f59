#include "302-qp-states/tests/pair.hpp"
extern "C" {
#include "302-qp-states/bench/greeting.h"
#include "rdma/deadline.h"
#include "recovery.h"
}

#include <cmath>

namespace
{

qp_settings impatient()
{
    qp_settings settings = qp_defaults();
    settings.receive_depth = 100;
    settings.timeout = 16;
    settings.retry_count = settings.rnr_retry = 1;
    return settings;
}

struct Doomed : Pair {
    Doomed() : Pair(impatient(), with_access(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)) {}

    // Requests 1 and 2 are good, 3 has a bad rkey, and 4 and 5 would be good.
    void post_five_writes()
    {
        payload_fill(near.resources.buffer, 600, 1);
        for (uint64_t id = 1; id <= 5; id++) {
            near.theirs.rkey = far.mine.rkey ^ (id == 3);
            REQUIRE(!raw_post(near, IBV_WR_RDMA_WRITE, id << 32, id * 100, 100));
        }
    }
    void await_error_state() const
    {
        for (spin patience{5000}; state_of(near) != IBV_QPS_ERR;)
            REQUIRE(spin_again(&patience));
    }
    outcome collected(ibv_cq *queue, unsigned count)
    {
        outcome result{9, 9, IBV_WC_FATAL_ERR, 9};
        SUCCEEDS(*this, collect(&near, queue, count, &result));
        return result;
    }
    ibv_wc_status fate_of_a_send()
    {
        REQUIRE(!raw_post(near, IBV_WR_SEND, 1, 0, 8));
        return collected(near.resources.send_completions, 1).cause;
    }
};

// Receives are replaced and their completions never polled. A queue may hold more than it says.
void overrun_a_queue(Pair &pair)
{
    const int overrun = 4 * pair.near.resources.receive_completions->cqe;
    pollfd events{pair.device.context->async_fd, POLLIN, 0};
    for (int i = 0; i < overrun && poll(&events, 1, 0) == 0; i++) {
        raw_receive(pair.near, 0, 0, 0);
        raw_post(pair.far, IBV_WR_SEND, 0, 0, 0);
        ibv_wc sent;
        for (spin patience{5000}; ibv_poll_cq(pair.far.resources.send_completions, 1, &sent) == 0 &&
                                  poll(&events, 1, 0) == 0 && spin_again(&patience);)
            continue;
    }
}

bool about(double value, double expected)
{
    return std::fabs(value / expected - 1) < 1e-6;
}

} // namespace

TEST_CASE("the timeout is an exponent", "[step1]")
{
    TESTING("ack_timeout_seconds()");
    for (uint8_t code = 1; code <= 31; code++)
        EXPECT(about(ack_timeout_seconds(code), 4.096e-6 * std::pow(2, code)),
               "Timeout " << +code << " is 4.096 us times 2 to that power, and not "
                          << ack_timeout_seconds(code) << " s.");
    EXPECT(std::isinf(ack_timeout_seconds(0)), "Timeout 0 means never: INFINITY.");
}

TEST_CASE("the RNR timer is a place in a table", "[step1]")
{
    TESTING("rnr_delay_seconds()");
    // enum ib_rnr_timeout, in Linux's ib_verbs.h.
    const double milliseconds[] = {655.36, 0.01,  0.02,  0.03,   0.04,   0.06,   0.08,   0.12,
                                   0.16,   0.24,  0.32,  0.48,   0.64,   0.96,   1.28,   1.92,
                                   2.56,   3.84,  5.12,  7.68,   10.24,  15.36,  20.48,  30.72,
                                   40.96,  61.44, 81.92, 122.88, 163.84, 245.76, 327.68, 491.52};
    for (uint8_t code = 0; code <= 31; code++)
        EXPECT(about(rnr_delay_seconds(code) * 1e3, milliseconds[code]),
               "RNR timer " << +code << " is " << milliseconds[code] << " ms, and not "
                            << rnr_delay_seconds(code) * 1e3 << ".");
}

TEST_CASE("a bad rkey fails one request and flushes the rest", "[step2]")
{
    TESTING("collect()");
    Doomed pair;
    pair.connect();
    raw_receive(pair.near, 8, 1000, 8);
    pair.post_five_writes();
    outcome sends = pair.collected(pair.near.resources.send_completions, 5);
    EXPECT(pair.observer->sends_released == 5, "All five completions should be taken.");
    EXPECT(sends.succeeded == 2, "Two writes came before the bad one. `outcome` may hold anything "
                                 "at first, so count from 0.");
    EXPECT(
        std::string(ibv_wc_status_str(sends.cause)) == "remote access error",
        "The cause is the status of the one that failed by itself. A flush is only a consequence.");
    EXPECT(sends.culprit == 3ULL << 32, "The culprit is that one's wr_id, which has 64 bits.");
    EXPECT(sends.flushed == 2, "The two behind it were flushed.");
    const char *written = pair.far.resources.buffer;
    REQUIRE(std::string(written + 100, 200) == std::string(pair.near.resources.buffer + 100, 200));
    REQUIRE(std::string(written + 300, 300) == std::string(300, 0));

    outcome receives = pair.collected(pair.near.resources.receive_completions, 1);
    EXPECT((receives.flushed == 1 && receives.succeeded == 0 && receives.cause == IBV_WC_SUCCESS),
           "A receive that was posted is flushed too, and is no cause.");
}

TEST_CASE("collecting fails if the completions do not come", "[step2]")
{
    TESTING("collect()");
    Doomed pair;
    pair.connect();
    raw_post(pair.near, IBV_WR_RDMA_WRITE, 1, 0, 8);
    outcome result = pair.collected(pair.near.resources.send_completions, 1);
    EXPECT((result.succeeded == 1 && result.cause == IBV_WC_SUCCESS),
           "One good write has no cause.");
    pair.near.patience_ms = BRIEF_MS;
    EXPECT(collect(&pair.near, pair.near.resources.send_completions, 1, &result) == -ETIMEDOUT,
           "With nothing posted, it should pass on the wait's -ETIMEDOUT.");
    pair.observer->refuse_polls = true;
    EXPECT(collect(&pair.near, pair.near.resources.send_completions, 1, &result) == -EIO,
           "ibv_poll_cq() itself failed, so the wait gave -EIO and no completion. Pass that on.");
}

TEST_CASE("a completion queue that overruns says so by an asynchronous event", "[step3]")
{
    TESTING("next_async_event()");
    Doomed pair;
    pair.connect();
    ibv_event_type type = IBV_EVENT_GID_CHANGE; // not 0, which is IBV_EVENT_CQ_ERR
    expect_time_out(pair.near, [&] {
        int result = next_async_event(&pair.near, &type);
        pair.expect_no_complaint();
        return result;
    });

    overrun_a_queue(pair);
    pair.observer->refuse("ibv_get_async_event");
    EXPECT(next_async_event(&pair.near, &type) < 0,
           "ibv_get_async_event() failed, and gave no event.");
    SUCCEEDS(pair, next_async_event(&pair.near, &type));
    EXPECT(type == IBV_EVENT_CQ_ERR, "The event's type should be passed on.");
}

TEST_CASE("an event of any other type is passed on and acknowledged too", "[step3]")
{
    TESTING("next_async_event()");
    Pair pair;
    pair.connect();
    overrun_a_queue(pair);
    pair.observer->forge = [](ibv_async_event &event) { event.event_type = IBV_EVENT_PORT_ERR; };
    ibv_event_type type{};
    SUCCEEDS(pair, next_async_event(&pair.near, &type));
    EXPECT(type == IBV_EVENT_PORT_ERR, "*type should be the event's event_type, whichever it is.");
}

TEST_CASE("a failed connection comes back through RESET", "[step4]")
{
    TESTING("connection_reset() or discard_completions()");
    Doomed pair;
    pair.connect();
    for (int round = 0; round < 3; round++) {
        for (uint64_t id = 0; id < pair.near.settings.receive_depth; id++)
            raw_receive(pair.near, id, 1000, 8);
        pair.post_five_writes();
        pair.await_error_state();

        for (connection *end : {&pair.near, &pair.far}) {
            EXPECT_SUCCESS(connection_reset(end), end->reason);
            pair.expect_no_complaint();
            EXPECT(state_of(*end) == IBV_QPS_INIT, "It should end in INIT.");
            ibv_wc stale;
            for (ibv_cq *queue :
                 {end->resources.send_completions, end->resources.receive_completions})
                EXPECT(ibv_poll_cq(queue, 1, &stale) == 0,
                       "A completion of the old connection is left in the "
                           << (queue == end->resources.send_completions ? "send" : "receive")
                           << " queue, and would be taken for one of the new.");
        }
        pair.near.theirs = pair.far.mine, pair.far.theirs = pair.near.mine;
        SUCCEEDS(pair, greeting_expect(&pair.near));
        for (connection *end : {&pair.near, &pair.far})
            SUCCEEDS(pair, qp_to_rtr(end) || qp_to_rts(end));
        SUCCEEDS(pair, greeting_send(&pair.far, 2000 + round));
        SUCCEEDS(pair, greeting_receive(&pair.near, 2000 + round));
    }
}

TEST_CASE("a reset discards what completes at the last moment, and changes the PSN", "[step4]")
{
    TESTING("connection_reset()");
    Doomed pair;
    pair.connect();
    raw_receive(pair.near, 0, 0, 0);
    pair.observer->before_modify = [&] {
        if (pair.observer->last_attributes.qp_state == IBV_QPS_RESET &&
            !pair.observer->receives.empty())
            raw_send(pair.far, 0, 0);
    };
    int changes = 0;
    for (int i = 0; i < 3; i++) { // one random PSN in 8,000 is near the old one
        uint32_t old = pair.near.mine.psn;
        SUCCEEDS(pair, connection_reset(&pair.near));
        ibv_wc stale;
        EXPECT(ibv_poll_cq(pair.near.resources.receive_completions, 1, &stale) == 0,
               "A message arrived just before RESET, and its completion is left. Empty the queues "
               "after it.");
        changes += ((pair.near.mine.psn - old + 1000) & PSN_MASK) > 2000;
    }
    EXPECT(changes >= 2,
           "mine.psn should be new and far from the old, so that a late packet of the old "
           "connection does not fit.");
}

TEST_CASE("a reset that is refused is an error", "[step4]")
{
    TESTING("connection_reset()");
    Doomed pair;
    pair.connect();
    pair.observer->refuse("ibv_modify_qp");
    EXPECT(
        connection_reset(&pair.near) == -REFUSAL,
        "ibv_modify_qp() returns a positive errno, which should be passed on as a negative one.");
}

TEST_CASE("a reset that cannot get back to INIT is an error", "[step4]")
{
    TESTING("connection_reset()");
    Doomed pair;
    pair.connect();
    pair.device.number = 200; // no such port, so a new queue pair is refused INIT too
    EXPECT(connection_reset(&pair.near) < 0,
           "back_to_init() failed, and its error should be passed on.");
}

TEST_CASE("a read that neither the region nor the queue pair allows is refused")
{
    Doomed pair;
    pair.connect();
    REQUIRE(!raw_post(pair.near, IBV_WR_RDMA_READ, 1, 0, 8));
    ibv_wc_status cause = pair.collected(pair.near.resources.send_completions, 1).cause;
    bool is_soft = std::string(ibv_get_device_name(pair.near.port->context->device)) == "rxe0";
    REQUIRE((cause == IBV_WC_REM_INV_REQ_ERR || (!is_soft && cause == IBV_WC_REM_ACCESS_ERR)));
}

TEST_CASE("a peer with no receive ends in RNR retries exceeded")
{
    Doomed pair;
    pair.connect();
    REQUIRE(pair.fate_of_a_send() == IBV_WC_RNR_RETRY_EXC_ERR);
}

TEST_CASE("a dead peer ends in retries exceeded")
{
    Doomed pair;
    pair.connect();
    connection_destroy(&pair.far);
    REQUIRE(pair.fate_of_a_send() == IBV_WC_RETRY_EXC_ERR);
    pair.await_error_state();
    // From ERR there is no short cut.
    REQUIRE(qp_to_init(&pair.near) == -EINVAL);
    REQUIRE(qp_to_rts(&pair.near) == -EINVAL);
}

TEST_CASE("a PSN ahead of the expected one ends in retries exceeded")
{
    Doomed pair;
    pair.near.mine.psn = (pair.near.mine.psn + 1000) & PSN_MASK;
    pair.connect();
    raw_receive(pair.far, 0, 0, 8);
    REQUIRE(pair.fate_of_a_send() == IBV_WC_RETRY_EXC_ERR);
}

TEST_CASE("a PSN behind the expected one loses a message with no error")
{
    Doomed pair;
    pair.near.mine.psn = (pair.near.mine.psn - 1) & PSN_MASK;
    pair.connect();
    raw_receive(pair.far, 0, 0, 100), raw_receive(pair.far, 0, 0, 100);
    // The first is taken for a duplicate, and the second's acknowledgement covers it.
    raw_post(pair.near, IBV_WR_SEND, 1, 0, 11), raw_post(pair.near, IBV_WR_SEND, 2, 0, 22);
    REQUIRE(pair.collected(pair.near.resources.send_completions, 2).succeeded == 2);
    ibv_wc arrival = raw_wait(pair.far.resources.receive_completions);
    REQUIRE(arrival.byte_len == 22);
    REQUIRE(ibv_poll_cq(pair.far.resources.receive_completions, 1, &arrival) == 0);
}

TEST_CASE("a request that asks for no completion gets one if it fails")
{
    Doomed pair;
    pair.connect();
    pair.near.theirs.rkey ^= 1;
    raw_post(pair.near, IBV_WR_RDMA_WRITE, 1, 0, 8, 0);
    REQUIRE(pair.collected(pair.near.resources.send_completions, 1).cause == IBV_WC_REM_ACCESS_ERR);
}
