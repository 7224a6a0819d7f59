// A server whose loop does not run, and one connection to it. A test calls the exercise's functions
// in the loop's place, and their requests go to the server's real ring.
#pragma once

#include "sockets/client.hpp"

#include <liburing.h> // first, since in C++ it has templates
extern "C" {
#include "bench/echo_thread.h"
#include "echo_uring.h"
}

#include <array>

struct SocketPair {
    SocketPair() : SocketPair(made()) {}
    Client near, far; // the server's end, and the client's

  private:
    explicit SocketPair(std::array<int, 2> ends) : near(ends[0]), far(ends[1]) {}

    static std::array<int, 2> made()
    {
        std::array<int, 2> ends{};
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
        return ends;
    }
};

class StillServer : public SocketPair
{
  public:
    // Failures name `function`.
    explicit StillServer(const char *function) : under_test(function)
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
    ~StillServer() { echo_by_uring.destroy(server); }

    // Judges the entries that have been prepared, and submits them.
    void submit() const
    {
        const io_uring_sq &queue = server->ring.sq;
        for (unsigned i = queue.sqe_head; i != queue.sqe_tail; i++)
            judge(queue.sqes[i & queue.ring_mask]);
        REQUIRE(io_uring_submit(&server->ring) >= 0);
    }

    io_uring_cqe next_completion() const
    {
        submit();
        __kernel_timespec patience{30, 0};
        io_uring_cqe *found;
        int result;
        while ((result = io_uring_wait_cqe_timeout(&server->ring, &found, &patience)) == -EINTR)
            continue;
        EXPECT(result == 0, "After " << under_test << ", nothing has completed for 30 s.");
        io_uring_cqe copy{found->user_data, found->res, found->flags};
        io_uring_cqe_seen(&server->ring, found);
        return copy;
    }

    const char *under_test;
    uint16_t port = 0;
    Client listener{listen_on_loopback(&port)};
    connection client{.fd = near.fd};
    echo *server = nullptr;

  private:
    // An entry keeps the user data of its last use, until the code sets its own.
    static constexpr uint64_t STALE = 0xA5A5A5A5A5A5A5A0;

    // What the kernel accepts, and does harm only beside other requests or on other sockets.
    void judge(const io_uring_sqe &sqe) const
    {
        EXPECT(
            sqe.user_data != STALE,
            under_test << " sent an entry without setting its user data. Preparing an entry does "
                          "not clear that, so it has the tag of whatever used the entry last.");
        EXPECT(!(sqe.flags & (IOSQE_IO_LINK | IOSQE_IO_HARDLINK | IOSQE_IO_DRAIN)),
               under_test << " links or drains its request. Its neighbour in the queue may be "
                             "another client's, and one would then wait for the other.");
        EXPECT(!(sqe.flags & IOSQE_CQE_SKIP_SUCCESS),
               under_test << " skips its completion. The loop counts every request as in flight "
                             "until its last completion, so it would never stop.");
        EXPECT(!(sqe.flags & IOSQE_FIXED_FILE),
               under_test << " sets IOSQE_FIXED_FILE, and the server has no registered files.");
        bool asks_for_address = sqe.opcode == IORING_OP_ACCEPT && sqe.addr;
        EXPECT((!sqe.addr3 && !sqe.file_index && sqe.buf_group == BUFFER_GROUP &&
                (!sqe.off || asks_for_address) &&
                (!sqe.len || sqe.opcode != IORING_OP_ASYNC_CANCEL)),
               under_test << " sets a field that its request does not use. This kernel may ignore "
                             "it, and another may refuse it or give it a meaning.");
        if (sqe.opcode == IORING_OP_SEND || sqe.opcode == IORING_OP_RECV)
            EXPECT(
                !(sqe.msg_flags & (MSG_OOB | MSG_PEEK | MSG_TRUNC | MSG_MORE | MSG_DONTWAIT)),
                under_test << " passes a MSG_ flag with which bytes are left out, repeated, held "
                              "back or not waited for.");
    }
};
