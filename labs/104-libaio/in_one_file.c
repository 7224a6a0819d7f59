// Copies a file with libaio: one thread keeps DEPTH reads and writes in flight.
// This file gives away the answer to lab 104.
//
//     cc -O2 in_one_file.c -laio -o in_one_file
//     ./in_one_file SOURCE DESTINATION
//
// libaio's functions fail with a negative errno, not with -1, and so do those of this file.
#define _GNU_SOURCE 1
#define _FILE_OFFSET_BITS 64
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libaio.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// O_DIRECT wants aligned buffers, offsets and lengths. This suits any disk and any size of page.
enum { BLOCK_BYTES = 128 * 1024, DEPTH = 16, ALIGNMENT = 64 * 1024 };

// A buffer goes round: a block is read into it, and the same block is written from it.
struct slot {
    struct iocb request;
    char *buffer; // the kernel's, from io_submit() until io_getevents() has given its event
    off_t offset;
    size_t length, done; // a slot with a length of 0 is free
    bool is_write;
};

// Describes what is left of the slot's read or write.
static struct iocb *prepare(struct slot *slot, int from, int to)
{
    char *buffer = slot->buffer + slot->done;
    off_t offset = slot->offset + (off_t)slot->done;
    if (slot->is_write)
        io_prep_pwrite(&slot->request, to, buffer, slot->length - slot->done, offset);
    else
        io_prep_pread(&slot->request, from, buffer, slot->length - slot->done, offset);
    slot->request.data = slot; // after io_prep_*, which clears the whole request
    return &slot->request;
}

// `result` is what pread or pwrite would have returned, so it may be short of what was asked.
static int advance(struct slot *slot, long result)
{
    if (result == 0)
        return slot->is_write ? -EIO : -ENODATA;
    if (result < 0)
        return result == -EINTR || result == -EAGAIN ? 0 : (int)result;
    slot->done += (size_t)result;
    if (slot->done == slot->length) { // after a read comes its write, and then the slot is free
        slot->length = slot->is_write ? 0 : slot->length;
        slot->is_write = !slot->is_write;
        slot->done = 0;
    }
    return 0;
}

// After an error, requests may still be in flight.
static int copy_range(io_context_t context, struct slot *slots, int from, int to, off_t next,
                      off_t end)
{
    struct iocb *queue[DEPTH];
    int queued = 0, in_kernel = 0;
    for (;;) {
        for (struct slot *slot = slots; slot < slots + DEPTH && next < end; slot++) {
            if (slot->length > 0)
                continue;
            slot->offset = next;
            slot->length = end - next < BLOCK_BYTES ? (size_t)(end - next) : BLOCK_BYTES;
            next += (off_t)slot->length;
            queue[queued++] = prepare(slot, from, to);
        }
        if (queued + in_kernel == 0)
            return 0;

        // It may accept only the first few, or none for now. The rest go in the next round.
        int accepted = queued > 0 ? io_submit(context, queued, queue) : 0;
        if (accepted == -EAGAIN && in_kernel > 0)
            accepted = 0;
        if (accepted < 0)
            return accepted;
        in_kernel += accepted;
        queued -= accepted;
        memmove(queue, queue + accepted, (size_t)queued * sizeof(struct iocb *));

        struct io_event events[DEPTH]; // they come in any order, each with its own result
        int count = io_getevents(context, 1, DEPTH, events, NULL);
        if (count < 0 && count != -EINTR)
            return count;
        for (int i = 0; i < count; i++, in_kernel--) {
            struct slot *slot = events[i].data;
            int error = advance(slot, (long)events[i].res); // `res` is declared unsigned
            if (error)
                return error;
            if (slot->length > 0)
                queue[queued++] = prepare(slot, from, to);
        }
    }
}

static int set_flags(int from, int to, int flags)
{
    if (fcntl(from, F_SETFL, flags) == 0 && fcntl(to, F_SETFL, flags) == 0)
        return 0;
    int error = -errno;
    warnx("both files must be on a filesystem that has O_DIRECT");
    return error;
}

static int copy_file(int from, int to, off_t size)
{
    io_context_t context = 0; // io_setup() insists on that
    int error = io_setup(DEPTH, &context);
    if (error) {
        warnx("cannot set up libaio; it may be forbidden here, or fs.aio-max-nr used up");
        return error;
    }
    char *buffers = aligned_alloc(ALIGNMENT, DEPTH * BLOCK_BYTES);
    struct slot slots[DEPTH] = {0};
    for (int i = 0; buffers && i < DEPTH; i++)
        slots[i].buffer = buffers + i * BLOCK_BYTES;

    // io_submit() does the work itself, and so blocks, without O_DIRECT or if a write makes the
    // file longer. So take the room first, and do without O_DIRECT only for the unaligned end.
    off_t aligned = size - size % ALIGNMENT;
    error = buffers ? 0 : -ENOMEM;
    if (!error && size > 0)
        while ((error = -posix_fallocate(to, 0, size)) == -EINTR)
            continue;
    if (!error && !(error = set_flags(from, to, O_DIRECT)))
        error = copy_range(context, slots, from, to, 0, aligned);
    if (!error && !(error = set_flags(from, to, 0)))
        error = copy_range(context, slots, from, to, aligned, size);

    if (io_destroy(context) == 0) // waits for all that is in flight
        free(buffers);            // and only then are these ours again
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
