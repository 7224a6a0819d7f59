#include "storage/testing/guest_drives.hpp"

#include <liburing.h>
extern "C" {
#include "bench/known_disk.h"
#include "iostat.h"
#include "storage/job_run.h"
#include "sync_io.h"
#include "uring_io.h"
}

#include <cmath>
#include <cstring>
#include <fcntl.h>

namespace
{

// A macro, so that a failure names the figure.
#define EXPECT_FIGURE(figure, expected, sentence)                                                  \
    EXPECT(std::fabs((figure) - (expected)) <= 1e-9 * (expected),                                  \
           #figure " is " << (figure) << ", and should be " << (expected) << ". " sentence)

disk_stat parsed(const std::string &text)
{
    disk_stat stat;
    std::memset(&stat, 0xEE, sizeof stat);
    EXPECT(disk_stat_parse(text.c_str(), &stat) == 0,
           "disk_stat_parse() should accept this line: " << text);
    return stat;
}

disk_stat reading_of(const char *path)
{
    disk_stat stat{};
    EXPECT(disk_stat_read(path, &stat) == 0,
           "disk_stat_parse() should accept the kernel's own line.");
    return stat;
}

// One job on the known disk, as the course's harness and as iostat see it. A busy host can stretch
// any time, so the tests ask only for what holds however late a thread runs.
struct Watched {
    job_result result{};
    disk_stat change{};
    disk_rates rates{};
    double seconds = 0;

    Watched(queue_settings settings, io_engine *engine, job_plan work, uint64_t operations)
    {
        static scratch disk;
        static io_engine *inner;
        static disk_stat before, after;
        char reason[REASON_SIZE] = "";
        if (!disk.chunk)
            EXPECT_SUCCESS(known_disk_open(&disk, reason), reason);
        EXPECT_SUCCESS(known_disk_set(settings, reason), reason);
        inner = engine;
        auto counted = [](io_job *job) {
            int error = disk_stat_read(GUEST_KNOWN_DISK, &before);
            error = error ? error : inner(job);
            return error ? error : disk_stat_read(GUEST_KNOWN_DISK, &after);
        };
        job_run(&disk, counted, work, {0, operations, 1, 0}, &result);
        EXPECT(result.verdict == MEASURED, result.reason);
        seconds = static_cast<double>(result.used.wall_ns) / 1e9;
        change = disk_stat_since(after, before);
        rates = disk_rates_of(change, seconds);
    }
};

constexpr uint64_t READS_WATCHED = 64;

Watched reads_at(unsigned depth)
{
    queue_settings unmerged{};
    unmerged.no_merges = true;
    return {unmerged, uring_io_run, {true, 0, false, CACHE_BYPASSED, 4096, depth}, READS_WATCHED};
}

} // namespace

TEST_CASE("the lines of old and new kernels are read", "[step1]")
{
    restart_case_clock();
    for (unsigned count : {17U, 11U, 15U, 40U}) {
        std::string line;
        for (unsigned i = 0; i < count; i++)
            line += std::string(i % 4 + 1, ' ') + std::to_string(100 + i);
        disk_stat stat = parsed(line + "\n");
        for (unsigned i = 0; i < STAT_FIELDS; i++)
            EXPECT(stat.field[i] == (i < count ? 100 + i : 0),
                   "disk_stat_parse() has field "
                       << i << " of a line of " << count
                       << " wrong. A field that the line lacks should be 0.");
    }
    disk_stat large = parsed("18446744073709551615 5000000000 010 4 5 6 7 8 9 10 11");
    EXPECT(large.field[READS] == UINT64_MAX,
           "In disk_stat_parse(), a count has 64 bits and no sign. " NARROWED);
    EXPECT(large.field[READ_MERGES] == 5000000000,
           "In disk_stat_parse(), a count has 64 bits. " NARROWED);
    EXPECT(large.field[READ_SECTORS] == 10,
           "disk_stat_parse() should read the numbers as decimal.");
}

TEST_CASE("a line with too few numbers is refused", "[step1]")
{
    restart_case_clock();
    for (const char *line : {"", "\n", "1 2 3 4 5 6 7 8 9 10\n", "1 2 3 4 5 6 7 8 9 10 ",
                             "8 0 sda 1 2 3 4 5 6 7 8 9 10 11", "1 2 3 4 5 -6 7 8 9 10 11"}) {
        disk_stat stat{};
        EXPECT(disk_stat_parse(line, &stat) == -EINVAL,
               "This does not start with eleven numbers, so disk_stat_parse() should give -EINVAL: "
                   << line);
    }
}

TEST_CASE("totals are subtracted, and the number in flight is not", "[step2]")
{
    restart_case_clock();
    disk_stat earlier{}, now{};
    for (unsigned i = 0; i < STAT_FIELDS; i++) {
        earlier.field[i] = 1000 + i;
        now.field[i] = 1007 + 3 * i;
    }
    earlier.field[IN_FLIGHT] = 8;
    now.field[IN_FLIGHT] = 3;
    disk_stat change = disk_stat_since(now, earlier);
    EXPECT(change.field[IN_FLIGHT] == 3,
           "IN_FLIGHT is no total, and disk_stat_since() should keep its latest value.");
    for (unsigned i = 0; i < STAT_FIELDS; i++)
        if (i != IN_FLIGHT)
            EXPECT(change.field[i] == 7 + 2 * i,
                   "In disk_stat_since(), field " << i << " should be now minus earlier.");
}

TEST_CASE("milliseconds wrap at 32 bits, and counts do not", "[step2]")
{
    restart_case_clock();
    for (stat_field field : {READ_MS, WRITE_MS, BUSY_MS, QUEUE_MS, DISCARD_MS, FLUSH_MS}) {
        disk_stat earlier{}, now{};
        earlier.field[field] = UINT32_MAX - 9;
        now.field[field] = 30;
        EXPECT(disk_stat_since(now, earlier).field[field] == 40,
               "In disk_stat_since(), field "
                   << field << " has wrapped around from 2^32 - 10 to 30, which is 40 ms.");
    }
    for (stat_field field : {READS, READ_MERGES, READ_SECTORS, WRITES, WRITE_MERGES, WRITE_SECTORS,
                             DISCARDS, DISCARD_MERGES, DISCARD_SECTORS, FLUSHES}) {
        disk_stat earlier{}, now{};
        earlier.field[field] = 1;
        now.field[field] = 6000000001;
        EXPECT(disk_stat_since(now, earlier).field[field] == 6000000000,
               "In disk_stat_since(), field " << field
                                              << " is a count, and has 64 bits. " NARROWED);
    }
}

TEST_CASE("each figure is for a second, or for a request", "[step3]")
{
    restart_case_clock();
    disk_stat change{{50, 5, 400, 125, 8, 24, 10000000000, 90, 1, 1500, 9000, 0, 0, 0, 0, 0, 0}};
    INFO("The figures of read and write are rates_of_direction()'s, and the rest "
         "disk_rates_of()'s.");
    disk_rates rates = disk_rates_of(change, 2.5);
    EXPECT_FIGURE(rates.read.requests, 20, "50 reads in 2.5 s are 20 a second.");
    EXPECT_FIGURE(rates.read.merges, 2, "5 merges in 2.5 s are 2 a second.");
    EXPECT_FIGURE(rates.read.bytes, 81920, "A sector is 512 bytes here, on every device.");
    EXPECT_FIGURE(rates.read.request_size, 4096, "400 sectors in 50 requests are 4096 bytes each.");
    EXPECT_FIGURE(rates.read.await_ms, 2.5, "125 ms over 50 requests are 2.5 ms each.");
    EXPECT_FIGURE(rates.write.requests, 3.2, "8 writes in 2.5 s are 3.2 a second.");
    EXPECT_FIGURE(rates.write.merges, 9.6, "24 merges in 2.5 s are 9.6 a second.");
    EXPECT_FIGURE(rates.write.bytes, 2.048e12, "The bytes written are wrong. " NARROWED);
    EXPECT_FIGURE(rates.write.request_size, 6.4e11, "The size of a write is wrong. " NARROWED);
    EXPECT_FIGURE(rates.write.await_ms, 11.25, "90 ms over 8 requests are 11.25 ms each.");
    EXPECT_FIGURE(
        rates.queue_length, 3.6,
        "The mean queue length is QUEUE_MS over the time that passed. IN_FLIGHT is only one "
        "moment's.");
    EXPECT_FIGURE(rates.busy, 0.6, "1500 ms of 2.5 s are a share of 0.6.");
    EXPECT(disk_rates_of(change, 1.499).busy == 1,
           "No device is busy for more than all the time, so disk_rates_of() should give 1.");

    direction_rates lone = disk_rates_of({{1, 0, 8, 7}}, 2).read;
    EXPECT_FIGURE(lone.request_size, 4096, "One request had 8 sectors.");
    EXPECT_FIGURE(lone.await_ms, 7, "One request took 7 ms.");
}

TEST_CASE("an idle disk has figures of zero", "[step3]")
{
    restart_case_clock();
    disk_rates rates = disk_rates_of({}, 1);
    for (direction_rates each : {rates.read, rates.write})
        for (double figure : {each.requests, each.bytes, each.request_size, each.await_ms})
            EXPECT(figure == 0, "In rates_of_direction(), a mean over no requests should be 0, and "
                                "not 0 divided by 0.");
}

TEST_CASE("a disk of known latency and depth is seen as it is", "[step3]")
{
    require_guest_drives();
    for (unsigned depth : {1U, 8U, 32U}) {
        INFO("The program keeps " << depth << " read(s) in flight.");
        Watched job = reads_at(depth);
        const direction_rates &read = job.rates.read;
        double rounding_ms = 1.0 / READS_WATCHED, rounding = 1e-3 / job.seconds;
        double own_ms = static_cast<double>(job.result.latency.sum) / READS_WATCHED / 1e6;
        EXPECT_FIGURE(read.requests * job.seconds, READS_WATCHED, "Each read is one request.");
        EXPECT_FIGURE(read.request_size, 4096, "Each request has 4096 bytes.");
        EXPECT(job.rates.write.requests == 0, "Nothing was written.");
        EXPECT(read.await_ms >= KNOWN_LATENCY_MS - rounding_ms, "A request takes 5 ms at least.");
        EXPECT(read.await_ms <= own_ms + rounding_ms,
               "It takes no longer than the program waited.");
        EXPECT(job.rates.queue_length <= std::min<double>(depth, KNOWN_DEPTH) + rounding,
               "No more are in flight than the program asked for, or than the disk takes.");
        EXPECT(std::fabs(job.rates.queue_length - read.requests * read.await_ms / 1000) <=
                   2 * rounding,
               "Little's law should hold: the queue's length is the rate times the wait.");
    }
}

TEST_CASE("a sector is 512 bytes, also on a device with larger blocks", "[step3]")
{
    require_guest_drives();
    alignas(4096) static char block[4096];
    int fd = open(GUEST_HUGE_NAMESPACE, O_RDONLY | O_DIRECT);
    disk_stat before = reading_of(GUEST_HUGE_NAMESPACE);
    REQUIRE(pread(fd, block, sizeof block, 0) == 4096);
    disk_stat change = disk_stat_since(reading_of(GUEST_HUGE_NAMESPACE), before);
    close(fd);
    EXPECT_FIGURE(disk_rates_of(change, 1).read.bytes, 4096, "One block of 4096 bytes was read.");
}

TEST_CASE("the course's own measuring agrees with the disk and with the kernel")
{
    require_guest_drives();
    for (unsigned depth : {1U, 4U, 8U, 32U}) {
        INFO("depth " << depth);
        Watched job = reads_at(depth);
        const histogram &latency = job.result.latency;
        double achieved = static_cast<double>(latency.sum) / 1e9 / job.seconds;
        CHECK(latency.count == job.change.field[READS]);
        CHECK(histogram_percentile(&latency, 1) >= 0.98 * KNOWN_LATENCY_MS * 1e6);
        CHECK(READS_WATCHED / job.seconds <=
              std::min<double>(depth, KNOWN_DEPTH) * 1000 / KNOWN_LATENCY_MS);
        CHECK(achieved <= depth);
        CHECK(achieved >= job.rates.queue_length - 1e-3 / job.seconds);
    }
}

TEST_CASE("a large write is split, and buffered neighbours are merged")
{
    require_guest_drives();
    Watched large({}, sync_io_run, {false, 100, false, CACHE_BYPASSED, 256 << 10}, 1);
    CHECK(large.change.field[WRITES] == 256 / KNOWN_LARGEST_KIB);
    Watched small({}, sync_io_run, {false, 100, false, CACHE_COLD, 4096, 1, 1, SYNC_AT_END}, 64);
    CHECK(small.change.field[WRITE_SECTORS] == 512);
    CHECK(small.change.field[WRITES] < 32);
}

TEST_CASE("a path on no block device has no counters")
{
    restart_case_clock();
    disk_stat stat{};
    CHECK(disk_stat_read("/proc", &stat) == -ENODEV);
    CHECK(disk_stat_read("/no/such/path", &stat) == -ENOENT);
}
