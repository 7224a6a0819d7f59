// The calls of <pthread.h>, <semaphore.h> and <threads.h>, and futex.
#include "sync.hpp"

#include <cerrno>
#include <climits>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <threads.h>
#include <utility>

using Destructor = void (*)(void *);
static std::vector<Destructor> destructors; // by key

void begin_calls()
{
    destructors.clear();
}

void destroy_thread_locals()
{
    while (!self->thread_locals.empty()) {
        auto [destructor, object] = self->thread_locals.back();
        self->thread_locals.pop_back();
        destructor(object);
    }
}

void destroy_specifics()
{
    for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; round++)
        for (size_t key = 0; key < self->specifics.size(); key++)
            if (void *value = std::exchange(self->specifics[key], nullptr);
                value && destructors[key])
                destructors[key](value);
}

template <typename T> static int deliver(Code code, T *place, T value)
{
    if (place) {
        plain_access(code, static_cast<void *>(place), sizeof(T),
                     true); // NOLINT(bugprone-sizeof-expression)
        *place = value;
    }
    return 0;
}

// An object of attributes keeps the one that matters in its first bytes, and 0 is the default.
static int attribute_in(Code code, const int *attributes)
{
    static_assert(PTHREAD_CREATE_JOINABLE == 0 && PTHREAD_MUTEX_DEFAULT == 0);
    if (!attributes)
        return 0;
    plain_access(code, attributes, sizeof *attributes, false);
    return *attributes;
}

static pthread_t handle_of(const Thread &thread)
{
    return pthread_t(thread.number) + 1;
}

pthread_t own_handle()
{
    note_individual(*self);
    return handle_of(*self);
}

// glibc stores the handle before the thread starts, and programs rely on that.
int create_with_handle(Code code, pthread_t *handle, void *(*body)(void *), void *argument)
{
    plain_access(code, handle, sizeof *handle, true);
    *handle = handle_of(create_thread(code, body, argument));
    return 0;
}

int give_up_handle(Code code, const char *operation, pthread_t handle)
{
    if (handle - 1 >= THREADS || !std::exchange(threads[handle - 1].is_joinable, false))
        fail("misuse", {row_now({operation, code})},
             "no such thread, or it was joined or detached");
    return 0;
}

void *join_by_handle(Code code, pthread_t handle)
{
    give_up_handle(code, "join again", handle);
    return join_thread(code, int(handle - 1));
}

static int create_key(Code code, unsigned *key, Destructor destructor)
{
    destructors.push_back(destructor);
    return deliver(code, key, unsigned(destructors.size()) - 1);
}

static void *&specific(unsigned key)
{
    self->specifics.resize(destructors.size());
    if (key >= destructors.size())
        fail("misuse", {row_now({"use a key", latest_block()})}, "a key that was never created");
    return self->specifics[key];
}

static int make_mutex(Code code, void *mutex, int kind)
{
    initialise(code, mutex, sizeof(pthread_mutex_t));
    static_cast<pthread_mutex_t *>(mutex)->__data.__kind = kind;
    return 0;
}

static int by_errno(int error)
{
    if (error)
        self->error_number = error;
    return error ? -1 : 0;
}

static int as_c11(int error)
{
    return !error               ? thrd_success
           : error == EBUSY     ? thrd_busy
           : error == ETIMEDOUT ? thrd_timedout
                                : thrd_error;
}

// Arguments that make no difference here are left out.
#define UNTIL(deadline, wait) after_timed_wait(CALLER, deadline, wait)
using Deadline = const timespec *;
// clang-format off
// libgcc has a __wrap_pthread_create of its own, which the linker would prefer.
MODEL(int, create_pthread)(pthread_t *handle, const int *attributes, void *(*body)(void *), void *argument)
{
    int state = attribute_in(CALLER, attributes);
    create_with_handle(CALLER, handle, body, argument);
    return state == PTHREAD_CREATE_DETACHED ? give_up_handle(CALLER, "detach", *handle) : 0;
}
MODEL(int, pthread_join)(pthread_t handle, void **result)
    { return deliver(CALLER, result, join_by_handle(CALLER, handle)); }
