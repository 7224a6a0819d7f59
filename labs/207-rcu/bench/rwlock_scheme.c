// What RCU replaces, to compare with: readers share a lock, and an updater takes
// it to outwait them.
#include "lockfree/scheme.h"

#include <pthread.h>

// glibc's default kind lets a stream of readers starve the updater.
static alignas(CACHE_PAD) pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void *create(unsigned threads, size_t batch)
{
    (void)threads, (void)batch;
    return &lock;
}

static void *join(void *domain)
{
    return domain;
}

static void leave(void *self)
{
    (void)self;
}

static void destroy(void *domain)
{
    (void)domain;
}

static struct version *enter(void *self, atomic_pointer *box)
{
    pthread_rwlock_rdlock(self);
    return atomic_load_explicit(box, memory_order_acquire); // pairs with box_update()
}

static void finish(void *self)
{
    pthread_rwlock_unlock(self);
}

static void retire(void *self, struct version *old)
{
    pthread_rwlock_wrlock(self);
    pthread_rwlock_unlock(self);
    version_destroy(&old->retired);
}

DEFINE_SCHEME(rwlock_scheme);
