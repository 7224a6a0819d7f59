#include "storage/testing/ring.hpp"

extern "C" {
#include "tuned_io.h"
}

#include <cstring>

// Small, so that registering the buffers fits under a low locked-memory limit.
static job_plan tuned(unsigned features, cache_state cache = CACHE_COLD)
{
    job_plan work = reads(3, cache);
    work.engine_options = features;
    return work;
}

// Each alone, and all together. So an answer is judged on those too that this machine cannot run,
// such as TUNE_IOPOLL.
static std::vector<unsigned> set_up_features()
{
    std::vector<unsigned> choices{TUNE_FIXED_BUFFERS - 1};
    for (unsigned feature = 1; feature <= TUNE_SUBMIT_ALL; feature *= 2)
        choices.push_back(feature);
    return choices;
}

TEST_CASE("each feature sets its flag, and the flags that it depends on", "[step1]")
{
    struct Case {
        unsigned features, flags;
        const char *sentence;
    };
    for (Case wanted : {
             Case{0, 0, "No feature should mean no flag."},
             {TUNE_SQPOLL, IORING_SETUP_SQPOLL, "TUNE_SQPOLL is SQPOLL."},
             {TUNE_PIN_POLLER, IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF,
              "TUNE_PIN_POLLER is SQ_AFF, which the kernel refuses without SQPOLL."},
             {TUNE_SHARE_POLLER, IORING_SETUP_SQPOLL | IORING_SETUP_ATTACH_WQ,
              "TUNE_SHARE_POLLER is ATTACH_WQ, which shares nothing without SQPOLL."},
             {TUNE_IOPOLL, IORING_SETUP_IOPOLL, "TUNE_IOPOLL is IOPOLL."},
             {TUNE_COOP_TASKRUN, IORING_SETUP_COOP_TASKRUN, "TUNE_COOP_TASKRUN is COOP_TASKRUN."},
             {TUNE_SINGLE_ISSUER, IORING_SETUP_SINGLE_ISSUER, "TUNE_SINGLE_ISSUER is that flag."},
             {TUNE_DEFER_TASKRUN, IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SINGLE_ISSUER,
              "TUNE_DEFER_TASKRUN is DEFER_TASKRUN, which is refused without SINGLE_ISSUER."},
             {TUNE_SUBMIT_ALL | TUNE_SQPOLL, IORING_SETUP_SUBMIT_ALL | IORING_SETUP_SQPOLL,
              "Two features should give the flags of both."},
             {TUNE_FIXED_FILE | TUNE_ASYNC, 0, "These features need no setup flag."},
         })
        EXPECT(tuned_io_parameters(wanted.features, 3, 9).flags == wanted.flags, wanted.sentence);
}

TEST_CASE("a polling thread gets its idle time, its CPU and its owner", "[step1]")
{
    for (unsigned features : {TUNE_SQPOLL, TUNE_PIN_POLLER, TUNE_SHARE_POLLER})
        EXPECT(tuned_io_parameters(features, 3, 9).sq_thread_idle == POLLER_IDLE_MS,
               "Every ring with a polling thread should set sq_thread_idle.");
    EXPECT(tuned_io_parameters(TUNE_PIN_POLLER, 3, 9).sq_thread_cpu == 3,
           "SQ_AFF should come with sq_thread_cpu.");
    EXPECT(tuned_io_parameters(TUNE_SHARE_POLLER, 3, 9).wq_fd == 9,
           "ATTACH_WQ should come with wq_fd.");
}

TEST_CASE("features do not disturb each other, and set no field that they do not need", "[step1]")
{
    for (unsigned features = 0; features < 2 * TUNE_ASYNC; features++) {
        io_uring_params wanted{}, got = tuned_io_parameters(features, 3, 9);
        for (unsigned feature = 1; feature <= TUNE_SUBMIT_ALL; feature *= 2)
            wanted.flags |= features & feature ? tuned_io_parameters(feature, 3, 9).flags : 0;
        wanted.sq_thread_idle = wanted.flags & IORING_SETUP_SQPOLL ? POLLER_IDLE_MS : 0;
        wanted.sq_thread_cpu = features & TUNE_PIN_POLLER ? 3 : 0;
        wanted.wq_fd = features & TUNE_SHARE_POLLER ? 9 : 0;
        CAPTURE(features);
        EXPECT(got.flags == wanted.flags, "Features together should give the flags of each alone.");
        EXPECT(std::memcmp(&got, &wanted, sizeof got) == 0,
               "tuned_io_parameters() should set the fields that these features need, and leave "
               "everything else zero.");
    }
}

