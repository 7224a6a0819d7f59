// Where objects lie: how much memory stays resident, and how they share the processor's caches.
#include "base/clock.h"
#include "lockfree/team.h"
#include "measure/shuffle.h"
#include "measure/units.h"
#include "rivals.h"
#include "slab.h"
#include "workloads.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OBJECT_SIZE = 256,
    PER_STEP = 4 * MIB / OBJECT_SIZE,
    PEAK = BURST_STEPS / 2,
    SURVIVOR = 200
};

const struct metric metric_resident = {"resident", "MiB"};

static double resident_mib(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char line[128];
    if (!file || !fgets(line, sizeof line, file))
        err(EXIT_FAILURE, "cannot read /proc/self/statm");
    fclose(file);
    double pages = strtod(line + strcspn(line, " "), NULL);
    return pages * (double)sysconf(_SC_PAGESIZE) / (double)MIB;
}

static struct slab_cache *cache_of(size_t size, bool colours)
{
    struct slab_cache *cache = slab_cache_create((struct slab_kind){size, .colours = colours});
    if (!cache)
        errx(EXIT_FAILURE, "no memory for the cache");
    return cache;
}

// The library, if there is one, and otherwise the magazine.
struct source {
    struct library library;
    struct magazine magazine;
};

static void *filled_object(struct source *from)
{
    void *object =
        from->library.malloc ? from->library.malloc(OBJECT_SIZE) : slab_alloc(&from->magazine);
    if (!object)
        errx(EXIT_FAILURE, "no memory for an object");
    return memset(object, 1, OBJECT_SIZE);
}

static void drop(struct source *from, void **object)
{
    if (from->library.free)
        from->library.free(*object);
    else if (*object)
        slab_free(&from->magazine, *object);
    *object = NULL;
}

static void reap(struct source *from)
{
    if (from->library.trim)
        from->library.trim();
    else
        slab_reap(from->magazine.cache);
}

enum verdict measure_burst(struct trial *trial)
{
    static void *objects[PEAK * PER_STEP];
    const struct burst *burst = trial->series->detail;
    struct source source = {0};
    if (find_library(trial, burst->allocator, &source.library) == SKIPPED)
        return SKIPPED;
    source.magazine.cache = cache_of(OBJECT_SIZE, true);
    memset(objects, 0, sizeof objects); // resident before the count begins
    reap(&source);
    double before = resident_mib();
    for (int64_t step = 0; step < trial->x; step++) {
        for (int64_t i = step % PEAK * PER_STEP; i < (step % PEAK + 1) * PER_STEP; i++) {
            if (step < PEAK)
                objects[i] = filled_object(&source);
            else if (!burst->survivors || i % SURVIVOR != 0)
                drop(&source, &objects[i]);
        }
        if (burst->reaps)
            reap(&source);
    }
    double grown = resident_mib() - before;
    trial_report(trial, &metric_resident, grown > 0 ? grown : 0);

    for (size_t i = 0; i < PEAK * PER_STEP; i++)
        drop(&source, &objects[i]);
    magazine_flush(&source.magazine);
    slab_cache_destroy(source.magazine.cache);
    return MEASURED;
}

enum verdict measure_visits(struct trial *trial)
{
    struct slab_cache *cache = cache_of(SLAB_LARGEST_OBJECT, *(const bool *)trial->series->detail);
    size_t count = (size_t)trial->x, lap = 1000 * count;
    void **objects = calloc(count, sizeof *objects);
    if (!objects || slab_take(cache, objects, count) != count)
        errx(EXIT_FAILURE, "no memory for the objects");
    // Each points to the next in a shuffled circle, so that no load can begin before the last ends.
    for (size_t i = 0; i < count; i++)
        *(void **)objects[shuffled(i, count, trial->seed)] =
            objects[shuffled((i + 1) % count, count, trial->seed)];

    void *at = objects[0];
    uint64_t start = now_ns(), visits = 0;
    double elapsed;
    do {
        for (size_t i = 0; i < lap; i++)
            at = *(void **)at;
        visits += lap;
        elapsed = (double)(now_ns() - start);
    } while (elapsed < trial->seconds * NS_PER_SECOND);
    bool came_round = at == objects[0];
    trial_report(trial, &metric_ns_per_op, elapsed / (double)visits);

    slab_put(cache, objects, count);
    slab_cache_destroy(cache);
    free(objects);
    return came_round ? MEASURED : trial_explain(trial, FAILED, "two objects overlap");
}
