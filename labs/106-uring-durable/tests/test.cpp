#include "storage/testing/file_size_limit.hpp"
#include "storage/testing/ring.hpp"

extern "C" {
#include "durable_io.h"
}

#include <thread>

static job_plan durable(unsigned depth)
{
    return writes(depth, CACHE_COLD, SYNC_EACH_DATA);
}

// A job of two small writes on any descriptor, for trying durable_queue_pair() by itself.
struct SmallJob : io_job {
    char data[100] = {};
    io_request slots[2] = {{true, data, sizeof data, 0, 0}, {true, data, sizeof data, 0, 0}};

    explicit SmallJob(int descriptor) : io_job{descriptor, 0, workload_of(durable(2)), nullptr}
    {
        requests = slots;
        slots[0].fd = slots[1].fd = descriptor;
    }

    uint64_t tag(int index, entry_kind kind) { return durable_tag(this, &slots[index], kind); }
};

TEST_CASE("the sync does not start until its write has succeeded", "[step1]")
{
    Pipe pipe;
    pipe.fill();
    SmallJob job(pipe.write_end);
    Ring ring;
    EXPECT(durable_queue_pair(&ring, &job, &job.slots[1]), "The ring has room for the pair.");
    EXPECT(io_uring_submit(&ring) == 2, "A pair should be two entries.");

    // The write is stuck on the full pipe. Closing the other end fails it. A sync that was waiting
    // for it is cancelled; one that ran by itself gets the -EINVAL of syncing a pipe.
    close(std::exchange(pipe.read_end, -1));
    std::map<uint64_t, int> results;
    for (int i = 0; i < 2; i++) {
        Completion completion = ring.next();
        results[completion.user_data] = completion.result;
    }
    EXPECT(results.count(job.tag(1, PAIR_WRITE)) == 1,
           "The write should carry its PAIR_WRITE tag.");
    EXPECT(results.count(job.tag(1, PAIR_SYNC)) == 1, "The sync should carry its PAIR_SYNC tag.");
    REQUIRE(results[job.tag(1, PAIR_WRITE)] == -EPIPE);
    EXPECT_RESULT(results[job.tag(1, PAIR_SYNC)], -ECANCELED,
                  "The write was held up and then failed, so its sync should have been cancelled. "
                  "This sync ran without waiting for a successful write. (When a sync of a pipe "
                  "runs, it gives -EINVAL.)");
}

TEST_CASE("a pair completes in order, and holds up no other pair", "[step1]")
{
    Pipe stuck, open;
    stuck.fill();
    SmallJob first(stuck.write_end), second(open.write_end);
    Ring ring;
    durable_queue_pair(&ring, &first, &first.slots[0]);
    durable_queue_pair(&ring, &second, &second.slots[1]);
    EXPECT(!(ring.sq.sqes[1].flags & (IOSQE_IO_LINK | IOSQE_IO_HARDLINK)),
           "The sync ends its chain. A link flag on it would tie the next pair to it.");
    REQUIRE(io_uring_submit(&ring) == 4);

    INFO("The first pair's write is stuck on a full pipe. A sync of a pipe gives -EINVAL.");
    ring.expect(second.tag(1, PAIR_WRITE), 100);
    ring.expect(second.tag(1, PAIR_SYNC), -EINVAL);
    stuck.drain();
    ring.expect(first.tag(0, PAIR_WRITE), 100);
    ring.expect(first.tag(0, PAIR_SYNC), -EINVAL);
}

