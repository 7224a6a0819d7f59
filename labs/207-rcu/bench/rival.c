// The rival: liburcu with its read side inlined, in the same batches as the lab. The build compiles
// this once for each FLAVOUR: mb, memb and qsbr.
#include "lockfree/scheme.h"

#define JOIN(prefix, flavour, name) prefix##flavour##_##name
#define NAME(prefix, flavour, name) JOIN(prefix, flavour, name)
#define URCU(name) NAME(urcu_, FLAVOUR, name)

#define _LGPL_SOURCE
#define QUOTE(text) #text
// clang-format off
#define HEADER(flavour) QUOTE(urcu/urcu-flavour.h) // NOLINT(bugprone-macro-parentheses)
// clang-format on
#include HEADER(FLAVOUR)

static size_t batch_size;
static _Thread_local struct retired *old_versions;
static _Thread_local size_t old_count;

static void *create(unsigned threads, size_t batch)
{
    (void)threads;
    batch_size = batch;
    return &batch_size;
}

static void destroy(void *domain)
{
    (void)domain;
}

static void *join(void *domain)
{
    URCU(register_thread)();
    return domain;
}

static void reclaim(void)
{
    if (old_versions)
        URCU(synchronize_rcu)();
    old_count -= destroy_all(old_versions);
    old_versions = NULL;
}

static void leave(void *self)
{
    (void)self;
    reclaim();
    URCU(unregister_thread)();
}

static struct version *enter(void *self, atomic_pointer *box)
{
    (void)self;
    NAME(_urcu_, FLAVOUR, read_lock)();
    return atomic_load_explicit(box, memory_order_acquire);
}

static void finish(void *self)
{
    (void)self;
    NAME(_urcu_, FLAVOUR, read_unlock)();
}

static void retire(void *self, struct version *old)
{
    (void)self;
    old->retired = (struct retired){old_versions, version_destroy};
    old_versions = &old->retired;
    if (++old_count >= batch_size)
        reclaim();
}

static uint64_t read_and_report(void *self, atomic_pointer *box, unsigned times)
{
    uint64_t damage = read_versions(self, box, times, enter, finish);
    URCU(quiescent_state)(); // nothing, except under QSBR
    return damage;
}

const struct scheme URCU(scheme) = {create, destroy, join,   leave,
                                    enter,  finish,  retire, read_and_report};
