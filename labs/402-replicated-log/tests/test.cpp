#include "file.hpp"
#include "lockfree/testing/crowd.hpp"
#include "meddling.hpp"
extern "C" {
#include "log.h"
}

#include <cstring>
#include <future>
#include <sys/socket.h>
#include <tuple>
#include <utility>

struct Log {
    explicit Log(File &file, connection *backup = nullptr, unsigned batch_limit = 8)
    {
        restart_case_clock();
        meddling = {.books = Durability(file.fd)};
        backups_sync_fails = false;
        int error = log_open(&opened, &file, backup, batch_limit, reason);
        if (error == -EPERM || error == -ENOSYS)
            skip_test(reason);
        EXPECT(!error, reason);
        log_join(opened, &own);
    }
    ~Log() { log_close(opened); }
    Log(const Log &) = delete;
    Log &operator=(const Log &) = delete;

    // Returns the reason for a failure. Every append is held to the rules that meddling.cpp
    // watches.
    std::string add(const std::string &payload)
    {
        append one{payload.data(), payload.size()};
        log_submit(&own, &one);
        last_error = log_wait(&one);
        EXPECT(meddling.violation.empty(), meddling.violation);
        if (last_error)
            return one.reason;
        std::string why_not = meddling.books.why_not_durable();
        EXPECT(why_not.empty(), why_not);
        return "";
    }

    static std::string read(log_client *client, uint64_t number)
    {
        std::string found;
        char why_not[REASON_SIZE];
        auto copy = [](void *to, const char *data, size_t size) {
            static_cast<std::string *>(to)->assign(data, size);
        };
        return log_read(client, number, copy, &found, why_not) ? why_not : found;
    }

    struct log *opened = nullptr;
    log_client own{};
    int last_error = 0;
    char reason[REASON_SIZE] = "";
};

// A test that sets a file's size to this, once it is open, leaves a hole for the batch to follow.
constexpr uint64_t FAR = 5ULL << 30;

#define APPENDS(log, payload)                                                                      \
    do {                                                                                           \
        std::string refusal = (log).add(payload);                                                  \
        EXPECT(refusal.empty(), "The append should succeed, and failed: " << refusal);             \
    } while (false)

TEST_CASE("an append is acknowledged only after a sync that follows its write", "[step1]")
{
    File file;
    Log log(file);
    APPENDS(log, "first");
    meddling.once = SYNC_FAILS;
    EXPECT(mentions(log.add("second"), "cannot write"),
           "finish_disk() should return a sync's error. A second sync may succeed with the data "
           "lost.");
    EXPECT(mentions(log.add("third"), "cannot write"), "After that, every append should fail.");
    REQUIRE(mentions(Log::read(&log.own, 1), "no record 1"));
}

TEST_CASE("short writes are finished and synced", "[step1]")
{
    File file;
    Log log(file);
    meddling.halve_writes = true;
    std::string reason = log.add(std::string(RECORD_MOST, 'x'));
    meddling.halve_writes = false;
    EXPECT(meddling.halvings <= MOST_HALVINGS,
           "The writes never ended. finish_disk() should add up their results.");
    EXPECT(reason == std::string(),
           "A short write cancels its sync, and for finish_disk() that is no failure.");
    EXPECT(
        (File(file.bytes()).records == 1 && file.bytes().size() == file.size),
        "The file should end with the whole record. In start_disk(), the rest of a short write "
        "is `done` bytes shorter, and starts that much further on in the batch and in the file.");
    REQUIRE(mentions(log.add(std::string(RECORD_MOST + 1, 'x')), "at most 1,000"));
    APPENDS(log, "");
}

TEST_CASE("whatever fails on the way to the disk fails the append, with its cause", "[step1]")
{
    for (auto [fault, error, sentence] :
         {std::tuple{WRITE_OF_NOTHING, -ENOSPC,
                     "finish_disk() should give -ENOSPC for a write whose result is 0."},
          {WRITE_FAILS, -EBADF,
           "finish_disk() should return the write's own error. Its sync says only -ECANCELED."},
          {SYNC_FAILS, -EIO, "finish_disk() should return the sync's error."},
          {SUBMIT_FAILS, -ENOMEM, "start_disk() should return the submission's error."},
          {SUBMIT_TAKES_NONE, -EAGAIN,
           "start_disk() should return -EAGAIN if nothing was submitted."},
          {SUBMIT_TAKES_ONE, -EAGAIN,
           "start_disk() should return -EAGAIN if only the write was submitted."},
          {WAIT_FAILS, -EBADR, "finish_disk() should return the error of reap_both()."}}) {
        for (bool after_short_write : {false, true}) {
            File file;
            Log log(file);
            meddling.once = fault;
            meddling.submissions_to_spare = meddling.halve_writes = after_short_write;
            std::string reason = log.add("lost");
            EXPECT(log.last_error == error,
                   sentence << (after_short_write ? " This was for the rest of a short write." : "")
                            << " The append said: " << (reason.empty() ? "done" : reason));
        }
    }
}