MODEL(void, pthread_exit)(void *result) { finish_thread(result, CALLER); }
MODEL(pthread_t, pthread_self)() { return own_handle(); }
MODEL(int, pthread_detach)(pthread_t handle) { return give_up_handle(CALLER, "detach", handle); }
MODEL(int, pthread_once)(void *flag, void (*function)()) { run_once(CALLER, flag, function); return 0; }
MODEL(int, pthread_key_create)(unsigned *key, Destructor end) { return create_key(CALLER, key, end); }
MODEL(int, pthread_key_delete)(unsigned key) { specific(key); destructors[key] = nullptr; return 0; }
MODEL(void *, pthread_getspecific)(unsigned key) { return specific(key); }
MODEL(int, pthread_setspecific)(unsigned key, void *value) { specific(key) = value; return 0; }

MODEL(int, clear_attributes)(int *attributes) { return deliver(CALLER, attributes, 0); }
MODEL(int, set_attribute)(int *attributes, int value) { return deliver(CALLER, attributes, value); }
MODEL(int, touch_attributes)(int *attributes) { return deliver(CALLER, attributes, attribute_in(CALLER, attributes)); }
MODEL(int, get_attribute)(int *attributes, int *value) { return deliver(CALLER, value, attribute_in(CALLER, attributes)); }
MODEL(int, pthread_attr_getstacksize)(void *, size_t *size) { return deliver(CALLER, size, STACK_SIZE); }
MODEL(int, pthread_getname_np)(pthread_t, char *name) { return deliver(CALLER, name, '\0'); }

MODEL(int, pthread_mutex_init)(void *mutex, const int *attributes) { return make_mutex(CALLER, mutex, attribute_in(CALLER, attributes)); }
MODEL(int, pthread_mutex_destroy)(void *mutex) { return make_mutex(CALLER, mutex, DESTROYED); }
MODEL(int, pthread_mutex_lock)(void *mutex) { return lock_mutex(CALLER, mutex, WAITS); }
MODEL(int, pthread_mutex_trylock)(void *mutex) { return lock_mutex(CALLER, mutex, TRIES); }
MODEL(int, pthread_mutex_timedlock)(void *mutex, Deadline end)
    { return UNTIL(end, lock_mutex(CALLER, mutex, TIMES_OUT)); }
MODEL(int, pthread_mutex_clocklock)(void *mutex, clockid_t, Deadline end)
    { return UNTIL(end, lock_mutex(CALLER, mutex, TIMES_OUT)); }
MODEL(int, pthread_mutex_unlock)(void *mutex) { return unlock_mutex(CALLER, mutex); }

MODEL(int, pthread_spin_init)(int *lock) { return initialise(CALLER, lock, sizeof *lock); }
MODEL(int, pthread_spin_destroy)(int *lock) { return initialise(CALLER, lock, sizeof *lock); }
MODEL(int, pthread_spin_lock)(void *lock) { return lock_rwlock(CALLER, lock, true, WAITS); }
MODEL(int, pthread_spin_trylock)(void *lock) { return lock_rwlock(CALLER, lock, true, TRIES); }
MODEL(int, pthread_spin_unlock)(void *lock) { return unlock_rwlock(CALLER, lock); }

MODEL(int, pthread_rwlock_init)(pthread_rwlock_t *lock) { return initialise(CALLER, lock, sizeof *lock); }
MODEL(int, pthread_rwlock_destroy)(pthread_rwlock_t *lock) { return initialise(CALLER, lock, sizeof *lock); }
MODEL(int, pthread_rwlock_rdlock)(void *lock) { return lock_rwlock(CALLER, lock, false, WAITS); }
MODEL(int, pthread_rwlock_wrlock)(void *lock) { return lock_rwlock(CALLER, lock, true, WAITS); }
MODEL(int, pthread_rwlock_tryrdlock)(void *lock) { return lock_rwlock(CALLER, lock, false, TRIES); }
MODEL(int, pthread_rwlock_trywrlock)(void *lock) { return lock_rwlock(CALLER, lock, true, TRIES); }
MODEL(int, pthread_rwlock_timedrdlock)(void *lock, Deadline end)
    { return UNTIL(end, lock_rwlock(CALLER, lock, false, TIMES_OUT)); }