static void check_pair(io_job *job)
{
    io_request &request = job->requests[1];
    job_next(job, &request);
    request.offset = 5LL << 30;
    for (size_t done : {0, 4096}) {
        request.done = done;
        Ring ring;
        REQUIRE(durable_queue_pair(&ring, job, &request));
        INFO("durable_queue_pair() was given a request of which " << done << " bytes are done.");
        const io_uring_sqe &write = ring.sq.sqes[0], &sync = ring.sq.sqes[1];
        EXPECT(bool(write.flags & IOSQE_IO_LINK), "The write should be linked to its sync.");
        expect_entry_for(write, IOSQE_IO_LINK, *job, request);
        EXPECT(write.buf_index == 0, "No buffer is registered, so the write should name none.");

        EXPECT(int(sync.opcode) == IORING_OP_FSYNC, "The second entry should be the sync.");
        expect_nothing_more(sync, 0);
        EXPECT(sync.fsync_flags ==
                   (job->workload.sync == SYNC_EACH_FULL ? 0 : IORING_FSYNC_DATASYNC),
               "The sync should be of the kind that prepare_sync() chooses for the job's policy.");
        FileRange range = synced_by(sync, job->fd);
        bool same_file = range.file == file_of(job->fd);
        EXPECT(same_file, "The sync should be of the file that was written.");
        if (range.begin > request.offset || range.end < request.offset + off_t(request.length))
            FAIL("The sync's range does not cover the write. Its `off` and `len` limit it to "
                 "offsets "
                 << range.begin << " to " << range.end << ", and the request is for "
                 << request.length << " bytes at " << request.offset << ". What an earlier short "
                 << "write moved has had no sync either.");
    }
}

TEST_CASE("a pair writes what is left of its request, and syncs all of it", "[step1]")
{
    with_job(durable(2), check_pair);
    with_job(writes(2, CACHE_COLD, SYNC_EACH_FULL), check_pair);
}

TEST_CASE("half a pair is never queued", "[step1]")
{
    SmallJob job(-1);
    Ring ring(2);
    ring.queue(0, 0, io_uring_prep_nop);
    INFO("The ring has one free entry.");
    EXPECT(!durable_queue_pair(&ring, &job, &job.slots[0]), "There is no room for a pair.");
    EXPECT(io_uring_sq_ready(&ring) == 1,
           "No entry should have been taken: it would go out with the next submission.");
    Ring just_enough(2);
    EXPECT(durable_queue_pair(&just_enough, &job, &job.slots[0]),
           "Exactly two free entries are enough for a pair.");
}

TEST_CASE("a pair is durable only if all was written and then synced", "[step2]")
{
    struct Case {
        int write_result, sync_result, verdict;
        size_t done;
        const char *why;
    };
    for (Case pair : {
             Case{100, 0, 0, 100, "All was written and synced."},
             {60, -ECANCELED, -EAGAIN, 60, "A short write breaks its chain: send the rest."},
             {60, 0, -EAGAIN, 60, "A sync does not make up for the missing bytes."},
             {-EINTR, -ECANCELED, -EAGAIN, 0, "An interrupted write should go again."},
             {100, -EINTR, -EAGAIN, 0, "No sync took place, so the whole pair should go again."},
             {100, -ECANCELED, -EAGAIN, 0, "A sync that was cancelled did not take place."},
             {60, -EINTR, -EAGAIN, 60, "The next pair's sync will cover these bytes too."},
             {0, -ECANCELED, -ENODATA, 0, "A write of nothing would go round for ever."},
             {-ENOSPC, -ECANCELED, -ENOSPC, 0, "The cause is the write's error."},
             {100, -EIO, -EIO, 0, "A failed sync is final."},
             {60, -EIO, -EIO, 0, "A failed sync is final, even with bytes left to write."},
         }) {
        INFO("A write of 100 bytes gives " << result_name(pair.write_result) << " and its sync "
                                           << result_name(pair.sync_result) << ".");
        io_request request{true, nullptr, 100, 0, 0};
        int verdict = durable_judge_pair(&request, pair.write_result, pair.sync_result);
        EXPECT_RESULT(verdict, pair.verdict, pair.why);
        if (verdict == -EAGAIN)
            EXPECT(request.done == pair.done, "request->done should say where to go on.");
    }
}

// The observer fails the job if any write is handed back before a sync has covered it.
static void check_durable_engine(const Engine &engine)
{
    check_reordered_completions(engine, durable(8));
    check_short_transfers(engine, durable(8));
    check_interruptions(engine, durable(8));
    check_rare_results(engine, durable(8));
    check_short_transfers(engine, durable(1));
    job_plan only_reads = durable(8);
    only_reads.write_percent = 0;
    check_other_files(engine, only_reads);
}

