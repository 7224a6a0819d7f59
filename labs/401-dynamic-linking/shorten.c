// SOLUTION to lab 401. To write it yourself first, run: ./lab start 401

// A library for LD_PRELOAD that counts a program's pwrite calls, and makes them short.
//
//     SHORTEN_TO=1000 LD_PRELOAD=./shorten.so PROGRAM
//
// Each call then writes at most 1,000 bytes, as any pwrite is allowed to. Without SHORTEN_TO, or
// with 0, it only counts. At exit it prints "pwrite: 12 calls, 3 shortened" on standard error.
//
// Why it works: the loader binds a name to its first definition in the search order, and a
// preloaded library comes before libc. The program does not know that we are here, so it must find
// nothing changed: not errno, not its output, and not the names of its own functions.
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

// libc has two names for the call, and _FILE_OFFSET_BITS decides which a program asks for. That is
// also why <unistd.h> is not included: it would turn our pwrite into a second pwrite64.
typedef ssize_t pwrite_function(int fd, const void *buffer, size_t length, int64_t offset);
pwrite_function pwrite, pwrite64;
_Static_assert(sizeof(long) == sizeof(int64_t), "elsewhere, plain pwrite takes a 32-bit offset");

static _Atomic unsigned long calls, shortened;

// The definition of `name` that the program would have got without us.
static pwrite_function *next_definition(const char *name, pwrite_function *_Atomic *remembered)
{
    // Step 1: ask dlsym() for the next `name` in the search order, and keep it in *remembered for
    // later calls. That is null at first. A constructor would be too late to look it up: another
    // library's may call pwrite before one of ours has run.
    if (!*remembered)
        *remembered = (pwrite_function *)dlsym(RTLD_NEXT, name);
    return *remembered;
}

// SHORTEN_TO, or 0. Anything but a number ends the program.
static size_t limit(void)
{
    const char *text = getenv("SHORTEN_TO");
    if (!text)
        return 0;
    char *rest;
    int saved = errno;
    size_t bytes = strtoul(text, &rest, 10);
    errno = saved;
    if (*text < '0' || *text > '9' || *rest) {
        fprintf(stderr, "SHORTEN_TO is '%s', and should be a number of bytes\n", text);
        _Exit(2);
    }
    return bytes;
}

static size_t shorten(size_t length, size_t most)
{
    // Step 2: how much of `length` to pass on: all of it, or `most` if that is less. Count the call
    // in `shortened` if it is not all.
    if (length <= most)
        return length;
    shortened++;
    return most;
}

static ssize_t pass_on(pwrite_function *next, int fd, const void *buffer, size_t length,
                       int64_t offset)
{
    // Step 1: count the call, which may come from any thread. If there is a limit(), shorten() it.
    // Pass it on to `next`, and return what that returns.
    calls++;
    size_t most = limit();
    return next(fd, buffer, most ? shorten(length, most) : length, offset);
}

ssize_t pwrite64(int fd, const void *buffer, size_t length, int64_t offset)
{
    // Step 1: pass_on() the call to the next_definition() of this name.
    static pwrite_function *_Atomic next;
    return pass_on(next_definition("pwrite64", &next), fd, buffer, length, offset);
}

ssize_t pwrite(int fd, const void *buffer, size_t length, int64_t offset)
{
    // Step 1: the same for this name. A call must keep its name, since other preloaded libraries
    // may wrap either or both.
    static pwrite_function *_Atomic next;
    return pass_on(next_definition("pwrite", &next), fd, buffer, length, offset);
}

__attribute__((destructor)) static void report(void)
{
    fprintf(stderr, "pwrite: %lu calls, %lu shortened\n", calls, shortened);
}
