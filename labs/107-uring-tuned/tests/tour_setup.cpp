// What io_uring's setup flags and its workers do, shown on the real kernel with no code of the
// lab's. docs/io_uring.md is the index.
#include "storage/testing/ring.hpp"
#include "storage/testing/waiting.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sys/mman.h>

// The ids of this process's threads whose name starts with `prefix`.
static std::set<std::string> threads_named(const std::string &prefix)
{
    std::set<std::string> ids;
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        std::ifstream(task.path() / "comm") >> name;
        if (name.rfind(prefix, 0) == 0)
            ids.insert(task.path().filename());
    }
    return ids;
}

static void run_nop(Ring &ring, unsigned flags = 0)
{
    ring.queue(1, flags, io_uring_prep_nop);
    REQUIRE(io_uring_submit(&ring) >= 0);
    ring.expect(1, 0);
}

TEST_CASE("the kernel refuses flags that contradict each other or lack a partner")
{
    Ring knows_them_all(2, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    for (unsigned flags : {
             IORING_SETUP_SQ_AFF,
             IORING_SETUP_DEFER_TASKRUN,
             IORING_SETUP_TASKRUN_FLAG,
             IORING_SETUP_SQPOLL | IORING_SETUP_COOP_TASKRUN,
             IORING_SETUP_SQPOLL | IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN,
         }) {
        CAPTURE(flags);
        io_uring ring;
        REQUIRE(io_uring_queue_init(2, &ring, flags) == -EINVAL);
    }
}

TEST_CASE("SUBMIT_ALL carries on past a bad entry")
{
    for (unsigned flags : {0U, IORING_SETUP_SUBMIT_ALL}) {
        Ring ring(4, flags);
        ring.queue(1, 0, io_uring_prep_nop);
        ring.queue(2, 0, io_uring_prep_nop)->opcode = 255;
        ring.queue(3, 0, io_uring_prep_nop);
        REQUIRE(io_uring_submit(&ring) == (flags ? 3 : 2));
    }
}

TEST_CASE("SINGLE_ISSUER is enforced")
{
    Ring ring(2, IORING_SETUP_SINGLE_ISSUER);
    ring.queue(1, 0, io_uring_prep_nop);
    int result = 0;
    std::thread([&] { result = io_uring_submit(&ring); }).join();
    REQUIRE(result == -EEXIST);
}

TEST_CASE("DEFER_TASKRUN posts a completion only when asked, and TASKRUN_FLAG says when to ask")
{
    Pipe pipe;
    char byte;
    Ring ring(2,
              IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG);
    ring.queue(1, 0, io_uring_prep_read, pipe.read_end, &byte, 1, 0);
    REQUIRE(io_uring_submit(&ring) == 1);
    pipe.put(1);
    REQUIRE(io_uring_cq_ready(&ring) == 0);
    REQUIRE(IO_URING_READ_ONCE(*ring.sq.kflags) & IORING_SQ_TASKRUN);
    ring.expect(1, 1);
}

TEST_CASE("a polling thread goes to sleep, and ATTACH_WQ shares it")
{
    wait_until("earlier polling threads end", [] { return threads_named("iou-sqp").empty(); });
    io_uring_params parameters = Ring::with_flags(IORING_SETUP_SQPOLL);
    parameters.sq_thread_idle = 1;
    Ring first(2, parameters);
    if (!(first.features & IORING_FEAT_NATIVE_WORKERS))
        skip_test("io_uring's threads belong to the process from Linux 5.12");
    run_nop(first);
    wait_until("the polling thread asks to be woken",
               [&] { return IO_URING_READ_ONCE(*first.sq.kflags) & IORING_SQ_NEED_WAKEUP; });

    io_uring_params attached = parameters;
    attached.flags |= IORING_SETUP_ATTACH_WQ;
    attached.wq_fd = unsigned(first.ring_fd);
    Ring second(2, attached);
    run_nop(second);
    REQUIRE(threads_named("iou-sqp").size() == 1);

    Ring third(2, parameters);
    run_nop(third);
    REQUIRE(threads_named("iou-sqp").size() == 2);
}

TEST_CASE("ASYNC sends even a NOP to a worker thread")
{
    Ring ring;
    if (!(ring.features & IORING_FEAT_NATIVE_WORKERS))
        skip_test("io_uring's threads belong to the process from Linux 5.12");
    std::set<std::string> before = threads_named("iou-wrk");
    run_nop(ring);
    REQUIRE(threads_named("iou-wrk").size() <= before.size());
    run_nop(ring, IOSQE_ASYNC);
    REQUIRE_FALSE(threads_named("iou-wrk").empty());
}

TEST_CASE("a read that waits for a pipe needs no worker thread")
{
    Pipe pipe;
    char byte;
    Ring ring;
    if (!(ring.features & IORING_FEAT_NATIVE_WORKERS))
        skip_test("io_uring's threads belong to the process from Linux 5.12");
    std::set<std::string> before = threads_named("iou-wrk");
    ring.queue(1, 0, io_uring_prep_read, pipe.read_end, &byte, 1, 0);
    REQUIRE(io_uring_submit(&ring) == 1);
    REQUIRE(threads_named("iou-wrk").size() <= before.size());
    pipe.put(1);
    ring.expect(1, 1);
}

TEST_CASE("an IOPOLL ring refuses fsync")
{
    TestFile file;
    Ring ring(2, IORING_SETUP_IOPOLL);
    ring.queue(1, 0, io_uring_prep_fsync, file.fd, 0);
    REQUIRE(io_uring_submit(&ring) == 1);
    ring.expect(1, -EINVAL);
}

TEST_CASE("CQSIZE sizes the completion ring, and CLAMP forgives too large a size")
{
    require_uring();
    io_uring_params parameters = Ring::with_flags(IORING_SETUP_CQSIZE);
    parameters.cq_entries = 64;
    REQUIRE(Ring(4).cq.ring_entries == 8);
    REQUIRE(Ring(4, parameters).cq.ring_entries == 64);

    parameters.cq_entries = 1U << 30;
    REQUIRE(io_uring_setup(4, &parameters) == -EINVAL);
    parameters.flags |= IORING_SETUP_CLAMP;
    REQUIRE(Ring(4, parameters).cq.ring_entries < 1U << 30);
}

TEST_CASE("an R_DISABLED ring takes restrictions, and works once it is enabled")
{
    Ring ring(2, IORING_SETUP_R_DISABLED);
    io_uring_restriction only_nop{};
    only_nop.opcode = IORING_RESTRICTION_SQE_OP;
    only_nop.sqe_op = IORING_OP_NOP;
    // liburing 2.3 declares helpers for these two, but its shared library lacks them.
    REQUIRE(io_uring_register(ring.ring_fd, IORING_REGISTER_RESTRICTIONS, &only_nop, 1) == 0);
    ring.queue(1, 0, io_uring_prep_nop);
    REQUIRE(io_uring_submit(&ring) == -EBADFD);
    REQUIRE(io_uring_register(ring.ring_fd, IORING_REGISTER_ENABLE_RINGS, nullptr, 0) == 0);
    REQUIRE(io_uring_submit(&ring) == 1);
    ring.expect(1, 0);
    REQUIRE(ring.run(io_uring_prep_fsync, 0, 0) == -EACCES);
}

TEST_CASE("SQE128 and CQE32 double the size of an entry")
{
    Ring ring(2, IORING_SETUP_SQE128 | IORING_SETUP_CQE32);
    io_uring_sqe *first = ring.queue(1, 0, io_uring_prep_nop);
    REQUIRE(ring.queue(2, 0, io_uring_prep_nop) == first + 2);
    REQUIRE(io_uring_submit_and_wait(&ring, 2) == 2);
    REQUIRE(ring.cq.cqes[2].user_data == 2);
}

// Flags that liburing 2.3 neither names nor could map a ring for, so these use the system call.
enum : unsigned {
    NO_MMAP = 1U << 14,
    REGISTERED_FD_ONLY = 1U << 15,
    NO_SQARRAY = 1U << 16,
    HYBRID_IOPOLL = 1U << 17,
};

static int set_up_or_skip(io_uring_params &parameters)
{
    require_uring();
    int result = io_uring_setup(2, &parameters);
    if (result == -EINVAL || result == -ENOMEM)
        skip_test("this kernel is too old for the flag, or no locked memory is left");
    REQUIRE(result >= 0);
    return result;
}

TEST_CASE("NO_SQARRAY drops the index array, and HYBRID_IOPOLL needs IOPOLL")
{
    io_uring_params parameters = Ring::with_flags(NO_SQARRAY);
    close(set_up_or_skip(parameters));
    REQUIRE(parameters.sq_off.array == 0);

    parameters = Ring::with_flags(HYBRID_IOPOLL | IORING_SETUP_IOPOLL);
    close(set_up_or_skip(parameters));
    parameters = Ring::with_flags(HYBRID_IOPOLL);
    REQUIRE(io_uring_setup(2, &parameters) == -EINVAL);
}

TEST_CASE("with NO_MMAP the memory is yours, and with REGISTERED_FD_ONLY there is no descriptor")
{
    auto with_own_memory = [](unsigned flags) {
        io_uring_params parameters = Ring::with_flags(flags);
        // The address is the last field of each, which older headers call resv2.
        for (void *end : {static_cast<void *>(&parameters.sq_off + 1),
                          static_cast<void *>(&parameters.cq_off + 1)}) {
            auto page = reinterpret_cast<uint64_t>(
                mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
            std::memcpy(static_cast<char *>(end) - sizeof page, &page, sizeof page);
        }
        return parameters;
    };
    io_uring_params parameters = with_own_memory(NO_MMAP);
    int fd = set_up_or_skip(parameters);
    REQUIRE(mmap(nullptr, 1, PROT_READ, MAP_SHARED, fd, IORING_OFF_SQ_RING) == MAP_FAILED);
    close(fd);

    parameters = with_own_memory(NO_MMAP | REGISTERED_FD_ONLY);
    int index = set_up_or_skip(parameters);
    REQUIRE(io_uring_enter(index, 0, 0, IORING_ENTER_REGISTERED_RING, nullptr) == 0);
    REQUIRE(io_uring_enter(index, 0, 0, 0, nullptr) < 0);
}
