// SOLUTION to lab 109. To write it yourself first, run: ./lab start 109

// An ordinary read names bytes, and the kernel turns it into an NVMe command. With passthrough the
// program writes that command itself, and gets the drive's own status back. Either kind can end
// in an interrupt, or be found by polling the drive's completion queue.
#include "nvme_io.h"

#include "device_files.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int identify_namespace(int fd, uint32_t id, uint8_t identity[IDENTITY_SIZE])
{
    // The drive fills `identity`. A 0 in cdw10 asks about a namespace, and not the controller.
    struct nvme_admin_cmd command = {.opcode = NVME_IDENTIFY,
                                     .nsid = id,
                                     .addr = (uintptr_t)identity,
                                     .data_len = IDENTITY_SIZE,
                                     .cdw10 = 0};
    int status = ioctl(fd, NVME_IOCTL_ADMIN_CMD, &command);
    return status < 0 ? -errno : status > 0 ? -EIO : 0;
}

void decode_namespace(const uint8_t identity[IDENTITY_SIZE], struct nvme_namespace *space)
{
    // Step 1: Set blocks, block_size and metadata_size, and leave the id alone. The number of the
    // format in use has its low four bits in bits 3:0 of FLBAS, and its next two in bits 6:5. A
    // format has the metadata size in its first two bytes, and log2 of the block size in its third.
    uint64_t blocks;
    memcpy(&blocks, identity + AT_NSZE, sizeof blocks);
    space->blocks = le64toh(blocks);

    size_t low = identity[AT_FLBAS] & 0xfU, high = (identity[AT_FLBAS] >> 5) & 0x3U;
    const uint8_t *format = identity + AT_LBAF + 4 * (high << 4 | low);
    space->metadata_size = (uint16_t)(format[0] | format[1] << 8);
    space->block_size = format[2] < 32 ? UINT32_C(1) << format[2] : 0;
}

unsigned ring_flags(unsigned route)
{
    // Step 2: Return the route's IORING_SETUP_ flags. Polling needs IOPOLL. Passthrough needs big
    // entries in both queues: SQE128 and CQE32.
    return (route & ROUTE_POLLED ? IORING_SETUP_IOPOLL : 0) |
           (route & ROUTE_PASSTHROUGH ? IORING_SETUP_SQE128 | IORING_SETUP_CQE32 : 0);
}

void prepare_block_read(struct io_uring_sqe *sqe, const struct drive *drive, uint64_t first,
                        uint32_t count, void *buffer)
{
    // Step 2: Prepare an ordinary read of these blocks from drive->fd. It counts in bytes.
    uint32_t size = drive->space.block_size;
    io_uring_prep_read(sqe, drive->fd, buffer, count * size, first * size);
}

int judge_block_read(const struct drive *drive, int result, uint32_t count)
{
    // Step 2: Pass on a negative errno. Return 0 if all `count` blocks came, and otherwise -EIO.
    if (result < 0)
        return result;
    return (uint32_t)result == count * drive->space.block_size ? 0 : -EIO;
}

void prepare_command(struct io_uring_sqe *sqe, const struct drive *drive, uint64_t first,
                     uint32_t count, void *buffer)
{
    // Step 3: Make the entry an IORING_OP_URING_CMD on drive->fd, with NVME_URING_CMD_IO as its
    // cmd_op. Put a struct nvme_uring_cmd that reads these blocks at sqe->cmd. The entry has 128
    // bytes and has been used before, and every field that you do not need must be zero.
    struct nvme_uring_cmd command = {
        .opcode = NVME_READ,
        .nsid = drive->space.id,
        .addr = (uintptr_t)buffer,
        .data_len = count * drive->space.block_size,
        .cdw10 = (uint32_t)first,
        .cdw11 = (uint32_t)(first >> 32),
        .cdw12 = count - 1, // the drive counts from zero: 0 means one block
    };
    memset(sqe, 0, 2 * sizeof *sqe);
    sqe->opcode = IORING_OP_URING_CMD;
    sqe->fd = drive->fd;
    sqe->cmd_op = NVME_URING_CMD_IO;
    memcpy(sqe->cmd, &command, sizeof command);
}

