// free_list.h with STACK_PREFIX in front of each name, so that one program can hold several
// implementations.
#pragma once

#define STACK_JOIN(prefix, name) prefix##_##name
#define STACK_NAME(prefix, name) STACK_JOIN(prefix, name)
#define stack_create STACK_NAME(STACK_PREFIX, stack_create)
#define stack_destroy STACK_NAME(STACK_PREFIX, stack_destroy)
#define stack_push STACK_NAME(STACK_PREFIX, stack_push)
#define stack_pop STACK_NAME(STACK_PREFIX, stack_pop)
#define node_value STACK_NAME(STACK_PREFIX, node_value)
#define stack_churn STACK_NAME(STACK_PREFIX, stack_churn)
#define stack_corruptions STACK_NAME(STACK_PREFIX, stack_corruptions)

#include "lockfree/free_list.h"
