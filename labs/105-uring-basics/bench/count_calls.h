#pragma once

#include <stdint.h>

// How often this thread has called pread, io_submit, io_getevents and io_uring_submit_and_wait.
// As the engines use them, each is exactly one system call.
uint64_t system_calls_of_this_thread(void);
