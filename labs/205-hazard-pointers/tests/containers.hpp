// The stack and the queue, for the shared checks.
#pragma once

#include "lockfree/testing/scheme.hpp"
extern "C" {
#include "bench/hazard_scheme.h"
#include "queue.h"
#include "stack.h"
}

inline const Container the_stack = container_of(stack_create, stack_destroy, stack_push, stack_pop);

inline const Container the_queue{
    []() -> void * { return queue_create(); },
    [](void *it) { queue_destroy(static_cast<queue *>(it)); },
    [](void *it, void *self, uint64_t value) {
        return queue_push(static_cast<queue *>(it), static_cast<hazard_thread *>(self), value);
    },
    [](void *it, void *self, uint64_t *value) {
        return queue_pop(static_cast<queue *>(it), static_cast<hazard_thread *>(self), value);
    },
    true,
    "head tail@128",
};
