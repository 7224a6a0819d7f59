// Each request by itself, on a real ring. Under the server's loop, most slips here are only a hang.
#include "sockets/client.hpp"

#include <liburing.h> // first, since in C++ it has templates
extern "C" {
#include "echo_thread.h"
#include "echo_uring.h"
}

#include <array>
#include <set>

// An entry keeps the user data of its last use, until the code sets its own.
constexpr uint64_t STALE = 0xA5A5A5A5A5A5A5A0;

// A server whose loop does not run, and one connection to it.
class Bench
{
  public:
    Bench() : Bench(socket_pair()) {}
    ~Bench() { echo_by_uring.destroy(server); }

    io_uring_cqe next_completion() const
    {
        __kernel_timespec patience{30, 0};
        io_uring_cqe *found;
        int result;
        while ((result = io_uring_submit_and_wait_timeout(&server->ring, &found, 1, &patience,
                                                          nullptr)) == -EINTR)
            continue;
        EXPECT(result >= 0, "Nothing has completed for 30 s.");
        io_uring_cqe copy{found->user_data, found->res, found->flags};
        io_uring_cqe_seen(&server->ring, found);
        EXPECT(
            copy.user_data != STALE,
            under_test << " sent an entry without setting its user data. Preparing an entry does "
                          "not clear that, so it has the tag of whatever used the entry last.");
        return copy;
    }

    std::string under_test = "Your code";
    uint16_t port = 0;
    Client listener{listen_on_loopback(&port)}, near, far;
    connection client{.fd = near.fd};
    echo *server = nullptr;

  private:
    static std::array<int, 2> socket_pair()
    {
        std::array<int, 2> ends{};
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
        return ends;
    }

    explicit Bench(std::array<int, 2> ends) : near(ends[0]), far(ends[1])
    {
        echo_settings settings{listener.fd, 64, 4, 1000};
        void *created;
        int error = echo_by_uring.create(&created, &settings);
        if (echo_refusal(error))
            skip_test(echo_refusal(error));
        REQUIRE(error == 0);
        server = static_cast<echo *>(created);
        for (unsigned i = 0; i < server->ring.sq.ring_entries; i++)
            server->ring.sq.sqes[i].user_data = STALE;
    }
};

using Kinds = std::set<kind>;

// Polls stand for the requests, since one byte then ends whichever has survived.
static Kinds cancelled_among(const Kinds &pending, const char *name,
                             void (*cancel)(echo *, connection *))
{
    Bench bench;
    bench.under_test = name;
    bench.client.receiving = true;
    bench.client.sending = pending.count(SEND) > 0;
    for (kind request : pending) {
        io_uring_sqe *sqe = next_entry(bench.server);
        io_uring_prep_poll_add(sqe, bench.near.fd, POLLIN);
        io_uring_sqe_set_data64(sqe, tag_of(request, &bench.client));
    }
    REQUIRE(io_uring_submit(&bench.server->ring) == int(pending.size()));
    cancel(bench.server, &bench.client);
    io_uring_submit(&bench.server->ring);
    bench.far.send("x");

    Kinds cancelled;
    size_t others = 0;
    for (; bench.server->in_flight > 0; bench.server->in_flight--) {
        io_uring_cqe cqe = bench.next_completion();
        if (cqe.res == -ECANCELED)
            cancelled.insert(kind(cqe.user_data % KINDS));
        others += cqe.user_data != tag_of(CANCEL, nullptr);
    }
    EXPECT(
        (others == pending.size()),
        name << " should tag its own request CANCEL, with no connection: that may be gone by the "
                "time that the request completes.");
    return cancelled;
}

TEST_CASE("an accept brings a client, and stays for the next", "[step1]")
{
    Bench bench;
    start_accept(bench.server);
    EXPECT(bench.server->accepting, "Without `accepting`, the loop adds an accept on every turn.");
    Client caller(connect_to_loopback(bench.port));
    io_uring_cqe cqe = bench.next_completion();
    EXPECT(cqe.res >= 0, "The accept has failed.");
    Client accepted(cqe.res);
    EXPECT(cqe.user_data == tag_of(ACCEPT, nullptr), "The accept should be tagged ACCEPT.");
    EXPECT((cqe.flags & IORING_CQE_F_MORE), "The accept should be multishot.");
}

