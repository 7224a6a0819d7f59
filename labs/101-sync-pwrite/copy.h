// The two files of `example SOURCE DESTINATION`, for a program that copies one to the other.
//
// A function that fails says why, removes the copy and ends the program. The copy gets its name
// only when it is whole and on the disk, so not even kill -9 or a power cut leaves a part of it
// under that name.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct copy {
    const char *from_name, *to_name;
    int from, to; // the first is open for reading, the second for reading and writing
    int folder;   // the one that the copy will be in, for a program that wants to sync it
    off_t size;
    char draft_name[32]; // until it is whole; empty where a file can do without a name
    bool has_name;
};

// Opens the source, and creates the empty copy. It refuses a destination that exists.
struct copy copy_open(int argc, char **argv);

// How much of a block of `block_size` at `offset` is within the source.
static inline size_t copy_length_at(const struct copy *copy, off_t offset, size_t block_size)
{
    return copy->size - offset < (off_t)block_size ? (size_t)(copy->size - offset) : block_size;
}

// Ends the program if `error`, a negative errno, is not 0. `reason` may be NULL or empty, or else
// says why this machine cannot make the copy.
void copy_check(const struct copy *copy, int error, const char *reason);

// Syncs the copy's data, and gives the copy its name. The name is not yet durable. Until
// copy_close(), a failure takes the name away again.
void copy_publish(struct copy *copy);

// Closes the files, and prints what was copied.
void copy_close(struct copy *copy);

#ifdef __cplusplus
}
#endif
