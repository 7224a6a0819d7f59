// Copies a file with io_uring: one thread keeps DEPTH reads and writes in flight.
// This file gives away the answer to lab 105.
//
//     cc -O2 in_one_file.c -luring -o in_one_file
//     ./in_one_file SOURCE DESTINATION
//
// liburing's functions fail with a negative errno, not with -1, and so do those of this file.
#define _GNU_SOURCE 1
#define _FILE_OFFSET_BITS 64
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <liburing.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 128 * 1024, DEPTH = 16 };

// A buffer goes round: a block is read into it, and the same block is written from it.
struct slot {
    off_t offset;
    unsigned length, done; // a slot with a length of 0 is free
    bool is_write;
    char buffer[BLOCK_BYTES]; // the kernel's, from the submission until the completion
};

// Queues what is left of the slot's read or write. That takes no system call.
static void queue(struct io_uring *ring, struct slot *slot, int from, int to)
{
    // Never NULL here: the ring has an entry for each slot, and a slot has one request at a time.
    struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
    char *buffer = slot->buffer + slot->done;
    uint64_t offset = (uint64_t)slot->offset + slot->done;
    if (slot->is_write)
        io_uring_prep_write(sqe, to, buffer, slot->length - slot->done, offset);
    else
        io_uring_prep_read(sqe, from, buffer, slot->length - slot->done, offset);
    io_uring_sqe_set_data(sqe, slot); // completions come in any order, and this says whose it is
}

// `result` is what pread or pwrite would have returned, so it may be short of what was asked.
static int advance(struct slot *slot, int result)
{
    if (result == 0)
        return slot->is_write ? -EIO : -ENODATA;
    if (result < 0)
        return result == -EINTR || result == -EAGAIN ? 0 : result;
    slot->done += (unsigned)result;
    if (slot->done == slot->length) { // after a read comes its write, and then the slot is free
        slot->length = slot->is_write ? 0 : slot->length;
        slot->is_write = !slot->is_write;
        slot->done = 0;
    }
    return 0;
}

// Waits for the requests that the kernel has taken. Those still in the ring will never start.
static bool drain(struct io_uring *ring, unsigned unfinished)
{
    while (unfinished > io_uring_sq_ready(ring)) {
        struct io_uring_cqe *cqe;
        int error = io_uring_wait_cqe(ring, &cqe);
        if (error == -EINTR)
            continue;
        if (error)
            return false;
        io_uring_cqe_seen(ring, cqe);
        unfinished--;
    }
    return true;
}

static int copy_file(int from, int to, off_t size)
{
    struct io_uring ring;
    int error = io_uring_queue_init(DEPTH, &ring, 0);
    if (error) {
        warnx("cannot set up io_uring; a container or kernel.io_uring_disabled may forbid it");
        return error;
    }
    struct slot *slots = calloc(DEPTH, sizeof *slots);
    error = slots ? 0 : -ENOMEM;

    off_t next = 0;          // the first byte that no slot has taken
    unsigned unfinished = 0; // requests that are queued or in the kernel
    while (!error && (next < size || unfinished > 0)) {
        for (struct slot *slot = slots; slot < slots + DEPTH && next < size; slot++) {
            if (slot->length > 0)
                continue;
            slot->offset = next;
            slot->length = size - next < BLOCK_BYTES ? (unsigned)(size - next) : BLOCK_BYTES;
            next += slot->length;
            queue(&ring, slot, from, to);
            unfinished++;
        }

        // One system call hands over what is queued and waits. Entries that the kernel does not
        // take stay in the ring, and these three errors only mean "reap, and come back".
        int result = io_uring_submit_and_wait(&ring, 1);
        if (result < 0 && result != -EINTR && result != -EAGAIN && result != -EBUSY)
            error = result;

        struct io_uring_cqe *cqe;
        while (!error && io_uring_peek_cqe(&ring, &cqe) == 0) {
            struct slot *slot = io_uring_cqe_get_data(cqe);
            error = advance(slot, cqe->res); // each request has a result of its own
            io_uring_cqe_seen(&ring, cqe);   // from here on the kernel may write over *cqe
            if (!error && slot->length > 0)
                queue(&ring, slot, from, to);
            else
                unfinished--;
        }
    }

    // Closing a ring does not wait, so after an error a read could land in freed memory. If even
    // waiting fails, a leak is the lesser harm.
    if (drain(&ring, unfinished))
        free(slots);
    io_uring_queue_exit(&ring);
    return error;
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
