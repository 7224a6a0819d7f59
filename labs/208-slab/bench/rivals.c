#include "rivals.h"

#include <dlfcn.h>
#include <err.h>
#include <malloc.h>
#include <stdlib.h>

static void (*mi_collect)(bool force);
static int (*mallctl)(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

static void trim_glibc(void)
{
    malloc_trim(0);
}

static void trim_mimalloc(void)
{
    mi_collect(true);
}

// The arena with the number 4096 stands for all of them.
static void trim_jemalloc(void)
{
    if (mallctl("thread.tcache.flush", NULL, NULL, NULL, 0) ||
        mallctl("arena.4096.purge", NULL, NULL, NULL, 0))
        errx(EXIT_FAILURE, "jemalloc has refused to purge its arenas");
}

// A handle is never closed: an allocator may hold memory, and threads' state, to the end.
static bool find_mimalloc(struct library *library)
{
    void *handle = dlopen("libmimalloc.so", RTLD_NOW);
    if (!handle)
        return false;
    *library =
        (struct library){dlsym(handle, "mi_malloc"), dlsym(handle, "mi_free"), trim_mimalloc};
    mi_collect = dlsym(handle, "mi_collect");
    return library->malloc && library->free && mi_collect;
}

// Its thread-local variables are too large for dlopen() to find room, so meson.build links it.
static bool find_jemalloc(struct library *library)
{
    void *handle = dlopen("libjemalloc.so.2", RTLD_NOW | RTLD_NOLOAD);
    if (!handle)
        return false;
    *library = (struct library){dlsym(handle, "malloc"), dlsym(handle, "free"), trim_jemalloc};
    mallctl = dlsym(handle, "mallctl");
    return library->malloc && library->free && mallctl;
}

enum verdict find_library(struct trial *trial, enum allocator allocator, struct library *library)
{
    if (allocator == GLIBC)
        *library = (struct library){malloc, free, trim_glibc};
    if (allocator == MIMALLOC && !find_mimalloc(library))
        return trial_explain(trial, SKIPPED, "libmimalloc-dev is not installed");
    if (allocator == JEMALLOC && !find_jemalloc(library))
        return skip_missing_rival(trial, "libjemalloc-dev");
    return MEASURED;
}
