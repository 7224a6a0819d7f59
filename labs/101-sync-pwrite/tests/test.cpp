#include "storage/testing/engine_checks.hpp"
#include "storage/testing/file_size_limit.hpp"

extern "C" {
#include "sync_io.h"
}

#include <cerrno>
#include <unistd.h>

constexpr off_t OFFSET = 12345;

// No two stretches of it are alike, so a piece in the wrong place shows.
static std::string message()
{
    std::string text;
    for (int number = 0; text.size() < 10000; number++)
        text += std::to_string(number) + ' ';
    return text;
}

struct BufferedFile : TestFile {
    BufferedFile()
    {
        char reason[REASON_SIZE];
        REQUIRE(scratch_prepare(this, CACHE_WARM, reason) == 0);
    }
};

static void check_write_all(const Faults &faults)
{
    BufferedFile file;
    std::string text = message(), stored(text.size(), 0);
    const std::string neighbour(1000, '#');
    off_t end = OFFSET + off_t(text.size());
    REQUIRE(pwrite(file.fd, neighbour.data(), neighbour.size(), end) == 1000);
    {
        Observer observer(faults);
        EXPECT_RESULT(write_all(file.fd, text.data(), text.size(), OFFSET), 0,
                      "write_all() should succeed.");
    }
    REQUIRE(pread(file.fd, stored.data(), stored.size(), OFFSET) == ssize_t(stored.size()));
    bool file_matches = stored == text;
    EXPECT(file_matches, "The file should hold every byte of the buffer, each at its own offset.");
    stored.resize(neighbour.size());
    REQUIRE(pread(file.fd, stored.data(), stored.size(), end) == 1000);
    bool neighbour_survives = stored == neighbour;
    EXPECT(neighbour_survives, "write_all() wrote past the end of its range. After a short write, "
                               "ask only for what is left.");
}

static void check_read_all(const Faults &faults)
{
    BufferedFile file;
    std::string text = message(), got(text.size(), 0);
    REQUIRE(pwrite(file.fd, text.data(), text.size(), OFFSET) == ssize_t(text.size()));
    Observer observer(faults);
    EXPECT_RESULT(read_all(file.fd, got.data(), got.size(), OFFSET), 0,
                  "read_all() should succeed.");
    bool buffer_matches = got == text;
    EXPECT(buffer_matches, "The buffer should hold every byte of that range of the file.");
}

static Faults short_transfers(unsigned interrupt_every = 0)
{
    Faults faults;
    faults.max_transfer = 999;
    faults.interrupt_every = interrupt_every;
    if (interrupt_every)
        faults.transfer = {4, -EINTR, 5};
    return faults;
}

template <typename Buffer> static void check_small_numbers(int (*all)(int, Buffer *, size_t, off_t))
{
    BufferedFile file;
    char buffer[3] = {};
    Faults faults;
    faults.max_transfer = 1;
    Observer observer(faults);
    EXPECT_RESULT(all(file.fd, buffer, 3, 0), 0, "Three calls that move one byte each are enough.");
    EXPECT(observer.trace().transfers == 3, "Three bytes should take three such calls.");
    EXPECT_RESULT(all(file.fd, buffer, 0, 0), 0,
                  "With a length of 0 there is nothing to do, which is a success.");
}

// No buffer is that large, so here the kernel is only imitated: it moves at most 2 GiB in a call.
template <typename Buffer> static void check_large_numbers(int (*all)(int, Buffer *, size_t, off_t))
{
    std::string unused(100, 0);
    char *buffer = unused.data();
    for (auto [length, first] : {std::pair<size_t, off_t>{100, 5LL << 30}, {9ULL << 30, 7}}) {
        size_t done = 0, total = length;
        off_t start = first;
        bool in_order = true;
        Faults faults;
        faults.pretend = [&](const void *at, size_t asked, off_t offset) -> long {
            in_order = in_order && uintptr_t(at) == uintptr_t(buffer) + done &&
                       offset == start + off_t(done) && asked > 0 && asked <= total - done;
            errno = EINVAL;
            size_t moved = in_order ? std::min<size_t>(asked, 0x7ffff000) : 0;
            done += moved;
            return in_order ? long(moved) : -1;
        };
        Observer observer(faults);
        bool all_moved = all(0, buffer, length, first) == 0 && done == length;
        EXPECT(all_moved, "A transfer of " << length << " bytes at offset " << first
                                           << " went wrong after " << done << " of them. "
                                           << NARROWED);
    }
}

TEST_CASE("write_all goes on after a short write", "[step1]")
{
    check_write_all({});
    INFO("No pwrite moves more than 999 bytes.");
    check_write_all(short_transfers());
}

TEST_CASE("write_all tries again after EINTR", "[step1]")
{
    INFO("Every second pwrite is interrupted, and at one point five in a row.");
    check_write_all(short_transfers(2));
}

TEST_CASE("write_all reports an error that follows a short write", "[step1]")
{
    BufferedFile file;
    std::string text = message();
    int result;
    {
        FileSizeLimit limit(5000);
        result = write_all(file.fd, text.data(), text.size(), 0);
    }
    EXPECT_RESULT(result, -EFBIG,
                  "With RLIMIT_FSIZE at 5000, the first pwrite is short and the second fails with "
                  "EFBIG. write_all() should return that as a negative errno.");
}

