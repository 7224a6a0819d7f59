#include "storage/unavailable.h"

#include <errno.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

// -1 if this kernel has no such setting.
static long read_setting(const char *path)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return -1;
    char text[32];
    long value = fgets(text, sizeof text, stream) ? strtol(text, NULL, 10) : -1;
    fclose(stream);
    return value;
}

static bool is_forbidden(int error)
{
    return error == -EPERM || error == -EACCES || error == -ENOSYS;
}

static bool explain_uring(int error, char reason[REASON_SIZE])
{
    if (!is_forbidden(error))
        return false;
    const char *cause = "a seccomp profile probably blocks it, as Docker's does: run on the host, "
                        "or start the container with --security-opt seccomp=unconfined";
    if (read_setting("/proc/sys/kernel/io_uring_disabled") > 0)
        cause = "kernel.io_uring_disabled is set: sudo sysctl kernel.io_uring_disabled=0";
    snprintf(reason, REASON_SIZE, "io_uring is refused (%s); %s%s", strerror(-error),
             error == -ENOSYS ? "either the kernel was built without it, or " : "", cause);
    return true;
}

bool device_can_poll(int fd)
{
    struct stat file;
    const char *const disks[] = {".", ".."}; // the device itself, or the disk of a partition
    for (int i = 0; i < 2 && fstat(fd, &file) == 0; i++) {
        dev_t device = S_ISBLK(file.st_mode) ? file.st_rdev : file.st_dev;
        char path[64];
        snprintf(path, sizeof path, "/sys/dev/block/%u:%u/%s/queue/io_poll", major(device),
                 minor(device), disks[i]);
        if (read_setting(path) > 0)
            return true;
    }
    return false;
}

int pinning_failed(struct io_job *job, int error, const char *what, size_t bytes)
{
    struct rlimit limit;
    if (error != -ENOMEM || getrlimit(RLIMIT_MEMLOCK, &limit) < 0 ||
        limit.rlim_cur == RLIM_INFINITY)
        return error;
    return job_skip(
        job, error,
        "%s: %zu KiB of locked memory wanted, and the limit, shared by all your rings, is "
        "%llu KiB; raise it with ulimit -l or in /etc/security/limits.conf",
        what, (bytes + 1023) / 1024, (unsigned long long)limit.rlim_cur / 1024);
}

static size_t whole_pages(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

int uring_setup_failed(struct io_job *job, int error, unsigned entries)
{
    char reason[REASON_SIZE];
    if (explain_uring(error, reason))
        return job_skip(job, error, "%s", reason);
    // Two mappings: the submission entries, and a header with twice as many completion entries.
    size_t bytes = whole_pages(entries * sizeof(struct io_uring_sqe)) +
                   whole_pages(1 + 2 * sizeof(struct io_uring_cqe) * entries);
    return pinning_failed(job, error, "the rings", bytes);
}

static bool explain_aio(int error, unsigned events, char reason[REASON_SIZE])
{
    if (error == -EAGAIN)
        snprintf(reason, REASON_SIZE,
                 "no room for %u AIO events: fs.aio-max-nr is %ld for the whole machine and %ld "
                 "are taken; raise it with sysctl",
                 events, read_setting("/proc/sys/fs/aio-max-nr"),
                 read_setting("/proc/sys/fs/aio-nr"));
    else if (is_forbidden(error))
        snprintf(reason, REASON_SIZE,
                 "Linux AIO is refused (%s); use a kernel with CONFIG_AIO, outside any seccomp "
                 "profile that blocks io_setup",
                 strerror(-error));
    return error == -EAGAIN || is_forbidden(error);
}

int aio_setup_failed(struct io_job *job, int error, unsigned events)
{
    char reason[REASON_SIZE];
    return explain_aio(error, events, reason) ? job_skip(job, error, "%s", reason) : error;
}
