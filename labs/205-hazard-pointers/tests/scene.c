// BROKEN on purpose: lab 202's free list, with a hazard pointer in its pop. A node comes back here
// without being retired, so the hazard pointer does not keep it away.
#include "scene.h"

struct spare *scene_pop(atomic_pointer *top, struct hazard_thread *self)
{
    for (;;) {
        void *seen = hazard_protect(self, 0, top);
        if (!seen)
            return NULL;
        void *next = atomic_load(&((struct spare *)seen)->next);
        if (atomic_compare_exchange_strong(top, &seen, next))
            return seen;
    }
}

void scene_push(atomic_pointer *top, struct spare *node)
{
    void *seen = atomic_load(top);
    do
        atomic_store(&node->next, seen);
    while (!atomic_compare_exchange_strong(top, &seen, node));
}

void scene_store(atomic_pointer *place, void *value)
{
    atomic_store(place, value);
}
