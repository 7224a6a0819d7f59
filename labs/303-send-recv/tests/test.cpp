#include "strict_pair.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace
{

void check_waiter(completion_waiter *wait)
{
    StrictPair pair;
    ibv_cq *receives = pair.near.resources.receive_completions;
    for (uint64_t id : {7, 8, 9})
        raw_receive(pair.near, id, 0, 100);
    raw_send(pair.far, 0, 10), raw_send(pair.far, 0, 20);
    for (uint64_t id : {7, 8}) {
        SUCCEEDS(pair, wait(&pair.near, receives, &pair.completion));
        EXPECT(pair.completion.wr_id == id, "Each call should take one completion, the oldest.");
    }

    expect_time_out(pair.near, [&] {
        int result = wait(&pair.near, receives, &pair.completion);
        pair.expect_no_complaint();
        return result;
    });

    pair.observer->refuse_polls = true;
    EXPECT(wait(&pair.near, receives, &pair.completion) == -EIO,
           "A negative count from ibv_poll_cq() is no completion, and should give -EIO.");
    pair.observer->refuse_polls = false;

    raw_send(pair.far, 0, 101);
    EXPECT(wait(&pair.near, receives, &pair.completion) == -EIO,
           "A message too long for its receive is a completion too, but one that failed: -EIO.");
    EXPECT(pair.completion.wr_id == 9, "The completion should be filled in even so.");
}

constexpr uint32_t COUNT = 40, SIZE = 100, DEPTH = 6;

flow flow_with(decltype(flow::handle) handle, void *context, bool with_credits = true)
{
    return {COUNT, SIZE, DEPTH, with_credits, handle, context};
}

int fill(void *, char *message, uint32_t number)
{
    payload_fill(message, SIZE, number);
    return 0;
}

// Takes one message, and only when the sender can go no further.
struct LazyReceiver {
    explicit LazyReceiver(Pair &ends) : pair(ends)
    {
        for (uint32_t i = 0; i < DEPTH; i++)
            raw_receive(pair.far, i, i * SIZE, SIZE);
        pair.observer->lazy = true;
        pair.observer->when_stuck = [this](ibv_cq *queue) {
            if (queue == pair.near.resources.receive_completions)
                take_one();
        };
    }

    void take_one()
    {
        if (taken == pair.observer->sends.size())
            return;
        sent_by_first = taken ? sent_by_first : pair.observer->sends.size();
        ibv_wc arrival = raw_wait(pair.far.resources.receive_completions);
        const char *message = pair.far.resources.buffer + arrival.wr_id * SIZE;
        good += arrival.byte_len == SIZE && payload_matches(message, SIZE, taken);
        taken++;
        raw_receive(pair.far, arrival.wr_id, arrival.wr_id * SIZE, SIZE);
        credits_lost += raw_send(pair.far, 0, 0) != IBV_WC_SUCCESS;
    }

    Pair &pair;
    size_t taken = 0, good = 0, sent_by_first = 0, credits_lost = 0;
};

// Makes each call of each verb fail in turn, until a flow is over without having made that call.
template <class Run> void fail_every_call(Run run)
{
    qp_settings settings = with_rnr_retry(0);
    settings.send_depth = 2;
    for (std::string function : {"ibv_post_send", "ibv_post_recv", "ibv_poll_cq"}) {
        for (size_t spared = 0;; spared++) {
            StrictPair pair(settings);
            pair.near.patience_ms = 1000;
            flow plan{3, SIZE, 2, true, fill, nullptr};
            int result = run(pair, plan, [&] { pair.observer->refuse(function, spared); });
            pair.expect_no_complaint();
            if (!pair.observer->refused.empty()) {
                EXPECT(result == 0, "A short flow should succeed: " << pair.reason());
                break;
            }
            EXPECT(result == (function == "ibv_poll_cq" ? -EIO : -REFUSAL),
                   "Call " << spared + 1 << " of " << function
                           << "() failed. The flow should end with that error.");
        }
    }
}

} // namespace

