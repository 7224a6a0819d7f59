#include "storage/testing/engine_checks.hpp"
#include "storage/testing/waiting.hpp"

extern "C" {
#include "pool.h"
#include "pool_io.h"
#include "sync_io.h"
}

#include <atomic>
#include <cerrno>
#include <list>
#include <memory>
#include <semaphore.h>
#include <unistd.h>

// Catch2's checks are not thread-safe, so other threads only record and the main thread checks.
// It joins them first: a failed check ends the test at once.

using Queue = std::unique_ptr<task_queue, decltype(&queue_destroy)>;

static Queue make_queue(unsigned capacity)
{
    return {queue_create(capacity), queue_destroy};
}

// A pool, and tasks for it that are written as lambdas.
class Pool
{
  public:
    Pool(unsigned threads, unsigned capacity)
    {
        REQUIRE(pool_create(&handle, threads, capacity) == 0);
    }
    ~Pool() { destroy(); }
    Pool(const Pool &) = delete;
    Pool &operator=(const Pool &) = delete;

    void submit(std::function<int(unsigned)> body)
    {
        auto run = [](void *stored, unsigned worker) {
            return (*static_cast<std::function<int(unsigned)> *>(stored))(worker);
        };
        pool_submit(handle, {run, &bodies.emplace_back(std::move(body))});
    }
    int wait() { return pool_wait(handle); }
    void destroy()
    {
        if (handle)
            pool_destroy(std::exchange(handle, nullptr));
    }

  private:
    pool *handle = nullptr;
    std::list<std::function<int(unsigned)>> bodies;
};

// Holds tasks. threads_waiting() does not count these waits, but only the lab's.
struct Gate {
    sem_t arrivals{}, permits{};
    Gate()
    {
        sem_init(&arrivals, 0, 0);
        sem_init(&permits, 0, 0);
    }
    void pass()
    {
        sem_post(&arrivals);
        __real_sem_wait(&permits);
    }
    void await_arrival() { __real_sem_wait(&arrivals); }
    void admit() { sem_post(&permits); }
};

// Makes a call on another thread, and returns once that call has either returned or gone to sleep.
class Call
{
  public:
    explicit Call(const std::function<int()> &function)
    {
        int before = threads_waiting();
        thread = std::thread([this, function] {
            result = function();
            returned = true;
        });
        wait_until("the call returns or waits on a condition variable",
                   [&] { return returned || threads_waiting() > before; });
        blocked = !returned;
    }
    int join()
    {
        thread.join();
        return result;
    }
    bool blocked;

  private:
    std::thread thread;
    std::atomic<bool> returned{false};
    int result = 0;
};

static char marks[4000];

static task numbered(long number)
{
    return {nullptr, &marks[number]};
}

// The number of the task that was taken, or -1.
static int take_number(task_queue *queue)
{
    task taken{};
    return queue_take(queue, &taken) ? int(static_cast<char *>(taken.argument) - marks) : -1;
}

TEST_CASE("tasks leave the queue in order, lap after lap", "[step1]")
{
    Queue queue = make_queue(3);
    EXPECT(queue_put(queue.get(), numbered(0)), "An open queue with room should accept a task.");
    for (int number = 1; number < 10; number++) {
        EXPECT(queue_put(queue.get(), numbered(number)), "There is room for this task.");
        EXPECT(take_number(queue.get()) == number - 1, "The oldest task should come out first.");
    }
}

TEST_CASE("a full queue holds the putter back, even through a spurious wake-up", "[step1]")
{
    Queue queue = make_queue(2);
    queue_put(queue.get(), numbered(0));
    queue_put(queue.get(), numbered(1));
    wake_spuriously(1);
    Call put([&] { return queue_put(queue.get(), numbered(2)); });
    int first = take_number(queue.get());
    bool added = put.join();
    EXPECT(put.blocked, "queue_put() should wait while the queue is full. Its first "
                        "pthread_cond_wait() returned without a signal, which POSIX allows.");
    EXPECT(first == 0, "The oldest task should come out first.");
    EXPECT(added, "queue_put() should add its task once there is room.");
}

