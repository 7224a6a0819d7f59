#include "scene.hpp"

#include <csignal>

namespace
{

// No byte is the same as its neighbour, and there is a zero among the first.
std::string data_of(size_t size)
{
    std::string data(size, 0);
    for (size_t i = 0; i < size; i++)
        data[i] = char(i * 7 - 21);
    return data;
}

std::string private_data_of(const cm_end &end, size_t size)
{
    return {end.last.private_data, size};
}

bool is_blank_from(const cm_end &end, size_t start)
{
    return private_data_of(end, sizeof end.last.private_data).find_first_not_of('\0', start) ==
           std::string::npos;
}

// So that step 1 can be tested without cm_listen().
void listen_raw(Scene &scene)
{
    sockaddr_storage own = scene.address();
    REQUIRE(!rdma_bind_addr(scene.near.id, reinterpret_cast<sockaddr *>(&own)));
    REQUIRE(!rdma_listen(scene.near.id, 4));
    scene.port = ntohs(rdma_get_src_port(scene.near.id));
}

void resolve_raw(Scene &scene)
{
    sockaddr_storage own = scene.address();
    REQUIRE(
        !rdma_resolve_addr(scene.near.id, nullptr, reinterpret_cast<sockaddr *>(&own), PATIENT_MS));
}

void take_a_request(Scene &scene, const std::string &data = "")
{
    listen_raw(scene);
    REQUIRE(scene.far.connect(scene.address(), data));
    std::memset(&scene.taken, 0xA5, sizeof scene.taken);
    scene.taken.connection.reason[0] = 0;
    SUCCEEDS(scene, cm_take_request(&scene.near, &scene.taken));
}

void expect_message(connection &from, connection &to)
{
    payload_fill(from.resources.buffer + 2048, 1000, 5);
    EXPECT(raw_send(from, 2048, 1000) == IBV_WC_SUCCESS, "A message should get through.");
    EXPECT(raw_wait(to.resources.receive_completions).byte_len == 1000, "It should arrive whole.");
    EXPECT(payload_matches(to.resources.buffer, 1000, 5), "It should arrive unchanged.");
}

void expect_terms(const rdma_conn_param &terms)
{
    EXPECT(+terms.rnr_retry_count == 3, "rnr_retry_count should be settings.rnr_retry.");
    EXPECT((terms.responder_resources == RDMA_MAX_RESP_RES &&
            terms.initiator_depth == RDMA_MAX_INIT_DEPTH),
           "responder_resources and initiator_depth should be the most that the device allows. "
           "With 0, lab 304's reads would fail.");
}

qp_settings unusual_settings()
{
    qp_settings settings = with_access(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
    settings.buffer_size = 3 * 4096;
    settings.send_depth = 5, settings.receive_depth = 70, settings.max_inline = 16;
    settings.retry_count = 6, settings.rnr_retry = 3;
    return settings;
}

template <class Call> void expect_too_long(cm_end &end, Call call, size_t room)
{
    std::string data = data_of(300);
    for (size_t size : {room + 1, size_t{256 + 8}, (size_t{1} << 32) + 8}) {
        EXPECT(call(&end, data.data(), size) == -EMSGSIZE,
               size << " bytes should give -EMSGSIZE. " NARROWED);
        std::string reason = end.connection.reason;
        EXPECT((mentions(reason, std::to_string(size)) && mentions(reason, std::to_string(room))),
               "The reason should be that of cm_too_long(), with the size and the room.");
    }
}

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

TEST_CASE("an event is copied, and then acknowledged", "[step1]")
{
    TESTING("cm_next_event()");
    Scene scene;
    listen_raw(scene);
    sockaddr_storage address = scene.address();
    scene.far_s_turn = [&] { scene.far.connect(address, data_of(CM_REQUEST_ROOM)); };
    SUCCEEDS(scene, cm_next_event(&scene.near, deadline_in(PATIENT_MS)));
    const cm_event &last = scene.near.last;
    EXPECT((last.type == RDMA_CM_EVENT_CONNECT_REQUEST && last.status == 0),
           "end->last should have the event's type and status, read before it is acknowledged.");
    EXPECT((scene.ledger.ids.count(last.id) && last.id != scene.near.id),
           "end->last.id should be the event's `id`, which for a request is a new one.");
    EXPECT(last.private_size == CM_REQUEST_ROOM, "private_size should be private_data_len.");
    EXPECT(
        private_data_of(scene.near, CM_REQUEST_ROOM) == data_of(CM_REQUEST_ROOM),
        "All of the private data should be copied, zeros too, before the event is acknowledged.");
}

TEST_CASE("nothing of an earlier event is left in the next", "[step1]")
{
    TESTING("cm_next_event()");
    Scene scene;
    std::memset(&scene.near.last, 0x5A, sizeof scene.near.last);
    scene.ledger.forge = [](rdma_cm_event &event) { event.status = -70000; };
    resolve_raw(scene);
    SUCCEEDS(scene, cm_next_event(&scene.near, deadline_in(PATIENT_MS)));
    EXPECT(scene.near.last.type == RDMA_CM_EVENT_ADDR_RESOLVED, "The type should be the event's.");
    EXPECT(scene.near.last.status == -70000, "The status should be the event's, whatever it is.");
    EXPECT((scene.near.last.private_size == 0 && is_blank_from(scene.near, 0)),
           "This event has no private data, so the size should be 0 and the array all zeros.");
}

TEST_CASE("the wait for an event has a deadline, and outlasts a false alarm", "[step1]")
{
    TESTING("cm_next_event()");
    Scene scene;
    if_it_hangs("No event is coming, so the wait should end at the deadline.");
    EXPECT(cm_next_event(&scene.near, deadline_in(BRIEF_MS)) == -ETIMEDOUT,
           "With no event, the result should be that of cm_timed_out().");
    resolve_raw(scene);
    REQUIRE(becomes_readable(scene.near.events->fd, deadline_in(PATIENT_MS)));
    scene.ledger.refused = "rdma_get_cm_event";
    EXPECT(cm_next_event(&scene.near, deadline_in(PATIENT_MS)) == -ENOSPC,
           "An errno other than EAGAIN should be passed on.");
    scene.ledger.refused = "rdma_get_cm_event";
    scene.ledger.refusal = EAGAIN;
    EXPECT(cm_next_event(&scene.near, deadline_in(PATIENT_MS)) == 0,
           "EAGAIN can come even when the fd is readable. Wait, and try again.");
}

TEST_CASE("a client resolves the server's address, from the source that it was bound to", "[step2]")
{
    TESTING("cm_resolve_address()");
    Scene scene;
    scene.far_listens();
    char *reason = scene.near.connection.reason;
    EXPECT_SUCCESS(bind_source(scene.near.id, scene.host, reason), reason);
    uint16_t source_port = rdma_get_src_port(scene.near.id);
    SUCCEEDS(scene, cm_resolve_address(&scene.near, scene.host, scene.port));
    const rdma_cm_id &id = *scene.near.id;
    EXPECT(scene.near.last.type == RDMA_CM_EVENT_ADDR_RESOLVED, "It should wait for its event.");
    EXPECT(scene.ledger.timeout_ms >= 500, "The timeout should be connection.patience_ms.");
    EXPECT(ntohs(rdma_get_dst_port(scene.near.id)) == scene.port,
           "The port should be the server's.");
    EXPECT((source_port && rdma_get_src_port(scene.near.id) == source_port &&
            id.port_num == scene.pair.device.number &&
            std::string(id.verbs->device->name) == scene.pair.device.context->device->name),
           "The identifier should stay on the port that bind_source() chose.");
}

TEST_CASE("a client resolves its route", "[step2]")
{
    TESTING("cm_resolve_route()");
    Scene scene;
    scene.far_listens();
    SUCCEEDS(scene, cm_resolve_address(&scene.near, scene.host, scene.port));
    SUCCEEDS(scene, cm_resolve_route(&scene.near));
    EXPECT(scene.near.last.type == RDMA_CM_EVENT_ROUTE_RESOLVED, "It should wait for its event.");
    EXPECT(scene.ledger.timeout_ms >= 500, "The timeout should be connection.patience_ms.");
}

TEST_CASE("a client gets a queue pair in INIT", "[step2]")
{
    TESTING("cm_create_qp()");
    Scene scene(unusual_settings());
    scene.far_listens();
    scene.near_prepares();
    const connection &near = scene.near.connection;
    EXPECT((near.qp && near.qp == scene.near.id->qp),
           "connection.qp should be the id's queue pair.");
    EXPECT(state_of(near) == IBV_QPS_INIT, "rdma_create_qp() leaves it in INIT.");
    EXPECT((near.qp->pd == near.resources.domain &&
            near.qp->send_cq == near.resources.send_completions &&
            near.qp->recv_cq == near.resources.receive_completions),
           "It should use the protection domain and the two completion queues of the resources.");
    const ibv_qp_cap &asked = scene.ledger.wanted.cap;
    EXPECT((asked.max_send_wr == 5 && asked.max_recv_wr == 70 && asked.max_inline_data == 16 &&
            asked.max_send_sge == MAX_PIECES && asked.max_recv_sge == MAX_PIECES),
           "Its depths and max_inline_data should be those of the settings, with MAX_PIECES "
           "entries to a request.");
    EXPECT(
        !scene.ledger.wanted.sq_sig_all,
        "sq_sig_all should be 0, or every send has a completion, whether it asks for one or not.");
    EXPECT(scene.ledger.completions >= 70, "Every receive needs room for its completion.");
    EXPECT(scene.ledger.access == near.settings.access, "The buffer should have settings.access.");
    EXPECT(near.resources.region->length == 3 * 4096,
           "The buffer should have settings.buffer_size.");

    Scene::open(scene.taken);
    scene.taken.connection.settings.send_depth = 90;
    SUCCEEDS(scene, cm_resolve_address(&scene.taken, scene.host, scene.port));
    SUCCEEDS(scene, cm_create_qp(&scene.taken));
    EXPECT(scene.ledger.completions >= 90, "Every send needs room for its completion too.");
}

TEST_CASE("a client connects, with private data both ways", "[step2]")
{
    TESTING("cm_connect() or our_terms()");
    Scene scene(unusual_settings());
    scene.far_listens();
    scene.near_prepares();
    std::string request = data_of(CM_REQUEST_ROOM);
    scene.far_s_turn = [&] { scene.far.accept(data_of(CM_ACCEPT_ROOM)); };
    SUCCEEDS(scene, cm_connect(&scene.near, request.data(), request.size()));
    EXPECT(state_of(scene.near.connection) == IBV_QPS_RTS,
           "rdma_connect() only sends the request. The queue pair reaches RTS with the event.");
    EXPECT(scene.far.heard == request, "The server should get our private data.");
    EXPECT(private_data_of(scene.near, CM_ACCEPT_ROOM) == data_of(CM_ACCEPT_ROOM),
           "end->last should have the server's private data, which is longer than a request's.");
    EXPECT(+scene.ledger.terms.retry_count == 6, "retry_count should be settings.retry_count.");
    expect_terms(scene.ledger.terms);
    REQUIRE(scene.far.hears(RDMA_CM_EVENT_ESTABLISHED));
    expect_message(scene.near.connection, scene.far.end);
}

TEST_CASE("a server that refuses, is absent or is silent gives three different errors", "[step2]")
{
    TESTING("cm_connect()");
    {
        Scene refusing;
        refusing.far_listens();
        refusing.near_prepares();
        refusing.far_s_turn = [&] { refusing.far.reject("full"); };
        EXPECT(cm_connect(&refusing.near, nullptr, 0) == -ECONNREFUSED,
               "A rejection should give -ECONNREFUSED.");
        EXPECT(mentions(refusing.reason(), "has refused"), "The reason should be expect()'s.");
        EXPECT((private_data_of(refusing.near, 4) == "full" && is_blank_from(refusing.near, 4)),
               "end->last should have the private data of the rejection.");
    }
    {
        Scene absent;
        absent.far_binds();
        absent.near_prepares();
        EXPECT(cm_connect(&absent.near, nullptr, 0) == -ECONNREFUSED,
               "With no listener the result should be -ECONNREFUSED.");
        EXPECT(mentions(absent.reason(), "nobody listens"), "The reason should be expect()'s.");
    }
    Scene silent;
    silent.far_listens();
    silent.near_prepares();
    silent.near.connection.patience_ms = BRIEF_MS;
    EXPECT(cm_connect(&silent.near, nullptr, 0) == -ETIMEDOUT,
           "A server that never answers should give -ETIMEDOUT.");
}

TEST_CASE("an address or a route that does not resolve is an error", "[step2]")
{
    TESTING("cm_resolve_address() or cm_resolve_route()");
    for (rdma_cm_event_type failure : {RDMA_CM_EVENT_ADDR_ERROR, RDMA_CM_EVENT_ROUTE_ERROR}) {
        Scene scene;
        scene.far_listens();
        scene.ledger.forge = [&](rdma_cm_event &event) {
            if (event.event + 1 == failure)
                event.event = failure, event.status = -ETIMEDOUT;
        };
        int error = cm_resolve_address(&scene.near, scene.host, scene.port);
        EXPECT((error ? error : cm_resolve_route(&scene.near)) == -EHOSTUNREACH,
               "The call succeeded, but its event was " << rdma_event_str(failure) << ".");
        EXPECT(mentions(scene.reason(), rdma_event_str(failure)), "The reason should name it.");
    }
}

TEST_CASE("a request's private data must fit", "[step2]")
{
    TESTING("cm_connect()");
    Scene scene;
    scene.far_listens();
    scene.near_prepares();
    scene.near.connection.patience_ms = BRIEF_MS;
    expect_too_long(scene.near, cm_connect, CM_REQUEST_ROOM);
}

TEST_CASE("a server listens on the port that it names or is given", "[step3]")
{
    TESTING("cm_listen()");
    Scene scene;
    SUCCEEDS(scene, cm_listen(&scene.near, scene.host, &scene.port));
    EXPECT((scene.port && htons(scene.port) == rdma_get_src_port(scene.near.id)),
           "*port should become the port that was chosen, in the host's byte order.");
    EXPECT(scene.near.id->verbs, "It should be bound to `host`, and not to every address.");
    Scene::open(scene.taken);
    EXPECT(cm_listen(&scene.taken, scene.host, &scene.port) == -EADDRINUSE,
           "A second listener on that port should get the error of rdma_bind_addr().");
    EXPECT(scene.ledger.backlog == 128, "It should listen with room for BACKLOG requests.");
}

TEST_CASE("a server that no client comes to is told so", "[step3]")
{
    TESTING("cm_take_request()");
    Scene scene;
    listen_raw(scene);
    cm_end unasked;
    std::memset(&unasked, 0xA5, sizeof unasked);
    scene.near.connection.patience_ms = BRIEF_MS;
    EXPECT(cm_take_request(&scene.near, &unasked) == -ETIMEDOUT, "No client gives -ETIMEDOUT.");
    EXPECT((!unasked.id && !unasked.events && !unasked.connection.qp),
           "After a failure too, `end` should be fit for cm_close().");
    EXPECT(mentions(unasked.connection.reason, "CONNECT_REQUEST"),
           "expect() has left its reason in the listener. Copy it to end->connection.reason, where "
           "the caller looks.");
}

TEST_CASE("a request gets an end and a channel of its own", "[step3]")
{
    TESTING("cm_take_request()");
    Scene scene(unusual_settings());
    take_a_request(scene, "hello");
    const cm_end &end = scene.taken;
    EXPECT((scene.ledger.ids.count(end.id) && end.id != scene.near.id),
           "end->id should be the new identifier that came with the request.");
    EXPECT((end.events != scene.near.events && end.id->channel == end.events),
           "The identifier should move to a channel of its own. On the listener's, its events "
           "would be mixed with other clients' requests.");
    EXPECT((private_data_of(end, 5) == "hello" && is_blank_from(end, 5)),
           "end->last should have the client's private data.");
    EXPECT(
        (end.connection.settings.receive_depth == 70 && end.connection.patience_ms == PATIENT_MS),
        "It should have the listener's settings and patience.");
    EXPECT((!end.disconnected && !end.connection.qp && !end.connection.resources.domain),
           "The rest of it should start from zeros.");
}

TEST_CASE("a server accepts one client while another is waiting", "[step3]")
{
    TESTING("cm_accept()");
    Scene scene(unusual_settings());
    take_a_request(scene);
    Far second;
    REQUIRE(second.connect(scene.address(), "second"));
    REQUIRE(becomes_readable(scene.near.events->fd, deadline_in(PATIENT_MS)));

    SUCCEEDS(scene, cm_create_qp(&scene.taken));
    REQUIRE(!raw_receive(scene.taken.connection, 0, 0, 1024));
    std::string answer = data_of(CM_ACCEPT_ROOM);
    scene.far_s_turn = [&] { scene.far.hears(RDMA_CM_EVENT_ESTABLISHED); };
    SUCCEEDS(scene, cm_accept(&scene.taken, answer.data(), answer.size()));
    EXPECT(scene.taken.last.type == RDMA_CM_EVENT_ESTABLISHED,
           "cm_accept() should wait for the event: until then the client is not ready to receive.");
    EXPECT(scene.far.heard == answer, "The client should get our private data.");
    expect_terms(scene.ledger.terms);
    expect_message(scene.far.end, scene.taken.connection);

    cm_end next;
    SUCCEEDS(scene, cm_take_request(&scene.near, &next));
    EXPECT(private_data_of(next, 6) == "second", "The second request should still be there.");
}

TEST_CASE("a server rejects a client, and tells it why", "[step3]")
{
    TESTING("cm_reject()");
    Scene scene;
    take_a_request(scene);
    std::string answer = data_of(CM_REJECT_ROOM);
    SUCCEEDS(scene, cm_reject(&scene.taken, answer.data(), answer.size()));
    EXPECT(scene.far.hears(RDMA_CM_EVENT_REJECTED), "The client should be rejected.");
    EXPECT(scene.far.heard == answer, "The client should get our private data.");
}

TEST_CASE("an answer's private data must fit", "[step3]")
{
    TESTING("cm_accept() or cm_reject()");
    Scene scene;
    take_a_request(scene);
    SUCCEEDS(scene, cm_create_qp(&scene.taken));
    scene.taken.connection.patience_ms = BRIEF_MS;
    expect_too_long(scene.taken, cm_accept, CM_ACCEPT_ROOM);
    expect_too_long(scene.taken, cm_reject, CM_REJECT_ROOM);
}

TEST_CASE("a client that gives up is noticed by the server that accepts it", "[step3]")
{
    TESTING("cm_accept()");
    Scene scene;
    take_a_request(scene);
    SUCCEEDS(scene, cm_create_qp(&scene.taken));
    scene.far_s_turn = [&] { scene.far.vanish(); };
    EXPECT(cm_accept(&scene.taken, nullptr, 0) == -ECONNREFUSED,
           "The client went before the connection was established, so the event is REJECTED.");
}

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

TEST_CASE("the event of a disconnection leaves the queue pair in RTS")
{
    Scene scene;
    scene.connect();
    scene.far.vanish();
    SUCCEEDS(scene, cm_next_event(&scene.near, deadline_in(PATIENT_MS)));
    REQUIRE(scene.near.last.type == RDMA_CM_EVENT_DISCONNECTED);
    REQUIRE(state_of(scene.near.connection) == IBV_QPS_RTS);
}

TEST_CASE("the manager's two timers can be changed")
{
    Scene scene;
    uint8_t timeout = 12;
    REQUIRE(!rdma_set_option(scene.near.id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
                             sizeof timeout));
    scene.connect();
    ibv_qp *qp = scene.near.connection.qp;
    ibv_qp_attr attributes{};
    attributes.min_rnr_timer = 12;
    REQUIRE(!ibv_modify_qp(qp, &attributes, IBV_QP_MIN_RNR_TIMER));
    ibv_qp_init_attr unused;
    REQUIRE(!ibv_query_qp(qp, &attributes, IBV_QP_TIMEOUT | IBV_QP_MIN_RNR_TIMER, &unused));
    if (attributes.pkey_index != 0xFFFF) // irdma, which does not report the timers
        REQUIRE((attributes.timeout == 12 && attributes.min_rnr_timer == 12));
}

TEST_CASE("a port's address is found among the interfaces too, as InfiniBand needs")
{
    Stage stage;
    stage.pair.device.gid.gid_type = IBV_GID_TYPE_IB;
    char found[INET6_ADDRSTRLEN], reason[REASON_SIZE];
    if (mentions(stage.host, ":"))
        skip_test("the port has no IPv4 address");
    EXPECT_SUCCESS(own_address(&stage.pair.device, found, reason), reason);
    REQUIRE(!mentions(found, "127.0.0."));
    stage.pair.device.number = 99;
    REQUIRE(own_address(&stage.pair.device, found, reason) == -EADDRNOTAVAIL);
}
