#include "storage/testing/ring.hpp"

extern "C" {
#include "uring_io.h"
}

#include <set>

static void check_entry(io_job *job)
{
    io_request &request = job->requests[0];
    job_next(job, &request);
    for_each_form(request, [&] {
        io_uring_sqe sqe{};
        uring_io_prepare(&sqe, job, &request);
        INFO("This is the entry that uring_io_prepare() filled in.");
        expect_entry_for(sqe, 0, *job, request);
        EXPECT((sqe.opcode != IORING_OP_READ_FIXED && sqe.opcode != IORING_OP_WRITE_FIXED &&
                sqe.buf_index == 0),
               "No buffer is registered, so the entry should name none.");
        EXPECT(sqe.user_data == uintptr_t(&request), "The user data should point to the request.");
    });
}

TEST_CASE("an entry describes what is left of its request", "[step1]")
{
    with_job(reads(), check_entry);
    with_job(writes(), check_entry);
}

TEST_CASE("a request is complete only when its results add up", "[step2]")
{
    io_request request{};
    request.length = 1000;
    INFO("The request is for 1000 bytes.");
    EXPECT_RESULT(uring_io_advance(&request, 600), -EAGAIN, "After 600, it should go again.");
    EXPECT(request.done == 600, "The progress should be added to request->done.");
    EXPECT_RESULT(uring_io_advance(&request, -EINTR), -EAGAIN, "After -EINTR it should go again.");
    EXPECT_RESULT(uring_io_advance(&request, -EAGAIN), -EAGAIN, "So it should after -EAGAIN.");
    EXPECT(request.done == 600, "An error is no progress.");
    EXPECT_RESULT(uring_io_advance(&request, 399), -EAGAIN, "After 600 and 399, a byte is left.");
    EXPECT_RESULT(uring_io_advance(&request, 1), 0, "After that byte it should be complete.");
}

TEST_CASE("an error or the end of the file ends a request", "[step2]")
{
    io_request request{};
    request.length = 1000;
    EXPECT_RESULT(uring_io_advance(&request, -EIO), -EIO, "An error should be returned as it is.");
    EXPECT_RESULT(uring_io_advance(&request, 0), -ENODATA,
                  "A result of 0 is the end of the file: sending again would loop for ever.");
}

TEST_CASE("short and interrupted transfers are taken up again", "[step3]")
{
    check_short_transfers(uring_io_run, reads(8));
    check_interruptions(uring_io_run, reads(8));
    check_rare_results(uring_io_run, reads(8));
    for (int error : {-EINTR, -EAGAIN, -EBUSY}) {
        INFO("The second submission returns " << result_name(error) << ".");
        Faults faults;
        faults.submit = {2, error};
        expect_success(run_job(uring_io_run, reads(8), faults));
    }
}

TEST_CASE("a buffer is reused only after its own completion, in any order", "[step3]")
{
    check_reordered_completions(uring_io_run, reads(8));
}

TEST_CASE("after an error nothing is left in flight", "[step3]")
{
    check_transfer_errors(uring_io_run, reads(8));
    check_failed_submission(uring_io_run, reads(8));
    check_failed_sync(uring_io_run, writes(8, CACHE_COLD, SYNC_AT_END));
}

TEST_CASE("the depth is kept, and refilled in batches", "[step3]")
{
    check_keeps_depth(uring_io_run, reads(8));
    Faults faults;
    faults.max_batch = 3;
    INFO("The kernel takes at most 3 entries in one call.");
    expect_success(run_job(uring_io_run, reads(8), faults));
}

TEST_CASE("sequential, random and mixed jobs read back right", "[step3]")
{
    for (unsigned depth : {1U, 7U, TEST_OPERATIONS + 1}) {
        INFO("At depth " << depth << ", with " << TEST_OPERATIONS << " operations in the job.");
        check_patterns(uring_io_run, reads(depth));
    }
    check_other_files(uring_io_run, reads(8));
    check_other_files(uring_io_run, writes(8));
}

TEST_CASE("direct jobs read back right, where the filesystem has them", "[step3]")
{
    if (!machine_can_run(uring_io_run, reads(8, CACHE_BYPASSED)))
        return;
    check_patterns(uring_io_run, reads(8, CACHE_BYPASSED));
    check_reordered_completions(uring_io_run, reads(8, CACHE_BYPASSED));
}

TEST_CASE("the kernel completes out of order, and cuts a read short at the end of a file")
{
    TestFile file;
    char reason[REASON_SIZE], byte, buffer[200];
    REQUIRE(scratch_prepare(&file, CACHE_WARM, reason) == 0);
    Pipe pipe;
    Ring ring;
    ring.queue(1, 0, io_uring_prep_read, pipe.read_end, &byte, 1, 0);
    ring.queue(2, 0, io_uring_prep_read, file.fd, buffer, sizeof buffer, file.size - 100);
    REQUIRE(io_uring_submit(&ring) == 2);
    ring.expect(2, 100);
    pipe.put(1);
    ring.expect(1, 1);
}

TEST_CASE("the size of a ring does not limit the requests in flight")
{
    Pipe pipe;
    Ring ring(4);
    char bytes[32];
    for (int i = 0; i < 32; i++) {
        ring.queue(i, 0, io_uring_prep_read, pipe.read_end, &bytes[i], 1, 0);
        REQUIRE(io_uring_submit(&ring) == 1);
    }
    REQUIRE(io_uring_cq_ready(&ring) == 0);
    pipe.put(32);
    std::set<uint64_t> completed;
    for (int i = 0; i < 32; i++)
        completed.insert(ring.next().user_data);
    REQUIRE(completed.size() == 32);
}

TEST_CASE("offsets beyond 4 GiB are right", "[step3]")
{
    check_far_offsets(uring_io_run, writes(4));
}
