#include "lockfree/testing/crowd.hpp"
#include "testing/catch.hpp"
extern "C" {
#include "heap.h"
}

#include <algorithm>
#include <cstring>
#include <functional>
#include <malloc.h>
#include <mutex>
#include <random>
#include <set>
#include <sys/mman.h>
#include <utility>

static std::atomic<bool> no_memory;
static thread_local size_t locks_taken;
static thread_local pthread_mutex_t *last_lock;
static thread_local std::function<void()> before_next_lock; // stands for another thread
static std::atomic<long> constructed, destructed;

// For one thread. Sees whether a cache's lists change between an unlock and the next lock. The head
// of a list is a word of the cache that holds the address of a slab.
struct ListWatch {
    static inline thread_local ListWatch *current;

    explicit ListWatch(slab_cache *watched) : cache(watched) { current = this, unlocked(); }
    ~ListWatch() { current = nullptr; }

    std::vector<uintptr_t> heads() const
    {
        std::vector<uintptr_t> words(malloc_usable_size(cache) / sizeof(uintptr_t));
        std::memcpy(words.data(), cache, words.size() * sizeof(uintptr_t));
        for (uintptr_t &word : words)
            word = word % SLAB_SIZE == 0 ? word : 0;
        return words;
    }

    void unlocked() { seen = heads(); }
    bool unchanged() { return is_unchanged &= heads() == seen; }

    slab_cache *cache;
    std::vector<uintptr_t> seen;
    bool is_unchanged = true;
};

extern "C" {
void *__real_mmap64(void *, size_t, int, int, int, off_t);
int __real_pthread_mutex_lock(pthread_mutex_t *);
int __real_pthread_mutex_unlock(pthread_mutex_t *);

void *__wrap_mmap64(void *at, size_t size, int rights, int flags, int fd, off_t offset)
{
    return no_memory ? MAP_FAILED : __real_mmap64(at, size, rights, flags, fd, offset);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (before_next_lock)
        std::exchange(before_next_lock, nullptr)();
    locks_taken++;
    last_lock = mutex;
    if (ListWatch::current)
        ListWatch::current->unchanged();
    return __real_pthread_mutex_lock(mutex);
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    int error = __real_pthread_mutex_unlock(mutex);
    if (ListWatch::current)
        ListWatch::current->unlocked();
    return error;
}
}

using Objects = std::vector<void *>;

constexpr uint64_t CONSTRUCTED = 0xc0ffee;
constexpr size_t LARGE = SLAB_LARGEST_OBJECT, LARGE_PER_SLAB = 7;

static uint64_t &word_in(void *object)
{
    return *static_cast<uint64_t *>(object);
}

static uintptr_t address(const void *object)
{
    return reinterpret_cast<uintptr_t>(object);
}

static size_t slabs_among(const Objects &objects)
{
    std::set<uintptr_t> slabs;
    for (void *object : objects)
        slabs.insert(address(object) / SLAB_SIZE);
    return slabs.size();
}

static bool is_mapped(void *object)
{
    unsigned char resident;
    return mincore(static_cast<char *>(object) - address(object) % SLAB_SIZE, 1, &resident) == 0;
}

struct Cache {
    explicit Cache(size_t size, bool colours = false)
    {
        constructed = destructed = 0;
        no_memory = false;
        auto construct = [](void *object) { word_in(object) = CONSTRUCTED, constructed++; };
        auto destruct = [](void *object) { destructed += word_in(object) == CONSTRUCTED; };
        cache = slab_cache_create({size, construct, destruct, colours});
    }
    ~Cache() { slab_cache_destroy(cache); }

    Objects take(size_t count) const
    {
        Objects objects(count);
        EXPECT(slab_take(cache, objects.data(), count) == count,
               "There is memory for all of these.");
        return objects;
    }

    void put(const Objects &objects) const { slab_put(cache, objects.data(), objects.size()); }

    slab_cache *cache;
};