TEST_CASE("an empty queue holds the taker back, even through a spurious wake-up", "[step1]")
{
    Queue queue = make_queue(2);
    wake_spuriously(1);
    Call take([&] { return take_number(queue.get()); });
    queue_put(queue.get(), numbered(7));
    int taken = take.join();
    EXPECT(take.blocked, "queue_take() should wait while the queue is empty. Its first "
                         "pthread_cond_wait() returned without a signal, which POSIX allows.");
    EXPECT(taken == 7, "queue_take() should return the task that woke it.");
}

TEST_CASE("two tasks in quick succession wake two takers", "[step1]")
{
    Queue queue = make_queue(2);
    Call first([&] { return take_number(queue.get()); });
    Call second([&] { return take_number(queue.get()); });
    {
        SlowWakeups slow; // so the queue is not empty at the second put, and yet a taker sleeps
        queue_put(queue.get(), numbered(1));
        queue_put(queue.get(), numbered(2));
    }
    int sum = first.join() + second.join();
    EXPECT(sum == 3, "Each taker should get one of the two tasks.");
}

TEST_CASE("closing wakes every waiter and loses no task", "[step1]")
{
    Queue empty = make_queue(1), full = make_queue(1);
    queue_put(full.get(), numbered(5));
    std::list<Call> takers, putters;
    for (int i = 0; i < 3; i++) {
        takers.emplace_back([&] { return take_number(empty.get()); });
        putters.emplace_back([&] { return queue_put(full.get(), numbered(6)); });
    }
    queue_close(empty.get());
    queue_close(full.get());
    int taken = 0, added = 0;
    for (Call &taker : takers)
        taken += taker.join() != -1;
    for (Call &putter : putters)
        added += putter.join();
    EXPECT(taken == 0, "queue_take() should return false on a closed, empty queue.");
    EXPECT(added == 0, "queue_put() should return false on a closed queue.");
    EXPECT(take_number(full.get()) == 5, "A closed queue should still hand out what it holds.");
    EXPECT(take_number(full.get()) == -1, "After that it should be empty.");
}

TEST_CASE("each task is taken once when threads compete", "[step1]")
{
    Queue queue = make_queue(4);
    std::vector<std::atomic<int>> times_taken(sizeof marks);
    std::vector<std::thread> putters, takers;
    for (long start = 0; start < 4; start++) {
        putters.emplace_back([&, start] {
            for (long number = start; number < long(sizeof marks); number += 4)
                queue_put(queue.get(), numbered(number));
        });
        takers.emplace_back([&] {
            for (int number; (number = take_number(queue.get())) >= 0;)
                times_taken[number].fetch_add(1, std::memory_order_relaxed);
        });
    }
    for (std::thread &putter : putters)
        putter.join();
    queue_close(queue.get());
    for (std::thread &taker : takers)
        taker.join();
    for (const std::atomic<int> &times : times_taken)
        EXPECT(times.load() == 1, "Each task should be taken exactly once.");
}

TEST_CASE("workers run tasks side by side, each with its own number", "[step2]")
{
    Gate gate;
    std::atomic<unsigned> numbers_seen{0};
    Pool pool(3, 3);
    for (int i = 0; i < 3; i++)
        pool.submit([&](unsigned worker) {
            numbers_seen |= 1U << worker;
            gate.pass();
            return 0;
        });
    for (int i = 0; i < 3; i++)
        gate.await_arrival(); // a worker that holds a lock while it runs a task deadlocks here
    for (int i = 0; i < 3; i++)
        gate.admit();
    pool.destroy();
    EXPECT(numbers_seen.load() == 0b111, "The tasks should be told workers 0, 1 and 2.");
}

TEST_CASE("shutting down runs every task that was submitted", "[step2]")
{
    std::atomic<int> ran{0};
    Pool pool(2, 200);
    for (int i = 0; i < 200; i++)
        pool.submit([&](unsigned) { return ++ran % 2 ? -EIO : 0; });
    pool.destroy();
    EXPECT(ran.load() == 200, "Every task should have run, also those after a failed one.");
}

