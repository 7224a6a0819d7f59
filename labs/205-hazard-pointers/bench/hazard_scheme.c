#include "hazard_scheme.h"

#include "hazard.h"

static void *create(unsigned threads, size_t batch)
{
    return hazard_domain_create(threads, batch);
}

static void destroy(void *domain)
{
    hazard_domain_destroy(domain);
}

static void *join(void *domain)
{
    return hazard_join(domain);
}

static void leave(void *self)
{
    hazard_leave(self);
}

static struct version *enter(void *self, atomic_pointer *box)
{
    return hazard_protect(self, 0, box);
}

static void finish(void *self)
{
    hazard_clear(self, 0);
}

static void retire(void *self, struct version *old)
{
    hazard_retire(self, &old->retired, version_destroy);
}

DEFINE_SCHEME(hazard_scheme);
