// This lab's queues, for the common checks and the common workload.
#pragma once

#include "lockfree/queue_ops.h"

extern const struct queue_ops ticket_ops;
extern const struct queue_ops mutex_ops, ck_ops; // for the program alone
