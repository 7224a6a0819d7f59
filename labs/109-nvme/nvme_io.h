// Reads blocks from an NVMe namespace, one request at a time, by any of four routes. It never
// writes. A drive belongs to one thread.
//
// Functions that return an int give 0 or a negative errno.
#pragma once

#include "base/status.h"
#include "nvme_abi.h"

#include <liburing.h>

#ifdef __cplusplus
extern "C" {
#endif

// A route is a combination of these. With neither, it is an ordinary read that ends in an
// interrupt.
enum { ROUTE_POLLED = 1, ROUTE_PASSTHROUGH = 2, ROUTES = 4 };

static inline const char *route_name(unsigned route)
{
    const char *const names[ROUTES] = {"interrupt", "polled", "passthrough", "passthrough-polled"};
    return names[route];
}

// From the NVMe specification.
enum {
    NVME_IDENTIFY = 0x06, // an admin command
    NVME_READ = 0x02,     // an I/O command
    IDENTITY_SIZE = 4096,
    MOST_BLOCKS = 65536, // in one command
};

// Where things are in a namespace's identity, in bytes. Numbers are little-endian.
enum {
    AT_NSZE = 0,   // 8 bytes: how many blocks it has
    AT_FLBAS = 26, // 1 byte: which format is in use
    AT_LBAF = 128, // the formats, of 4 bytes each
};

struct nvme_namespace {
    uint32_t id;
    uint64_t blocks;
    uint32_t block_size;
    uint16_t metadata_size; // further bytes that the drive keeps with each block
};

struct nvme_status {
    unsigned type, code;
    bool do_not_retry;
};

struct drive {
    struct io_uring ring;
    int fd; // the block device, or for passthrough the namespace's character device
    unsigned route;
    struct nvme_namespace space;
    struct nvme_status status; // of the last command that the drive failed
    char reason[REASON_SIZE];  // for the last error
};

// `path` is a whole namespace's block device, such as /dev/nvme0n1. -EOPNOTSUPP means that this
// machine does not offer the route. After an error there is nothing to close.
int drive_open(struct drive *drive, const char *path, unsigned route);
void drive_close(struct drive *drive);

// Reads `count` blocks into a page-aligned buffer. After an error other than -EIO or -EINVAL, close
// the drive.
int drive_read(struct drive *drive, uint64_t first, uint32_t count, void *buffer);

// ---- The parts of those, which can also be called alone. ----

int identify_namespace(int fd, uint32_t id, uint8_t identity[IDENTITY_SIZE]);
void decode_namespace(const uint8_t identity[IDENTITY_SIZE], struct nvme_namespace *space);

unsigned ring_flags(unsigned route);

void prepare_block_read(struct io_uring_sqe *sqe, const struct drive *drive, uint64_t first,
                        uint32_t count, void *buffer);
void prepare_command(struct io_uring_sqe *sqe, const struct drive *drive, uint64_t first,
                     uint32_t count, void *buffer);

// Each takes the `res` of the completion.
int judge_block_read(const struct drive *drive, int result, uint32_t count);
int judge_command(int result, struct nvme_status *status);

#ifdef __cplusplus
}
#endif
