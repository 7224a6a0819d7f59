// A server and its peers in one thread, on the real device. The code under test gets `server`, and
// the test plays the peers with verbs of its own.
#pragma once

#include "302-qp-states/tests/pair.hpp"
#include "posts.hpp"
extern "C" {
#include "removal.h"
}

#include <deque>

constexpr uint32_t SIZE = 1000, QKEY = 0x1234567;
constexpr int PATIENT_MS = 3000;

struct Scene {
    Scene(scheme kind, uint32_t queue_pairs, uint32_t depth, uint32_t message_size = SIZE)
        : settings{kind, queue_pairs, depth, (depth + 1) / 2, message_size, 2, QKEY}
    {
        if (kind == SHARED_QUEUE && pair.device.limits.max_srq == 0)
            skip_test("the device has no shared receive queues");
    }
    ~Scene()
    {
        pair.observer->acknowledge_the_rest();
        for (ibv_ah *handle : handles)
            ibv_destroy_ah(handle);
        for (connection &peer : peers)
            connection_destroy(&peer);
        endpoint_destroy(&server);
    }
    Scene(const Scene &) = delete;
    Scene &operator=(const Scene &) = delete;

    // With datagrams, there are two peers.
    void start()
    {
        SUCCEEDS(*this, endpoint_create(&server, &pair.device, settings));
        server.patience_ms = PATIENT_MS;
        for (uint32_t i = 0; server.has_wr_calls && i < settings.queue_pairs; i++)
            posts.watch_calls(ibv_qp_to_qp_ex(server.ends[i].qp));
        bool connects = settings.scheme != DATAGRAMS;
        for (uint32_t i = 0; i < (connects ? settings.queue_pairs : 2); i++) {
            connection &peer = peers.emplace_back();
            EXPECT_SUCCESS(connection_create(&peer, &pair.device, qp_defaults()), peer.reason);
            if (connects)
                connect(peer, server.ends[i]);
            else
                turn_to_datagrams(peer);
        }
    }

    static void connect(connection &peer, connection &end)
    {
        peer.theirs = end.mine, end.theirs = peer.mine;
        EXPECT_SUCCESS(qp_to_init(&peer), peer.reason);
        for (auto transition : {qp_to_rtr, qp_to_rts})
            for (connection *each : {&peer, &end})
                EXPECT_SUCCESS(transition(each), each->reason);
    }

    void turn_to_datagrams(connection &peer)
    {
        ibv_qp_init_attr wanted{.send_cq = peer.resources.send_completions,
                                .recv_cq = peer.resources.receive_completions,
                                .cap = {4, 4, 1, 1, 0},
                                .qp_type = IBV_QPT_UD};
        ibv_destroy_qp(peer.qp);
        REQUIRE((peer.qp = ibv_create_qp(peer.resources.domain, &wanted)));
        peer.mine.qpn = peer.qp->qp_num;
        ibv_qp_attr attributes{.qp_state = IBV_QPS_INIT, .qkey = QKEY};
        attributes.port_num = pair.device.number;
        for (int mask : {IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY, 0, int(IBV_QP_SQ_PSN)}) {
            REQUIRE(!ibv_modify_qp(peer.qp, &attributes, IBV_QP_STATE | mask));
            attributes.qp_state = ibv_qp_state(attributes.qp_state + 1);
        }
        ibv_ah_attr path{.grh = {pair.device.gid.gid, 0, uint8_t(pair.device.gid.gid_index), 64, 0},
                         .dlid = pair.device.attributes.lid,
                         .is_global =
                             pair.device.attributes.link_layer == IBV_LINK_LAYER_ETHERNET ||
                             pair.device.attributes.flags & IBV_QPF_GRH_REQUIRED,
                         .port_num = pair.device.number};
        REQUIRE(handles.emplace_back(ibv_create_ah(peer.resources.domain, &path)));
    }