TEST_CASE("objects are aligned, whole and apart", "[step1]")
{
    for (size_t size : {8, 16, 24, 64, 1000, 4096, 8192}) {
        INFO("With objects of " << size << " bytes:");
        Cache c(size, true);
        Objects objects = c.take(3 * size_t{SLAB_SIZE} / size);
        std::sort(objects.begin(), objects.end());
        bool aligned = true, apart = true, inside = true;
        for (size_t i = 0; i < objects.size(); i++) {
            aligned &= address(objects[i]) % 16 == 0;
            apart &= i == 0 || address(objects[i]) - address(objects[i - 1]) >= size;
            inside &= address(objects[i]) % SLAB_SIZE + size <= SLAB_SIZE;
        }
        EXPECT(aligned, "Each object should be aligned to 16 bytes.");
        EXPECT(apart, "grow() should lay the objects out so that no two overlap.");
        EXPECT(inside, "No object should reach past the end of its slab.");
        for (void *object : objects)
            std::memset(object, 0xff, size);
        EXPECT(slab_size_of(objects[0]) == (size + 15) / 16 * 16,
               "grow() should record the size in the slab.");
        c.put(objects);
    }
}

TEST_CASE("an object is constructed once, and comes back as it was left", "[step1]")
{
    Cache c(LARGE);
    for (int lap = 0; lap < 3; lap++) {
        Objects objects = c.take(2 * LARGE_PER_SLAB);
        for (void *object : objects)
            EXPECT(word_in(object) == CONSTRUCTED, "An object should be in its constructed state.");
        c.put(objects);
    }
    EXPECT(constructed == 2 * LARGE_PER_SLAB, "Two slabs should have been constructed, once each.");
}

TEST_CASE("a partial slab is used before an empty one", "[step1]")
{
    Cache c(LARGE);
    Objects first = c.take(LARGE_PER_SLAB), second = c.take(LARGE_PER_SLAB);
    c.put({first[0]});
    c.put(second);
    EXPECT(c.take(1)[0] == first[0], "The gap in the first slab should be filled first.");
    c.put(first);
}

TEST_CASE("the depot grows only when it has nothing left", "[step1]")
{
    Cache c(LARGE);
    Objects objects(LARGE_PER_SLAB);
    for (void *&object : objects)
        object = c.take(1)[0];
    c.put(objects);
    EXPECT(constructed == LARGE_PER_SLAB, "slab_take() made a slab while a partial one had room.");
}

TEST_CASE("the depot changes its lists only under the lock", "[step1]")
{
    Cache c(LARGE);
    ListWatch watch(c.cache);
    Objects objects = c.take(LARGE_PER_SLAB + 1);
    bool taken_safely = watch.unchanged();
    c.put(objects);
    EXPECT(taken_safely,
           "slab_take() changed a list of slabs without the lock, so two threads could do it at "
           "once. grow() adds to the empty list, and needs the lock as set_free_count() does.");
    EXPECT(watch.unchanged(), "slab_put() changed a list of slabs without the lock.");
}

TEST_CASE("the depot takes its lock once for each call", "[step1]")
{
    Cache c(64);
    c.put(c.take(1)); // so that it need not grow
    Objects objects(10);
    size_t before = locks_taken;
    slab_take(c.cache, objects.data(), objects.size());
    size_t between = locks_taken;
    c.put(objects);
    size_t after = locks_taken;
    EXPECT(between - before == 1, "slab_take() should lock once.");
    EXPECT(after - between == 1, "slab_put() should lock once.");
}

TEST_CASE("each slab starts a cache line further in", "[step1]")
{
    for (bool colours : {false, true}) {
        Cache c(LARGE, colours);
        Objects objects = c.take(200 * LARGE_PER_SLAB);
        std::set<uintptr_t> starts;
        for (void *object : objects)
            starts.insert(address(object) % LARGE);
        EXPECT(starts.size() == (colours ? 128 : 1),
               "With colours there is room for 128 starts, and without there is one.");
        c.put(objects);
    }
}

TEST_CASE("with no memory the depot gives what it has", "[step1]")
{
    Cache c(LARGE);
    Objects objects = c.take(1);
    objects.resize(20);
    no_memory = true;
    EXPECT(slab_take(c.cache, &objects[1], 19) == LARGE_PER_SLAB - 1,
           "slab_take() should return the six that the one slab has left.");
    no_memory = false;
    objects.resize(LARGE_PER_SLAB);
    c.put(objects);
    c.put(c.take(20));
}

