// Copies a file with a pool of threads, which take its blocks from a bounded queue.
// This file gives away the answer to lab 103.
//
//     cc -O2 -pthread in_one_file.c -o in_one_file
//     ./in_one_file SOURCE DESTINATION
#define _GNU_SOURCE 1
#define _FILE_OFFSET_BITS 64
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 128 * 1024, THREADS = 8, CAPACITY = 2 * THREADS };

struct task {
    int from, to;
    off_t offset;
    size_t length;
};

struct pool {
    pthread_mutex_t lock;    // guards all the fields below
    pthread_cond_t has_task; // count > 0, or closed
    pthread_cond_t has_room; // count < CAPACITY
    struct task tasks[CAPACITY];
    unsigned first, count; // a ring: where the oldest task is, and how many there are
    bool closed;
    int error; // the first that any task has met
};

// Waits while the queue is full, so a large file takes no more memory than a small one. Returns
// the pool's error, so that the caller can stop early.
static int submit(struct pool *pool, struct task task)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->count == CAPACITY) // a loop, since a wake-up is only a reason to look again
        pthread_cond_wait(&pool->has_room, &pool->lock);
    pool->tasks[(pool->first + pool->count++) % CAPACITY] = task;
    int error = pool->error;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_task);
    return error;
}

// A closed queue still hands out what it holds. Returns false when it is also empty.
static bool take(struct pool *pool, struct task *task)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->count == 0 && !pool->closed)
        pthread_cond_wait(&pool->has_task, &pool->lock);
    bool taken = pool->count > 0;
    if (taken) {
        *task = pool->tasks[pool->first];
        pool->first = (pool->first + 1) % CAPACITY;
        pool->count--;
    }
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_room);
    return taken;
}

// Each call may move fewer bytes than it was asked to. It names its own offset, because the
// threads share the file's position.
static int transfer(bool is_write, int fd, char *buffer, size_t length, off_t offset)
{
    for (size_t done = 0; done < length;) {
        ssize_t moved = is_write ? pwrite(fd, buffer + done, length - done, offset + (off_t)done)
                                 : pread(fd, buffer + done, length - done, offset + (off_t)done);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0)
            return is_write ? -EIO : -ENODATA;
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    char *buffer = malloc(BLOCK_BYTES); // one is enough, since a thread runs one task at a time
    // It goes on after an error, or submit() could wait for ever for room. No lock is held here.
    for (struct task task; take(pool, &task);) {
        int error = buffer ? transfer(false, task.from, buffer, task.length, task.offset) : -ENOMEM;
        if (!error)
            error = transfer(true, task.to, buffer, task.length, task.offset);
        pthread_mutex_lock(&pool->lock);
        if (!pool->error)
            pool->error = error;
        pthread_mutex_unlock(&pool->lock);
    }
    free(buffer);
    return NULL;
}

// Returns 0 or a negative errno.
static int copy_file(int from, int to, off_t size)
{
    struct pool pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
                        .has_task = PTHREAD_COND_INITIALIZER,
                        .has_room = PTHREAD_COND_INITIALIZER};
    pthread_t threads[THREADS];
    int started = 0, error = 0;
    while (started < THREADS && !(error = -pthread_create(&threads[started], NULL, work, &pool)))
        started++;
    if (error)
        warnx("cannot start %d threads", THREADS);

    for (off_t offset = 0; offset < size && !error; offset += BLOCK_BYTES) {
        size_t length = size - offset < BLOCK_BYTES ? (size_t)(size - offset) : BLOCK_BYTES;
        error = submit(&pool, (struct task){from, to, offset, length});
    }

    // Also after an error: the pool and the files must outlive every thread that uses them.
    pthread_mutex_lock(&pool.lock);
    pool.closed = true;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.has_task); // a signal would wake only one of them
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_cond_destroy(&pool.has_room);
    pthread_cond_destroy(&pool.has_task);
    pthread_mutex_destroy(&pool.lock);
    return error ? error : pool.error;
}

// Gives the copy its name, once it is whole and on the disk. Returns 0 or a negative errno.
static int publish(int from, int to, off_t size, const char *draft, const char *name)
{
    char byte; // a file may grow meanwhile, and those in /proc say that their size is 0
    ssize_t more = TEMP_FAILURE_RETRY(pread(from, &byte, 1, size));
    if (more != 0)
        return more > 0 ? -ENODATA : -errno;
    if (fdatasync(to) < 0) // or a power cut could leave the name on a file with no data
        return -errno;
    // A plain rename() would replace a file that has taken the name meanwhile.
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, name, RENAME_NOREPLACE) == 0)
        return 0;
    // NFS lacks that flag, but link() never replaces a file either.
    return errno == EINVAL && link(draft, name) == 0 && unlink(draft) == 0 ? 0 : -errno;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: %s SOURCE DESTINATION", argv[0]);
    signal(SIGXFSZ, SIG_IGN); // past `ulimit -f`, get an error in place of being killed

    struct stat status;
    if (lstat(argv[2], &status) == 0) // only to fail early: publish() is the real guard
        errx(1, "%s exists already", argv[2]);
    int from = open(argv[1], O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a FIFO would wait for a writer
    if (from < 0 || fstat(from, &status) < 0 || fcntl(from, F_SETFL, 0) < 0)
        err(1, "cannot open %s", argv[1]);
    if (!S_ISREG(status.st_mode))
        errx(1, "%s is not a regular file", argv[1]);

    // If we are killed, what stays behind has a name that nobody takes for the copy's.
    char draft[PATH_MAX + 32], folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", argv[2]); // dirname() cuts its argument short
    const char *parent = dirname(folder);
    int to, number = getpid();
    do {
        snprintf(draft, sizeof draft, "%s/unfinished-copy-%d", parent, number++);
        to = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777);
    } while (to < 0 && errno == EEXIST);
    if (to < 0)
        err(1, "cannot create %s", argv[2]);

    int error = copy_file(from, to, status.st_size);
    if (!error)
        error = publish(from, to, status.st_size, draft, argv[2]);
    close(to); // fdatasync() has reported all that close() could
    close(from);
    if (error) {
        unlink(draft);
        errx(1, "cannot copy %s to %s: %s", argv[1], argv[2],
             error == -ENODATA ? "the source is not as long as its size said" : strerror(-error));
    }
    printf("Copied %lld bytes to %s\n", (long long)status.st_size, argv[2]);
    return 0;
}