MODEL(int, pthread_rwlock_clockrdlock)(void *lock, clockid_t, Deadline end)
    { return UNTIL(end, lock_rwlock(CALLER, lock, false, TIMES_OUT)); }
MODEL(int, pthread_rwlock_timedwrlock)(void *lock, Deadline end)
    { return UNTIL(end, lock_rwlock(CALLER, lock, true, TIMES_OUT)); }
MODEL(int, pthread_rwlock_clockwrlock)(void *lock, clockid_t, Deadline end)
    { return UNTIL(end, lock_rwlock(CALLER, lock, true, TIMES_OUT)); }
MODEL(int, pthread_rwlock_unlock)(void *lock) { return unlock_rwlock(CALLER, lock); }

MODEL(int, pthread_cond_init)(pthread_cond_t *on) { return initialise(CALLER, on, sizeof *on); }
MODEL(int, pthread_cond_destroy)(pthread_cond_t *on) { return initialise(CALLER, on, sizeof *on); }
MODEL(int, pthread_cond_wait)(void *on, void *mutex) { return wait_for_condition(CALLER, on, mutex, WAITS); }
MODEL(int, pthread_cond_timedwait)(void *on, void *mutex, Deadline end)
    { return UNTIL(end, wait_for_condition(CALLER, on, mutex, TIMES_OUT)); }
MODEL(int, pthread_cond_clockwait)(void *on, void *mutex, clockid_t, Deadline end)
    { return UNTIL(end, wait_for_condition(CALLER, on, mutex, TIMES_OUT)); }
MODEL(int, pthread_cond_signal)(void *on) { return wake_condition(CALLER, on, false); }
MODEL(int, pthread_cond_broadcast)(void *on) { return wake_condition(CALLER, on, true); }

MODEL(int, pthread_barrier_init)(pthread_barrier_t *barrier, void *, unsigned parties)
    { return parties ? initialise(CALLER, barrier, sizeof *barrier, parties) : EINVAL; }
MODEL(int, pthread_barrier_destroy)(pthread_barrier_t *barrier) { return initialise(CALLER, barrier, sizeof *barrier); }
MODEL(int, pthread_barrier_wait)(void *barrier) { return pass_barrier(CALLER, barrier, true) ? PTHREAD_BARRIER_SERIAL_THREAD : 0; }
// For a call whose result nobody reads: see exploring/marks.py.
extern "C" void __explorer_barrier_wait(void *barrier) { pass_barrier(CALLER, barrier, false); }

MODEL(int, sem_init)(sem_t *semaphore, int, unsigned value) { return initialise(CALLER, semaphore, sizeof *semaphore, value); }
MODEL(int, sem_destroy)(sem_t *semaphore) { return initialise(CALLER, semaphore, sizeof *semaphore); }
MODEL(int, sem_wait)(void *semaphore) { return by_errno(wait_for_semaphore(CALLER, semaphore, WAITS)); }
MODEL(int, sem_trywait)(void *semaphore) { return by_errno(wait_for_semaphore(CALLER, semaphore, TRIES)); }
MODEL(int, sem_timedwait)(void *semaphore, Deadline end)
    { return by_errno(UNTIL(end, wait_for_semaphore(CALLER, semaphore, TIMES_OUT))); }
MODEL(int, sem_clockwait)(void *semaphore, clockid_t, Deadline end)
    { return by_errno(UNTIL(end, wait_for_semaphore(CALLER, semaphore, TIMES_OUT))); }
MODEL(int, sem_post)(void *semaphore) { return post_semaphore(CALLER, semaphore); }