TEST_CASE("a magazine that overflows keeps only what it has not put back", "[step2]")
{
    Cache c(64);
    magazine mine{c.cache};
    for (void *object : c.take(MAGAZINE_SIZE + 1))
        slab_free(&mine, object);
    Objects again(2 * size_t{MAGAZINE_SIZE});
    for (void *&object : again)
        object = slab_alloc(&mine);
    EXPECT(std::set<void *>(again.begin(), again.end()).size() == again.size(),
           "An object was handed out twice: it was in the magazine and in the depot.");
    c.put(again);
    magazine_flush(&mine);
}

TEST_CASE("a magazine that overflows loses nothing", "[step2]")
{
    Cache c(LARGE);
    magazine mine{c.cache};
    Objects objects = c.take(50 * LARGE_PER_SLAB);
    for (void *object : objects)
        slab_free(&mine, object);
    magazine_flush(&mine);
    Objects again = c.take(objects.size());
    c.put(again);
    EXPECT(std::is_permutation(objects.begin(), objects.end(), again.begin()),
           "slab_free() should put back in the depot exactly what it takes out of the magazine.");
}

TEST_CASE("a magazine seldom takes the lock, even at its edges", "[step2]")
{
    Cache c(64);
    magazine mine{c.cache};
    Objects objects(5 * size_t{MAGAZINE_SIZE});
    auto hover = [&](void *&object) {
        size_t before = locks_taken;
        for (int i = 0; i < 10; i++) {
            void *other = slab_alloc(&mine);
            slab_free(&mine, object);
            slab_free(&mine, other);
            object = slab_alloc(&mine);
        }
        EXPECT(locks_taken - before <= 2, "Hovering at one level should not keep taking the lock.");
    };
    for (void *&object : objects)
        hover(object = slab_alloc(&mine));
    EXPECT(std::set<void *>(objects.begin(), objects.end()).size() == objects.size(),
           "No object should be handed out twice.");
    for (void *&object : objects) {
        hover(object);
        slab_free(&mine, object);
    }
    magazine_flush(&mine);
}

TEST_CASE("with no memory an allocation gives NULL", "[step2]")
{
    Cache c(64);
    magazine mine{c.cache};
    no_memory = true;
    EXPECT(slab_alloc(&mine) == nullptr,
           "slab_alloc() should return NULL when there is no memory for a slab.");
    no_memory = false;
    void *object = slab_alloc(&mine);
    EXPECT(object, "There is memory again.");
    slab_free(&mine, object);
    magazine_flush(&mine);
}

TEST_CASE("a magazine that is only partly refilled gives only what it got", "[step2]")
{
    Cache c(LARGE);
    Objects objects = c.take(1);
    magazine mine{c.cache};
    no_memory = true;
    Objects given(LARGE_PER_SLAB);
    for (void *&object : given)
        object = slab_alloc(&mine);
    no_memory = false;
    EXPECT((std::count(given.begin(), given.end(), nullptr) == 1 && !given.back()),
           "The one slab had six left, so six should come and then NULL. slab_take() says how many "
           "it took.");
    objects.insert(objects.end(), given.begin(), given.end() - 1);
    c.put(objects);
}

TEST_CASE("objects that another thread frees are used again", "[step2]")
{
    Cache c(64);
    magazine producer{c.cache}, consumer{c.cache};
    Objects seen(20000);
    for (void *&object : seen)
        slab_free(&consumer, object = slab_alloc(&producer));
    EXPECT(slabs_among(seen) == 1, "With one object in use at a time, one slab should be enough.");
    magazine_flush(&producer);
    magazine_flush(&consumer);
}