static void register_or_skip(Ring &ring, const io_job *job)
{
    int result = tuned_io_register(&ring, job);
    if (result == -ENOMEM)
        skip_test("no locked memory is left for registered buffers; raise ulimit -l");
    EXPECT_RESULT(result, 0, "tuned_io_register() should return 0 on success.");
}

TEST_CASE("each request's buffer and the file are registered under their index", "[step2]")
{
    with_job(tuned(TUNE_FIXED_BUFFERS | TUNE_FIXED_FILE), [](io_job *job) {
        Ring ring;
        register_or_skip(ring, job);
        for (int i = 0; i < int(job->workload.depth); i++) {
            const io_request &request = job->requests[i];
            ring.queue(0, IOSQE_FIXED_FILE, io_uring_prep_read_fixed, 0, request.buffer,
                       request.length, 0, i);
            REQUIRE(io_uring_submit(&ring) == 1);
            EXPECT_RESULT(ring.next().result, long(request.length),
                          "A read from file 0 into buffer "
                              << i
                              << " should work. -EBADF means no "
                                 "such file, and -EFAULT that the buffer is not the request's.");
        }
    });
}

TEST_CASE("a registration that fails is reported", "[step2]")
{
    for (unsigned feature : {TUNE_FIXED_BUFFERS, TUNE_FIXED_FILE}) {
        with_job(
            tuned(feature), [&](io_job *job) {
                Ring ring;
                register_or_skip(ring, job);
                // A later success must not hide the error.
                job->workload.engine_options |=
                    TUNE_FIXED_BUFFERS | TUNE_FIXED_FILE | TUNE_RING_FD | TUNE_FEW_WORKERS;
                errno = 0;
                EXPECT_RESULT(
                    tuned_io_register(&ring, job), -EBUSY,
                    "Registering "
                        << (feature == TUNE_FIXED_FILE ? "the file" : "the buffers")
                        << " twice fails. Return what liburing returns; it leaves errno alone.");
            });
    }
}

TEST_CASE("each kind of registration is made by itself, and has its error returned", "[step2]")
{
    for (unsigned feature : {TUNE_FIXED_BUFFERS, TUNE_FIXED_FILE, TUNE_RING_FD, TUNE_FEW_WORKERS}) {
        with_job(tuned(feature), [&](io_job *job) {
            Ring ring;
            io_uring closed = ring;
            closed.ring_fd = closed.enter_ring_fd = 1 << 24;
            CAPTURE(feature);
            EXPECT_RESULT(tuned_io_register(&closed, job), -EBADF,
                          "This ring's descriptor is not open, so the one registration that the "
                          "job asks for fails. tuned_io_register() should return its error.");
        });
    }
}

static bool memory_is_short, an_allocation_failed;

extern "C" void *__real_calloc(size_t count, size_t size);
extern "C" void *__real_malloc(size_t size);

extern "C" void *__wrap_calloc(size_t count, size_t size)
{
    an_allocation_failed = an_allocation_failed || memory_is_short;
    return memory_is_short ? nullptr : __real_calloc(count, size);
}

extern "C" void *__wrap_malloc(size_t size)
{
    return memory_is_short ? __wrap_calloc(1, size) : __real_malloc(size);
}

TEST_CASE("a lack of memory for the list of buffers is an error", "[step2]")
{
    with_job(tuned(TUNE_FIXED_BUFFERS), [](io_job *job) {
        Ring ring;
        memory_is_short = true;
        int result = tuned_io_register(&ring, job);
        memory_is_short = false;
        if (an_allocation_failed) // the list need not be on the heap
            EXPECT_RESULT(result, -ENOMEM, "register_buffers() got no memory, and should say so.");
    });
}

