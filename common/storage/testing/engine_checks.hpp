// What every storage engine must do, whichever interface it uses. A lab's tests call these with
// their engine and the workload that it is meant for.
#pragma once

#include "storage/testing/observer.hpp"
#include "testing/catch.hpp"

extern "C" {
#include "storage/job_run.h"
}

using Engine = std::function<int(io_job *)>;

constexpr unsigned TEST_OPERATIONS = 48;

// A scratch file of 1 MiB in the current folder.
struct TestFile : scratch {
    TestFile();
    ~TestFile() { scratch_close(this); }
    TestFile(const TestFile &) = delete;
    TestFile &operator=(const TestFile &) = delete;
};

struct Outcome : job_result {
    Trace trace;
};

// Random operations on 16 KiB blocks, so that even a direct transfer can be cut short.
job_plan reads(unsigned depth = 1, cache_state cache = CACHE_COLD);
job_plan writes(unsigned depth = 1, cache_state cache = CACHE_COLD, sync_policy sync = SYNC_NEVER);

// Runs TEST_OPERATIONS on a new file. Without `faults` nothing stands between the engine and the
// kernel. Skips the test if the machine cannot run the job.
Outcome run_job(const Engine &engine, const job_plan &work,
                const std::optional<Faults> &faults = Faults{});

// For a further check that not every machine allows, and whose absence is no reason for a skip.
bool machine_can_run(const Engine &engine, const job_plan &work);

// Lends `body` a job, to try one of an engine's functions by itself.
Outcome with_job(const job_plan &work, const std::function<void(io_job *)> &body);

// "-EIO" for -5 and "4096" for 4096, so that a failed comparison of results can be read.
std::string result_name(long result);

#define EXPECT_RESULT(result, expected, sentence)                                                  \
    EXPECT(result_name(result) == result_name(expected), sentence)

void expect_success(const Outcome &outcome);
void expect_error(const Outcome &outcome, int error);

// Calls `check` for each way in which a source can name the file of `request`, with and
// without some of it done.
void for_each_form(io_request &request, const std::function<void()> &check);
void expect_rest_of_request(const Transfer &transfer, const io_job &job, const io_request &request);

// Sequential, random and mixed, with the observer and without.
void check_patterns(const Engine &engine, job_plan work);

// Each tries both reads and writes.
void check_short_transfers(const Engine &engine, job_plan work);
void check_interruptions(const Engine &engine, job_plan work);
void check_rare_results(const Engine &engine, job_plan work); // of an asynchronous, buffered engine
void check_transfer_errors(const Engine &engine, job_plan work);
void check_reordered_completions(const Engine &engine, job_plan work);
void check_failed_submission(const Engine &engine, job_plan work);

void check_keeps_depth(const Engine &engine, const job_plan &work);
void check_failed_sync(const Engine &engine, const job_plan &work);

// Requests that name another file than the job's, also as descriptor 0. They are reads or writes,
// as `work` says.
void check_other_files(const Engine &engine, const job_plan &work);
void name_file(io_job *job, int fd); // makes the job's source put `fd` in every request

// Reads and writes on either side of 2 GiB and 4 GiB.
void check_far_offsets(const Engine &engine, job_plan work);
void make_sparse(const TestFile &file, off_t size); // skips the test if the filesystem cannot