TEST_CASE("a send gathers its pieces and a receive scatters them", "[step1]")
{
    TESTING("describe(), submit_receive() or submit_send()");
    StrictPair pair;
    char *near = pair.near.resources.buffer, *far = pair.far.resources.buffer;
    std::memcpy(near + 500, "head", 5), std::memcpy(near, "and body", 9);
    piece out[] = {pair.near_piece(500, 4), pair.near_piece(0, 8)};
    piece in[] = {{far + 900, 7}, {far + 100, 50}};
    SUCCEEDS(pair, post_receive(&pair.far, 1ULL << 40, in, 2));
    SUCCEEDS(pair, post_send(&pair.near, 1ULL << 41, out, 2));
    EXPECT(pair.observer->sends.size() == 1, "The pieces should go as one message.");
    EXPECT(pair.observer->sends[0].request.opcode == IBV_WR_SEND,
           "Its opcode should be IBV_WR_SEND.");
    EXPECT(pair.observer->sends[0].request.send_flags & IBV_SEND_SIGNALED,
           "The send should ask for a completion, with IBV_SEND_SIGNALED.");

    ibv_wc sent = raw_wait(pair.near.resources.send_completions);
    EXPECT(sent.status == IBV_WC_SUCCESS,
           "The send failed: " << ibv_wc_status_str(sent.status)
                               << ". A piece needs its address, its length and the region's lkey.");
    ibv_wc received = raw_wait(pair.far.resources.receive_completions);
    EXPECT((sent.wr_id == 1ULL << 41 && received.wr_id == 1ULL << 40),
           "Each completion should carry its request's id.");
    EXPECT(received.byte_len == 12, "The message should be both pieces, end to end.");
    EXPECT(std::string(far + 900) + "|" + (far + 100) == "headand| body",
           "It should fill the receive's first piece, and go on in the second.");
}

TEST_CASE("a message may be empty, and a post may be refused", "[step1]")
{
    TESTING("submit_receive() or submit_send()");
    StrictPair pair;
    SUCCEEDS(pair, post_receive(&pair.far, 1, nullptr, 0));
    SUCCEEDS(pair, post_send(&pair.near, 2, nullptr, 0));
    ibv_wc received = raw_wait(pair.far.resources.receive_completions);
    EXPECT((received.status == IBV_WC_SUCCESS && received.byte_len == 0),
           "It should arrive, empty.");

    pair.observer->refuse_posts = ENOMEM;
    for (auto post : {post_receive, post_send})
        EXPECT(post(&pair.near, 0, nullptr, 0) == -ENOMEM,
               "A post returns a positive errno, which should be passed on as a negative one.");
}

TEST_CASE("polling takes completions in order and knows a failed one", "[step2]")
{
    TESTING("poll_once() or wait_polling()");
    check_waiter(wait_polling);
}

TEST_CASE("polling goes on until a completion comes", "[step2]")
{
    TESTING("wait_polling()");
    StrictPair pair;
    pair.observer->lazy = true;
    raw_receive(pair.far, 0, 0, 0);
    SUCCEEDS(pair, post_send(&pair.near, 5, nullptr, 0));
    pair.observer->stall();
    SUCCEEDS(pair,
             wait_polling(&pair.near, pair.near.resources.send_completions, &pair.completion));
    EXPECT(pair.completion.wr_id == 5,
           "It should return the completion from the queue it is given.");
}

TEST_CASE("sleeping takes completions in order and knows a failed one", "[step3]")
{
    TESTING("wait_sleeping()");
    check_waiter(wait_sleeping);
}

TEST_CASE("a sleeper is woken, whatever events are left over", "[step3]")
{
    TESTING("wait_sleeping()");
    StrictPair pair;
    // An event from each queue, whose completions are taken without it.
    for (ibv_cq *queue :
         {pair.near.resources.send_completions, pair.near.resources.receive_completions})
        ibv_req_notify_cq(queue, 0);
    raw_receive(pair.far, 0, 0, 0), raw_send(pair.near, 0, 0);
    raw_receive(pair.near, 0, 0, 0), raw_send(pair.far, 0, 0);
    raw_wait(pair.near.resources.receive_completions);

    pair.near.patience_ms = 2000;
    for (uint64_t id = 1; id <= 3; id++) {
        bool slept = false;
        raw_receive(pair.near, id, 0, 0);
        pair.observer->polls = 0;
        pair.observer->before_sleep = [&] {
            if (!std::exchange(slept, true))
                raw_send(pair.far, 0, 0);
        };
        int result = pair.sleep_for_message();
        pair.expect_no_complaint();
        EXPECT(slept, "With no completion there, it should sleep in poll(). An event alone is no "
                      "completion.");
        EXPECT(
            !result,
            "A message came while it slept, and it did not wake. Each ibv_req_notify_cq() "
            "is good for one event, so ask again before every sleep, and with solicited_only 0.");
        EXPECT(pair.completion.wr_id == id, "It should return that message's completion.");
        EXPECT(pair.observer->polls < 20, "It should poll only a few times.");
    }
}

