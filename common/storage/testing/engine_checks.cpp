#include "storage/testing/engine_checks.hpp"

#include <cerrno>
#include <cstring>
#include <exception>
#include <map>

TestFile::TestFile() : scratch{}
{
    char reason[REASON_SIZE];
    if (scratch_open(this, ".", 1 << 20, reason) != 0)
        FAIL(reason);
}

job_plan reads(unsigned depth, cache_state cache)
{
    job_plan work{};
    work.random = true;
    work.block_size = 16384;
    work.depth = depth;
    work.cache = cache;
    return work;
}

job_plan writes(unsigned depth, cache_state cache, sync_policy sync)
{
    job_plan work = reads(depth, cache);
    work.write_percent = 100;
    work.sync = sync;
    return work;
}

static Outcome try_job(const Engine &engine, const job_plan &work,
                       const std::optional<Faults> &faults)
{
    Outcome outcome{};
    std::exception_ptr thrown; // a failed check must not unwind through C
    static Engine current;     // job_run() takes a plain function
    current = [&](io_job *job) {
        std::optional<Observer> observer;
        if (faults)
            observer.emplace(*faults, job);
        int status = -ECANCELED;
        try {
            status = engine(job);
        } catch (...) {
            thrown = std::current_exception();
        }
        if (observer)
            outcome.trace = observer->trace();
        return status;
    };
    TestFile file;
    job_run(
        &file, [](io_job *job) { return current(job); }, work, {0, TEST_OPERATIONS, 1}, &outcome);
    current = nullptr;
    if (thrown)
        std::rethrow_exception(thrown);
    return outcome;
}

Outcome run_job(const Engine &engine, const job_plan &work, const std::optional<Faults> &faults)
{
    Outcome outcome = try_job(engine, work, faults);
    if (outcome.verdict == SKIPPED)
        skip_test(outcome.reason);
    return outcome;
}

bool machine_can_run(const Engine &engine, const job_plan &work)
{
    return try_job(engine, work, Faults{}).verdict != SKIPPED;
}

Outcome with_job(const job_plan &work, const std::function<void(io_job *)> &body)
{
    auto engine = [&](io_job *job) {
        body(job);
        return 0;
    };
    return run_job(engine, work, std::nullopt);
}

std::string result_name(long result)
{
    if (result == -1)
        return "-1"; // -EPERM, but far more likely a call's own -1, returned in place of -errno
        // Those that I/O meets. strerrorname_np() knows all, but is newer than some C libraries.
#define NAMED(error)                                                                               \
    {                                                                                              \
        -(error), "-" #error                                                                       \
    }
    static const std::map<long, const char *> names = {
        NAMED(EACCES),    NAMED(EAGAIN),    NAMED(EBADF),   NAMED(EBADFD), NAMED(EBADMSG),
        NAMED(EBUSY),     NAMED(ECANCELED), NAMED(EDQUOT),  NAMED(EEXIST), NAMED(EFAULT),
        NAMED(EFBIG),     NAMED(EINTR),     NAMED(EINVAL),  NAMED(EIO),    NAMED(EISDIR),
        NAMED(EMFILE),    NAMED(ENOBUFS),   NAMED(ENODATA), NAMED(ENODEV), NAMED(ENOENT),
        NAMED(ENOMEM),    NAMED(ENOSPC),    NAMED(ENOSYS),  NAMED(ENXIO),  NAMED(EOPNOTSUPP),
        NAMED(EOVERFLOW), NAMED(EPIPE),     NAMED(ERANGE),  NAMED(EROFS),  NAMED(ESPIPE),
        NAMED(ETIME),     NAMED(ETIMEDOUT)};
    auto found = names.find(result);
    return found == names.end() ? std::to_string(result) : found->second;
}

static void expect_no_violation(const Outcome &outcome)
{
    if (!outcome.trace.violation.empty())
        FAIL(outcome.trace.violation);
}

void expect_success(const Outcome &outcome)
{
    expect_no_violation(outcome);
    if (outcome.verdict != MEASURED)
        FAIL("The job should have succeeded. It failed with: " << outcome.reason << ".");
    EXPECT(outcome.latency.count == TEST_OPERATIONS, "Every operation should be done once.");
}

void expect_error(const Outcome &outcome, int error)
{
    expect_no_violation(outcome);
    if (outcome.verdict == MEASURED)
        FAIL("The job should have failed with " << result_name(error) << ", but it succeeded.");
    EXPECT_RESULT(outcome.error, error,
                  "The job should have failed with "
                      << result_name(error) << ". It failed with: " << outcome.reason << ".");
}

void for_each_form(io_request &request, const std::function<void()> &check)
{
    TestFile other;
    for (int fd : {int(JOB_FILE), other.fd}) {
        for (size_t done : {0, 4096}) {
            request.fd = fd;
            request.done = done;
            INFO("request->done is " << done << ".");
            check();
        }
    }
}

