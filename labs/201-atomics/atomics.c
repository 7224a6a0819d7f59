// SOLUTION to lab 201. To write it yourself first, run: ./lab start 201

// The building blocks of lock-free code: read-modify-write, the CAS loop, release and acquire, and
// the full fence. Each operation has the weakest order that is right, and says why.
#include "atomics.h"

uint64_t add_by_fetch(atomic_word *counter, uint64_t amount)
{
    // Step 1: add in one atomic operation, and return the old value.

    // Relaxed: the addition is indivisible at every order. Orders are about other memory.
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

uint64_t add_by_cas(atomic_word *counter, uint64_t amount)
{
    // Step 1: do the same with a load and a compare-and-swap (CAS) in a loop.
    uint64_t seen = atomic_load_explicit(counter, memory_order_relaxed);
    // A CAS that fails puts what it found into `seen`, so the loop needs no second load.
    while (!atomic_compare_exchange_weak_explicit(counter, &seen, seen + amount,
                                                  memory_order_relaxed, memory_order_relaxed))
        continue;
    return seen;
}

void record_maximum(atomic_word *maximum, uint64_t value)
{
    // Step 2: there is no fetch_max, so use a CAS loop. The maximum must never go down.
    uint64_t seen = atomic_load_explicit(maximum, memory_order_relaxed);
    while (seen < value && !atomic_compare_exchange_weak_explicit(
                               maximum, &seen, value, memory_order_relaxed, memory_order_relaxed))
        continue;
}

bool mailbox_send(struct mailbox *mailbox, uint64_t letter)
{
    // Step 3: unless the mailbox is full, put the letter in and mark it full.

    // Acquire: pairs with the release in mailbox_receive(), which has finished
    // with the last letter.
    if (atomic_load_explicit(&mailbox->full, memory_order_acquire))
        return false;
    mailbox->letter = letter;
    // Release: pairs with the acquire in mailbox_receive(), which then sees the letter.
    atomic_store_explicit(&mailbox->full, 1, memory_order_release);
    return true;
}

bool mailbox_receive(struct mailbox *mailbox, uint64_t *letter)
{
    // Step 3: if the mailbox is full, take the letter out and mark it empty.

    // Acquire: pairs with the release in mailbox_send().
    if (!atomic_load_explicit(&mailbox->full, memory_order_acquire))
        return false;
    *letter = mailbox->letter;
    // Release: pairs with the acquire in mailbox_send(), which may then overwrite the letter.
    atomic_store_explicit(&mailbox->full, 0, memory_order_release);
    return true;
}

bool door_try_enter(struct door *door, int side)
{
    // Step 4: raise your own flag, then look at the other side's. If that is down, you are in. If
    // it is up, lower yours again and return false.
    atomic_store_explicit(&door->wants_in[side], 1, memory_order_relaxed);
    // Dekker's pattern: pairs with this same fence on the other side. The thread whose fence comes
    // second is sure to see the other's flag. Release and acquire cannot promise that.
    atomic_thread_fence(memory_order_seq_cst);
    // Acquire: pairs with the release in door_leave().
    if (!atomic_load_explicit(&door->wants_in[!side], memory_order_acquire))
        return true;
    door_leave(door, side);
    return false;
}

void door_leave(struct door *door, int side)
{
    // Step 4: lower your flag.

    // Release: pairs with the acquire in door_try_enter(), and hands over what was written inside.
    atomic_store_explicit(&door->wants_in[side], 0, memory_order_release);
}
