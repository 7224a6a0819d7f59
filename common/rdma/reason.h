// In the RDMA code a function that returns an int gives 0, or a negative errno and a reason.
#pragma once

#include "base/status.h"

#include <stdio.h>

// Writes the reason, as printf would, and is the value to return:
//     return FAIL_WITH(reason, EIO, "cannot poll");
#define FAIL_WITH(reason, error, ...) (snprintf(reason, REASON_SIZE, __VA_ARGS__), -(error))

// How long a wait for the other end lasts, unless a caller chooses otherwise.
enum { PATIENCE_MS = 20000 };