TEST_CASE("events that bring nothing do not put off the deadline", "[step3]")
{
    TESTING("wait_sleeping()");
    StrictPair pair;
    pair.near.patience_ms = BRIEF_MS;
    std::optional<deadline> latest; // its own was set earlier, so has passed when this one has
    int sleeps_after = 0;
    pair.observer->before_sleep = [&] {
        latest = latest.value_or(deadline_in(BRIEF_MS));
        if (deadline_passed(*latest) && ++sleeps_after > 1)
            return;
        ibv_req_notify_cq(pair.near.resources.send_completions, 0);
        raw_receive(pair.far, 0, 0, 0), raw_send(pair.near, 0, 0);
        raw_wait(pair.far.resources.receive_completions);
    };
    int result = pair.sleep_for_message();
    // One sleep may have been decided on just in time.
    EXPECT(sleeps_after <= 1,
           "It went back to sleep after patience_ms had passed. Set the "
           "deadline once, or the other queue's events keep it waiting for ever.");
    EXPECT(result == -ETIMEDOUT, "With nothing to come, it should give -ETIMEDOUT.");
}

TEST_CASE("a completion that comes just before the request for an event is not missed", "[step3]")
{
    TESTING("wait_sleeping()");
    StrictPair pair;
    bool sent = false;
    raw_receive(pair.near, 1, 0, 0);
    pair.observer->before_arming = [&] {
        if (!std::exchange(sent, true))
            raw_send(pair.far, 0, 0);
    };
    pair.near.patience_ms = 1000;
    EXPECT(
        !pair.sleep_for_message(),
        "The completion came just before ibv_req_notify_cq(), so it brings no event. Poll between "
        "that call and the sleep.");
}

TEST_CASE("a sleeper passes on the failure of a verb", "[step3]")
{
    TESTING("wait_sleeping()");
    StrictPair pair;
    pair.near.patience_ms = 1000;
    pair.observer->refuse("ibv_req_notify_cq");
    int result = pair.sleep_for_message();
    EXPECT((result < 0 && result != -ETIMEDOUT),
           "ibv_req_notify_cq() failed, so no event can come. That should be an error, at once.");

    raw_receive(pair.near, 0, 0, 0);
    pair.observer->before_sleep = [&] { raw_send(pair.far, 0, 0); };
    pair.observer->refuse("ibv_get_cq_event");
    result = pair.sleep_for_message();
    EXPECT((!pair.observer->refused.empty() || (result < 0 && result != -ETIMEDOUT)),
           "ibv_get_cq_event() failed, and that should be an error.");
}

TEST_CASE("a sender with credits never finds the receiver not ready", "[step4]")
{
    TESTING("flow_send() or take_credit()");
    qp_settings settings = with_rnr_retry(0);
    settings.send_depth = 4;
    StrictPair pair(settings);
    flow plan = flow_with(fill, nullptr);
    SUCCEEDS(pair, flow_prepare(&pair.near, &plan, false));
    LazyReceiver receiver(pair);
    int result = flow_send(&pair.near, &plan);
    pair.expect_no_complaint();
    EXPECT(!receiver.credits_lost,
           "A credit found no receive. Post one again for each that is used.");
    EXPECT(!result, "The receiver has "
                        << DEPTH
                        << " receives, and sends a credit only when the sender waits for one. "
                        << "The flow ended with: " << pair.reason());
    EXPECT(receiver.sent_by_first == DEPTH,
           "The sender should spend all its credits before it waits for one.");
    EXPECT(pair.observer->most_in_flight == 4,
           "It should use all its slots before it waits for one.");
    EXPECT(receiver.taken == COUNT, "When it returns, every credit should have come back.");
    EXPECT(receiver.good == COUNT, "Every message should arrive whole, and in order.");
    EXPECT(pair.observer->sends_released == COUNT,
           "When it returns, every send should have completed.");
    EXPECT(pair.observer->receives.size() == DEPTH, "Its receives should all be posted again.");
    for (const PostedSend &send : pair.observer->sends)
        EXPECT(send.entries.at(0).addr - uintptr_t(pair.near.resources.buffer) < 4 * SIZE,
               "The sender's buffer need hold only settings.send_depth slots.");
}

TEST_CASE("a sender needs no more than one slot", "[step4]")
{
    TESTING("flow_send()");
    qp_settings settings = with_rnr_retry(0);
    settings.send_depth = 1, settings.buffer_size = SIZE;
    StrictPair pair(settings);
    flow plan{3, SIZE, DEPTH, true, fill, nullptr};
    SUCCEEDS(pair, flow_prepare(&pair.near, &plan, false));
    LazyReceiver receiver(pair);
    SUCCEEDS(pair, flow_send(&pair.near, &plan));
    EXPECT(receiver.good == plan.count, "Every message should arrive whole, and in order.");
}

