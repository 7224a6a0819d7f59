// A file of stamped blocks that has no name, so it vanishes however the process ends.
#pragma once

#include "measure/lab.h"

#include <sys/types.h>

// The smallest block that a benchmark uses, and the unit in which it keeps track of its file.
enum { STAMPED_PAGE = 4096 };

enum cache_state {
    CACHE_COLD,     // buffered I/O, with none of the file in the page cache
    CACHE_WARM,     // buffered I/O, with all of it there
    CACHE_BYPASSED, // O_DIRECT
};

struct scratch {
    int fd;
    off_t size;
    uint16_t generation;   // the latest one handed to a writer
    uint16_t *generations; // for each page, the one it should hold
    char *chunk;           // aligned room for filling and checking
};

// Functions that return an int give 0 or a negative errno, and put the cause in `reason`.

// Creates the file and writes every block, so that later writes overwrite and do not allocate.
// -ENOSPC, before writing anything, if `size` does not fit.
int scratch_open(struct scratch *file, const char *dir, off_t size, char reason[REASON_SIZE]);
// The same, but it only reserves the room. A block must be written before it is read.
int scratch_reserve(struct scratch *file, const char *dir, off_t size, char reason[REASON_SIZE]);
// As scratch_open(), but it overwrites the start of a block device. Only for the guest's.
int scratch_on_device(struct scratch *file, const char *path, off_t size, char reason[REASON_SIZE]);
void scratch_close(struct scratch *file);

// Writes and syncs every block again, after something else has written to the file.
int scratch_refill(struct scratch *file, char reason[REASON_SIZE]);

// Reads back what `generation` wrote: from the device, where the filesystem has O_DIRECT.
int scratch_verify(struct scratch *file, uint16_t generation, char reason[REASON_SIZE]);

// Checks data read from `offset`. -EILSEQ if any byte is wrong.
int scratch_check(const struct scratch *file, const char *data, size_t length, off_t offset,
                  char reason[REASON_SIZE]);

// Leaves nothing dirty and the descriptor in that state. -EOPNOTSUPP if O_DIRECT is refused.
int scratch_prepare(struct scratch *file, enum cache_state state, char reason[REASON_SIZE]);

bool scratch_is_in_ram(const struct scratch *file);
