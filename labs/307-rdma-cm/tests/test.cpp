// Step 4: waiting on a connection, ending it, and leaving nothing behind whatever has failed.
#include "scene.hpp"

#include <csignal>

namespace
{

void expect_nothing_left(Scene &scene, const std::string &when)
{
    for (int twice = 0; twice < 2; twice++) {
        cm_close(&scene.taken);
        cm_close(&scene.near);
        scene.expect_no_complaint();
    }
    EXPECT(scene.ledger.what_is_left().empty(),
           when << ", cm_close() has left " << scene.ledger.what_is_left() << ".");
}

void expect_refusal(Scene &scene, const cm_end &end, int error, const std::string &function)
{
    EXPECT(error == -ENOSPC,
           function << "() failed with ENOSPC. The function that calls it should pass that on.");
    EXPECT(end.connection.reason[0], "After " << function << "() fails there should be a reason.");
    expect_nothing_left(scene, "After " + function + "() failed");
}

} // namespace

TEST_CASE("a wait sleeps until a message comes, or the time is up", "[step4]")
{
    TESTING("cm_wait()");
    Scene scene;
    scene.connect();
    ibv_wc completion{};
    scene.far_s_turn = [&] { raw_send(scene.far.end, 2048, 10); };
    SUCCEEDS(scene, scene.wait_to_receive(completion));
    EXPECT((completion.wr_id == 1 && completion.byte_len == 10), "It should give the completion.");
    EXPECT(scene.pair.observer->sleeps_run_out == 0,
           "The message came, and it slept on. Watch the completion channel's fd for POLLIN.");
    scene.pair.observer->refuse("poll");
    EXPECT(scene.wait_to_receive(completion) == -REFUSAL,
           "poll() failed with another errno than EINTR, and that should be passed on.");

    // Each interrupts poll().
    struct sigaction ignore = {}, before = {};
    ignore.sa_handler = [](int) {};
    sigaction(SIGURG, &ignore, &before);
    sigevent ringing{};
    ringing.sigev_notify = SIGEV_SIGNAL, ringing.sigev_signo = SIGURG;
    timer_t timer;
    const itimerspec every_10_ms{{0, 10000000}, {0, 10000000}};
    REQUIRE(!timer_create(CLOCK_MONOTONIC, &ringing, &timer));
    timer_settime(timer, 0, &every_10_ms, nullptr);
    if_it_hangs("Signals keep waking the wait. Set the deadline once, before the loop.");
    scene.near.connection.patience_ms = BRIEF_MS;
    uint64_t start = now_ns();
    int error = scene.wait_to_receive(completion);
    timer_delete(timer);
    sigaction(SIGURG, &before, nullptr);
    EXPECT(error == -ETIMEDOUT, "A silent peer should give -ETIMEDOUT, and a signal no error.");
    EXPECT(now_ns() - start >= BRIEF_MS * 1000000ULL, "A signal should not cut the wait short.");
}

TEST_CASE("a peer that dies ends the wait, and every buffer comes back", "[step4]")
{
    TESTING("cm_wait(), heed_event() or cm_disconnect()");
    Scene scene;
    scene.connect();
    scene.far_s_turn = [&] { scene.far.vanish(); };
    for (uint64_t id : {1, 2}) {
        ibv_wc completion{};
        EXPECT(scene.wait_to_receive(completion) == -ECONNRESET,
               "The peer has died, so the result should be -ECONNRESET. Only the manager's channel "
               "says so, and only rdma_disconnect() flushes our receives.");
        EXPECT((completion.wr_id == id && completion.status == IBV_WC_WR_FLUSH_ERR),
               "-ECONNRESET should come with a flushed request. Until that completion, the buffer "
               "is still the device's.");
    }
    EXPECT(scene.pair.observer->sleeps_run_out == 0,
           "The event came, and it slept on. Watch the manager's fd for POLLIN.");
    size_t so_far = scene.ledger.disconnects;
    EXPECT((cm_disconnect(&scene.near) == 0 && scene.ledger.disconnects == so_far),
           "The connection is over, so cm_disconnect() has nothing to do or to wait for.");
}

TEST_CASE("a last message is delivered, although the peer has disconnected", "[step4]")
{
    TESTING("cm_wait() or heed_event()");
    Scene scene;
    scene.connect();
    scene.far_s_turn = [&] {
        raw_send(scene.far.end, 2048, 10);
        __real_rdma_disconnect(scene.far.id);
        becomes_readable(scene.near.events->fd, deadline_in(PATIENT_MS));
    };
    ibv_wc completion{};
    EXPECT((scene.wait_to_receive(completion) == 0 && completion.byte_len == 10),
           "A message came just before DISCONNECTED, and should not be lost.");
    EXPECT(scene.wait_to_receive(completion) == -ECONNRESET, "Then the connection is over.");
    EXPECT(scene.far.hears(RDMA_CM_EVENT_DISCONNECTED), "The peer should get its answer.");
}

