// A real ring and a pipe, for tests that show what the kernel does. A request on a pipe stays
// pending until the test says otherwise, which forces an order that chance never would.
#pragma once

#include "storage/testing/engine_checks.hpp"

extern "C" {
#include "storage/available.h"
}

#include <cerrno>
#include <fcntl.h>
#include <liburing.h>
#include <unistd.h>

inline void require_uring()
{
    char reason[REASON_SIZE];
    if (!uring_is_available(reason))
        skip_test(reason);
}

// Beside `flags`, an entry may have IOSQE_ASYNC, which changes no result.
inline void expect_nothing_more(const io_uring_sqe &sqe, unsigned flags)
{
    EXPECT((sqe.flags | IOSQE_ASYNC) == (flags | IOSQE_ASYNC),
           "The entry should have only the IOSQE_ flags that the step asks for.");
    EXPECT((sqe.ioprio == 0 && sqe.personality == 0 && sqe.file_index == 0 && sqe.addr3 == 0),
           "The entry's ioprio, personality, file_index and addr3 should stay zero.");
}

// `sqe` should be a transfer of what is left of `request`, and have these flags.
inline void expect_entry_for(const io_uring_sqe &sqe, unsigned flags, const io_job &job,
                             const io_request &request)
{
    bool is_read = sqe.opcode == IORING_OP_READ || sqe.opcode == IORING_OP_READV ||
                   sqe.opcode == IORING_OP_READ_FIXED;
    Transfer transfer = transfer_in(sqe, job.fd);
    EXPECT((request.is_write ? transfer.is_write : is_read),
           "The opcode should follow request->is_write.");
    expect_rest_of_request(transfer, job, request);
    expect_nothing_more(sqe, flags);
}

struct Completion {
    uint64_t user_data;
    int result;
};

struct Ring : io_uring {
    explicit Ring(unsigned entries = 8, unsigned flags = 0) : Ring(entries, with_flags(flags)) {}

    Ring(unsigned entries, io_uring_params parameters) : io_uring{}
    {
        require_uring();
        int error = io_uring_queue_init_params(entries, this, &parameters);
        if (error == -ENOMEM)
            skip_test("no locked memory is left for a ring; raise ulimit -l");
        if (parameters.flags && (error == -EINVAL || error == -EPERM))
            skip_test("this kernel refuses setup flags " + std::to_string(parameters.flags));
        REQUIRE(error == 0);
        features = parameters.features;
    }

    ~Ring() { io_uring_queue_exit(this); }
    Ring(const Ring &) = delete;
    Ring &operator=(const Ring &) = delete;

    static io_uring_params with_flags(unsigned flags)
    {
        io_uring_params parameters{};
        parameters.flags = flags;
        return parameters;
    }

    // queue(7, IOSQE_IO_LINK, io_uring_prep_read, fd, buffer, length, offset)
    template <typename Prepare, typename... Arguments>
    io_uring_sqe *queue(uint64_t user_data, unsigned flags, Prepare prepare, Arguments... arguments)
    {
        io_uring_sqe *sqe = io_uring_get_sqe(this);
        REQUIRE(sqe != nullptr);
        prepare(sqe, arguments...);
        io_uring_sqe_set_data64(sqe, user_data);
        io_uring_sqe_set_flags(sqe, flags);
        return sqe;
    }

    Completion next()
    {
        io_uring_cqe *cqe = nullptr;
        __kernel_timespec deadline{60, 0};
        EXPECT_RESULT(io_uring_wait_cqe_timeout(this, &cqe, &deadline), 0,
                      "A completion should have arrived.");
        Completion completion{cqe->user_data, cqe->res};
        io_uring_cqe_seen(this, cqe);
        return completion;
    }

    // Submits one entry by itself, and returns its result.
    template <typename Prepare, typename... Arguments>
    int run(Prepare prepare, Arguments... arguments)
    {
        queue(0, 0, prepare, arguments...);
        REQUIRE(io_uring_submit(this) == 1);
        return next().result;
    }

    void expect(uint64_t user_data, int result)
    {
        Completion completion = next();
        EXPECT(completion.user_data == user_data, "Another request should have completed next.");
        EXPECT_RESULT(completion.result, result, "Request " << user_data << " has another result.");
    }
};

struct Pipe {
    int read_end, write_end;

    Pipe()
    {
        int ends[2];
        REQUIRE(pipe(ends) == 0);
        read_end = ends[0];
        write_end = ends[1];
    }

    ~Pipe()
    {
        close(read_end);
        close(write_end);
    }

    Pipe(const Pipe &) = delete;
    Pipe &operator=(const Pipe &) = delete;

    void put(size_t count) const
    {
        REQUIRE(write(write_end, std::string(count, 'x').data(), count) == ssize_t(count));
    }

    size_t capacity() const { return size_t(fcntl(write_end, F_GETPIPE_SZ)); }
    void fill() const { put(capacity()); }

    void drain() const
    {
        std::string sink(capacity(), 0);
        REQUIRE(read(read_end, sink.data(), sink.size()) > 0);
    }
};
