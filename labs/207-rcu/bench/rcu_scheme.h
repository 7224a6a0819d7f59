// RCU's flavours behind the interface that the tests and the workloads know. An updater gathers its
// own batch of old versions, waits for one grace period, and destroys them.
#pragma once

#include "lockfree/scheme.h"

extern const struct scheme rcu_fence_scheme, rcu_membarrier_scheme, rcu_global_scheme,
    rcu_qsbr_scheme;
