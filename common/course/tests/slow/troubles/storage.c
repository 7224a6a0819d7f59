// Linked into a copier with --wrap. The I/O is real, and $TROUBLE says what goes wrong with it.
#define _GNU_SOURCE 1
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <libaio.h>
#include <liburing.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SHORT_BYTES = 20 * 1024, BAD_OFFSET = 1024 * 1024 };

__typeof__(pread64) __real_pread64;
__typeof__(pwrite64) __real_pwrite64;
__typeof__(io_submit) __real_io_submit;
__typeof__(io_getevents) __real_io_getevents;
__typeof__(io_uring_submit_and_wait) __real_io_uring_submit_and_wait;
__typeof__(io_uring_queue_exit) __real_io_uring_queue_exit;
__typeof__(fdatasync) __real_fdatasync;
__typeof__(renameat2) __real_renameat2;

static bool has(const char *trouble)
{
    const char *troubles = getenv("TROUBLE");
    return troubles && strstr(troubles, trouble);
}

// Relaxed, so that it hides no race from the sanitizer.
static bool now_and_then(const char *trouble)
{
    static atomic_uint calls;
    return has(trouble) && atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed) % 5 == 0;
}

// To a multiple of any disk's block, since O_DIRECT could not go on from anywhere else.
static size_t shortened(size_t length)
{
    if (!has("short") || length <= SHORT_BYTES)
        return length;
    fputs("shortened\n", stderr);
    return SHORT_BYTES;
}

static bool fails(bool is_write, long long offset)
{
    return has(is_write ? "bad-write" : "bad-read") && offset == BAD_OFFSET;
}

static int fail_with(int error)
{
    errno = error;
    return -1;
}

ssize_t __wrap_pread64(int fd, void *buffer, size_t length, off64_t offset)
{
    if (now_and_then("interrupted"))
        return fail_with(EINTR);
    return __real_pread64(fails(false, offset) ? -1 : fd, buffer, shortened(length), offset);
}

ssize_t __wrap_pwrite64(int fd, const void *buffer, size_t length, off64_t offset)
{
    if (now_and_then("interrupted"))
        return fail_with(EINTR);
    return __real_pwrite64(fails(true, offset) ? -1 : fd, buffer, shortened(length), offset);
}

int __wrap_io_submit(io_context_t context, long count, struct iocb *requests[])
{
    static int calls;
    if (has("bad-submit") && ++calls == 2)
        return -EBADF;
    count = has("short") && count > 3 ? 3 : count;
    for (long i = 0; i < count; i++)
        requests[i]->u.c.nbytes = shortened(requests[i]->u.c.nbytes);
    return __real_io_submit(context, count, requests);
}

int __wrap_io_getevents(io_context_t context, long least, long most, struct io_event *events,
                        struct timespec *timeout)
{
    if (now_and_then("interrupted"))
        return -EINTR;
    int count = __real_io_getevents(context, least, most, events, timeout);
    for (int i = 0; i < count; i++) {
        if (fails(events[i].obj->aio_lio_opcode == IO_CMD_PWRITE, events[i].obj->u.c.offset))
            events[i].res = (unsigned long)-EBADF;
        else if (now_and_then("interrupted"))
            events[i].res = (unsigned long)-EINTR;
    }
    return count;
}

int __wrap_io_uring_submit_and_wait(struct io_uring *ring, unsigned least)
{
    static int calls;
    if (has("bad-submit") && ++calls == 2)
        return -EBADF;
    if (now_and_then("interrupted"))
        return -EINTR;
    for (unsigned i = ring->sq.sqe_head; i != ring->sq.sqe_tail; i++) {
        struct io_uring_sqe *sqe = &ring->sq.sqes[i & *ring->sq.kring_mask];
        sqe->len = (unsigned)shortened(sqe->len);
        if (fails(sqe->opcode == IORING_OP_WRITE, (long long)sqe->off))
            sqe->fd = -1;
    }
    return __real_io_uring_submit_and_wait(ring, least);
}

void __wrap_io_uring_queue_exit(struct io_uring *ring)
{
    assert(*ring->sq.khead == *ring->cq.khead && "the kernel may still hold a buffer");
    __real_io_uring_queue_exit(ring);
}

int __wrap_fdatasync(int fd)
{
    if (has("killed"))
        raise(SIGKILL);
    if (has("overtaken"))
        assert(symlink("somebody else's", "to") == 0);
    return __real_fdatasync(has("bad-sync") ? -1 : fd);
}

int __wrap_renameat2(int folder, const char *name, int new_folder, const char *new_name,
                     unsigned flags)
{
    return has("nfs") ? fail_with(EINVAL)
                      : __real_renameat2(folder, name, new_folder, new_name, flags);
}
