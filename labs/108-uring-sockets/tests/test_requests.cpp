// Each request by itself, on a real ring. Under the server's loop, most slips here are only a hang.
#include "still_server.hpp"

#include <cstring>
#include <map>
#include <set>
#include <tuple>

using Kinds = std::set<kind>;

struct Cancelled {
    Kinds own, others; // among the connection's requests, and among the rest
};

// Another connection has a receive and a send too, and they are the first to be submitted. Polls
// stand for all the requests, since one byte then ends whichever has survived.
static Cancelled cancelled_among(const Kinds &pending, const char *name,
                                 void (*cancel)(echo *, connection *))
{
    StillServer still(name);
    SocketPair bystander;
    connection other{.fd = bystander.near.fd};
    still.client.receiving = true;
    still.client.sending = pending.count(SEND) > 0;
    Cancelled cancelled;
    std::map<uint64_t, Kinds *> polls;
    auto start_polls = [&](const Kinds &kinds, connection *whose, Kinds *if_cancelled) {
        for (kind request : kinds) {
            io_uring_sqe *sqe = next_entry(still.server);
            io_uring_prep_poll_add(sqe, whose->fd, POLLIN);
            io_uring_sqe_set_data64(sqe, tag_of(request, whose));
            polls[sqe->user_data] = if_cancelled;
        }
    };
    start_polls({RECEIVE, SEND}, &other, &cancelled.others);
    start_polls(pending, &still.client, &cancelled.own);
    still.submit();
    cancel(still.server, &still.client);
    EXPECT(still.client.receiving, name << " should leave `receiving` alone. The receive is over "
                                           "only when its own last completion says so.");
    still.submit();
    still.far.send("x");
    bystander.far.send("x");

    for (; still.server->in_flight > 0; still.server->in_flight--) {
        io_uring_cqe cqe = still.next_completion();
        if (cqe.user_data == tag_of(CANCEL, nullptr))
            continue;
        auto poll = polls.extract(cqe.user_data);
        EXPECT(!poll.empty(),
               name << " should tag its own request CANCEL, with no connection: that may be gone "
                       "by the time that the request completes.");
        if (cqe.res == -ECANCELED)
            poll.mapped()->insert(kind(cqe.user_data % KINDS));
    }
    return cancelled;
}

TEST_CASE("an accept brings a client, and stays for the next", "[step1]")
{
    StillServer still("start_accept()");
    start_accept(still.server);
    EXPECT(still.server->accepting,
           "start_accept() should set `accepting`, or the loop adds an accept on every turn.");
    Client caller(connect_to_loopback(still.port));
    io_uring_cqe cqe = still.next_completion();
    EXPECT(cqe.res >= 0, "start_accept()'s request has failed: " << std::strerror(-cqe.res));
    Client accepted(cqe.res);
    EXPECT(cqe.user_data == tag_of(ACCEPT, nullptr), "start_accept() should use the tag ACCEPT.");
    EXPECT((cqe.flags & IORING_CQE_F_MORE), "start_accept()'s accept should be multishot.");
}

TEST_CASE("cancelling everything leaves no request", "[step1]")
{
    auto cancel = [](echo *server, connection *) { cancel_everything(server); };
    auto [own, others] = cancelled_among({RECEIVE, SEND}, "cancel_everything()", cancel);
    EXPECT(own.size() + others.size() == 4,
           "cancel_everything() should cancel four requests with different user data, on two "
           "sockets. IORING_ASYNC_CANCEL_ALL takes only those that match.");
}

TEST_CASE("a receive fills one of the ring's buffers, and lasts until end of file", "[step2]")
{
    StillServer still("start_receive()");
    start_receive(still.server, &still.client);
    EXPECT(still.client.receiving,
           "start_receive() should set `receiving`, or the loop starts a second receive.");
    still.far.send("hello");
    io_uring_cqe cqe = still.next_completion();
    EXPECT(cqe.user_data == tag_of(RECEIVE, &still.client),
           "start_receive()'s tag should be RECEIVE, and name the connection.");
    EXPECT(cqe.res == 5, "Five bytes were sent. Does start_receive() select a buffer from the "
                         "group, and leave the length 0?");
    EXPECT((cqe.flags & IORING_CQE_F_MORE), "start_receive()'s receive should be multishot.");

    shutdown(still.far.fd, SHUT_WR);
    cqe = still.next_completion();
    EXPECT(cqe.res == 0, "start_receive()'s receive should last until end of file.");
}

