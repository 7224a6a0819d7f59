#include "rcu_scheme.h"

#include "rcu.h"

#include <err.h>
#include <stdlib.h>

struct domain {
    struct rcu_domain *rcu;
    size_t batch;
};

struct thread {
    alignas(CACHE_PAD) struct rcu_thread *reader;
    struct domain domain;
    struct retired *old;
    size_t old_count;
};

static void *create(unsigned threads, size_t batch, enum rcu_fencing fencing)
{
    struct domain *domain = malloc(sizeof *domain);
    if (!domain)
        return NULL;
    *domain = (struct domain){rcu_domain_create(threads, fencing), batch};
    if (domain->rcu)
        return domain;
    free(domain);
    return NULL;
}

static void destroy(void *argument)
{
    struct domain *domain = argument;
    rcu_domain_destroy(domain->rcu);
    free(domain);
}

static void *join(void *argument)
{
    struct domain *domain = argument;
    struct thread *self = aligned_alloc(CACHE_PAD, sizeof *self);
    if (!self)
        err(EXIT_FAILURE, "no memory for a thread");
    *self = (struct thread){rcu_join(domain->rcu), *domain};
    return self;
}

static struct rcu_thread *reader_of(void *self)
{
    return ((struct thread *)self)->reader;
}

static void reclaim(struct thread *self)
{
    if (self->old)
        rcu_synchronize(self->domain.rcu);
    self->old_count -= destroy_all(self->old);
    self->old = NULL;
}

static void leave(void *self)
{
    reclaim(self);
    rcu_leave(reader_of(self));
    free(self);
}

static bool fills_batch(struct thread *self, struct version *old)
{
    old->retired = (struct retired){self->old, version_destroy};
    self->old = &old->retired;
    return ++self->old_count >= self->domain.batch;
}

static void retire(void *self, struct version *old)
{
    if (fills_batch(self, old))
        reclaim(self);
}

static struct version *load(void *unused, atomic_pointer *box)
{
    (void)unused;
    return atomic_load_explicit(box, memory_order_acquire); // pairs with box_update()
}

static struct version *lock_and_load(void *reader, atomic_pointer *box)
{
    rcu_read_lock(reader);
    return load(reader, box);
}

static void unlock(void *reader)
{
    rcu_read_unlock(reader);
}

static struct version *enter(void *self, atomic_pointer *box)
{
    return lock_and_load(reader_of(self), box);
}

static void finish(void *self)
{
    unlock(reader_of(self));
}

static uint64_t read_in_sections(void *self, atomic_pointer *box, unsigned times)
{
    return read_versions(reader_of(self), box, times, lock_and_load, unlock);
}

#define FLAVOUR(name, fencing)                                                                     \
    static void *create_##name(unsigned threads, size_t batch)                                     \
    {                                                                                              \
        return create(threads, batch, fencing);                                                    \
    }                                                                                              \
    const struct scheme rcu_##name##_scheme = {create_##name, destroy, join,   leave,              \
                                               enter,         finish,  retire, read_in_sections}

FLAVOUR(fence, RCU_READERS_FENCE);
FLAVOUR(membarrier, RCU_MEMBARRIER);
FLAVOUR(global, RCU_MEMBARRIER_GLOBAL);

static void *qsbr_join(void *domain)
{
    void *self = join(domain);
    rcu_online(reader_of(self));
    return self;
}

static void qsbr_leave(void *self)
{
    rcu_offline(reader_of(self));
    leave(self);
}

static void qsbr_finish(void *self)
{
    rcu_quiescent(reader_of(self));
}

static void qsbr_retire(void *self, struct version *old)
{
    if (!fills_batch(self, old))
        return;
    rcu_offline(reader_of(self)); // or it would wait for itself
    reclaim(self);
    rcu_online(reader_of(self));
}

static uint64_t qsbr_read(void *self, atomic_pointer *box, unsigned times)
{
    uint64_t damage = read_versions(self, box, times, load, NULL);
    qsbr_finish(self);
    return damage;
}

const struct scheme rcu_qsbr_scheme = {create_fence, destroy,     qsbr_join,   qsbr_leave,
                                       load,         qsbr_finish, qsbr_retire, qsbr_read};
