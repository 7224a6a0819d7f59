// Hazard pointers behind the interface that the tests and the workloads know.
#pragma once

#include "lockfree/scheme.h"

extern const struct scheme hazard_scheme;
