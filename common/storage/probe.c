// For ./lab doctor: tries each thing that a lab may need, and prints "NEED<tab>WHY NOT", with
// nothing after the tab where it works.
#include "storage/refusals.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    char reason[REASON_SIZE];
    printf("io_uring\t%s\n", uring_is_available(reason) ? "" : reason);
    printf("aio\t%s\n", aio_is_available(reason) ? "" : reason);

    struct scratch file;
    bool opened = scratch_open(&file, argc > 1 ? argv[1] : ".", SCRATCH_PAGE, reason) == 0;
    printf("scratch-file\t%s\n", opened ? "" : reason);
    bool direct = opened && scratch_prepare(&file, CACHE_BYPASSED, reason) == 0;
    printf("direct-io\t%s\n", direct ? "" : reason);
    if (opened)
        scratch_close(&file);
    return 0;
}