TEST_CASE("a stop arrives as a completion", "[step1]")
{
    Bench bench;
    EXPECT(post_stop(&bench.server->ring) == 0, "The stop should be delivered.");
    EXPECT(bench.next_completion().user_data == tag_of(STOP, nullptr),
           "The message's `data` should be the tag for STOP. Its `len` only becomes `res`.");
}

TEST_CASE("a stop that cannot be delivered is an error", "[step1]")
{
    Bench bench;
    io_uring target{};
    target.ring_fd = bench.near.fd;
    EXPECT(post_stop(&target) < 0,
           "The target is no ring, and post_stop() reported success. Submitting succeeds even so: "
           "the error is in the completion's res.");
}

TEST_CASE("cancelling everything leaves no request", "[step1]")
{
    auto cancel = [](echo *server, connection *) { cancel_everything(server); };
    auto cancelled = cancelled_among({RECEIVE, SEND}, "cancel_everything()", cancel);
    EXPECT(cancelled.size() == 2, "Two requests with different user data should both be cancelled. "
                                  "IORING_ASYNC_CANCEL_ALL takes only those that match.");
}

TEST_CASE("a receive fills one of the ring's buffers, and lasts until end of file", "[step2]")
{
    Bench bench;
    start_receive(bench.server, &bench.client);
    EXPECT(bench.client.receiving, "Without `receiving`, the loop starts a second receive.");
    bench.far.send("hello");
    io_uring_cqe cqe = bench.next_completion();
    EXPECT(cqe.user_data == tag_of(RECEIVE, &bench.client), "The tag should name the connection.");
    EXPECT(cqe.res == 5, "Five bytes were sent. Does the receive select a buffer from the group?");
    EXPECT((cqe.flags & IORING_CQE_F_MORE), "The receive should be multishot.");
    on_receive(bench.server, &bench.client, &cqe);
    EXPECT(bench.client.backlog.count == 1, "The buffer should be in the backlog.");
    EXPECT((bench.client.receiving && !bench.client.ended), "This completion was not the last.");

    shutdown(bench.far.fd, SHUT_WR);
    cqe = bench.next_completion();
    on_receive(bench.server, &bench.client, &cqe);
    EXPECT(!bench.client.receiving, "A completion without IORING_CQE_F_MORE is the last.");
    EXPECT(bench.client.ended, "A result of 0 is end of file, and should set `ended`.");
}

TEST_CASE("a send to a client that has gone breaks the connection", "[step2]")
{
    Bench bench;
    backlog_add(&bench.client.backlog, &bench.server->pool, 0, 5);
    shutdown(bench.far.fd, SHUT_RDWR);
    start_send(bench.server, &bench.client);
    EXPECT(bench.client.sending, "Without `sending`, the loop frees a connection that is in use.");
    io_uring_cqe cqe = bench.next_completion();
    EXPECT(cqe.user_data == tag_of(SEND, &bench.client), "The tag should name the connection.");
    EXPECT(cqe.res == -EPIPE, "The send should fail with -EPIPE.");
    on_send(bench.server, &bench.client, &cqe);
    EXPECT(!bench.client.sending, "A send that has failed is over.");
    EXPECT(bench.client.broken, "Without `broken`, the loop tries the same send for ever.");
}

TEST_CASE("cancelling a receive leaves the send alone", "[step3]")
{
    Kinds of_send = cancelled_among({SEND}, "cancel_receive()", cancel_receive);
    EXPECT(of_send.empty(),
           "The receive had just ended by itself, and the send was cancelled in its place.");
    Kinds of_both = cancelled_among({RECEIVE, SEND}, "cancel_receive()", cancel_receive);
    EXPECT(of_both == Kinds{RECEIVE},
           "The receive should be cancelled, by the tag that it was started with.");
}

TEST_CASE("dropping a client cancels both its receive and its send", "[step3]")
{
    Kinds cancelled = cancelled_among({RECEIVE, SEND}, "cancel_connection()", cancel_connection);
    EXPECT(cancelled.size() == 2, "The connection had two requests, and each should be cancelled.");
}
