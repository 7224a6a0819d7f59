// Steps 1 and 2: taking an event, and a client's way from one event to the next.
#include "handshake.hpp"

namespace
{

void resolve_raw(Scene &scene)
{
    sockaddr_storage own = scene.address();
    REQUIRE(
        !rdma_resolve_addr(scene.near.id, nullptr, reinterpret_cast<sockaddr *>(&own), PATIENT_MS));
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
    scene.ledger.further_refusals = 4;
    int result = cm_next_event(&scene.near, deadline_in(PATIENT_MS));
    EXPECT((result == 0 && scene.near.last.type == RDMA_CM_EVENT_ADDR_RESOLVED),
           "EAGAIN can come even when the fd is readable, and several times in a row. Wait and try "
           "again, until there is an event.");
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