// Which of these a kernel sends, and when, differs between versions. So they are made up.
TEST_CASE("each completion of a receive is read for all that it says", "[step2]")
{
    constexpr unsigned ID = 3, BUFFER = IORING_CQE_F_BUFFER | ID << IORING_CQE_BUFFER_SHIFT,
                       MORE = IORING_CQE_F_MORE;
    for (auto [what, result, flags, is_end] :
         {std::tuple{"five bytes, with more to come", 5, BUFFER | MORE, false},
          {"one byte, with more in the socket", 1, BUFFER | MORE | IORING_CQE_F_SOCK_NONEMPTY,
           false},
          {"a full buffer, in the request's last completion", 64, BUFFER, false},
          {"end of file", 0, 0U, true},
          {"end of file, with a flag but no buffer", 0, IORING_CQE_F_SOCK_NONEMPTY, true},
          {"-ECONNRESET", -ECONNRESET, 0U, true},
          {"-EPERM", -EPERM, 0U, true},
          {"-ENOBUFS", -ENOBUFS, 0U, false},
          {"-ECANCELED", -ECANCELED, 0U, false}}) {
        INFO("on_receive() was given " << what << ".");
        StillServer still("on_receive()");
        connection &client = still.client;
        client.receiving = true;
        io_uring_cqe cqe{tag_of(RECEIVE, &client), result, flags};
        on_receive(still.server, &client, &cqe);
        EXPECT(client.receiving == bool(flags & MORE),
               "It should clear `receiving` just when IORING_CQE_F_MORE is missing.");
        EXPECT(client.ended == is_end,
               "It should set `ended` at end of file and after an error, but not for -ENOBUFS and "
               "-ECANCELED.");
        if (result == 0 || !is_end)
            EXPECT(!client.broken,
                   "It should leave `broken` alone: the backlog is still to be sent.");
        EXPECT(client.backlog.count == unsigned(bool(flags & BUFFER)),
               "It should backlog_add() a buffer just when IORING_CQE_F_BUFFER is set. One that "
               "is left out never returns to the kernel.");
        if (const buffer *added = client.backlog.first) {
            EXPECT(added == &still.server->pool.buffers[ID],
                   "The buffer's id is in the flags, from bit IORING_CQE_BUFFER_SHIFT up.");
            EXPECT(added->size == unsigned(result), "The buffer's size should be the result.");
        }
    }
}

TEST_CASE("a send takes what is left of the first buffer", "[step2]")
{
    StillServer still("start_send()");
    for (unsigned id : {2, 1})
        backlog_add(&still.client.backlog, &still.server->pool, id, 5);
    std::string("hello, and older bytes").copy(still.client.backlog.first->bytes, 64);
    still.client.backlog.first->sent = 2;
    start_send(still.server, &still.client);
    EXPECT(still.client.sending,
           "start_send() should set `sending`, or the loop frees a connection that is in use.");
    io_uring_cqe cqe = still.next_completion();
    EXPECT(cqe.user_data == tag_of(SEND, &still.client),
           "start_send()'s tag should be SEND, and name the connection.");
    EXPECT(cqe.res >= 0, "start_send()'s request has failed: " << std::strerror(-cqe.res));
    shutdown(still.near.fd, SHUT_WR);
    EXPECT(still.far.receive(64) == "llo",
           "The first buffer holds \"hello\", and two bytes have been sent. start_send() should "
           "send the other three.");
}

TEST_CASE("a buffer goes back when the last of its bytes has been sent", "[step2]")
{
    StillServer still("on_send()");
    connection &client = still.client;
    for (unsigned id : {2, 1})
        backlog_add(&client.backlog, &still.server->pool, id, 5);
    for (auto [result, waiting, sent] : {std::tuple{3, 2U, 3U}, {1, 2U, 4U}, {1, 1U, 0U}}) {
        client.sending = true;
        io_uring_cqe cqe{tag_of(SEND, &client), result, 0};
        on_send(still.server, &client, &cqe);
        EXPECT(!client.sending, "on_send() should clear `sending`, also after a partial send.");
        EXPECT(!client.broken, "on_send() should not take a partial send for an error.");
        EXPECT(client.backlog.count == waiting,
               "Five bytes went out as 3, 1 and 1. on_send() should give their buffer back after "
               "the last of those sends, and no sooner.");
        EXPECT(client.backlog.first->sent == sent,
               "on_send() should add each result to the first buffer's `sent`.");
    }
}

TEST_CASE("a send to a client that has gone breaks the connection", "[step2]")
{
    StillServer still("start_send()");
    backlog_add(&still.client.backlog, &still.server->pool, 0, 5);
    shutdown(still.far.fd, SHUT_RDWR);
    start_send(still.server, &still.client);
    io_uring_cqe cqe = still.next_completion();
    EXPECT(cqe.res == -EPIPE, "start_send()'s send should fail with -EPIPE.");
    for (int error : {cqe.res, -ECANCELED, -EPERM}) {
        still.client.sending = true;
        still.client.broken = false;
        cqe.res = error;
        on_send(still.server, &still.client, &cqe);
        EXPECT(!still.client.sending, "on_send() should clear `sending` after an error too.");
        EXPECT(still.client.broken,
               "on_send() should set `broken` after any error, or the loop tries the same send "
               "for ever.");
        if (!still.client.backlog.first) // it may give the buffer back, as the loop would
            backlog_add(&still.client.backlog, &still.server->pool, 0, 5);
    }
}

TEST_CASE("cancelling a receive leaves the send alone", "[step3]")
{
    Cancelled of_send = cancelled_among({SEND}, "cancel_receive()", cancel_receive);
    EXPECT(of_send.own.empty(), "The receive had just ended by itself, and cancel_receive() "
                                "cancelled the send in its place.");
    Cancelled of_both = cancelled_among({RECEIVE, SEND}, "cancel_receive()", cancel_receive);
    EXPECT(of_both.own == Kinds{RECEIVE},
           "cancel_receive() should cancel the receive, by the tag that it was started with.");
    EXPECT((of_send.others.empty() && of_both.others.empty()),
           "cancel_receive() cancelled a request of another connection.");
}

TEST_CASE("dropping a client cancels both its receive and its send", "[step3]")
{
    auto [own, others] = cancelled_among({RECEIVE, SEND}, "cancel_connection()", cancel_connection);
    EXPECT(own.size() == 2, "The connection given to cancel_connection() had two requests, and "
                            "each should be cancelled.");
    EXPECT(others.empty(), "cancel_connection() cancelled a request of another connection.");
}
