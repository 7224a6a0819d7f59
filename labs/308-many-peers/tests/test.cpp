#include "scene.hpp"

namespace
{

void expect_sender(const Scene &scene, const message &taken, size_t peer)
{
    EXPECT(taken.completion.qp_num == scene.server.ends[peer].mine.qpn,
           "message->completion should be the completion, whose qp_num tells the peers apart.");
}

// Peer 0 sends more than a slot holds.
void break_a_connection(Scene &scene)
{
    REQUIRE(!scene.send(0, 1, SIZE + 1));
    message failed;
    EXPECT(scene.try_take(failed) == -ECONNRESET, "A failed receive should give -ECONNRESET.");
    EXPECT(scene.server.reason[0], "There should be a reason.");
    expect_sender(scene, failed, 0);
    scene.release(failed);
}

void use_up(Scene &scene, std::vector<message> &held)
{
    for (uint64_t number = 0; scene.sent < scene.posts.count; number++) {
        scene.deliver(number % scene.peers.size(), number);
        held.push_back(scene.take(number));
    }
}

void release_all(Scene &scene, std::vector<message> &held)
{
    for (; !held.empty(); held.pop_back())
        scene.release(held.back());
}

} // namespace

TEST_CASE("each peer's messages land in that peer's slots", "[step1]")
{
    TESTING("post_slot() or take_completion()");
    Scene scene(QUEUE_EACH, 3, 2);
    scene.start();
    message none;
    EXPECT(message_take(&scene.server, &none) == -EAGAIN, "With no message it should be -EAGAIN.");
    for (uint32_t number = 0; number < 15; number++) {
        uint32_t peer = 2 - number % 3, length = number % 2 ? SIZE : number;
        scene.deliver(peer, number, length);
        message taken = scene.take(number, length);
        EXPECT(taken.slot / 2 == peer, "Slots 0 and 1 belong to ends[0], 2 and 3 to ends[1].");
        expect_sender(scene, taken, peer);
        scene.release(taken);
    }
}

TEST_CASE("a slot is the caller's until its message is released", "[step1]")
{
    TESTING("post_slot()");
    Scene scene(QUEUE_EACH, 1, 2);
    scene.start();
    scene.deliver(0, 100);
    message kept = scene.take(100);
    for (uint64_t number = 0; number < 4; number++) {
        scene.deliver(0, number);
        scene.release(scene.take(number));
    }
    EXPECT(payload_matches(kept.at, SIZE, 100), "A message that is kept should not change.");
    scene.posts.refusal = ENOSPC;
    EXPECT(
        message_release(&scene.server, &kept) == -ENOSPC,
        "ibv_post_recv() returns a positive errno, which should be passed on as a negative one.");
}

TEST_CASE("a peer that fails does not stop the others", "[step1]")
{
    TESTING("take_completion()");
    Scene scene(QUEUE_EACH, 2, 1);
    scene.start();
    break_a_connection(scene);
    scene.deliver(1, 2);
    scene.take(2);
}

TEST_CASE("a poll that fails gives no message", "[step1]")
{
    TESTING("take_completion()");
    Scene scene(QUEUE_EACH, 1, 1);
    scene.start();
    scene.deliver(0, 1);
    scene.pair.observer->refuse("ibv_poll_cq");
    message none;
    int result = -EAGAIN;
    for (spin patience{PATIENT_MS}; !scene.pair.observer->refused.empty() && spin_again(&patience);)
        result = message_take(&scene.server, &none);
    EXPECT(result == -EIO, "A negative count from ibv_poll_cq() should give -EIO.");
}

TEST_CASE("more peers than slots share one queue", "[step2]")
{
    TESTING("shared_queue_create(), refill() or take_event()");
    Scene scene(SHARED_QUEUE, 5, 3);
    scene.start();
    EXPECT(
        (scene.posts.shared_size.max_wr >= 3 && scene.posts.shared_size.max_sge >= 1),
        "The queue should hold settings.depth receives of one entry. Only some devices round up.");
    EXPECT(scene.posts.count == 3, "At first, every slot should be posted.");
    EXPECT(scene.posts.armed_at == 2, "The event should be armed at settings.limit.");
    for (uint32_t number = 0; number < 20; number++) {
        EXPECT(scene.gets_a_receive(), "The queue has run dry. The limit event comes only once for "
                                       "each arming, so each refill should arm it again.");
        scene.deliver(number % 5, number);
        message taken = scene.take(number);
        expect_sender(scene, taken, number % 5);
        scene.release(taken);
    }
}

