// What io_uring's register operations and opcode families do, shown on the real kernel with no
// code of the lab's. docs/io_uring.md is the index.
#include "storage/testing/ring.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

// Everything here is in Linux 6.0, and so is this opcode.
struct RecentRing : Ring {
    RecentRing()
    {
        io_uring_probe *probe = io_uring_get_probe_ring(this);
        bool is_recent = probe && io_uring_opcode_supported(probe, IORING_OP_SEND_ZC);
        io_uring_free_probe(probe);
        if (!is_recent)
            skip_test("this needs Linux 6.0");
    }
};

static void require_registered(int result)
{
    if (result == -ENOMEM)
        skip_test("no locked memory is left; raise ulimit -l");
    REQUIRE(result >= 0);
}

TEST_CASE("PROBE says which opcodes the kernel has")
{
    Ring ring;
    io_uring_probe *probe = io_uring_get_probe_ring(&ring);
    REQUIRE(probe != nullptr);
    CHECK(io_uring_opcode_supported(probe, IORING_OP_READ));
    CHECK_FALSE(io_uring_opcode_supported(probe, 250));
    io_uring_free_probe(probe);
}

TEST_CASE("a registered file outlives its descriptor")
{
    Pipe pipe;
    Ring ring;
    REQUIRE(io_uring_register_files(&ring, &pipe.read_end, 1) == 0);
    close(std::exchange(pipe.read_end, -1));
    pipe.put(1);
    char byte;
    ring.queue(1, IOSQE_FIXED_FILE, io_uring_prep_read, 0, &byte, 1, 0);
    REQUIRE(io_uring_submit(&ring) == 1);
    ring.expect(1, 1);
}

TEST_CASE("a table is registered once, and then its slots are updated")
{
    Pipe pipe;
    RecentRing ring;
    char byte = 0;
    iovec buffer{&byte, 1};
    __u64 no_tag = 0;
    REQUIRE(io_uring_register_buffers_sparse(&ring, 4) == 0);
    REQUIRE(io_uring_register_buffers(&ring, &buffer, 1) == -EBUSY);
    require_registered(io_uring_register_buffers_update_tag(&ring, 3, &buffer, &no_tag, 1));
    REQUIRE(io_uring_register_files_sparse(&ring, 4) == 0);
    REQUIRE(io_uring_register_files_update(&ring, 1, &pipe.read_end, 1) == 1);
    pipe.put(1);
    ring.queue(1, IOSQE_FIXED_FILE, io_uring_prep_read_fixed, 1, &byte, 1, 0, 3);
    REQUIRE(io_uring_submit(&ring) == 1);
    ring.expect(1, 1);

    REQUIRE(io_uring_register_file_alloc_range(&ring, 2, 1) == 0);
    int slot = pipe.write_end;
    REQUIRE(ring.run(io_uring_prep_files_update, &slot, 1, int(IORING_FILE_INDEX_ALLOC)) == 1);
    REQUIRE(slot == 2);
}

static int read_into_provided_buffer(Ring &ring, const Pipe &pipe)
{
    pipe.put(1);
    ring.queue(1, IOSQE_BUFFER_SELECT, io_uring_prep_read, pipe.read_end, nullptr, 1, 0)
        ->buf_group = 7;
    REQUIRE(io_uring_submit(&ring) == 1);
    return ring.next().result;
}

TEST_CASE("BUFFER_SELECT uses up provided buffers, given by a request or through a ring")
{
    Pipe pipe;
    char byte = 0;
    RecentRing by_request, through_ring;
    REQUIRE(by_request.run(io_uring_prep_provide_buffers, &byte, 1, 1, 7, 0) >= 0);

    void *page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    io_uring_buf_reg registration{reinterpret_cast<uintptr_t>(page), 2, 7};
    require_registered(io_uring_register_buf_ring(&through_ring, &registration, 0));
    auto *entries = static_cast<io_uring_buf *>(page);
    entries[0] = {reinterpret_cast<uintptr_t>(&byte), 1, 0};
    io_uring_buf_ring_advance(static_cast<io_uring_buf_ring *>(page), 1);

    for (Ring *ring : {&by_request, &through_ring}) {
        byte = 0;
        REQUIRE(read_into_provided_buffer(*ring, pipe) == 1);
        REQUIRE(byte == 'x');
        REQUIRE(read_into_provided_buffer(*ring, pipe) == -ENOBUFS);
    }
}