TEST_CASE("a wait ignores a harmless event, but not the loss of the device", "[step4]")
{
    TESTING("heed_event()");
    for (rdma_cm_event_type type : {RDMA_CM_EVENT_ADDR_CHANGE, RDMA_CM_EVENT_DEVICE_REMOVAL}) {
        Scene scene;
        scene.connect();
        scene.ledger.forge = [&](rdma_cm_event &event) { event.event = type; };
        scene.far.vanish();
        REQUIRE(becomes_readable(scene.near.events->fd, deadline_in(PATIENT_MS)));
        bool is_harmless = type == RDMA_CM_EVENT_ADDR_CHANGE;
        scene.near.connection.patience_ms = is_harmless ? BRIEF_MS : PATIENT_MS;
        ibv_wc completion;
        EXPECT(scene.wait_to_receive(completion) == (is_harmless ? -ETIMEDOUT : -ENODEV),
               "The event was " << rdma_event_str(type) << ".");
        EXPECT(!scene.near.disconnected, "Only DISCONNECTED says that the connection is over.");
    }
}

TEST_CASE("a wait passes on the failure to take an event or to answer it", "[step4]")
{
    TESTING("cm_wait() or heed_event()");
    for (const char *function : {"rdma_get_cm_event", "rdma_disconnect"}) {
        Scene scene;
        scene.connect();
        scene.far.vanish();
        scene.ledger.refused = function;
        ibv_wc completion;
        EXPECT(scene.wait_to_receive(completion) == -ENOSPC,
               function << "() failed with ENOSPC, and that should be passed on.");
    }
}

TEST_CASE("disconnecting waits for the peer's answer, but not for ever", "[step4]")
{
    TESTING("cm_disconnect()");
    {
        Scene scene;
        scene.connect();
        scene.far_s_turn = [&] {
            if (scene.far.hears(RDMA_CM_EVENT_DISCONNECTED))
                __real_rdma_disconnect(scene.far.id);
        };
        SUCCEEDS(scene, cm_disconnect(&scene.near));
        EXPECT((scene.near.last.type == RDMA_CM_EVENT_DISCONNECTED && scene.near.disconnected),
               "It should wait for DISCONNECTED, and note that it has come.");
        ibv_wc completion;
        EXPECT(scene.wait_to_receive(completion) == -ECONNRESET, "Our receives are flushed.");
        expect_nothing_left(scene, "After a connection");
    }
    Scene deaf;
    deaf.connect();
    deaf.near.connection.patience_ms = BRIEF_MS;
    EXPECT(cm_disconnect(&deaf.near) == -ETIMEDOUT, "With no answer it should give -ETIMEDOUT.");
    EXPECT(!deaf.near.disconnected, "`disconnected` should be set only when the event has come.");
    deaf.ledger.refused = "rdma_disconnect";
    EXPECT(cm_disconnect(&deaf.near) == -ENOSPC,
           "The error of rdma_disconnect() should be passed on.");
}

TEST_CASE("closing destroys everything, each after what uses it", "[step4]")
{
    TESTING("cm_close()");
    Scene scene;
    scene.connect();
    expect_nothing_left(scene, "On a live connection");
    EXPECT((!scene.near.connection.qp && !scene.near.id && !scene.near.events),
           "No pointer to the queue pair, the identifier or the channel should be left.");
    EXPECT(scene.far.hears(RDMA_CM_EVENT_DISCONNECTED), "The peer should learn of it.");
}

TEST_CASE("whichever call of a client fails, nothing is left", "[step4]")
{
    Scene scene;
    scene.far_listens();
    cm_close(&scene.near);
    for (const char *function :
         {"rdma_create_event_channel", "rdma_create_id", "host_address", "rdma_resolve_addr",
          "rdma_resolve_route", "resources_create", "rdma_create_qp", "rdma_connect"}) {
        cm_end &end = scene.near;
        scene.ledger.refused = function;
        int error = cm_open(&end, qp_defaults());
        end.connection.patience_ms = PATIENT_MS;
        error = error ? error : cm_resolve_address(&end, scene.host, scene.port);
        error = error ? error : cm_resolve_route(&end);
        error = error ? error : cm_create_qp(&end);
        expect_refusal(scene, end, error ? error : cm_connect(&end, nullptr, 0), function);
    }
}

TEST_CASE("whichever call of a server fails, nothing is left and the client is told", "[step4]")
{
    Scene scene;
    cm_close(&scene.near);
    for (const char *function : {"host_address", "rdma_bind_addr", "rdma_listen"}) {
        Scene::open(scene.near);
        scene.ledger.refused = function;
        expect_refusal(scene, scene.near, cm_listen(&scene.near, scene.host, &scene.port),
                       function);
    }
    for (std::string function :
         {"rdma_create_event_channel", "rdma_migrate_id", "rdma_accept", "rdma_reject"}) {
        Scene::open(scene.near);
        scene.port = 0;
        SUCCEEDS(scene, cm_listen(&scene.near, scene.host, &scene.port));
        REQUIRE(scene.far.connect(scene.address()));
        scene.ledger.refused = function;
        int error = cm_take_request(&scene.near, &scene.taken);
        error = error ? error : cm_create_qp(&scene.taken);
        auto answer = function == "rdma_reject" ? cm_reject : cm_accept;
        expect_refusal(scene, scene.taken, error ? error : answer(&scene.taken, nullptr, 0),
                       function);
        EXPECT(scene.far.hears(RDMA_CM_EVENT_REJECTED), "The client should not be left waiting.");
        scene.far.vanish();
    }
}