// An int comes back in the register that a pointer would, as glibc's own thrd_create() assumes.
MODEL(int, thrd_create)(pthread_t *handle, void *(*body)(void *), void *argument)
    { return create_with_handle(CALLER, handle, body, argument); }
MODEL(int, thrd_join)(pthread_t handle, int *result) { return deliver(CALLER, result, int(Address(join_by_handle(CALLER, handle)))); }
MODEL(void, thrd_exit)(int result) { finish_thread(memory_at(Address(result)), CALLER); }
MODEL(pthread_t, thrd_current)() { return own_handle(); }
MODEL(int, thrd_detach)(pthread_t handle) { return give_up_handle(CALLER, "detach", handle); }
MODEL(void, call_once)(void *flag, void (*function)()) { run_once(CALLER, flag, function); }
MODEL(int, tss_create)(unsigned *key, Destructor end) { return create_key(CALLER, key, end); }
MODEL(void, tss_delete)(unsigned key) { __wrap_pthread_key_delete(key); }
MODEL(void *, tss_get)(unsigned key) { return specific(key); }
MODEL(int, tss_set)(unsigned key, void *value) { specific(key) = value; return thrd_success; }
MODEL(int, mtx_init)(void *mutex, int kind) { return make_mutex(CALLER, mutex, kind & mtx_recursive ? PTHREAD_MUTEX_RECURSIVE : 0); }
MODEL(void, mtx_destroy)(void *mutex) { make_mutex(CALLER, mutex, DESTROYED); }
MODEL(int, mtx_lock)(void *mutex) { return as_c11(lock_mutex(CALLER, mutex, WAITS)); }
MODEL(int, mtx_trylock)(void *mutex) { return as_c11(lock_mutex(CALLER, mutex, TRIES)); }
MODEL(int, mtx_timedlock)(void *mutex, Deadline end)
    { return as_c11(UNTIL(end, lock_mutex(CALLER, mutex, TIMES_OUT))); }
MODEL(int, mtx_unlock)(void *mutex) { return as_c11(unlock_mutex(CALLER, mutex)); }
MODEL(int, cnd_init)(cnd_t *on) { return initialise(CALLER, on, sizeof *on); }
MODEL(void, cnd_destroy)(cnd_t *on) { initialise(CALLER, on, sizeof *on); }
MODEL(int, cnd_wait)(void *on, void *mutex) { return as_c11(wait_for_condition(CALLER, on, mutex, WAITS)); }
MODEL(int, cnd_timedwait)(void *on, void *mutex, Deadline end)
    { return as_c11(UNTIL(end, wait_for_condition(CALLER, on, mutex, TIMES_OUT))); }
MODEL(int, cnd_signal)(void *on) { return wake_condition(CALLER, on, false); }
MODEL(int, cnd_broadcast)(void *on) { return wake_condition(CALLER, on, true); }

MODEL(int, sched_yield)() { yield_turn(CALLER); return 0; }
MODEL(int, thrd_yield)() { yield_turn(CALLER); return 0; }
// clang-format on

MODEL(long, syscall)
(long number, uint32_t *word, int operation, uint32_t value, Deadline end, void *, int bits)
{
    if (number == SYS_gettid)
        return long(own_handle());
    if (number == SYS_membarrier)
        return membarrier(CALLER, int(Address(word)));
    int command = number == SYS_futex ? operation & FUTEX_CMD_MASK : NONE;
    bool matches_any = unsigned(bits) == FUTEX_BITSET_MATCH_ANY;
    if (command == FUTEX_WAIT || (command == FUTEX_WAIT_BITSET && matches_any))
        return by_errno(end ? UNTIL(end, wait_on_futex(CALLER, word, value, TIMES_OUT))
                            : wait_on_futex(CALLER, word, value, WAITS));
    if (command == FUTEX_WAKE || (command == FUTEX_WAKE_BITSET && matches_any))
        return wake_futex(CALLER, word, int(std::clamp<uint32_t>(value, 1, THREADS)));
    refuse(CALLER,
           "of the system calls, only FUTEX_WAIT, FUTEX_WAKE, membarrier and gettid are modelled");
}
