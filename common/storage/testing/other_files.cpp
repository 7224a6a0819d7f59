// An engine on requests that name a file of their own, as a copier's do.
#include "storage/testing/engine_checks.hpp"

#include <unistd.h>

static io_source stamping_source;
static int named_file;

static bool next_on_named_file(io_job *job, io_request *request)
{
    bool issued = stamping_source.next(job, request);
    request->fd = named_file;
    return issued;
}

void name_file(io_job *job, int fd)
{
    named_file = fd;
    stamping_source = job->source;
    job->source.next = next_on_named_file;
}

void check_other_files(const Engine &engine, const job_plan &work)
{
    TestFile bystander;
    for (bool as_standard_input : {false, true}) {
        INFO("The requests are for another file than job->fd"
             << (as_standard_input ? ": descriptor 0." : "."));
        auto redirected = [&](io_job *job) {
            int fd = std::exchange(job->fd, bystander.fd);
            name_file(job, as_standard_input ? dup2(fd, STDIN_FILENO) : fd);
            return engine(job);
        };
        Faults faults;
        faults.max_transfer = 12288; // the rest of a request is for the same file
        expect_success(run_job(redirected, work, faults));
    }
}
