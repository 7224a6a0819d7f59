#include "storage/testing/engine_checks.hpp"

extern "C" {
#include "aio_io.h"
#include "storage/available.h"
}

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <memory>

static void require_aio()
{
    char reason[REASON_SIZE];
    if (!aio_is_available(reason))
        skip_test(reason);
}

// Lends `body` an open engine whose requests each hold an operation.
static Outcome with_engine(const job_plan &work, const std::function<void(aio_engine &)> &body)
{
    require_aio();
    return with_job(work, [&](io_job *job) {
        aio_engine engine;
        REQUIRE(aio_io_open(&engine, job) == 0);
        std::unique_ptr<aio_engine, decltype(&aio_io_close)> closer(&engine, aio_io_close);
        for (unsigned i = 0; i < work.depth; i++)
            job_next(job, &job->requests[i]);
        body(engine);
    });
}

static void queue_all(aio_engine &engine)
{
    for (unsigned i = 0; i < engine.job->workload.depth; i++)
        aio_io_queue(&engine, &engine.job->requests[i]);
}

static void check_block(aio_engine &engine)
{
    io_request &request = engine.job->requests[1];
    for_each_form(request, [&] {
        engine.queued = 0;
        aio_io_queue(&engine, &engine.job->requests[2]);
        aio_io_queue(&engine, &request);
        EXPECT(engine.queued == 2, "Each call should add one block to engine->queue.");
        EXPECT(
            (engine.queue[0] == &engine.blocks[2] && engine.queue[1] == &engine.blocks[1]),
            "requests[N] should be described in blocks[N], whatever its place in the queue. "
            "After a partial submit, a block that is chosen by that place may still be waiting.");

        INFO("This is the block that aio_io_queue() filled in.");
        const iocb &block = engine.blocks[1];
        bool is_read =
            block.aio_lio_opcode == IO_CMD_PREAD || block.aio_lio_opcode == IO_CMD_PREADV;
        EXPECT((request.is_write ? transfer_in(block).is_write : is_read),
               "The opcode should follow request->is_write.");
        EXPECT(block.data == &request, "`data` should point to the request. io_prep_* clears it.");
        expect_rest_of_request(transfer_in(block), *engine.job, request);
        EXPECT((block.aio_reqprio == 0 && block.u.c.flags == 0 && block.u.c.resfd == 0),
               "The block's aio_reqprio, flags and resfd should stay zero.");
    });
}

TEST_CASE("a control block describes what is left of its request", "[step1]")
{
    with_engine(reads(4), check_block);
    with_engine(writes(4), check_block);
}

TEST_CASE("a whole queue goes out in one call", "[step2]")
{
    with_engine(reads(8), [](aio_engine &engine) {
        queue_all(engine);
        Observer observer({});
        EXPECT_RESULT(aio_io_submit(&engine), 0, "aio_io_submit() should succeed.");
        EXPECT(observer.trace().submit_calls == 1,
               "One io_submit should carry all 8 blocks. Counting the calls:");
        EXPECT(engine.queued == 0, "Nothing should be left in the queue.");
        EXPECT(engine.in_kernel == 8, "All 8 should be counted as in the kernel.");
    });
}

TEST_CASE("job_submitted hears once of each request that was accepted", "[step2]")
{
    with_engine(reads(8), [](aio_engine &engine) {
        static std::string told;
        engine.job->source.submitted = [](io_job *job, io_request *request) {
            told += std::to_string(request - job->requests);
        };
        queue_all(engine);
        Faults faults;
        faults.max_batch = 3;
        Observer observer(faults);
        aio_io_submit(&engine);
        std::sort(told.begin(), told.end());
        EXPECT(told == "012345", "io_submit accepts requests 0 to 5 of 8. aio_io_submit() should "
                                 "tell job_submitted() of each of those, and of no other.");
    });
}

TEST_CASE("what io_submit does not accept stays queued", "[step2]")
{
    with_engine(reads(8), [](aio_engine &engine) {
        queue_all(engine);
        Faults faults;
        faults.max_batch = 3;
        Observer observer(faults);
        INFO("Of 8 blocks, io_submit accepts 3, then 3, then returns -EAGAIN.");
        EXPECT_RESULT(aio_io_submit(&engine), 0, "-EAGAIN is no error while some are in flight.");
        EXPECT(engine.in_kernel == 6, "Only accepted blocks should count as in the kernel.");
        EXPECT(engine.queued == 2, "The other two should still be queued.");
        for (int place : {0, 1})
            EXPECT(engine.queue[place] - engine.blocks == 6 + place,
                   "The two that were not accepted should move to the front of the queue. "
                   "The index of the block in queue["
                       << place << "]:");
    });
}

