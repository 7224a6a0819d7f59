// SOLUTION to lab 208. To write it yourself first, run: ./lab start 208

// A slab allocator: objects of one size, cut from aligned slabs, behind a magazine for each thread.
//
// Why it is right: an object is in exactly one place: with its user, in one magazine, or on its
// slab's stack of free offsets. The stacks and the lists are under the lock, and a magazine has one
// thread, so nothing here is atomic. A slab is unmapped only when all its objects are on its stack.
//
// Bonwick, "The Slab Allocator", 1994; Bonwick and Adams, "Magazines and Vmem", 2001.
#include "slab.h"

#include "lockfree/shared.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>

// At the start of each slab. The free objects are listed here, and not linked through their own
// first bytes, which would undo their construction.
struct slab {
    size_t object_size;
    LIST_ENTRY(slab) link;
    size_t free_count;
    uint16_t free[]; // offsets from the start of the slab
};

LIST_HEAD(slab_list, slab);

struct slab_cache {
    struct slab_kind kind;
    size_t per_slab;     // objects
    size_t first_offset; // of the first object, with colour 0
    size_t colour_count; // how many shifts by a cache line fit in what is left over
    pthread_mutex_t lock;
    // A slab that has all its objects out is on neither list.
    struct slab_list partial, empty; // some of its objects are out, and none
    size_t slabs_made;
};

static struct slab *slab_of(const void *object)
{
    // Step 1: slabs are aligned to SLAB_SIZE, so an object's address says where its slab begins.
    return (struct slab *)((char *)object - (uintptr_t)object % SLAB_SIZE);
}

// mmap() aligns only to a page, so this maps twice as much and cuts off both ends. It keeps the
// highest slab that fits, which the kernel can merge with the one mapped before.
static struct slab *map_slab(void)
{
    char *start = mmap(NULL, 2 * (size_t)SLAB_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t after = (uintptr_t)start % SLAB_SIZE, before = SLAB_SIZE - after;
    munmap(start, before);
    if (after > 0)
        munmap(start + before + SLAB_SIZE, after);
    return (struct slab *)(start + before);
}

// Where the first object of the next new slab goes.
static size_t next_first_offset(struct slab_cache *cache)
{
    size_t colour = cache->kind.colours ? cache->slabs_made++ % cache->colour_count : 0;
    return cache->first_offset + colour * CACHE_LINE;
}

// Adds a slab of constructed objects to the empty list. False if there is no memory.
static bool grow(struct slab_cache *cache)
{
    // Step 1: map_slab(), and fill in its header. Its cache->per_slab objects lie side by side from
    // next_first_offset(). Construct each, if the kind has a constructor.
    struct slab *slab = map_slab();
    if (!slab)
        return false;
    slab->object_size = cache->kind.size;
    slab->free_count = cache->per_slab;
    size_t offset = next_first_offset(cache);
    for (size_t i = cache->per_slab; i-- > 0; offset += cache->kind.size) {
        slab->free[i] = (uint16_t)offset; // the lowest on top
        if (cache->kind.construct)
            cache->kind.construct((char *)slab + offset);
    }
    LIST_INSERT_HEAD(&cache->empty, slab, link);
    return true;
}

// Sets a slab's count of free objects, and moves it to the list on which it then belongs.
static void set_free_count(struct slab_cache *cache, struct slab *slab, size_t count)
{
    size_t before = slab->free_count;
    slab->free_count = count;
    if (before > 0 && before < cache->per_slab && count > 0 && count < cache->per_slab)
        return;
    if (before > 0)
        LIST_REMOVE(slab, link);
    struct slab_list *list = count == cache->per_slab ? &cache->empty : &cache->partial;
    if (count > 0)
        LIST_INSERT_HEAD(list, slab, link);
}

size_t slab_take(struct slab_cache *cache, void **objects, size_t count)
{
    // Step 1: under the lock, pop offsets. Leave `free_count` to set_free_count(), which needs the
    // old value. Use a partial slab if there is one, so that empty ones stay empty, and grow() only
    // if there is neither.
    size_t taken = 0;
    pthread_mutex_lock(&cache->lock);
    while (taken < count) {
        struct slab *slab = LIST_FIRST(&cache->partial);
        if (!slab && LIST_EMPTY(&cache->empty) && !grow(cache))
            break;
        if (!slab)
            slab = LIST_FIRST(&cache->empty);
        size_t left = slab->free_count;
        while (left > 0 && taken < count)
            objects[taken++] = (char *)slab + slab->free[--left];
        set_free_count(cache, slab, left);
    }
    pthread_mutex_unlock(&cache->lock);
    return taken;
}

void slab_put(struct slab_cache *cache, void *const *objects, size_t count)
{
    // Step 1: under the lock, push each object's offset on the stack of its own slab.
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < count; i++) {
        struct slab *slab = slab_of(objects[i]);
        slab->free[slab->free_count] = (uint16_t)((char *)objects[i] - (char *)slab);
        set_free_count(cache, slab, slab->free_count + 1);
    }
    pthread_mutex_unlock(&cache->lock);
}

