#include "known_disk.h"

#include "measure/units.h"
#include "storage/guest_drives.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define QUEUE "/sys/block/nullb0/queue/"

static int only_in_guest(char reason[REASON_SIZE])
{
    if (has_guest_drives())
        return 0;
    snprintf(reason, REASON_SIZE,
             "this lab writes to a device and changes the kernel's settings, so it runs only in "
             "the guest: put ./lab vm --nvme -- in front");
    return -ENODEV;
}

int known_disk_open(struct scratch *file, char reason[REASON_SIZE])
{
    int error = only_in_guest(reason);
    return error ? error : scratch_on_device(file, GUEST_KNOWN_DISK, 8 * MIB, reason);
}

// It does nothing after an earlier error, and passes that on.
__attribute__((format(printf, 4, 5))) static int set(int error, char reason[REASON_SIZE],
                                                     const char *path, const char *format, ...)
{
    if (error)
        return error;
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    va_list arguments;
    va_start(arguments, format);
    if (fd < 0 || vdprintf(fd, format, arguments) < 0) {
        error = -errno;
        snprintf(reason, REASON_SIZE, "cannot set %s: %s", path, strerror(-error));
    }
    va_end(arguments);
    if (fd >= 0)
        close(fd);
    return error;
}

int known_disk_set(struct queue_settings settings, char reason[REASON_SIZE])
{
    int error = only_in_guest(reason);
    error = set(error, reason, QUEUE "scheduler", "%s",
                settings.scheduler ? settings.scheduler : "none");
    if (settings.requests)
        error = set(error, reason, QUEUE "nr_requests", "%u", settings.requests);
    error = set(error, reason, QUEUE "max_sectors_kb", "%u",
                settings.largest_kib ? settings.largest_kib : KNOWN_LARGEST_KIB);
    error = set(error, reason, QUEUE "nomerges", "%d", settings.no_merges ? 2 : 0);
    long long limit = (settings.dirty_limit_mib ? settings.dirty_limit_mib : 128) * MIB;
    error = set(error, reason, "/proc/sys/vm/dirty_background_bytes", "%lld", limit / 4);
    return set(error, reason, "/proc/sys/vm/dirty_bytes", "%lld", limit);
}
