// Counts system calls from outside the engines, with the linker's --wrap. A tracer would count
// them too, but it slows each one down, and slower calls make for larger batches.
#include "count_calls.h"

#include <libaio.h>
#include <liburing.h>
#include <unistd.h>

static _Thread_local uint64_t calls;

uint64_t system_calls_of_this_thread(void)
{
    return calls;
}

// `used`, because link-time optimisation cannot see that the linker will call these.
#define COUNT(type, function, parameters, arguments)                                               \
    type __real_##function parameters;                                                             \
    __attribute__((used)) type __wrap_##function parameters                                        \
    {                                                                                              \
        calls++;                                                                                   \
        return __real_##function arguments;                                                        \
    }

COUNT(ssize_t, pread64, (int fd, void *buffer, size_t length, off_t offset),
      (fd, buffer, length, offset))
COUNT(int, io_submit, (io_context_t context, long count, struct iocb **blocks),
      (context, count, blocks))
COUNT(int, io_getevents,
      (io_context_t context, long least, long most, struct io_event *events,
       struct timespec *timeout),
      (context, least, most, events, timeout))
COUNT(int, io_uring_submit_and_wait, (struct io_uring * ring, unsigned wanted), (ring, wanted))