TEST_CASE("after pool_wait a read sees the write", "[step3]")
{
    TestFile file;
    char reason[REASON_SIZE], seen[4] = "old";
    REQUIRE(scratch_prepare(&file, CACHE_WARM, reason) == 0);
    Gate gate;
    Pool pool(1, 1);
    pool.submit([&](unsigned) {
        gate.pass();
        return write_all(file.fd, "new", 3, 0);
    });
    gate.await_arrival();
    wake_spuriously(1);
    Call wait_then_read([&] { return pool.wait() ? -1 : read_all(file.fd, seen, 3, 0); });
    gate.admit();
    int error = wait_then_read.join();
    EXPECT(wait_then_read.blocked,
           "pool_wait() returned while a write was still running, so the read raced with it. An "
           "empty queue, or a wake-up, does not mean that the tasks have finished.");
    EXPECT_RESULT(error, 0, "No task failed, so pool_wait() should return 0.");
    REQUIRE(std::string(seen) == "new");
}

TEST_CASE("pool_wait waits for the other tasks even when one has failed", "[step3]")
{
    Gate gate;
    Pool pool(1, 2);
    pool.submit([](unsigned) { return -EIO; });
    pool.submit([&](unsigned) {
        gate.pass();
        return 0;
    });
    gate.await_arrival();
    Call wait([&] { return pool.wait(); });
    gate.admit();
    int error = wait.join();
    EXPECT(wait.blocked, "pool_wait() returned while a task was still running. Its caller would go "
                         "on to free buffers that the task is using.");
    EXPECT_RESULT(error, -EIO, "pool_wait() should return the first error.");
}

TEST_CASE("two waiters both wake, and both hear of a failed fsync", "[step3]")
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    Gate gate;
    Pool pool(1, 2);
    pool.submit([&](unsigned) {
        gate.pass();
        return sync_file(ends[1], SYNC_EACH_FULL); // the kernel refuses to sync a pipe
    });
    pool.submit([](unsigned) { return -EIO; });
    pool.submit([](unsigned) { return 0; });
    gate.await_arrival();
    Call first([&] { return pool.wait(); });
    Call second([&] { return pool.wait(); });
    gate.admit();
    int first_error = first.join(), second_error = second.join();
    close(ends[0]);
    close(ends[1]);
    INFO("Three tasks return -EINVAL, -EIO and 0, in that order.");
    EXPECT_RESULT(first_error, -EINVAL, "pool_wait() should return the first error.");
    EXPECT_RESULT(second_error, -EINVAL, "A second waiter should get the same error.");
}

// ThreadSanitizer remembers four accesses to a word. Which one it forgets for a fifth depends on
// how many accesses the thread has made so far, so rounds that are all alike can all lose the same
// one.
static void make_accesses(unsigned count)
{
    std::vector<long> words(count);
    for (volatile long &word : words)
        word = 1;
}

// Relaxed flags order nothing, so ThreadSanitizer sees whether the pool's own lock does.
static void fail_after_another_has_waited(unsigned submitter_accesses, unsigned worker_accesses)
{
    Pool pool(1, 2);
    std::atomic<int> stage{0};
    auto await_stage = [&](int wanted) {
        wait_until("the other thread has had its turn",
                   [&] { return stage.load(std::memory_order_relaxed) == wanted; });
    };
    std::thread earlier([&] {
        pool.wait();
        stage.store(1, std::memory_order_relaxed);
        await_stage(2);
    });
    await_stage(1);
    make_accesses(submitter_accesses);
    pool.submit([=](unsigned) {
        make_accesses(worker_accesses);
        return -EIO;
    });
    int error = pool.wait();
    stage.store(2, std::memory_order_relaxed);
    earlier.join();
    EXPECT_RESULT(error, -EIO, "pool_wait() should return the task's error.");
}

TEST_CASE("first_error is used only under the lock", "[step3]")
{
    for (unsigned round = 0; round < 100; round++)
        fail_after_another_has_waited(round % 10, round / 10);
}

TEST_CASE("a job on the pool reads back right, in small tasks and large", "[step3]")
{
    job_plan work = reads(8);
    for (unsigned batch : {1, 5}) {
        work.batch = batch;
        check_patterns(pool_io_run, work);
        check_other_files(pool_io_run, work);
    }
}

TEST_CASE("a job on the pool survives short transfers and signals, and reports errors", "[step3]")
{
    job_plan work = writes(4, CACHE_COLD, SYNC_AT_END);
    check_short_transfers(pool_io_run, work);
    check_transfer_errors(pool_io_run, work);
    check_failed_sync(pool_io_run, work);
    work.sync = SYNC_EACH_DATA;
    check_interruptions(pool_io_run, work);
    check_failed_sync(pool_io_run, work);
}
