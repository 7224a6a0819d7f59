// post_stop(), also when its own ring lets it down. The tests link with --wrap for that.
#include "still_server.hpp"

#include <sys/resource.h>
#include <utility>

enum Trouble { NO_TROUBLE, REFUSED, INTERRUPTED };
static thread_local Trouble trouble;
static thread_local int attempts;
static thread_local io_uring *held_back; // a ring whose entry the kernel has "not got to yet"

// Ends the trouble, so that code which spins on an error comes to an end.
constexpr int MOST_ATTEMPTS = 1000;

extern "C" {
int __real_io_uring_submit(io_uring *), __real_io_uring_submit_and_wait(io_uring *, unsigned);
int __real___io_uring_get_cqe(io_uring *, io_uring_cqe **, unsigned, unsigned, sigset_t *);
int __real_io_uring_wait_cqe_timeout(io_uring *, io_uring_cqe **, __kernel_timespec *);
}

// What a call that enters the kernel is to return in its place, or 0.
static int spoilt()
{
    if (trouble == REFUSED && ++attempts < MOST_ATTEMPTS)
        return -EBADFD;
    if (held_back)
        __real_io_uring_submit(std::exchange(held_back, nullptr));
    return 0;
}

extern "C" {
int __wrap_io_uring_submit(io_uring *ring)
{
    int error = spoilt();
    return error ? error : __real_io_uring_submit(ring);
}

// An interrupted call reports what it has submitted, and -EINTR only if that is nothing.
int __wrap_io_uring_submit_and_wait(io_uring *ring, unsigned wanted)
{
    if (trouble == INTERRUPTED && wanted > 0 && ++attempts <= 2)
        return std::exchange(held_back, ring) ? -EINTR : 1;
    int error = spoilt();
    return error ? error : __real_io_uring_submit_and_wait(ring, wanted);
}

int __wrap___io_uring_get_cqe(io_uring *ring, io_uring_cqe **cqe, unsigned submit, unsigned wanted,
                              sigset_t *mask)
{
    int error = wanted > 0 ? spoilt() : 0;
    return error ? error : __real___io_uring_get_cqe(ring, cqe, submit, wanted, mask);
}

int __wrap_io_uring_wait_cqe_timeout(io_uring *ring, io_uring_cqe **cqe, __kernel_timespec *timeout)
{
    int error = spoilt();
    return error ? error : __real_io_uring_wait_cqe_timeout(ring, cqe, timeout);
}
}

static int stop_in(Trouble kind, const StillServer &still)
{
    trouble = kind;
    attempts = 0;
    int result = post_stop(&still.server->ring);
    trouble = NO_TROUBLE;
    held_back = nullptr;
    return result;
}

// It also tells whether a descriptor has been left open.
static int lowest_free_descriptor()
{
    return Client(socket(AF_UNIX, SOCK_STREAM, 0)).fd;
}

static void expect_one_stop(const StillServer &still)
{
    EXPECT(still.next_completion().user_data == tag_of(STOP, nullptr),
           "The `data` of post_stop()'s message should be the tag for STOP. Its `len` only "
           "becomes `res`.");
    io_uring_get_events(&still.server->ring);
    EXPECT(io_uring_cq_ready(&still.server->ring) == 0,
           "post_stop() should make one completion appear on the server's ring, and no more.");
}

TEST_CASE("a stop arrives as a completion", "[step1]")
{
    StillServer still("post_stop()");
    if_it_hangs("post_stop() waits for a completion that does not come.");
    EXPECT(post_stop(&still.server->ring) == 0,
           "post_stop() should return 0 once it is delivered.");
    expect_one_stop(still);
}

TEST_CASE("a stop that cannot be delivered is an error", "[step1]")
{
    StillServer still("post_stop()");
    int free_before = lowest_free_descriptor();
    io_uring target{};
    target.ring_fd = still.near.fd;
    EXPECT(post_stop(&target) < 0,
           "The target is no ring, and post_stop() reported success. Submitting succeeds even so: "
           "the error is in the completion's res.");
    EXPECT(stop_in(REFUSED, still) == -EBADFD,
           "The kernel refused the submission, and post_stop() should return that error.");
    EXPECT(lowest_free_descriptor() == free_before,
           "post_stop() should close its ring after an error too.");

    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0);
    rlimit none_free{rlim_t(free_before), usual.rlim_max};
    REQUIRE(setrlimit(RLIMIT_NOFILE, &none_free) == 0);
    int result = post_stop(&still.server->ring);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0);
    EXPECT(result == -EMFILE,
           "No descriptor was free for a ring, and post_stop() should return that error.");
}

TEST_CASE("a signal does not make a stop look delivered", "[step1]")
{
    StillServer still("post_stop()");
    int result = stop_in(INTERRUPTED, still);
    EXPECT(result <= 0, "post_stop() returned the number of entries submitted. A signal can end "
                        "io_uring_submit_and_wait() before the completion is there.");
    if (result == 0)
        expect_one_stop(still);
}
