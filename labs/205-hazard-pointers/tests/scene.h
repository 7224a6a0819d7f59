// What the scenarios need beside the lab's own code.
#pragma once

#include "hazard.h"

struct spare {
    atomic_pointer next;
};

struct spare *scene_pop(atomic_pointer *top, struct hazard_thread *self);
void scene_push(atomic_pointer *top, struct spare *node);
void scene_store(atomic_pointer *place, void *value);