static void check_durable_failures(const Engine &engine)
{
    check_failed_sync(engine, durable(8));
    check_transfer_errors(engine, durable(8));
    check_failed_submission(engine, durable(8));

    INFO("RLIMIT_FSIZE makes the kernel cut one write short, and refuse the rest of it.");
    job_plan work = durable(1);
    work.random = false;
    auto limited = [&](io_job *job) {
        FileSizeLimit limit(work.block_size * 5 / 2);
        return engine(job);
    };
    expect_error(run_job(limited, work, std::nullopt), -EFBIG);
}

TEST_CASE("linked writes are acknowledged only when durable", "[step2]")
{
    check_durable_engine(linked_io_run);
    check_patterns(linked_io_run, durable(8));
    Outcome outcome = run_job(linked_io_run, writes(8, CACHE_COLD, SYNC_EACH_FULL));
    EXPECT(outcome.trace.fsyncs == TEST_OPERATIONS, "Each write should have an fsync of its own.");
}

TEST_CASE("linked writes report every failure", "[step2]")
{
    check_durable_failures(linked_io_run);
    Faults faults;
    faults.max_batch = 3;
    INFO("The kernel takes only 3 entries, which parts the second write from its sync.");
    expect_error(run_job(linked_io_run, durable(8), faults), -ECANCELED);
}

TEST_CASE("a group's sync acknowledges only writes that ended before it began", "[step3]")
{
    check_durable_engine(group_io_run);
    check_patterns(group_io_run, durable(8));
}

TEST_CASE("one sync serves all the writes that wait", "[step3]")
{
    Outcome outcome = run_job(group_io_run, durable(8));
    expect_success(outcome);
    EXPECT(outcome.trace.fdatasyncs == TEST_OPERATIONS / 8,
           "When writes complete eight at a time, each eight should share one sync.");
}

TEST_CASE("group commit reports every failure", "[step3]")
{
    check_durable_failures(group_io_run);
}

TEST_CASE("a write to a file that the engine does not sync is never called durable")
{
    TestFile other;
    for (io_engine *run : {linked_io_run, group_io_run}) {
        auto on_another_file = [&](io_job *job) {
            name_file(job, other.fd);
            return run(job);
        };
        expect_error(run_job(on_another_file, durable(8)), -EINVAL);
    }
}

// The rest show what the kernel does, with no code of the lab's.

static void check_chain_after_short_write(unsigned link, int expected)
{
    TestFile file;
    char reason[REASON_SIZE], data[100] = {};
    REQUIRE(scratch_prepare(&file, CACHE_WARM, reason) == 0);
    Ring ring;
    ring.queue(1, link, io_uring_prep_write, file.fd, data, sizeof data, 0);
    ring.queue(2, 0, io_uring_prep_fsync, file.fd, 0);
    {
        FileSizeLimit limit(60);
        io_uring_submit_and_wait(&ring, 2);
    }
    ring.expect(1, 60);
    ring.expect(2, expected);
}

TEST_CASE("offsets beyond 4 GiB are right", "[step3]")
{
    check_far_offsets(linked_io_run, durable(4));
    check_far_offsets(group_io_run, durable(4));
}

TEST_CASE("a short write cancels the rest of a LINK chain, but not of a HARDLINK chain")
{
    check_chain_after_short_write(IOSQE_IO_LINK, -ECANCELED);
    check_chain_after_short_write(IOSQE_IO_HARDLINK, 0);
}

TEST_CASE("with O_APPEND, a write that is sent again lands twice")
{
    TestFile file;
    off_t before = lseek(file.fd, 0, SEEK_END);
    REQUIRE(fcntl(file.fd, F_SETFL, O_APPEND) == 0);
    Ring ring;
    for (int attempt = 0; attempt < 2; attempt++) {
        ring.queue(1, 0, io_uring_prep_write, file.fd, "x", 1, 0);
        REQUIRE(io_uring_submit(&ring) == 1);
        ring.expect(1, 1);
    }
    REQUIRE(lseek(file.fd, 0, SEEK_END) == before + 2);
}

