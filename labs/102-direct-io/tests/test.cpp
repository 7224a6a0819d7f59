#include "storage/testing/engine_checks.hpp"

extern "C" {
#include "direct_io.h"
#include "sync_io.h"
}

#include <cerrno>
#include <fcntl.h>
#include <fstream>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

// Lets a test change the kernel's answer, to stand for devices that this machine does not have.
static std::function<void(struct statx &)> edit_statx;

extern "C" int __real_statx(int fd, const char *path, int flags, unsigned mask, struct statx *out);

extern "C" int __wrap_statx(int fd, const char *path, int flags, unsigned mask, struct statx *out)
{
    int result = __real_statx(fd, path, flags, mask, out);
    if (result == 0 && edit_statx && mask & STATX_DIOALIGN)
        edit_statx(*out);
    return result;
}

static int alignment_when_told(bool answered, unsigned memory, unsigned offset,
                               direct_alignment &alignment)
{
    TestFile file;
    edit_statx = [&](struct statx &status) {
        status.stx_mask = answered ? STATX_DIOALIGN : 0;
        status.stx_dio_mem_align = memory;
        status.stx_dio_offset_align = offset;
    };
    int result = direct_alignment_of(file.fd, &alignment);
    edit_statx = nullptr;
    return result;
}

// A workload for the engines that set O_DIRECT themselves. Skips where the filesystem has none.
static job_plan direct_writes(sync_policy policy)
{
    with_job(reads(1, CACHE_BYPASSED), [](io_job *) {});
    return writes(1, CACHE_COLD, policy);
}

static void check_durable_on_the_clock(const Engine &engine, job_plan work)
{
    work.sync = SYNC_AT_END;
    Outcome outcome = run_job(engine, work);
    expect_success(outcome);
    EXPECT(outcome.trace.unsynced_at_stop == 0,
           "With SYNC_AT_END, a sync that waits should cover all writes, wherever in the file they "
           "are, before job_stop(). Counting those that it missed:");
    EXPECT(outcome.trace.syncs() == 1, "SYNC_AT_END should cost one sync.");

    for (sync_policy policy : {SYNC_EACH_DATA, SYNC_EACH_FULL}) {
        INFO("With " << (policy == SYNC_EACH_DATA ? "SYNC_EACH_DATA." : "SYNC_EACH_FULL."));
        work.sync = policy;
        outcome = run_job(engine, work);
        expect_success(outcome);
        EXPECT(outcome.trace.syncs() == TEST_OPERATIONS,
               "A sync should follow each write. Counting the syncs:");
    }
    work.sync = SYNC_NEVER;
    EXPECT(run_job(engine, work).trace.syncs() == 0, "SYNC_NEVER should make no sync.");
    work.sync = SYNC_EACH_DATA;
    work.write_percent = 0;
    EXPECT(run_job(engine, work).trace.syncs() == 0, "A read needs no sync.");
}

TEST_CASE("the alignment is the one that statx reports", "[step1]")
{
    direct_alignment alignment{};
    INFO("A correct call to statx is answered with 4 for buffers and 16384 for offsets.");
    EXPECT_RESULT(alignment_when_told(true, 4, 16384, alignment), 0,
                  "direct_alignment_of() should return 0. (-ENOENT means that the call lacked "
                  "AT_EMPTY_PATH.)");
    EXPECT(alignment.memory == 4, "The memory alignment should be stx_dio_mem_align.");
    EXPECT(alignment.offset == 16384, "The offset alignment should be stx_dio_offset_align.");
}

TEST_CASE("no answer from statx is not the same as an answer of 0", "[step1]")
{
    direct_alignment alignment{};
    auto page = size_t(sysconf(_SC_PAGESIZE));
    EXPECT_RESULT(alignment_when_told(false, 0, 0, alignment), 0,
                  "Without STATX_DIOALIGN in stx_mask the fields mean nothing: assume a page.");
    EXPECT(alignment.memory == page, "The memory alignment should then be the page size.");
    EXPECT(alignment.offset == page, "The offset alignment should then be the page size.");
    EXPECT_RESULT(alignment_when_told(true, 0, 0, alignment), -EOPNOTSUPP,
                  "A reported alignment of 0 means that the file has no direct I/O.");
    EXPECT_RESULT(direct_alignment_of(-1, &alignment), -EBADF,
                  "An error from statx should be returned as a negative errno.");
}

TEST_CASE("the address, the length and the offset must all be aligned", "[step1]")
{
    alignas(512) static char buffer[1024];
    direct_alignment alignment{16, 512};
    INFO("The alignment is 16 for memory and 512 for offsets.");
    EXPECT(direct_fits(alignment, buffer + 16, 512, 1536), "This transfer is aligned.");
    EXPECT(direct_fits(alignment, buffer, 1024, 0), "So is this one.");
    EXPECT(!direct_fits(alignment, buffer + 8, 512, 0), "The address is not a multiple of 16.");
    EXPECT(!direct_fits(alignment, buffer, 528, 0), "The length is not a multiple of 512.");
    EXPECT(!direct_fits(alignment, buffer, 512, 16), "The offset is not a multiple of 512.");
}