TEST_CASE("a receiver gives a credit only for a receive that is posted", "[step4]")
{
    TESTING("flow_receive()");
    static uint32_t handled;
    auto use = [](void *context, char *message, uint32_t number) {
        auto *ends = static_cast<StrictPair *>(context);
        Observer &observer = *ends->observer;
        uint64_t slot = uint64_t(message - ends->near.resources.buffer) / SIZE;
        if (std::count(observer.receives.begin(), observer.receives.end(), slot))
            observer.complaint = "A slot was posted again before its message had been handled.";
        handled += number == handled && payload_matches(message, SIZE, number);
        return 0;
    };
    for (bool with_credits : {true, false}) {
        StrictPair pair;
        handled = 0;
        flow plan = flow_with(use, &pair, with_credits);
        SUCCEEDS(pair, flow_prepare(&pair.near, &plan, true));
        uint32_t sent = 0;
        pair.observer->lazy = true;
        pair.observer->when_stuck = [&](ibv_cq *queue) {
            while (queue == pair.near.resources.receive_completions &&
                   sent < std::min(COUNT, handled + 3)) {
                payload_fill(pair.far.resources.buffer, SIZE, sent++);
                raw_send(pair.far, 0, SIZE);
            }
        };
        pair.observer->before_send = [&] {
            if (pair.observer->receives.size() < DEPTH)
                pair.observer->complaint = "A credit went out before its receive was posted again.";
            ibv_wc earlier;
            ibv_poll_cq(pair.far.resources.receive_completions, 1, &earlier);
            raw_receive(pair.far, 0, 0, 0);
        };
        SUCCEEDS(pair, flow_receive(&pair.near, &plan));
        EXPECT(handled == COUNT, "Each message should be handled once, in order, with its number.");
        EXPECT(pair.observer->sends.size() == COUNT * with_credits,
               "There should be one credit for each message, or none in a flow without credits.");
        EXPECT(pair.observer->sends_released == pair.observer->sends.size(),
               "Each should have completed.");
        EXPECT(pair.observer->receives.size() == DEPTH, "The receives should all be posted again.");
        for (const PostedSend &credit : pair.observer->sends)
            EXPECT(credit.entries.empty(), "A credit should be an empty message.");

        static_assert(COUNT % DEPTH != 0);
        INFO("A second flow begins in the slot where the first left off. A completion's wr_id says "
             "which.");
        handled = sent = 0;
        SUCCEEDS(pair, flow_receive(&pair.near, &plan));
        EXPECT(handled == COUNT, "Each of its messages should be handled too.");
    }
}

TEST_CASE("a flow without credits just sends, and a handler's error ends a flow", "[step4]")
{
    TESTING("flow_send() or flow_receive()");
    StrictPair pair;
    flow plan = flow_with(fill, nullptr, false);
    plan.count = DEPTH + 2;
    for (uint32_t i = 0; i < plan.count; i++)
        raw_receive(pair.far, i, i * SIZE, SIZE);
    pair.near.patience_ms = 2000;
    SUCCEEDS(pair, flow_send(&pair.near, &plan));
    EXPECT(pair.observer->sends_released == plan.count, "Every send should have completed.");

    plan.handle = [](void *, char *, uint32_t) { return -EBADMSG; };
    EXPECT(flow_receive(&pair.far, &plan) == -EBADMSG, "flow_receive() should pass the error on.");
    EXPECT(flow_send(&pair.near, &plan) == -EBADMSG, "flow_send() should pass the error on.");
    EXPECT(pair.observer->sends.size() == plan.count,
           "flow_send() should not send a message that the handler could not fill.");
}

TEST_CASE("whichever verb of a sender fails, the flow ends with its error", "[step4]")
{
    TESTING("flow_send() or take_credit()");
    fail_every_call([](StrictPair &pair, const flow &plan, auto refuse) {
        SUCCEEDS(pair, flow_prepare(&pair.near, &plan, false));
        LazyReceiver receiver(pair);
        refuse();
        return flow_send(&pair.near, &plan);
    });
}

TEST_CASE("whichever verb of a receiver fails, the flow ends with its error", "[step4]")
{
    TESTING("flow_receive()");
    fail_every_call([](StrictPair &pair, const flow &plan, auto refuse) {
        SUCCEEDS(pair, flow_prepare(&pair.near, &plan, true));
        for (uint32_t credit = 0; credit < plan.count; credit++)
            raw_receive(pair.far, 0, 0, 0);
        uint32_t sent = 0;
        pair.observer->when_stuck = [&](ibv_cq *queue) {
            if (queue == pair.near.resources.receive_completions && sent++ < plan.count)
                raw_send(pair.far, 0, SIZE);
        };
        refuse();
        return flow_receive(&pair.near, &plan);
    });
}
