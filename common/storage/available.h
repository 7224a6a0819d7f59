// Whether this machine has an interface at all. A benchmark or a test asks before it begins.
#pragma once

#include "base/status.h"

#ifdef __cplusplus
extern "C" {
#endif

// Each asks the real kernel, and gives the likely cause and the fix if the answer is no.
bool uring_is_available(char reason[REASON_SIZE]);
bool aio_is_available(char reason[REASON_SIZE]);

#ifdef __cplusplus
}
#endif
