// example SOURCE DESTINATION
//
// Copies a file with a pool of threads. Each task is one turn of sync_io_run()'s loop, so THREADS
// blocks are on their way at once.
#include "copy.h"
#include "pool.h"
#include "sync_io.h"

#include <stdatomic.h>

enum { BLOCK_BYTES = 128 * 1024, THREADS = 8 };

struct progress {
    const struct copy *copy;
    _Atomic off_t offset; // of the first block that no task has taken
    atomic_bool failed;
};

// A task. It runs in one of the pool's threads, whose number is `worker`.
static int copy_one_block(void *argument, unsigned worker)
{
    // A buffer for each thread, since a thread runs one task at a time.
    static char buffers[THREADS][BLOCK_BYTES];
    struct progress *progress = argument;
    const struct copy *copy = progress->copy;

    off_t offset = atomic_fetch_add(&progress->offset, BLOCK_BYTES);
    size_t length = copy_length_at(copy, offset, BLOCK_BYTES);
    int error = read_all(copy->from, buffers[worker], length, offset);
    if (!error)
        error = write_all(copy->to, buffers[worker], length, offset);
    if (error)
        progress->failed = true;
    return error;
}

static void copy_blocks(const struct copy *copy)
{
    struct pool *pool;
    copy_check(copy, pool_create(&pool, THREADS, 2 * THREADS), NULL);

    // One task for each block. pool_submit() waits while the queue is full, so a large file takes
    // no more memory than a small one.
    struct progress progress = {.copy = copy};
    for (off_t offset = 0; !progress.failed && offset < copy->size; offset += BLOCK_BYTES)
        pool_submit(pool, (struct task){copy_one_block, &progress});
    int error = pool_wait(pool); // the first that any task has returned
    pool_destroy(pool);
    copy_check(copy, error, NULL);
}

int main(int argc, char **argv)
{
    struct copy copy = copy_open(argc, argv);
    copy_blocks(&copy);
    copy_publish(&copy);
    copy_close(&copy);
    return 0;
}
