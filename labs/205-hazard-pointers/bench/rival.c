// The rival: Concurrency Kit's hazard pointers, with the one slot that the workload needs.
#include "lockfree/scheme.h"

#include <ck_hp.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    ck_hp_record_t record;
    alignas(CACHE_PAD) void *slot;
};

struct domain {
    ck_hp_t hp;
    atomic_uint joined;
    struct reader readers[];
};

static void destroy_version(void *version)
{
    version_destroy(version);
}

static void *create(unsigned threads, size_t batch)
{
    size_t size = sizeof(struct domain) + threads * sizeof(struct reader);
    struct domain *domain = aligned_alloc(CACHE_PAD, size);
    if (domain)
        ck_hp_init(memset(domain, 0, size), 1, (unsigned)batch, destroy_version);
    return domain;
}

static void destroy(void *argument)
{
    struct domain *domain = argument;
    for (unsigned i = 0; i < domain->joined; i++)
        ck_hp_purge(&domain->readers[i].record);
    free(domain);
}

static void *join(void *argument)
{
    struct domain *domain = argument;
    struct reader *reader = &domain->readers[domain->joined++];
    ck_hp_register(&domain->hp, &reader->record, &reader->slot);
    return &reader->record;
}

static void leave(void *self)
{
    ck_hp_reclaim(self);
}

static struct version *enter(void *self, atomic_pointer *box)
{
    for (;;) {
        void *version = atomic_load_explicit(box, memory_order_relaxed);
        ck_hp_set_fence(self, 0, version);
        if (atomic_load_explicit(box, memory_order_acquire) == version)
            return version;
    }
}

static void finish(void *self)
{
    ck_pr_fence_release();
    ck_hp_set(self, 0, NULL);
}

static void retire(void *self, struct version *old)
{
    ck_hp_free(self, (ck_hp_hazard_t *)old->room_for_a_peer, old, old);
}

DEFINE_SCHEME(ck_scheme);