void expect_rest_of_request(const Transfer &transfer, const io_job &job, const io_request &request)
{
    EXPECT(transfer.buffer - request.buffer == off_t(request.done),
           "The address should skip what is done. How far into the buffer it is:");
    if (std::string why = mismatch(transfer, job, request); !why.empty())
        FAIL(why);
    EXPECT(transfer.length == request.length - request.done, "The length should be what is left.");
    EXPECT(transfer.flags == 0, "Nobody asked for an RWF_ flag.");
}

void check_patterns(const Engine &engine, job_plan work)
{
    for (bool random : {false, true}) {
        for (unsigned write_percent : {0, 100, 30}) {
            INFO((random ? "Random" : "Sequential") << " I/O, " << write_percent << "% writes.");
            work.random = random;
            work.write_percent = write_percent;
            expect_success(run_job(engine, work)); // first, since the observer can name a cause
            expect_success(run_job(engine, work, std::nullopt));
        }
    }
}

static void for_reads_and_writes(job_plan &work, const std::function<void()> &check)
{
    for (unsigned write_percent : {0, 100}) {
        INFO((write_percent ? "The job writes." : "The job reads."));
        work.write_percent = write_percent;
        check();
    }
}

void check_short_transfers(const Engine &engine, job_plan work)
{
    Faults faults;
    faults.max_transfer = 4096;
    INFO("No transfer moves more than 4096 of the " << work.block_size << " bytes asked for.");
    for_reads_and_writes(work, [&] {
        Outcome outcome = run_job(engine, work, faults);
        expect_success(outcome);
        EXPECT(outcome.trace.transfers == TEST_OPERATIONS * work.block_size / 4096,
               "Each byte should be transferred once. Counting the transfers:");
    });
}

void check_interruptions(const Engine &engine, job_plan work)
{
    Faults faults;
    faults.interrupt_every = 3;
    INFO("Every third transfer, sync and wait is interrupted (EINTR).");
    for_reads_and_writes(work, [&] { expect_success(run_job(engine, work, faults)); });
}

void check_rare_results(const Engine &engine, job_plan work)
{
    Faults faults;
    faults.transfer = {10, -EAGAIN};
    faults.max_transfer = work.block_size - 1;
    INFO("Each transfer leaves one byte for the next, and the tenth gives -EAGAIN.");
    for_reads_and_writes(work, [&] { expect_success(run_job(engine, work, faults)); });
}

void check_transfer_errors(const Engine &engine, job_plan work)
{
    for_reads_and_writes(work, [&] {
        for (int result : {-EIO, -ENOSPC, -EPERM, 0}) {
            INFO("The tenth transfer gives " << result_name(result) << ".");
            Faults faults;
            faults.transfer = {10, result};
            faults.reorder = true;
            expect_error(run_job(engine, work, faults), result ? result : -ENODATA);
        }
    });
}

void check_reordered_completions(const Engine &engine, job_plan work)
{
    Faults faults;
    faults.reorder = true;
    INFO("Completions arrive one at a time, and not in the order of submission.");
    for_reads_and_writes(work, [&] { expect_success(run_job(engine, work, faults)); });
    faults.max_transfer = 12288;
    INFO("Transfers also come back short.");
    for_reads_and_writes(work, [&] { expect_success(run_job(engine, work, faults)); });
}

void check_failed_submission(const Engine &engine, job_plan work)
{
    Faults faults;
    faults.reorder = true;
    faults.submit = {3, -EBADF};
    INFO("The third submission fails with -EBADF while other requests are in flight.");
    for_reads_and_writes(work, [&] { expect_error(run_job(engine, work, faults), -EBADF); });
}

void check_keeps_depth(const Engine &engine, const job_plan &work)
{
    Faults faults;
    faults.reorder = true;
    Outcome outcome = run_job(engine, work, faults);
    expect_success(outcome);
    EXPECT(outcome.trace.peak_in_flight == work.depth,
           "The most requests in the kernel at once should be the job's depth.");
    EXPECT(outcome.trace.separate_waits == 0,
           "One call should both submit and wait. Counting the calls that only waited:");
    EXPECT(outcome.trace.waits_below_depth == 0,
           "The engine should replace a finished request before it waits again. Counting the waits "
           "at less than full depth:");
    EXPECT(outcome.trace.submit_calls > TEST_OPERATIONS - work.depth,
           "The engine should wait for one completion, not for a whole batch: the device idles "
           "while the last of a batch finishes.");

    outcome = run_job(engine, work);
    expect_success(outcome);
    unsigned round = work.round ? work.round : round_size(work.depth);
    unsigned rounds = (TEST_OPERATIONS - work.depth) / round;
    EXPECT(outcome.trace.submit_calls == 1 + rounds,
           "When many completions are ready, the engine should handle round_size() of them and "
           "submit their replacements together. "
           "Counting its submit calls for the whole job:");
}

void check_failed_sync(const Engine &engine, const job_plan &work)
{
    for (int error : {-EIO, -ENOSPC, -EPERM}) {
        Faults faults;
        faults.sync = {work.sync == SYNC_AT_END ? 1U : 3U, error};
        faults.reorder = true;
        INFO("One sync fails with " << result_name(error) << ". Later ones succeed, as on Linux.");
        expect_error(run_job(engine, work, faults), error);
    }
}