    // It asserts nothing, so that it can run inside C code.
    bool send(size_t from, uint64_t number, uint32_t length = SIZE, uint32_t qkey = QKEY)
    {
        connection &peer = peers[from];
        payload_fill(peer.resources.buffer, length, number);
        ibv_sge entry = entry_at(peer, 0, length);
        ibv_send_wr request{0, nullptr, &entry, length > 0, IBV_WR_SEND, IBV_SEND_SIGNALED}, *no;
        if (settings.scheme == DATAGRAMS)
            request.wr.ud = {handles[from], server.ends[0].mine.qpn, qkey};
        sent++;
        return !ibv_post_send(peer.qp, &request, &no) &&
               raw_wait(peer.resources.send_completions).status == IBV_WC_SUCCESS;
    }

    void deliver(size_t from, uint64_t number, uint32_t length = SIZE)
    {
        EXPECT(send(from, number, length),
               "Peer " << from << " should find a receive posted for its message.");
    }

    // Without tending, so that a test chooses when that happens.
    int try_take(message &taken)
    {
        std::memset(&taken, 0xA5, sizeof taken);
        spin patience{PATIENT_MS};
        int result;
        while ((result = message_take(&server, &taken)) == -EAGAIN && spin_again(&patience))
            continue;
        expect_no_complaint();
        if (result != -EAGAIN) {
            EXPECT((taken.slot < server.slots && taken.slot == taken.completion.wr_id),
                   "message->slot should be the completion's wr_id, even if the receive failed. "
                   "Otherwise that slot is lost to every peer.");
            posts.posted.erase(taken.slot);
            posts.held.insert(taken.slot);
        }
        return result;
    }

    message take(uint64_t number, uint32_t length = SIZE)
    {
        message taken;
        int result = try_take(taken);
        EXPECT(result == 0, "A message of " << length
                                            << " bytes should arrive. Is the receive long "
                                            << "enough? " << reason());
        EXPECT(taken.length == length, "message->length should be what the sender sent.");
        EXPECT(payload_matches(taken.at, length, number),
               "message->at should point at the sender's first byte.");
        return taken;
    }

    void release(const message &taken)
    {
        posts.held.erase(taken.slot);
        SUCCEEDS(*this, message_release(&server, &taken));
    }

    bool has_event(int milliseconds) const
    {
        return becomes_readable(pair.device.context->async_fd, deadline_in(milliseconds));
    }

    // False if every receive is used up, and no event comes to put that right.
    bool gets_a_receive()
    {
        while (posts.count == sent && has_event(PATIENT_MS))
            SUCCEEDS(*this, shared_queue_tend(&server));
        return posts.count > sent;
    }

    std::string reason() const { return server.reason; }

    void expect_no_complaint() const { pair.expect_no_complaint(); }

    Pair pair; // for its device and its observer
    Posts posts{*pair.observer};
    endpoint_settings settings;
    endpoint server{};
    std::deque<connection> peers;
    std::vector<ibv_ah *> handles; // the peers' come first
    size_t sent = 0, handled = 0;
};

// Sends from the server's second send slot, to a peer that is ready for it.
inline void expect_to_reach(Scene &scene, size_t peer, const destination *to,
                            uint32_t length = SIZE)
{
    connection &far = scene.peers[peer];
    uint32_t header = to ? 40 : 0, slot = 99;
    REQUIRE(!raw_receive(far, TEST_S_OWN, 0, 8192));
    payload_fill(send_slot(&scene.server, 1), length, 77 + peer);
    SUCCEEDS(scene, message_send(&scene.server, to ? 0 : uint32_t(peer), to, 1, length));
    EXPECT(endpoint_wait_sent(&scene.server, &slot) == 0,
           "The send should be signalled, and succeed: " << scene.reason());
    EXPECT(slot == 1, "Its wr_id should be the slot, and be set before ibv_wr_send().");
    ibv_wc completion = raw_wait(far.resources.receive_completions);
    EXPECT(completion.status == IBV_WC_SUCCESS,
           "It should reach peer " << peer << ". Are the queue pair, the QPN and the Q_Key right?");
    EXPECT((completion.byte_len == header + length &&
            payload_matches(far.resources.buffer + header, length, 77 + peer)),
           "It should be the first `length` bytes of the send_slot().");
}

inline destination way_to(Scene &scene, const card &peer)
{
    destination to;
    std::memset(&to, 0xA5, sizeof to);
    SUCCEEDS(scene, destination_from_card(&scene.server, &peer, &to));
    scene.handles.push_back(to.handle);
    return to;
}