TEST_CASE("an error from io_submit is its return value, not errno", "[step2]")
{
    with_engine(reads(3), [](aio_engine &engine) {
        queue_all(engine);
        engine.blocks[1].aio_fildes = -1;
        errno = 0;
        int result = aio_io_submit(&engine);
        INFO("The second of three blocks has a bad descriptor, so io_submit returns 1, then "
             "-EBADF.");
        EXPECT_RESULT(result, -EBADF, "aio_io_submit() should return that error.");
        EXPECT(engine.in_kernel == 1, "The first block did reach the kernel.");
    });
    with_engine(reads(3), [](aio_engine &engine) {
        queue_all(engine);
        Faults faults;
        faults.submit = {1, -EAGAIN};
        Observer observer(faults);
        EXPECT_RESULT(aio_io_submit(&engine), -EAGAIN,
                      "With nothing in flight no reap can help, so -EAGAIN should be returned.");
    });
    with_engine(reads(3), [](aio_engine &engine) {
        queue_all(engine);
        Faults faults;
        faults.max_batch = 1;
        faults.submit = {2, -EAGAIN};
        Observer observer(faults);
        EXPECT_RESULT(aio_io_submit(&engine), 0,
                      "One request in flight is enough to make -EAGAIN no error.");
    });
}

TEST_CASE("short and interrupted transfers are taken up again", "[step3]")
{
    check_short_transfers(aio_io_run, reads(8));
    check_interruptions(aio_io_run, reads(8));
    check_rare_results(aio_io_run, reads(8));
}

TEST_CASE("events are matched to requests by their data, in any order", "[step3]")
{
    check_reordered_completions(aio_io_run, reads(8));
}

TEST_CASE("an error in one event fails the job", "[step3]")
{
    check_transfer_errors(aio_io_run, reads(8));
    check_failed_submission(aio_io_run, reads(8));
    Faults faults;
    faults.wait = {3, -EINVAL};
    INFO("The third io_getevents fails, and aio_io_reap() should return its error.");
    expect_error(run_job(aio_io_run, reads(8), faults), -EINVAL);
}

TEST_CASE("the depth is kept, and refilled in batches", "[step3]")
{
    check_keeps_depth(aio_io_run, reads(8));
    Faults faults;
    faults.max_batch = 3;
    INFO("io_submit accepts at most 3 blocks, and at times returns -EAGAIN.");
    expect_success(run_job(aio_io_run, reads(8), faults));
}

TEST_CASE("sequential, random and mixed jobs read back right", "[step3]")
{
    check_patterns(aio_io_run, reads(8));
    check_patterns(aio_io_run, reads(1));
    check_other_files(aio_io_run, reads(8));
    check_other_files(aio_io_run, writes(8));
}

TEST_CASE("direct jobs read back right, where the filesystem has them", "[step3]")
{
    if (!machine_can_run(aio_io_run, reads(8, CACHE_BYPASSED)))
        return;
    check_patterns(aio_io_run, reads(8, CACHE_BYPASSED));
    check_short_transfers(aio_io_run, reads(8, CACHE_BYPASSED));
}

TEST_CASE("buffered reads have all finished when io_submit returns")
{
    with_engine(reads(8, CACHE_COLD), [](aio_engine &engine) {
        queue_all(engine);
        REQUIRE(aio_io_submit(&engine) == 0);
        timespec no_wait{};
        REQUIRE(io_getevents(engine.context, 0, 8, engine.events, &no_wait) == 8);
    });
}

TEST_CASE("a depth past fs.aio-max-nr is a skip that names the limit")
{
    require_aio();
    static long limit;
    std::ifstream("/proc/sys/fs/aio-max-nr") >> limit;
    if (limit > 1 << 22)
        skip_test("fs.aio-max-nr is too large to be exceeded by one context");
    auto too_deep = [](io_job *job) {
        unsigned depth = std::exchange(job->workload.depth, unsigned(limit) + 1);
        aio_engine engine;
        int error = aio_io_open(&engine, job);
        job->workload.depth = depth;
        return error;
    };
    TestFile file;
    job_result result;
    job_run(&file, too_deep, reads(), {0, 1, 1}, &result);
    REQUIRE(result.verdict == SKIPPED);
    REQUIRE(std::string(result.reason).find("fs.aio-max-nr is " + std::to_string(limit)) !=
            std::string::npos);
}

TEST_CASE("offsets beyond 4 GiB are right", "[step3]")
{
    check_far_offsets(aio_io_run, writes(4));
}