// Log::add() does the judging. The append may fail, or succeed after another sync.
TEST_CASE("a sync that did not take place makes nothing durable", "[step1]")
{
    File file;
    Log log(file);
    meddling.once = SYNC_IS_CANCELLED;
    log.add("whole");
    REQUIRE(meddling.once == NO_FAULT);
}

TEST_CASE("the latest batches are read from memory", "[step1]")
{
    File file;
    Log log(file);
    constexpr int RECENT = BATCH_BUFFERS / 2, ALL = 3 * RECENT + 1;
    for (int i = 0; i < ALL; i++)
        APPENDS(log, std::to_string(i));
    REQUIRE(ftruncate(file.fd, 0) == 0);
    for (int i = ALL - RECENT; i < ALL; i++)
        EXPECT(Log::read(&log.own, uint64_t(i)) == std::to_string(i),
               "show_batch() should replace the oldest batch in log->recent, and no other.");
}

TEST_CASE("a log may be larger than 4 GiB", "[step1]")
{
    File file;
    Log log(file);
    file.size = FAR;
    APPENDS(log, "far");
    record stored;
    EXPECT(log_file_read(file.fd, FAR, &stored, file.reason) == 0,
           "The batch's offset was 5 GiB, and start_disk() did not write it there. " << NARROWED);
}

TEST_CASE("a batch is retired only when no new reader can find it", "[step1]")
{
    File file;
    Log log(file);
    log_client reader;
    log_join(log.opened, &reader);
    auto place_of_first = [&] {
        const char *place = nullptr;
        auto note = [](void *to, const char *data, size_t) {
            *static_cast<const char **>(to) = data;
        };
        char why_not[REASON_SIZE];
        log_read(&reader, 0, note, static_cast<void *>(&place), why_not);
        return place;
    };
    APPENDS(log, "the first");
    const char *in_its_batch = place_of_first();
    bool retired = false, found_after_retiring = false;
    // The first batch is the first to be retired, and the writer calls this just before.
    meddling.before_retiring = [&] {
        if (!std::exchange(retired, true))
            found_after_retiring = place_of_first() == in_its_batch;
    };
    for (int i = 1; i < BATCH_BUFFERS; i++)
        log.add("a later one");
    meddling.before_retiring = nullptr;
    log_leave(&reader);
    EXPECT(retired,
           "show_batch() should give the batch that leaves log->recent to epoch_retire().");
    EXPECT(!found_after_retiring,
           "show_batch() retired the batch while still in log->recent. A reader that comes now is "
           "one that the grace period does not wait for.");
}

TEST_CASE("a buffer is not reused under a reader", "[step1]")
{
    File file;
    Log log(file);
    APPENDS(log, "the first");
    struct Reading {
        Log &log;
        std::string afterwards;
    } reading{log};
    // Enough batches to push this one out of the recent ones, and to need every buffer but its own.
    auto linger = [](void *context, const char *data, size_t size) {
        auto *self = static_cast<Reading *>(context);
        for (int i = 1; i < BATCH_BUFFERS; i++)
            self->log.add("a later one");
        self->afterwards.assign(data, size);
    };
    REQUIRE(log_read(&log.own, 0, linger, &reading, log.reason) == 0);
    EXPECT(reading.afterwards == "the first", "The record changed while a reader was looking at "
                                              "it. show_batch() frees a batch too soon.");
    for (int i = 0; i < 2 * BATCH_BUFFERS; i++)
        APPENDS(log, "and the buffers go round");
    REQUIRE(Log::read(&log.own, 0) == "the first");
}

// Returns how many appends failed, were numbered out of order, or read back wrong.
static int append_from_a_crowd(Log &log)
{
    std::atomic<int> wrong{0};
    in_a_crowd([&](unsigned thread) {
        log_client self;
        log_join(log.opened, &self);
        for (int round = 0; round < 5; round++) {
            std::string payloads[8];
            append appends[8];
            for (size_t i = 0; i < 8; i++) {
                payloads[i] = std::string(100 * i + round, char('a' + thread));
                log_submit(&self, &(appends[i] = {payloads[i].data(), payloads[i].size()}));
            }
            for (size_t i = 0; i < 8; i++)
                wrong += log_wait(&appends[i]) ||
                         (i > 0 && appends[i].number <= appends[i - 1].number) ||
                         Log::read(&self, appends[i].number) != payloads[i];
        }
        log_leave(&self);
    });
    return wrong;
}

TEST_CASE("threads append and read, and a log that is opened again has it all", "[step1]")
{
    File file;
    {
        Log log(file);
        EXPECT(append_from_a_crowd(log) == 0, "Each append should succeed and read back.");
        APPENDS(log, "the last");
    }
    File again(file.bytes());
    Log log(again);
    EXPECT(Log::read(&log.own, CROWD * size_t{40}) == "the last",
           "Every record should be in the file.");
}