int judge_command(int result, struct nvme_status *status)
{
    // Step 4: A result of 0 is success, and a negative one is an errno to pass on. Any other is the
    // drive's status: fill in *status and return -EIO. The code is in bits 7:0, the type in bits
    // 10:8, and "do not retry" in bit 14.
    if (result <= 0)
        return result;
    unsigned bits = (unsigned)result;
    *status = (struct nvme_status){
        .code = bits & 0xffU, .type = (bits >> 8) & 0x7U, .do_not_retry = (bits >> 14) & 1U};
    return -EIO;
}

static int fail(struct drive *drive, int error, const char *what)
{
    snprintf(drive->reason, REASON_SIZE, "%s: %s", what, strerror(-error));
    return error;
}

static int learn_namespace(struct drive *drive)
{
    int id = ioctl(drive->fd, NVME_IOCTL_ID);
    if (id < 0)
        return fail(drive, -errno, "cannot ask for the namespace's number");
    drive->space.id = (uint32_t)id;
    uint8_t identity[IDENTITY_SIZE] = {0};
    int error = identify_namespace(drive->fd, drive->space.id, identity);
    if (error)
        return fail(drive, error, "cannot identify the namespace (older kernels allow only root)");
    decode_namespace(identity, &drive->space);
    if (drive->space.blocks == 0 || drive->space.block_size == 0)
        return fail(drive, -ENODATA, "the namespace has no blocks");
    // The drive would send the metadata too: between the blocks if bit 4 of FLBAS is set, and
    // otherwise to a second buffer. The command has room for neither.
    if (drive->route & ROUTE_PASSTHROUGH && drive->space.metadata_size > 0)
        return fail(drive, -EOPNOTSUPP, "passthrough on a format with metadata");
    return 0;
}

static int open_ring(struct drive *drive)
{
    int error = io_uring_queue_init(1, &drive->ring, ring_flags(drive->route));
    if (error == -EINVAL)
        return fail(drive, -EOPNOTSUPP, "this route's ring (passthrough needs Linux 5.19)");
    return error ? fail(drive, error, "cannot set up io_uring") : 0;
}

int drive_open(struct drive *drive, const char *path, unsigned route)
{
    *drive = (struct drive){.route = route};
    drive->fd =
        open_namespace(path, route & ROUTE_PASSTHROUGH, route & ROUTE_POLLED, drive->reason);
    if (drive->fd < 0)
        return drive->fd;
    int error = learn_namespace(drive);
    if (!error)
        error = open_ring(drive);
    if (error)
        close(drive->fd);
    return error;
}

void drive_close(struct drive *drive)
{
    io_uring_queue_exit(&drive->ring);
    close(drive->fd);
}

// On a polled ring, this wait is what polls the drive. The kernel fails a command after 30 s.
static int submit_and_wait(struct io_uring *ring)
{
    while (io_uring_cq_ready(ring) == 0) {
        int error = io_uring_submit_and_wait(ring, 1);
        if (error < 0 && error != -EINTR && error != -EAGAIN)
            return error;
    }
    struct io_uring_cqe *cqe;
    int error = io_uring_peek_cqe(ring, &cqe);
    if (error)
        return error;
    int result = cqe->res;
    io_uring_cqe_seen(ring, cqe);
    return result;
}

int drive_read(struct drive *drive, uint64_t first, uint32_t count, void *buffer)
{
    uint64_t size = drive->space.block_size;
    if (count == 0 || count > MOST_BLOCKS || count * size > INT_MAX)
        return fail(drive, -EINVAL, "a read takes 1 to 65536 blocks, and less than 2 GiB");
    if (first > INT64_MAX / size - count)
        return fail(drive, -EINVAL, "no drive has such a block");

    struct io_uring_sqe *sqe = io_uring_get_sqe(&drive->ring);
    if (!sqe)
        return fail(drive, -EBUSY, "an earlier read was never submitted");
    if (!(drive->route & ROUTE_PASSTHROUGH)) {
        prepare_block_read(sqe, drive, first, count, buffer);
        int result = submit_and_wait(&drive->ring);
        int error = judge_block_read(drive, result, count);
        return error ? fail(drive, error, result < 0 ? "the read" : "the read was short") : 0;
    }
    prepare_command(sqe, drive, first, count, buffer);
    int result = submit_and_wait(&drive->ring);
    int error = judge_command(result, &drive->status);
    if (error && result > 0)
        snprintf(drive->reason, REASON_SIZE, "the drive answered with type %u, code 0x%02x%s",
                 drive->status.type, drive->status.code,
                 drive->status.do_not_retry ? ", do not retry" : "");
    else if (error)
        fail(drive, error, "the kernel refused the command");
    return error;
}
