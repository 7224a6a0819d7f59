#include "record.h"

#include "durable_io.h"
#include "measure/options.h"
#include "measure/shuffle.h"
#include "storage/guest_drives.h"

#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

enum { BLOCK = 4096, DEPTH = 16 };

static struct {
    const char *device;
    int mapper, slow_disk;
    uint64_t turns;
    int64_t count, started, acknowledged;
    int error;
} writer;

// The mark joins the log behind all that has been flushed so far, and before all that has not.
static void mark(int64_t block)
{
    struct {
        struct dm_ioctl head;
        uint64_t sector;
        char text[40];
    } message = {.head = {.version = {DM_VERSION_MAJOR},
                          .data_size = sizeof message,
                          .data_start = sizeof message.head}};
    snprintf(message.head.name, sizeof message.head.name, "%s", writer.device);
    snprintf(message.text, sizeof message.text, "mark %lld", (long long)block);
    if (ioctl(writer.mapper, DM_TARGET_MSG, &message) < 0)
        err(EXIT_FAILURE, "cannot mark the log of %s", writer.device);
}

// Every word of block N holds N + 1, so that a block of zeros is never right.
static bool next(struct io_job *job, struct io_request *request)
{
    (void)job;
    if (writer.started == writer.count || writer.error)
        return false;
    request->length = BLOCK;
    // A slow read is a pause. Without pauses the writes keep in step, and none ends during a sync.
    request->is_write = scramble(writer.turns++) % 3 == 0;
    request->fd = request->is_write ? JOB_FILE : writer.slow_disk;
    request->offset = 0;
    if (!request->is_write)
        return true;
    request->offset = writer.started++ * BLOCK;
    uint64_t word = htole64((uint64_t)writer.started);
    for (size_t at = 0; at < BLOCK; at += sizeof word)
        memcpy(request->buffer + at, &word, sizeof word);
    return true;
}

static void done(struct io_job *job, struct io_request *request, int error)
{
    (void)job;
    if (!writer.error)
        writer.error = error;
    if (error || !request->is_write)
        return;
    writer.acknowledged++;
    if (writer.device)
        mark(request->offset / BLOCK);
}

int record_main(int argc, char **argv)
{
    if (argc < 4 || argc > 5 || (strcmp(argv[1], "linked") != 0 && strcmp(argv[1], "group") != 0))
        errx(EXIT_USAGE, "usage: record linked|group FILE COUNT [DEVICE]");
    if (!has_guest_drives())
        errx(EXIT_CANNOT_RUN,
             "record overwrites its file, so it runs only in power_cut.py's guest");
    writer.count = option_number("COUNT", argv[3], 1, 1 << 20);
    writer.device = argv[4];
    writer.mapper = open("/dev/mapper/control", O_RDWR | O_CLOEXEC);
    if (writer.mapper < 0)
        err(EXIT_FAILURE, "/dev/mapper/control");
    writer.slow_disk = open(GUEST_KNOWN_DISK, O_RDONLY | O_DIRECT | O_CLOEXEC);
    if (writer.slow_disk < 0)
        err(EXIT_FAILURE, GUEST_KNOWN_DISK);

    static alignas(BLOCK) char buffers[DEPTH][BLOCK];
    struct io_request requests[DEPTH];
    for (int i = 0; i < DEPTH; i++)
        requests[i] = (struct io_request){.buffer = buffers[i], .length = BLOCK};
    struct io_job job = {.fd = open(argv[2], O_WRONLY | O_CLOEXEC),
                         .workload = {.block_size = BLOCK, .depth = DEPTH, .sync = SYNC_EACH_DATA},
                         .requests = requests,
                         .source = {.next = next, .done = done}};
    if (job.fd < 0)
        err(EXIT_FAILURE, "%s", argv[2]);

    int error = strcmp(argv[1], "linked") == 0 ? linked_io_run(&job) : group_io_run(&job);
    error = error ? error : writer.error;
    printf("%lld acknowledged: %s\n", (long long)writer.acknowledged, strerror(-error));
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
