#include "epoch_scheme.h"

#include "epoch.h"

static void *create(unsigned threads, size_t batch)
{
    return epoch_domain_create(threads, batch);
}

static void destroy(void *domain)
{
    epoch_domain_destroy(domain);
}

static void *join(void *domain)
{
    return epoch_join(domain);
}

static void leave(void *self)
{
    epoch_leave(self);
}

static struct version *enter(void *self, atomic_pointer *box)
{
    epoch_pin(self);
    return atomic_load_explicit(box, memory_order_acquire); // pairs with box_update()
}

static void finish(void *self)
{
    epoch_unpin(self);
}

static void retire(void *self, struct version *old)
{
    epoch_retire(self, &old->retired, version_destroy);
}

DEFINE_SCHEME(epoch_scheme);
