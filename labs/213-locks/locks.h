// Four locks, a condition variable and a seqlock, for the threads of one process.
//
// Each is ready for use when it is all zeros, and needs no destroying. No lock is recursive, and
// only its holder may unlock it. What one holder wrote is visible to the next. A lock may be freed
// as soon as its last user has unlocked it, even if an earlier user's unlock has not yet returned.
#pragma once

#include "waiting.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Locks that spin. Use them only where every thread has a core to itself. ----

struct spin_lock {
    atomic_word held; // 0 or 1
};

void spin_lock(struct spin_lock *lock);
void spin_unlock(struct spin_lock *lock);

// Threads get it in the order in which they asked.
struct ticket_lock {
    atomic_word next;    // the ticket for the next thread to come
    atomic_word serving; // the ticket whose turn it is
};

void ticket_lock(struct ticket_lock *lock);
void ticket_unlock(struct ticket_lock *lock);

// The same order, and each thread spins on a cache line of its own.
struct mcs_lock {
    atomic_pointer tail; // the last node in the queue, or NULL if the lock is free
};

struct mcs_node {
    alignas(CACHE_PAD) atomic_pointer next; // the node behind this one, or NULL
    atomic_word has_turn;                   // set to 1 by the thread in front
};

// The node is the caller's, and may hold anything. It is in use until mcs_unlock() has returned.
void mcs_lock(struct mcs_lock *lock, struct mcs_node *node);
void mcs_unlock(struct mcs_lock *lock, struct mcs_node *node);

// ---- A lock that sleeps. While only one thread wants it, it makes no system call. ----

enum { MUTEX_UNLOCKED, MUTEX_LOCKED, MUTEX_CONTENDED }; // the last: locked, and somebody may sleep

struct mutex {
    futex_word state;
    bool never_spins; // if it is set beforehand, a waiter sleeps at once
};

bool mutex_try_lock(struct mutex *mutex); // false only if it is held
void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

struct condition {
    futex_word signals; // how many there have been; it may wrap
};

// Unlocks the mutex, sleeps until a later signal, and locks it again. It may also return for no
// reason, so call it in a loop.
void condition_wait(struct condition *condition, struct mutex *mutex);
// The caller must hold the mutex while it changes the data that the waiters check. It may then call
// either of these before or after it unlocks.
void condition_signal(struct condition *condition);    // wakes one waiter, if there is one
void condition_broadcast(struct condition *condition); // wakes all

// ---- A lock whose readers write nothing. It guards `count` words at `shared`. ----

struct seqlock {
    atomic_word version; // odd during a write
};

// One writer at a time. Several need a lock between them.
void seqlock_write(struct seqlock *lock, atomic_word *shared, const uint64_t *values, size_t count);
// Never waits. True if `values` is now what one write stored. False if a write got in the way.
bool seqlock_try_read(const struct seqlock *lock, const atomic_word *shared, uint64_t *values,
                      size_t count);

#ifdef __cplusplus
}
#endif