TEST_CASE("the ring's descriptor and the worker limit are registered on request", "[step2]")
{
    Ring trial;
    if (io_uring_register_ring_fd(&trial) < 0)
        skip_test("registering a ring's descriptor needs Linux 5.18");
    with_job(tuned(TUNE_RING_FD | TUNE_FEW_WORKERS), [](io_job *job) {
        Ring ring;
        unsigned before[2] = {0, 0}, after[2] = {0, 0}; // zeros only ask
        REQUIRE(io_uring_register_iowq_max_workers(&ring, before) == 0);
        register_or_skip(ring, job);
        REQUIRE(io_uring_register_iowq_max_workers(&ring, after) == 0);
        EXPECT(after[0] == FEW_WORKERS, "File I/O uses the bounded workers: the first limit.");
        EXPECT(after[1] == before[1], "The limit of unbounded workers should be unchanged.");
        EXPECT(ring.enter_ring_fd != ring.ring_fd, "The ring's descriptor should be registered.");
        EXPECT(io_uring_unregister_buffers(&ring) < 0, "Nobody asked for registered buffers.");
        EXPECT(io_uring_unregister_files(&ring) < 0, "Nobody asked for a registered file.");
    });
}

static void check_only_registers(io_job *job, unsigned feature, unsigned others)
{
    job->workload.engine_options = feature | others;
    CAPTURE(feature, others);
    Ring ring;
    unsigned before[2] = {0, 0}, after[2] = {0, 0};
    io_uring_register_iowq_max_workers(&ring, before);
    register_or_skip(ring, job);
    io_uring_register_iowq_max_workers(&ring, after);
    INFO("tuned_io_register() should register each thing only for its own feature.");
    EXPECT(after[0] == before[0], "Nobody asked for a limit of workers.");
    EXPECT(ring.enter_ring_fd == ring.ring_fd, "Nobody asked for the ring's descriptor.");
    EXPECT((io_uring_unregister_buffers(&ring) == 0) == (feature == TUNE_FIXED_BUFFERS),
           "The buffers go with TUNE_FIXED_BUFFERS.");
    int none = -1;
    EXPECT(io_uring_register_files_update(&ring, 1, &none, 1) < 0,
           "There should be no file 1: job->fd is the only one to register.");
    EXPECT((io_uring_unregister_files(&ring) == 0) == (feature == TUNE_FIXED_FILE),
           "The file goes with TUNE_FIXED_FILE.");
}

TEST_CASE("nothing is registered that was not asked for", "[step2]")
{
    with_job(tuned(0), [](io_job *job) {
        for (unsigned feature : {0, int(TUNE_FIXED_BUFFERS), int(TUNE_FIXED_FILE)})
            for (unsigned others : set_up_features())
                check_only_registers(job, feature, others | TUNE_ASYNC);
    });
}

static void check_tuned_entry(io_job *job, io_request &request, unsigned features)
{
    job->workload.engine_options = features;
    CAPTURE(features);
    bool buffers = features & TUNE_FIXED_BUFFERS, file = features & TUNE_FIXED_FILE,
         async = features & TUNE_ASYNC;
    INFO("tuned_io_prepare() is called" << (buffers ? " with" : " without")
                                        << " TUNE_FIXED_BUFFERS," << (file ? " with" : " without")
                                        << " TUNE_FIXED_FILE and" << (async ? " with" : " without")
                                        << " TUNE_ASYNC.");
    for_each_form(request, [&] {
        if (file && request.fd != JOB_FILE)
            return; // the engine itself sees to such a request
        io_uring_sqe sqe{};
        tuned_io_prepare(&sqe, job, &request);
        EXPECT(sqe.user_data == uintptr_t(&request), "Start from uring_io_prepare().");
        if (buffers)
            EXPECT(
                int(sqe.opcode) ==
                    (request.is_write ? IORING_OP_WRITE_FIXED : IORING_OP_READ_FIXED),
                "Registering buffers changes nothing by itself: each entry needs a _FIXED opcode.");
        else
            EXPECT(int(sqe.opcode) == (request.is_write ? IORING_OP_WRITE : IORING_OP_READ),
                   "Without registered buffers, the opcode should stay the plain one.");
        if (buffers)
            EXPECT(sqe.buf_index == 2, "buf_index should be the request's index.");
        EXPECT(bool(sqe.flags & IOSQE_FIXED_FILE) == file,
               (file ? "The entry should have IOSQE_FIXED_FILE. Without it, an `fd` of 0 is "
                       "standard input."
                     : "IOSQE_FIXED_FILE is set without TUNE_FIXED_FILE. The kernel would look for "
                       "`fd` among the registered files, and there are none."));
        if (file)
            EXPECT(sqe.fd == 0,
                   "`fd` should be the index of the registered file, not its descriptor.");
        EXPECT(bool(sqe.flags & IOSQE_ASYNC) == async,
               "The entry should have IOSQE_ASYNC with TUNE_ASYNC, and only then.");
        expect_entry_for(sqe, file ? IOSQE_FIXED_FILE : 0, *job, request);
    });
}

