// example SOURCE DESTINATION
//
// Copies a file with pread and pwrite, one block at a time. When it ends the copy's name is only in
// memory, so a power cut could still lose the copy. A sync of its folder would prevent that.
#include "copy.h"
#include "sync_io.h"

enum { BLOCK_BYTES = 128 * 1024 };

static void copy_blocks(const struct copy *copy)
{
    // One buffer is enough: the kernel has finished with it when each call returns.
    static char buffer[BLOCK_BYTES];
    int error = 0;
    for (off_t offset = 0; !error && offset < copy->size; offset += BLOCK_BYTES) {
        size_t length = copy_length_at(copy, offset, BLOCK_BYTES);
        error = read_all(copy->from, buffer, length, offset);
        if (!error)
            error = write_all(copy->to, buffer, length, offset);
    }
    copy_check(copy, error, NULL);
}

int main(int argc, char **argv)
{
    struct copy copy = copy_open(argc, argv);
    copy_blocks(&copy);
    copy_publish(&copy);
    copy_close(&copy);
    return 0;
}