TEST_CASE("spare slots wait for the limit event, and are then all posted", "[step2]")
{
    TESTING("refill() or take_event()");
    Scene scene(SHARED_QUEUE, 2, 8);
    scene.start();
    if_it_hangs("shared_queue_tend() should not wait for an event.");
    for (uint64_t number = 0; number < 3; number++) {
        scene.deliver(number % 2, number);
        scene.release(scene.take(number));
        SUCCEEDS(scene, shared_queue_tend(&scene.server));
    }
    EXPECT(scene.posts.count == 8, "The queue is not low yet, so nothing should be posted.");
    std::vector<message> held;
    use_up(scene, held);
    release_all(scene, held);
    EXPECT(scene.gets_a_receive(), "The limit event should lead to a refill.");
    EXPECT((scene.posts.posted.size() == 8 && scene.server.spares == 0),
           "A refill should post every spare slot, and take it off the list.");
    EXPECT((!scene.server.is_low && scene.server.refills == 2),
           "A refill should clear is_low, and be counted.");
}

TEST_CASE("an event that finds no spare slot is not forgotten", "[step2]")
{
    TESTING("refill()");
    Scene scene(SHARED_QUEUE, 2, 4);
    scene.start();
    std::vector<message> held;
    use_up(scene, held);
    EXPECT(scene.has_event(PATIENT_MS), "The limit event should have been armed.");
    SUCCEEDS(scene, shared_queue_tend(&scene.server));
    release_all(scene, held);
    EXPECT(scene.gets_a_receive(),
           "The event came while we held every slot. An empty queue raises no other, so it should "
           "stay is_low until there is a slot to post.");
}

TEST_CASE("peers that empty the queue during a refill still raise the event", "[step2]")
{
    TESTING("refill()");
    Scene scene(SHARED_QUEUE, 2, 4);
    scene.start();
    std::vector<message> held;
    use_up(scene, held);
    release_all(scene, held);
    size_t snatched = 0;
    scene.posts.before_arming = [&] {
        while (scene.sent < scene.posts.count && scene.send(0, snatched))
            snatched++;
    };
    EXPECT(scene.has_event(PATIENT_MS), "The limit event should have been armed.");
    SUCCEEDS(scene, shared_queue_tend(&scene.server));
    for (uint64_t number = 0; number < snatched; number++)
        scene.release(scene.take(number));
    EXPECT(scene.gets_a_receive(),
           "The peers took every receive just before the event was armed, and now it cannot come. "
           "Arm first, and then post.");
}

TEST_CASE("the slot of a failed receive goes back to the other peers", "[step2]")
{
    TESTING("take_completion() or take_event()");
    Scene scene(SHARED_QUEUE, 2, 1);
    scene.start();
    break_a_connection(scene);
    EXPECT(scene.gets_a_receive(),
           "The broken queue pair raises events too. They should be acknowledged and ignored.");
    scene.deliver(1, 2);
    scene.take(2);
}

TEST_CASE("a refused refill is an error, and loses no slot", "[step2]")
{
    TESTING("refill()");
    Scene scene(SHARED_QUEUE, 1, 2);
    scene.start();
    std::vector<message> held;
    use_up(scene, held);
    release_all(scene, held);
    EXPECT(scene.has_event(PATIENT_MS), "The limit event should have been armed.");
    scene.posts.refusal = ENOSPC;
    EXPECT(shared_queue_tend(&scene.server) == -ENOSPC,
           "The error of ibv_post_srq_recv() should be passed on.");
    EXPECT(scene.server.spares == 2, "A slot that was not posted should still be spare.");
    scene.posts.refusal = 0;
    scene.pair.observer->refuse("ibv_modify_srq");
    EXPECT(shared_queue_tend(&scene.server) == -REFUSAL,
           "The error of ibv_modify_srq() should be passed on. The queue should still be is_low.");
}

TEST_CASE("a shared queue that cannot be made is an error", "[step2]")
{
    TESTING("shared_queue_create()");
    Scene scene(SHARED_QUEUE, 1, 2);
    scene.pair.observer->refuse("ibv_create_srq");
    EXPECT(endpoint_create(&scene.server, &scene.pair.device, scene.settings) == -REFUSAL,
           "ibv_create_srq() gave NULL, so the result should be its negative errno.");
}