TEST_CASE("a registered eventfd announces completions")
{
    RecentRing ring;
    int announcer = eventfd(0, EFD_NONBLOCK);
    REQUIRE(io_uring_register_eventfd(&ring, announcer) == 0);
    eventfd_t count = 0;
    REQUIRE(eventfd_read(announcer, &count) < 0);
    REQUIRE(ring.run(io_uring_prep_nop) == 0);
    REQUIRE(eventfd_read(announcer, &count) == 0);
    close(announcer);
}

TEST_CASE("an entry can name registered credentials, and workers can be given CPUs")
{
    RecentRing ring;
    int personality = io_uring_register_personality(&ring);
    for (int unknown : {0, 1}) {
        ring.queue(1, 0, io_uring_prep_nop)->personality = personality + unknown;
        REQUIRE(io_uring_submit(&ring) == 1);
        ring.expect(1, unknown ? -EINVAL : 0);
    }
    cpu_set_t allowed;
    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    REQUIRE(io_uring_register_iowq_aff(&ring, sizeof allowed, &allowed) == 0);
}

TEST_CASE("a wait can be cancelled by a request, by a call or by a linked timeout")
{
    Pipe pipe;
    RecentRing ring;
    auto start_waiting = [&](unsigned flags) {
        ring.queue(1, flags, io_uring_prep_poll_add, pipe.read_end, POLLIN);
    };
    start_waiting(0);
    ring.queue(2, IOSQE_CQE_SKIP_SUCCESS, io_uring_prep_cancel64, 1, 0);
    REQUIRE(io_uring_submit(&ring) == 2);
    ring.expect(1, -ECANCELED);

    start_waiting(0);
    REQUIRE(io_uring_submit(&ring) == 1);
    io_uring_sync_cancel_reg cancellation{1, 0, 0, {-1, -1}};
    REQUIRE(io_uring_register_sync_cancel(&ring, &cancellation) >= 0);
    ring.expect(1, -ECANCELED);

    __kernel_timespec moment{0, 1000};
    REQUIRE(ring.run(io_uring_prep_timeout, &moment, 0, 0) == -ETIME);
    start_waiting(IOSQE_IO_LINK);
    ring.queue(2, 0, io_uring_prep_link_timeout, &moment, 0);
    REQUIRE(io_uring_submit(&ring) == 2);
    REQUIRE(ring.next().result + ring.next().result == -ETIME - ECANCELED); // in either order
}

TEST_CASE("a file can be created, written, spliced, examined and removed through a ring")
{
    RecentRing ring;
    std::string name = "tour-" + std::to_string(getpid());
    int fd =
        ring.run(io_uring_prep_openat, AT_FDCWD, name.c_str(), O_CREAT | O_EXCL | O_RDWR, 0600);
    REQUIRE(fd >= 0);
    REQUIRE(ring.run(io_uring_prep_unlinkat, AT_FDCWD, name.c_str(), 0) == 0);

    char first[] = "ab", second[] = "cde";
    iovec pieces[] = {{first, 2}, {second, 3}};
    REQUIRE(ring.run(io_uring_prep_writev, fd, pieces, 2, 0) == 5);
    REQUIRE(ring.run(io_uring_prep_fadvise, fd, 0, 5, POSIX_FADV_SEQUENTIAL) == 0);
    Pipe pipe;
    REQUIRE(ring.run(io_uring_prep_splice, fd, 0, pipe.write_end, -1, 5, 0) == 5);
    struct statx status = {};
    REQUIRE(ring.run(io_uring_prep_statx, fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status) == 0);
    REQUIRE(status.stx_size == 5);
    REQUIRE(status.stx_nlink == 0);
    REQUIRE(ring.run(io_uring_prep_close, fd) == 0);
}

TEST_CASE("a ring can send and receive on a socket")
{
    RecentRing ring;
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    char received[8] = {};
    REQUIRE(ring.run(io_uring_prep_send, ends[0], "hello", 5, 0) == 5);
    REQUIRE(ring.run(io_uring_prep_recv, ends[1], received, sizeof received, 0) == 5);
    REQUIRE(std::string(received) == "hello");
    close(ends[0]);
    close(ends[1]);
}

TEST_CASE("MSG_RING posts a completion on another ring")
{
    RecentRing sender, receiver;
    REQUIRE(sender.run(io_uring_prep_msg_ring, receiver.ring_fd, 42, 7, 0) == 0);
    receiver.expect(7, 42);
}
