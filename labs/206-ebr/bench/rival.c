// The rival: Concurrency Kit's epochs, polled as often as the lab collects.
#include "lockfree/scheme.h"

#include <ck_epoch.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    ck_epoch_record_t record;
    size_t batch, retired;
};

struct domain {
    ck_epoch_t epoch;
    alignas(CACHE_PAD) atomic_uint joined;
    size_t batch;
    struct reader readers[];
};

static void destroy_version(ck_epoch_entry_t *version)
{
    version_destroy((struct retired *)version);
}

static void *create(unsigned threads, size_t batch)
{
    size_t size = sizeof(struct domain) + threads * sizeof(struct reader);
    struct domain *domain = aligned_alloc(CACHE_PAD, size);
    if (domain) {
        ck_epoch_init(memset(domain, 0, size));
        domain->batch = batch;
    }
    return domain;
}

static void destroy(void *argument)
{
    struct domain *domain = argument;
    for (unsigned i = 0; i < domain->joined; i++)
        ck_epoch_reclaim(&domain->readers[i].record);
    free(domain);
}

static void *join(void *argument)
{
    struct domain *domain = argument;
    struct reader *reader = &domain->readers[domain->joined++];
    reader->batch = domain->batch;
    ck_epoch_register(&domain->epoch, &reader->record, NULL);
    return reader;
}

static void leave(void *self)
{
    ck_epoch_poll(self);
}

static struct version *enter(void *self, atomic_pointer *box)
{
    ck_epoch_begin(self, NULL);
    return atomic_load_explicit(box, memory_order_acquire);
}

static void finish(void *self)
{
    ck_epoch_end(self, NULL);
}

static void retire(void *self, struct version *old)
{
    struct reader *reader = self;
    ck_epoch_call(self, (ck_epoch_entry_t *)old->room_for_a_peer, destroy_version);
    if (++reader->retired == reader->batch) {
        reader->retired = 0;
        ck_epoch_poll(self);
    }
}

DEFINE_SCHEME(ck_scheme);