TEST_CASE("every event is acknowledged, and only the queue's failure is an error", "[step2]")
{
    TESTING("take_event()");
    for (ibv_event_type type : {IBV_EVENT_SRQ_ERR, IBV_EVENT_PORT_ACTIVE}) {
        INFO("The event was \"" << ibv_event_type_str(type) << "\".");
        Scene scene(SHARED_QUEUE, 1, 2);
        scene.start();
        std::vector<message> held;
        use_up(scene, held);
        EXPECT(scene.has_event(PATIENT_MS), "The limit event should have been armed.");
        scene.pair.observer->refuse("ibv_get_async_event");
        EXPECT(shared_queue_tend(&scene.server) < 0,
               "ibv_get_async_event() failed, and gave none.");
        scene.pair.observer->forge = [&](ibv_async_event &event) { event.event_type = type; };
        int result = shared_queue_tend(&scene.server);
        scene.expect_no_complaint();
        EXPECT(result == (type == IBV_EVENT_SRQ_ERR ? -EIO : 0),
               "IBV_EVENT_SRQ_ERR should give -EIO, and no other event an error.");
        EXPECT(!scene.server.is_low, "Only the limit event means that the queue is_low.");
    }
}

TEST_CASE("one queue pair takes datagrams from any peer, behind a header", "[step3]")
{
    TESTING("datagram_start(), datagram_room() or skip_header()");
    Scene scene(DATAGRAMS, 1, 2);
    scene.start();
    EXPECT(state_of(scene.server.ends[0]) == IBV_QPS_RTS, "The queue pair should be in RTS.");
    uint64_t number = 0;
    for (uint32_t length : {1U, 0U, 39U, 41U, SIZE - 39, SIZE}) {
        size_t peer = ++number % 2;
        scene.deliver(peer, number, length);
        message taken = scene.take(number, length);
        REQUIRE(taken.completion.src_qp == scene.peers[peer].mine.qpn);
        scene.release(taken);
    }
}

TEST_CASE("a datagram with another Q_Key is dropped", "[step3]")
{
    TESTING("datagram_start()");
    Scene scene(DATAGRAMS, 1, 2);
    scene.start();
    const connection &end = scene.server.ends[0];
    EXPECT(scene.pair.passed(end, IBV_QPS_INIT).qkey == QKEY, "The Q_Key should be settings.qkey.");
    EXPECT(scene.pair.passed(end, IBV_QPS_RTS).sq_psn == end.mine.psn,
           "sq_psn should be mine.psn.");
    REQUIRE(scene.send(0, 1, SIZE, QKEY + 1));
    scene.deliver(0, 2);
    scene.take(2);
}

TEST_CASE("a datagram queue pair starts on our port, or says why it cannot", "[step3]")
{
    TESTING("datagram_start()");
    Scene scene(DATAGRAMS, 1, 1);
    for (size_t spared = 0; spared < 3; spared++) {
        scene.pair.observer->refuse("ibv_modify_qp", spared);
        EXPECT(endpoint_create(&scene.server, &scene.pair.device, scene.settings) == -REFUSAL,
               "Transition " << spared + 1 << " was refused. Its errno should be the result.");
    }
    scene.start();
    scene.pair.observer->pretend_modify = true;
    scene.pair.device.number = 2; // the observer holds every transition to this
    SUCCEEDS(scene, datagram_start(&scene.server, &scene.server.ends[0]));
}

TEST_CASE("the path to a card suits the link layer, and can cross a router", "[step4]")
{
    TESTING("destination_from_card()");
    Scene scene(DATAGRAMS, 1, 1);
    scene.start();
    port &own = scene.pair.device;
    own.number = 2, own.gid.gid_index = 5; // the observer holds every path to these
    card far_away{.qpn = 7, .lid = 0x1112, .gid = {{0x20, 0x01, 0x0D, 0xB8}}, .mtu = IBV_MTU_1024};
    far_away.gid.raw[15] = 9;
    const ibv_ah_attr &path = scene.pair.observer->last_path;
    const std::pair<uint8_t, uint8_t> links[] = {{IBV_LINK_LAYER_INFINIBAND, 0},
                                                 {IBV_LINK_LAYER_INFINIBAND, IBV_QPF_GRH_REQUIRED},
                                                 {IBV_LINK_LAYER_ETHERNET, 0}};
    for (const auto &[layer, flags] : links) {
        own.attributes.link_layer = layer, own.attributes.flags = flags;
        scene.pair.observer->refuse("ibv_create_ah");
        destination to;
        int result = destination_from_card(&scene.server, &far_away, &to);
        scene.expect_no_complaint();
        EXPECT(result == -REFUSAL, "With no handle, the result should be the negative errno.");
        EXPECT((path.dlid == far_away.lid || layer == IBV_LINK_LAYER_ETHERNET),
               "dlid is the card's LID.");
        EXPECT(+path.sl == 0, "Nothing has asked for a service level, so it should be 0.");
        if (path.is_global) {
            EXPECT(!std::memcmp(&path.grh.dgid, &far_away.gid, sizeof far_away.gid),
                   "dgid is the card's GID.");
            EXPECT(+path.grh.hop_limit == 64, "The hop limit should be HOP_LIMIT.");
        }
    }
}