TEST_CASE("every direct transfer has O_DIRECT, and the flag is taken off again", "[step2]")
{
    int fd = -1, flags_during = 0, flags_after = 0;
    auto engine = [&](io_job *job) {
        fcntl(job->fd, F_SETFL, O_NONBLOCK); // means nothing to a file, but must survive
        fd = job->fd;
        int result = direct_io_run(job);
        EXPECT(!job->reason[0], "This filesystem has O_DIRECT, so run_with_o_direct() should not "
                                "return -EOPNOTSUPP.");
        flags_after = fcntl(job->fd, F_GETFL);
        return result;
    };
    Faults faults;
    faults.before_each_operation = [&] { flags_during = fcntl(fd, F_GETFL); };
    Outcome outcome = run_job(engine, direct_writes(SYNC_NEVER), faults);
    expect_success(outcome);
    EXPECT(outcome.trace.direct_transfers == TEST_OPERATIONS,
           "The descriptor should have O_DIRECT during every transfer.");
    EXPECT(bool(flags_during & flags_after & O_NONBLOCK),
           "The descriptor should keep its other flags, during the job and after it.");
    EXPECT(!(flags_after & O_DIRECT), "O_DIRECT is still set after the job.");

    faults.sync = {1, -EIO};
    expect_error(run_job(engine, direct_writes(SYNC_AT_END), faults), -EIO);
    EXPECT(!(flags_after & O_DIRECT), "O_DIRECT is still set after a job that failed.");
}

TEST_CASE("a file that refuses O_DIRECT is told apart from other failures", "[step2]")
{
    auto result_on = [](int fd) {
        int result = 0;
        with_job(reads(), [&](io_job *job) {
            io_job other = *job;
            other.fd = fd;
            other.workload.block_size = 65536; // a multiple of any page size
            other.source = {[](io_job *, io_request *) { return false; }};
            result = direct_io_run(&other);
        });
        close(fd);
        return result;
    };
    EXPECT_RESULT(result_on(eventfd(0, 0)), -EOPNOTSUPP,
                  "F_SETFL fails with EINVAL here, so run_with_o_direct() should say -EOPNOTSUPP.");
    int only_a_path = open("/proc/self", O_PATH);
    if (fcntl(only_a_path, F_SETFL, O_DIRECT) < 0 && errno != EBADF) {
        close(only_a_path);
        skip_test("O_DIRECT is refused here before the kernel looks at the file");
    }
    EXPECT_RESULT(result_on(only_a_path), -EBADF,
                  "F_SETFL fails with EBADF here, and run_with_o_direct() should return that.");
}

TEST_CASE("direct writes are synced like buffered ones", "[step2]")
{
    check_durable_on_the_clock(sync_io_run, writes());
    check_durable_on_the_clock(direct_io_run, direct_writes(SYNC_NEVER));
}

TEST_CASE("a direct job reads back right, whatever goes wrong", "[step2]")
{
    job_plan work = direct_writes(SYNC_AT_END);
    check_patterns(direct_io_run, work);
    check_short_transfers(direct_io_run, work);
    check_interruptions(direct_io_run, work);
    check_transfer_errors(direct_io_run, work);
}

TEST_CASE("stores to the mapping reach the file", "[step3]")
{
    check_patterns(mapped_io_run, reads());
}

TEST_CASE("the mapping asks to be read as well as written", "[step3]")
{
    std::string mappings;
    Faults faults;
    faults.before_each_operation = [&] {
        std::ifstream maps("/proc/self/maps");
        std::getline(maps, mappings, '\0');
    };
    expect_success(run_job(mapped_io_run, reads(), faults));
    bool is_write_only = mappings.find(" -w-s ") != std::string::npos;
    EXPECT(!is_write_only, "map_file() should ask for PROT_READ. PROT_WRITE implies it on this "
                           "processor, but POSIX does not promise that.");
}

TEST_CASE("mapped writes are synced like buffered ones", "[step3]")
{
    check_durable_on_the_clock(mapped_io_run, writes());
    for (sync_policy policy : {SYNC_AT_END, SYNC_EACH_DATA})
        check_failed_sync(mapped_io_run, writes(1, CACHE_COLD, policy));
}

TEST_CASE("a page that the file cannot supply is an error, not a crash", "[step3]")
{
    int fd = -1;
    Faults faults;
    faults.before_each_operation = [&] { CHECK(ftruncate(fd, 0) == 0); };
    auto engine = [&](io_job *job) {
        fd = job->fd;
        return mapped_io_run(job);
    };
    INFO("The file is truncated under the mapping, so touching it raises SIGBUS.");
    for (const job_plan &work : {reads(), writes(), writes(1, CACHE_COLD, SYNC_EACH_DATA)})
        expect_error(run_job(engine, work, faults), -EIO);
}

TEST_CASE("offsets beyond 4 GiB are right", "[step3]")
{
    check_far_offsets(direct_io_run, writes());
    check_far_offsets(mapped_io_run, writes(1, CACHE_COLD, SYNC_EACH_DATA));
}

TEST_CASE("a request for what is not mapped is refused")
{
    TestFile other;
    auto on_another_file = [&](io_job *job) {
        name_file(job, other.fd);
        return mapped_io_run(job);
    };
    auto past_the_end = [](io_job *job) {
        job->file_size /= 2;
        return mapped_io_run(job);
    };
    expect_error(run_job(on_another_file, writes()), -EINVAL);
    expect_error(run_job(past_the_end, writes()), -EINVAL);
}

TEST_CASE("the kernel accepts the alignment that it reports, and refuses less")
{
    with_job(reads(1, CACHE_BYPASSED), [](io_job *job) {
        struct statx status = {};
        REQUIRE(statx(job->fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0);
        size_t unit = status.stx_dio_offset_align;
        if (!(status.stx_mask & STATX_DIOALIGN) || unit == 0)
            skip_test("this kernel or filesystem reports no alignment for O_DIRECT");
        char *buffer = job->requests[0].buffer;
        REQUIRE(pread(job->fd, buffer, unit, off_t(unit)) == ssize_t(unit));
        if (pread(job->fd, buffer, unit, off_t(unit / 2)) >= 0)
            skip_test("this filesystem sends a misaligned read through the page cache");
        REQUIRE(errno == EINVAL);
    });
}