// Both ends, with the backup in a thread of its own.
struct Replicas {
    Replicas(File &primary_file, File &backup_file, bool serves = true)
    {
        require_rdma_device();
        EXPECT_SUCCESS(port_open(&device, {nullptr, ANY_PORT, ANY_GID}, primary.reason),
                       primary.reason);
        int ends[2];
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
        near = {ends[0], 5000}, far = {ends[1], 5000};
        serving = std::async(std::launch::async, [&, serves] {
            int failed = replica_connect(&backup, &device, &far, &backup_file, true);
            return failed || !serves ? failed : backup_serve(&backup, &far, &backup_file);
        });
        error = replica_connect(&primary, &device, &near, &primary_file, false);
        primary.patience_ms = serves ? 5000 : 100;
    }
    ~Replicas()
    {
        close(near.fd);
        if (serving.valid())
            serving.wait();
        close(far.fd);
        connection_destroy(&primary);
        connection_destroy(&backup);
        port_close(&device);
    }
    Replicas(const Replicas &) = delete;
    Replicas &operator=(const Replicas &) = delete;

    port device{};
    channel near{}, far{};
    connection primary{}, backup{};
    std::future<int> serving;
    int error;
};

TEST_CASE("what is acknowledged is in both files", "[step2]")
{
    File here, there;
    Replicas replicas(here, there);
    {
        Log log(here, &replicas.primary);
        APPENDS(log, "first");
        EXPECT(append_from_a_crowd(log) == 0, "Each append should succeed and read back.");
        bool same = here.bytes() == there.bytes();
        EXPECT(same, "copy_to_backup() should write the whole batch to offset 0 of the backup's "
                     "buffer, so that the two files are the same.");
    }
    EXPECT_SUCCESS(replicas.serving.get(), replicas.backup.reason);
}

TEST_CASE("a batch in the backup's memory is not enough", "[step2]")
{
    File here, there;
    Replicas replicas(here, there, false);
    REQUIRE(replicas.serving.get() == 0);
    Log log(here, &replicas.primary);
    EXPECT(mentions(log.add("lost"), "the backup is lost"),
           "The backup's NIC took the batch and its program never did, so the append should fail. "
           "copy_to_backup() must wait for the receipt.");
}

TEST_CASE("a backup whose disk fails is an error to the client", "[step2]")
{
    File here, there;
    Replicas replicas(here, there);
    Log log(here, &replicas.primary);
    APPENDS(log, "first");
    backups_sync_fails = true;
    EXPECT(mentions(log.add("second"), "the backup is lost"),
           "The receipt said that it had failed, and copy_to_backup() should fail too.");
    backups_sync_fails = false;
    REQUIRE(replicas.serving.get() == -EBADF);
}

TEST_CASE("a receipt for another size is no receipt", "[step2]")
{
    File here, there;
    Replicas replicas(here, there);
    Log log(here, &replicas.primary);
    miscounted = &there.size;
    EXPECT(mentions(log.add("first"), "the backup is lost"),
           "The backup's file ends somewhere else than ours, so copy_to_backup() should fail.");
    EXPECT(log.last_error == -EIO, "copy_to_backup() should fail with EIO for a wrong receipt.");
}

TEST_CASE("whatever fails on the way to the backup fails the append, with its cause", "[step2]")
{
    for (auto [fault, call] : {std::pair{RECEIVE_FAILS, "post_receive()"},
                               {REMOTE_WRITE_FAILS, "remote_write_noted()"},
                               {WAIT_FOR_RECEIPT_FAILS, "wait_sleeping()"}}) {
        File here, there;
        Replicas replicas(here, there);
        Log log(here, &replicas.primary);
        meddling.once = fault;
        log.add("lost");
        if (meddling.once == NO_FAULT) // an answer may wait by polling
            EXPECT(log.last_error == -ENOLINK,
                   "copy_to_backup() should return the error of " << call << " at once.");
    }
}

TEST_CASE("a receipt may be for more than 4 GiB", "[step2]")
{
    File here, there;
    Replicas replicas(here, there);
    Log log(here, &replicas.primary);
    APPENDS(log, "near");
    here.size = there.size = FAR;
    EXPECT(log.add("far") == std::string(), "Both files were 5 GiB long. " << NARROWED);
}

TEST_CASE("the shorter log catches up, and different histories are refused")
{
    File full, other;
    full.add_batch({"one", "two", "three"});
    full.add_batch({"four"});
    other.add_batch({"uno"});
    for (size_t kept : {size_t{0}, size_t{LOG_START + 32}}) {
        File behind_backup(full.bytes().substr(0, kept)), behind_primary(behind_backup.bytes());
        REQUIRE(Replicas(full, behind_backup, false).error == 0);
        REQUIRE(Replicas(behind_primary, full, false).error == 0);
        REQUIRE((behind_backup.bytes() == full.bytes() && behind_primary.bytes() == full.bytes()));
    }
    REQUIRE(mentions(Replicas(full, other, false).primary.reason, "different histories"));
    REQUIRE((other.records == 1 && full.records == 4));
}