TEST_CASE("a ring gets as many bounded workers as it has entries, and at most four for each CPU")
{
    Ring available;
    for (unsigned entries : {2U, 4096U}) {
        unsigned limits[2] = {0, 0};
        int error = 0;
        std::thread([&] { // the workers belong to a thread, and its first ring sets the limit
            io_uring ring;
            if ((error = io_uring_queue_init(entries, &ring, 0)))
                return;
            error = io_uring_register_iowq_max_workers(&ring, limits);
            io_uring_queue_exit(&ring);
        })
            .join();
        if (error)
            skip_test("asking for the limit needs Linux 5.15, and a ring of 4,096 entries");
        REQUIRE(limits[0] == std::min(entries, 4 * unsigned(sysconf(_SC_NPROCESSORS_ONLN))));
    }
}

TEST_CASE("with the link flag on the sync, the sync overtakes its write")
{
    TestFile file;
    Pipe pipe;
    pipe.fill();
    Ring ring;
    ring.queue(1, 0, io_uring_prep_write, pipe.write_end, "x", 1, 0);
    ring.queue(2, IOSQE_IO_LINK, io_uring_prep_fsync, file.fd, 0);
    REQUIRE(io_uring_submit(&ring) == 2);
    ring.expect(2, 0);
    pipe.drain();
    ring.expect(1, 1);
}

TEST_CASE("a chain ends where the submission ends")
{
    Pipe pipe;
    char byte;
    Ring ring;
    ring.queue(1, IOSQE_IO_LINK, io_uring_prep_read, pipe.read_end, &byte, 1, 0);
    REQUIRE(io_uring_submit(&ring) == 1);
    ring.queue(2, 0, io_uring_prep_nop);
    REQUIRE(io_uring_submit(&ring) == 1);
    ring.expect(2, 0);
    pipe.put(1);
    ring.expect(1, 1);
}

TEST_CASE("DRAIN waits for all earlier entries, and holds up all later ones")
{
    Pipe pipe;
    char byte;
    Ring ring;
    ring.queue(1, 0, io_uring_prep_read, pipe.read_end, &byte, 1, 0);
    ring.queue(2, IOSQE_IO_DRAIN, io_uring_prep_nop);
    ring.queue(3, 0, io_uring_prep_nop);
    REQUIRE(io_uring_submit(&ring) == 3);
    REQUIRE(io_uring_cq_ready(&ring) == 0); // without the flag, both would be there already
    pipe.put(1);
    ring.expect(1, 1);
    REQUIRE(ring.next().result == 0);
    REQUIRE(ring.next().result == 0);
}

TEST_CASE("CQE_SKIP_SUCCESS leaves one completion for a pair, and rules out DRAIN")
{
    Pipe pipe;
    Ring ring;
    if (!(ring.features & IORING_FEAT_CQE_SKIP))
        skip_test("IOSQE_CQE_SKIP_SUCCESS needs Linux 5.17");
    unsigned flags = IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS;
    ring.queue(1, flags, io_uring_prep_write, pipe.write_end, "x", 1, 0);
    ring.queue(2, 0, io_uring_prep_nop);
    REQUIRE(io_uring_submit(&ring) == 2);
    ring.expect(2, 0);

    ring.queue(3, flags, io_uring_prep_write, pipe.read_end, "x", 1, 0);
    ring.queue(4, 0, io_uring_prep_nop);
    REQUIRE(io_uring_submit(&ring) == 2);
    ring.expect(3, -EBADF);

    ring.queue(5, IOSQE_IO_DRAIN, io_uring_prep_nop);
    REQUIRE(io_uring_submit(&ring) == 1);
    ring.expect(5, -EOPNOTSUPP); // and no -ECANCELED for 4 came before it
}