TEST_CASE("write_all gives up when pwrite writes nothing", "[step1]")
{
    BufferedFile file;
    std::string text = message();
    Faults faults;
    faults.transfer = {1, 0};
    Observer observer(faults);
    errno = EINTR;
    EXPECT_RESULT(write_all(file.fd, text.data(), text.size(), 0), -ENODATA,
                  "When pwrite returns 0, write_all() should give up, whatever an earlier call has "
                  "left in errno.");
}

TEST_CASE("write_all takes one byte at a time, and no bytes at all", "[step1]")
{
    check_small_numbers(write_all);
}

TEST_CASE("write_all takes offsets and lengths of over 4 GiB", "[step1]")
{
    check_large_numbers(write_all);
}

TEST_CASE("read_all goes on after a short read or EINTR", "[step2]")
{
    INFO("No pread moves more than 999 bytes.");
    check_read_all(short_transfers());
    INFO("Every second pread is interrupted, and at one point five in a row.");
    check_read_all(short_transfers(2));
}

TEST_CASE("read_all reports an error and the end of the file", "[step2]")
{
    BufferedFile file;
    char buffer[200];
    EXPECT_RESULT(read_all(-1, buffer, sizeof buffer, 0), -EBADF,
                  "read_all() should return pread's error as a negative errno.");
    EXPECT_RESULT(read_all(file.fd, buffer, sizeof buffer, file.size - 100), -ENODATA,
                  "Only 100 of the 200 bytes exist, so read_all() should fail.");
    Faults faults;
    faults.transfer = {1, 0};
    Observer observer(faults);
    errno = EINTR;
    EXPECT_RESULT(read_all(file.fd, buffer, sizeof buffer, 0), -ENODATA,
                  "When pread returns 0, read_all() should give up, whatever an earlier call has "
                  "left in errno.");
}

TEST_CASE("read_all takes one byte at a time, and no bytes at all", "[step2]")
{
    check_small_numbers(read_all);
}

TEST_CASE("read_all takes offsets and lengths of over 4 GiB", "[step2]")
{
    check_large_numbers(read_all);
}

TEST_CASE("sync_file tries again after EINTR, and returns other errors", "[step3]")
{
    BufferedFile file;
    for (sync_policy policy : {SYNC_EACH_DATA, SYNC_EACH_FULL}) {
        EXPECT_RESULT(sync_file(-1, policy), -EBADF, "sync_file() should return -errno.");
        Faults faults;
        faults.sync = {1, -EINTR, 5};
        Observer observer(faults);
        EXPECT_RESULT(sync_file(file.fd, policy), 0, "After EINTR, sync_file() should try again.");
        EXPECT(observer.trace().syncs() == 6,
               "Five syncs in a row are interrupted, so sync_file() should make a sixth.");
    }
}

TEST_CASE("each policy makes the syncs that it promises", "[step3]")
{
    struct Promise {
        sync_policy policy;
        const char *name;
        unsigned fsyncs, fdatasyncs;
    };
    for (Promise promise : {Promise{SYNC_NEVER, "SYNC_NEVER", 0, 0},
                            {SYNC_AT_END, "SYNC_AT_END", 0, 1},
                            {SYNC_EACH_DATA, "SYNC_EACH_DATA", 0, TEST_OPERATIONS},
                            {SYNC_EACH_FULL, "SYNC_EACH_FULL", TEST_OPERATIONS, 0}}) {
        INFO(TEST_OPERATIONS << " writes with " << promise.name << ".");
        Outcome outcome = run_job(sync_io_run, writes(1, CACHE_COLD, promise.policy));
        expect_success(outcome);
        EXPECT(outcome.trace.fsyncs == promise.fsyncs, "The number of fsync calls is wrong.");
        EXPECT(outcome.trace.fdatasyncs == promise.fdatasyncs,
               "The number of fdatasync calls is wrong.");
    }
    job_plan only_reads = reads();
    only_reads.sync = SYNC_EACH_DATA;
    EXPECT(run_job(sync_io_run, only_reads).trace.syncs() == 0, "A read needs no sync.");
}

TEST_CASE("a failed sync is reported, not tried again", "[step3]")
{
    for (sync_policy policy : {SYNC_EACH_DATA, SYNC_EACH_FULL, SYNC_AT_END})
        check_failed_sync(sync_io_run, writes(1, CACHE_COLD, policy));
}

TEST_CASE("sequential, random and mixed jobs read back right", "[step3]")
{
    check_patterns(sync_io_run, reads());
}

TEST_CASE("sync_io_perform transfers to and syncs the file that its request names", "[step3]")
{
    check_other_files(sync_io_run, reads());
    check_other_files(sync_io_run, writes(1, CACHE_COLD, SYNC_EACH_DATA));
}

TEST_CASE("a job survives short transfers and signals, and reports errors", "[step3]")
{
    job_plan work = writes(1, CACHE_COLD, SYNC_EACH_DATA);
    check_short_transfers(sync_io_run, work);
    check_interruptions(sync_io_run, work);
    check_transfer_errors(sync_io_run, work);
}

TEST_CASE("offsets beyond 4 GiB are right", "[step3]")
{
    check_far_offsets(sync_io_run, writes());
}
