// SOLUTION to lab 102. To write it yourself first, run: ./lab start 102

// O_DIRECT changes where the bytes go: between the caller's buffer and the device, with no copy in
// the page cache. It does not change when they are safe. The device has a cache of its own, so
// both engines here need the same sync as buffered I/O.
#include "direct_io.h"

#include "sync_io.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int direct_alignment_of(int fd, struct direct_alignment *alignment)
{
    // Step 1: Ask statx for STATX_DIOALIGN on `fd` (an empty path with AT_EMPTY_PATH). If stx_mask
    // comes back without that bit, nobody has answered: use sysconf(_SC_PAGESIZE) for both. If the
    // answer is 0, return -EOPNOTSUPP. If statx fails, return -errno.
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) < 0)
        return -errno;
    if (!(status.stx_mask & STATX_DIOALIGN)) {
        // Before Linux 6.1, and on filesystems that do not say. A page suits nearly every device.
        alignment->memory = alignment->offset = (size_t)sysconf(_SC_PAGESIZE);
        return 0;
    }
    if (status.stx_dio_offset_align == 0)
        return -EOPNOTSUPP;
    alignment->memory = status.stx_dio_mem_align;
    alignment->offset = status.stx_dio_offset_align;
    return 0;
}

bool direct_fits(struct direct_alignment alignment, const void *buffer, size_t length, off_t offset)
{
    // Step 1: Say whether a transfer with this buffer, length and offset meets `alignment`.
    return (uintptr_t)buffer % alignment.memory == 0 && length % alignment.offset == 0 &&
           (size_t)offset % alignment.offset == 0;
}

static int run_with_o_direct(struct io_job *job)
{
    // Step 2: Add O_DIRECT to the flags of job->fd with fcntl, let lab 101's sync_io_run() do the
    // job, and put the old flags back even if it fails. A filesystem without O_DIRECT makes
    // F_SETFL fail with EINVAL: return -EOPNOTSUPP for that, and -errno for other failures.
    int flags = fcntl(job->fd, F_GETFL);
    if (flags < 0 || fcntl(job->fd, F_SETFL, flags | O_DIRECT) < 0)
        return errno == EINVAL ? -EOPNOTSUPP : -errno;
    int error = sync_io_run(job);
    fcntl(job->fd, F_SETFL, flags);
    return error;
}

int direct_io_run(struct io_job *job)
{
    struct direct_alignment alignment = {1, 1};
    int error = direct_alignment_of(job->fd, &alignment);

    // Check beforehand, because some filesystems answer a misaligned request by quietly using the
    // page cache. Every offset in the job is a multiple of the block size.
    size_t block = job->workload.block_size;
    if (!error && !direct_fits(alignment, job->requests[0].buffer, block, (off_t)block))
        return job_skip(job, -EINVAL,
                        "O_DIRECT here needs multiples of %zu bytes, at addresses "
                        "that are multiples of %zu",
                        alignment.offset, alignment.memory);
    if (!error)
        error = run_with_o_direct(job);
    if (error == -EOPNOTSUPP)
        return job_skip(job, error,
                        "this filesystem refuses O_DIRECT; use a folder on ext4 or XFS");
    return error;
}

// memcpy has no way to return an error. If a page cannot be read, finds no room on the disk or
// lies past the end of the file, the kernel sends SIGBUS, and this turns that into -EIO.
static sigjmp_buf failed_copy;
static volatile sig_atomic_t copying;

static void abandon_copy(int signal_number)
{
    if (copying)
        siglongjmp(failed_copy, 1);
    signal(signal_number, SIG_DFL); // not ours: the access faults again, and ends the program
}

static int guarded_copy(void *to, const void *from, size_t length)
{
    if (sigsetjmp(failed_copy, 0)) {
        copying = false;
        return -EIO;
    }
    copying = true;
    atomic_signal_fence(memory_order_seq_cst); // the compiler must keep the copy between the two
    memcpy(to, from, length);
    atomic_signal_fence(memory_order_seq_cst);
    copying = false;
    return 0;
}

static char *map_file(const struct io_job *job)
{
    // Step 3: Map all job->file_size bytes of job->fd, for reading and writing, so that stores
    // reach the file. Return what mmap returns.
    return mmap(NULL, (size_t)job->file_size, PROT_READ | PROT_WRITE, MAP_SHARED, job->fd, 0);
}

static int sync_mapping(const struct io_job *job, char *mapping)
{
    // Step 3: Make every store to the mapping durable with msync. Return 0 or -errno.
    return msync(mapping, (size_t)job->file_size, MS_SYNC) < 0 ? -errno : 0;
}

static int perform_mapped(const struct io_job *job, char *mapping, const struct io_request *request)
{
    // Step 3: Lab 101's sync_io_perform() again, with guarded_copy() in place of read_all() and
    // write_all(), and sync_mapping() after each write for the two SYNC_EACH policies.
    if (!request->is_write)
        return guarded_copy(request->buffer, mapping + request->offset, request->length);
    int error = guarded_copy(mapping + request->offset, request->buffer, request->length);
    if (error || job->workload.sync == SYNC_NEVER || job->workload.sync == SYNC_AT_END)
        return error;
    return sync_mapping(job, mapping);
}

static bool is_mapped(const struct io_job *job, const struct io_request *request)
{
    return io_request_fd(job, request) == job->fd && request->offset >= 0 &&
           (uint64_t)request->offset + request->length <= (uint64_t)job->file_size;
}

int mapped_io_run(struct io_job *job)
{
    char *mapping = map_file(job);
    if (mapping == MAP_FAILED)
        return -errno;
    // With SA_NODEFER the signal is not blocked in its handler, so jumping out leaves no mask to
    // restore, and sigsetjmp needs no system call to save one.
    struct sigaction on_fault = {.sa_handler = abandon_copy, .sa_flags = SA_NODEFER}, before;
    sigaction(SIGBUS, &on_fault, &before);

    struct io_request *request = &job->requests[0];
    job_start(job);
    while (job_next(job, request))
        job_done(job, request,
                 is_mapped(job, request) ? perform_mapped(job, mapping, request) : -EINVAL);
    int error = job->workload.sync == SYNC_AT_END ? sync_mapping(job, mapping) : 0;
    job_stop(job);

    sigaction(SIGBUS, &before, NULL);
    munmap(mapping, (size_t)job->file_size);
    return error;
}
