// Step 3: listening, and answering a request.
#include "handshake.hpp"

namespace
{

void take_a_request(Scene &scene, const std::string &data = "")
{
    listen_raw(scene);
    REQUIRE(scene.far.connect(scene.address(), data));
    std::memset(&scene.taken, 0xA5, sizeof scene.taken);
    scene.taken.connection.reason[0] = 0;
    SUCCEEDS(scene, cm_take_request(&scene.near, &scene.taken));
}

} // namespace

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