TEST_CASE("a size finds its class, and an object its way back", "[step2]")
{
    heap classes;
    heap_thread self;
    REQUIRE(heap_open(&classes));
    heap_join(&classes, &self);
    for (auto [size, rounded] :
         {std::pair<size_t, size_t>{0, 16}, {16, 16}, {17, 32}, {8192, 8192}}) {
        void *object = heap_alloc(&self, size);
        EXPECT(slab_size_of(object) == rounded, "A size should go up to the next power of two.");
        heap_free(&self, object);
        EXPECT(heap_alloc(&self, size) == object, "The last object freed should be the next out.");
        heap_free(&self, object);
    }
    REQUIRE(heap_alloc(&self, LARGE + 1) == nullptr);
    heap_leave(&self);
    heap_close(&classes);
}

TEST_CASE("reaping unmaps the empty slabs and no others", "[step3]")
{
    Cache c(LARGE);
    Objects kept = c.take(LARGE_PER_SLAB), freed = c.take(3 * LARGE_PER_SLAB);
    c.put({kept.begin() + 1, kept.end()});
    c.put(freed);
    EXPECT(slab_reap(c.cache) == 3,
           "slab_reap() should return 3: three slabs are empty, and the fourth has an object out.");
    EXPECT(std::none_of(freed.begin(), freed.end(), is_mapped), "slab_reap() should unmap them.");
    EXPECT(destructed == 3 * LARGE_PER_SLAB, "Each of their objects should be destructed once.");
    EXPECT(is_mapped(kept[0]), "The slab with an object out should stay.");
    EXPECT(slab_reap(c.cache) == 0, "There is nothing more to reap.");
    c.put(c.take(20));
    c.put({kept[0]});
}

TEST_CASE("reaping changes the lists only under the lock", "[step3]")
{
    Cache c(LARGE);
    c.put(c.take(1));
    ListWatch watch(c.cache);
    slab_reap(c.cache);
    EXPECT(watch.unchanged(), "slab_reap() changed a list of slabs without the lock.");
}

TEST_CASE("reaping looks at the empty list only once it has the lock", "[step3]")
{
    Cache c(LARGE);
    c.put(c.take(1));
    Objects taken;
    before_next_lock = [&] { taken = c.take(1); };
    size_t reaped = slab_reap(c.cache);
    before_next_lock = nullptr;
    EXPECT(reaped == 0, "Another thread took an object from the empty slab just before slab_reap() "
                        "got the lock, so that slab should stay.");
    c.put(taken);
}

TEST_CASE("reaping does its slow work outside the lock", "[step3]")
{
    static int under_lock;
    auto destruct = [](void *) {
        if (pthread_mutex_trylock(last_lock) == 0)
            pthread_mutex_unlock(last_lock);
        else
            under_lock++;
    };
    slab_cache *cache = slab_cache_create({LARGE, nullptr, destruct, false});
    void *object;
    REQUIRE(slab_take(cache, &object, 1) == 1);
    slab_put(cache, &object, 1);
    size_t reaped = slab_reap(cache);
    slab_cache_destroy(cache);
    EXPECT(reaped == 1, "The one slab is empty.");
    EXPECT(under_lock == 0, "The lock was held during unmake(), so every other thread would wait.");
}

TEST_CASE("real threads swap objects while one of them reaps", "[step3]")
{
    Cache c(2048);
    std::vector<std::atomic<void *>> shelf(16);
    std::atomic<long> shared{0};
    in_a_crowd([&](unsigned number) {
        magazine mine{c.cache};
        std::minstd_rand random(number + 1);
        for (int round = 0; round < 100; round++) {
            Objects held(random() % (3 * size_t{MAGAZINE_SIZE}));
            for (void *&object : held)
                shared += std::exchange(word_in(object = slab_alloc(&mine)), number) != CONSTRUCTED;
            for (void *object : held) {
                shared += std::exchange(word_in(object), CONSTRUCTED) != number;
                if (void *theirs = shelf[random() % shelf.size()].exchange(object))
                    slab_free(&mine, theirs);
            }
            if (number == 0)
                slab_reap(c.cache);
        }
        magazine_flush(&mine);
    });
    for (void *object : shelf)
        c.put({object});
    slab_reap(c.cache);
    EXPECT(shared == 0, "No object should have two owners.");
    EXPECT(destructed == constructed, "Every object is free, so every slab should have gone.");
}
