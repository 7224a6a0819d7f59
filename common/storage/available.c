#include "storage/available.h"

#include "storage/unavailable.h"

#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

// Whether an engine would put this error down to the machine, and in which words.
static bool is_refusal(int error, int (*setup_failed)(struct io_job *, int, unsigned),
                       char reason[REASON_SIZE])
{
    struct io_job job = {0};
    setup_failed(&job, error, 1);
    snprintf(reason, REASON_SIZE, "%s", job.reason);
    return job.reason[0] != '\0';
}

bool uring_is_available(char reason[REASON_SIZE])
{
    struct io_uring_params parameters = {0};
    int fd = (int)syscall(SYS_io_uring_setup, 1, &parameters);
    if (fd < 0) // a lack of locked memory is for each job to report, with the amount that it needs
        return errno == ENOMEM || !is_refusal(-errno, uring_setup_failed, reason);
    close(fd);
    // The same release brought this feature bit and the plain read and write opcodes.
    if (parameters.features & IORING_FEAT_RW_CUR_POS)
        return true;
    snprintf(reason, REASON_SIZE, "this kernel's io_uring is too old; the labs need Linux 5.6");
    return false;
}

bool aio_is_available(char reason[REASON_SIZE])
{
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 1, &context) < 0)
        return !is_refusal(-errno, aio_setup_failed, reason);
    syscall(SYS_io_destroy, context);
    return true;
}