TEST_CASE("one queue pair sends to any peer, by the ibv_wr_ calls", "[step4]")
{
    TESTING("destination_from_card(), post_by_calls() or post_message()");
    Scene scene(DATAGRAMS, 1, 1);
    scene.start();
    for (size_t peer : {1, 0}) {
        destination to = way_to(scene, scene.peers[peer].mine);
        expect_to_reach(scene, peer, &to);
    }
    EXPECT((scene.posts.struct_sends == 0 || !scene.server.has_wr_calls),
           "This endpoint has_wr_calls, so they should be used.");
    scene.pair.observer->refuse(scene.server.has_wr_calls ? "ibv_wr_complete" : "ibv_post_send");
    destination to = way_to(scene, scene.peers[0].mine);
    EXPECT(message_send(&scene.server, 0, &to, 0, 1) == -REFUSAL,
           "A refused send should give its negative errno.");
    EXPECT(message_send(&scene.server, 0, &to, 0, SIZE + 1) == -EMSGSIZE,
           "A datagram should also be no longer than settings.message_size.");
}

TEST_CASE("a reply goes back to a datagram's sender", "[step4]")
{
    TESTING("destination_from_message()");
    Scene scene(DATAGRAMS, 1, 2);
    scene.start();
    for (size_t peer : {1, 0}) {
        scene.deliver(peer, peer);
        message taken = scene.take(peer);
        destination back{};
        EXPECT(
            destination_from_message(&scene.server, &taken, &back) == 0,
            "The header is at the start of its own slot, before message->at: " << scene.reason());
        scene.handles.push_back(back.handle);
        EXPECT(back.qpn == scene.peers[peer].mine.qpn,
               "The sender's QPN is the completion's src_qp. qp_num is our own.");
        EXPECT(back.longest == 128U << scene.pair.device.attributes.active_mtu,
               "`longest` should be our port's active MTU, in bytes.");
        expect_to_reach(scene, peer, &back);

        scene.pair.observer->refuse("ibv_create_ah");
        uint8_t number = std::exchange(scene.pair.device.number, 2);
        int result = destination_from_message(&scene.server, &taken, &back);
        scene.pair.device.number = number;
        scene.expect_no_complaint();
        EXPECT(result == -REFUSAL, "With no handle, the result should be the negative errno.");
        // On one port all headers are alike, and the next message must not get by on this one's.
        std::memset(receive_slot(&scene.server, taken.slot), 0, sizeof(ibv_grh));
    }
}

TEST_CASE("a datagram is at most one packet, of the smaller MTU", "[step4]")
{
    TESTING("destination_from_card() or post_message()");
    Scene scene(DATAGRAMS, 1, 1, 8192);
    scene.start();
    for (ibv_mtu theirs : {IBV_MTU_256, IBV_MTU_4096}) {
        card peer = scene.peers[0].mine;
        peer.mtu = theirs;
        ibv_mtu &ours = scene.pair.device.attributes.active_mtu;
        ours = std::min(ours, IBV_MTU_1024);
        uint32_t longest = 128U << std::min(theirs, ours);
        destination to = way_to(scene, peer);
        EXPECT(to.longest == longest, "`longest` should be the smaller of the two MTUs, in bytes.");
        expect_to_reach(scene, 0, &to, longest);
        EXPECT(message_send(&scene.server, 0, &to, 0, longest + 1) == -EMSGSIZE,
               "A datagram is never cut into packets, so one byte more should give -EMSGSIZE.");
    }
}

TEST_CASE("a connection needs no destination, and a message must fit its slot", "[step4]")
{
    TESTING("post_by_calls() or post_message()");
    Scene scene(QUEUE_EACH, 2, 1, 6000);
    scene.start();
    expect_to_reach(scene, 1, nullptr, 6000);
    expect_to_reach(scene, 0, nullptr, 1);
    expect_to_reach(scene, 0, nullptr, 0);
    EXPECT(message_send(&scene.server, 0, nullptr, 0, 6001) == -EMSGSIZE,
           "More than settings.message_size should give -EMSGSIZE.");
}

TEST_CASE("a driver without the ibv_wr_ calls sends all the same", "[step4]")
{
    TESTING("post_message()");
    Scene scene(DATAGRAMS, 1, 1);
    verbs_get_ctx(scene.pair.device.context)->create_qp_ex = nullptr;
    scene.start();
    destination to = way_to(scene, scene.peers[0].mine);
    expect_to_reach(scene, 0, &to);
    EXPECT(scene.posts.struct_sends == 1, "It should be posted with post_as_struct().");
    scene.pair.observer->refuse("ibv_post_send");
    EXPECT(message_send(&scene.server, 0, &to, 0, 1) == -REFUSAL,
           "A refused send should give its negative errno.");
}