void *slab_alloc(struct magazine *magazine)
{
    // Step 2: pop. If the magazine is empty, first fill half of it from the depot.
    if (RARELY(magazine->count == 0)) {
        magazine->count = slab_take(magazine->cache, magazine->objects, MAGAZINE_SIZE / 2);
        if (magazine->count == 0)
            return NULL;
    }
    return magazine->objects[--magazine->count];
}

void slab_free(struct magazine *magazine, void *object)
{
    // Step 2: push. If the magazine is full, first put half of it back in the depot. Half, so that
    // a thread that hovers at either edge does not go to the depot on every call.
    if (RARELY(magazine->count == MAGAZINE_SIZE)) {
        magazine->count = MAGAZINE_SIZE / 2;
        slab_put(magazine->cache, &magazine->objects[MAGAZINE_SIZE / 2], MAGAZINE_SIZE / 2);
    }
    magazine->objects[magazine->count++] = object;
}

void magazine_flush(struct magazine *magazine)
{
    slab_put(magazine->cache, magazine->objects, magazine->count);
    magazine->count = 0;
}

// For a slab that has no object out, and is on no list.
static void unmake(const struct slab_cache *cache, struct slab *slab)
{
    for (size_t i = 0; cache->kind.destruct && i < cache->per_slab; i++)
        cache->kind.destruct((char *)slab + slab->free[i]);
    // A hole splits a mapping in two, which fails at vm.max_map_count. The pages can still go.
    if (munmap(slab, SLAB_SIZE) < 0)
        madvise(slab, SLAB_SIZE, MADV_DONTNEED);
}

size_t slab_reap(struct slab_cache *cache)
{
    // Step 3: take the empty slabs off their list under the lock, and unmake() them outside it:
    // munmap() is slow, and other threads are waiting.
    pthread_mutex_lock(&cache->lock);
    struct slab *slab = LIST_FIRST(&cache->empty);
    LIST_INIT(&cache->empty);
    pthread_mutex_unlock(&cache->lock);

    size_t count = 0;
    for (struct slab *next; slab; slab = next, count++) {
        next = LIST_NEXT(slab, link); // before the slab is gone
        unmake(cache, slab);
    }
    return count;
}

size_t slab_size_of(const void *object)
{
    return slab_of(object)->object_size;
}

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

struct slab_cache *slab_cache_create(struct slab_kind kind)
{
    if (kind.size == 0 || kind.size > SLAB_LARGEST_OBJECT)
        return NULL;
    struct slab_cache *cache = malloc(sizeof *cache);
    if (!cache)
        return NULL;
    kind.size = round_up(kind.size, 16);
    size_t count = (SLAB_SIZE - sizeof(struct slab) - CACHE_LINE) / (kind.size + sizeof(uint16_t));
    size_t first = round_up(sizeof(struct slab) + count * sizeof(uint16_t), CACHE_LINE);
    size_t left_over = SLAB_SIZE - first - count * kind.size;
    *cache = (struct slab_cache){kind, count, first, left_over / CACHE_LINE + 1,
                                 PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

void slab_cache_destroy(struct slab_cache *cache)
{
    for (struct slab *slab; (slab = LIST_FIRST(&cache->empty));) {
        LIST_REMOVE(slab, link);
        unmake(cache, slab);
    }
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}