TEST_CASE("every entry uses what was registered", "[step3]")
{
    std::vector<unsigned> others = set_up_features();
    others.insert(others.end(), {TUNE_ASYNC, TUNE_RING_FD | TUNE_FEW_WORKERS});
    for (job_plan work : {reads(3), writes(3)})
        with_job(work, [&](io_job *job) {
            io_request &request = job->requests[2];
            job_next(job, &request);
            for (unsigned buffers : {int(TUNE_FIXED_BUFFERS), 0})
                for (unsigned file : {int(TUNE_FIXED_FILE), 0})
                    for (unsigned other : others)
                        check_tuned_entry(job, request, buffers | file | other);
        });
}

TEST_CASE("a tuned job survives short transfers and signals, and reports errors", "[step3]")
{
    job_plan work = tuned(TUNE_FIXED_BUFFERS | TUNE_FIXED_FILE);
    check_patterns(tuned_io_run, work);
    check_short_transfers(tuned_io_run, work);
    check_reordered_completions(tuned_io_run, work);
    check_interruptions(tuned_io_run, work);
    check_transfer_errors(tuned_io_run, work);
    check_failed_submission(tuned_io_run, work);
    check_other_files(tuned_io_run, tuned(TUNE_FIXED_BUFFERS));
}

TEST_CASE("offsets beyond 4 GiB are right", "[step3]")
{
    check_far_offsets(tuned_io_run, writes(4));
}

TEST_CASE("an entry names its buffer and its offset, however large they are", "[step3]")
{
    std::vector<io_request> requests(4096, {false, nullptr, 4096, 5LL << 30, 0, 7});
    io_job job{7, 0, workload_of(tuned(TUNE_FIXED_BUFFERS | TUNE_FIXED_FILE)), requests.data()};
    io_uring_sqe sqe{};
    tuned_io_prepare(&sqe, &job, &requests.back());
    EXPECT(sqe.buf_index == 4095, "The last of 4096 requests has buffer 4095. " << NARROWED);
    EXPECT(sqe.off == 5ULL << 30, "The request's offset is 5 GiB. " << NARROWED);
}

TEST_CASE("each feature that this machine has gives the same data", "[step3]")
{
    for (unsigned feature = 1; feature <= TUNE_ASYNC; feature *= 2) {
        CAPTURE(feature);
        job_plan work = tuned(feature, CACHE_BYPASSED);
        work.write_percent = 30;
        if (feature == TUNE_IOPOLL || !machine_can_run(tuned_io_run, work))
            continue;
        expect_success(run_job(tuned_io_run, work, std::nullopt));
        Faults faults;
        faults.transfer = {10, -EIO};
        expect_error(run_job(tuned_io_run, work, faults), -EIO);
    }
}

TEST_CASE("a round has as many completions as the job asks for")
{
    for (unsigned round : {1U, 4U}) {
        job_plan work = reads(8);
        work.round = round;
        check_keeps_depth(tuned_io_run, work);
    }
}

TEST_CASE("a request for another file does not go to the registered one")
{
    check_other_files(tuned_io_run, tuned(TUNE_FIXED_FILE));
}

// The steps judge the flag, the registrations and the entries that an answer gives for TUNE_IOPOLL.
// What is left for a drive is the kernel's polling, and the ready-made loop that reaps from it.
TEST_CASE("IOPOLL gives the same data on a device that can poll", "[nvme]")
{
    check_patterns(tuned_io_run, tuned(TUNE_IOPOLL, CACHE_BYPASSED));
}
