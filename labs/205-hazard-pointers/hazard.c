// SOLUTION to lab 205. To write it yourself first, run: ./lab start 205

// Hazard pointers: a reader says which node it is about to use, and nobody frees a
// node that is named.
//
// Why it is right: the reader and the reclaimer follow Dekker's pattern of a store, then a load.
//
//     reader                          reclaimer
//     store the node in a slot        unlink the node
//     full fence                      full fence
//     load the source again           load every slot
//
// One of the fences comes first. If it is the reader's, the reclaimer sees the slot and keeps the
// node. If it is the reclaimer's, the reader sees that the node has gone and never touches it.
// Making the accesses here seq_cst could not replace the fences: the unlink is the caller's, and
// may be weaker.
//
// Until that second load, the reader's pointer may be to a node that has been freed. C11 makes even
// the value of such a pointer indeterminate (6.2.4), though compilers treat it as an address, and
// all hazard pointers rely on that: see WG14's paper N2369.
//
// Michael, "Hazard Pointers: Safe Memory Reclamation for Lock-Free Objects", 2004.
#include "hazard.h"

#include <assert.h>
#include <stdlib.h>

struct hazard_thread {
    alignas(CACHE_PAD) atomic_pointer slots[HAZARD_SLOTS]; // written by the owner, read by all
    atomic_bool taken;
    // The rest is the owner's alone, and apart from the line that scans keep pulling away.
    alignas(CACHE_PAD) struct retired *retired;
    size_t retired_count;
    void **hazards; // room for a copy of every slot in the domain
    struct hazard_domain *domain;
    struct retired *unprotected; // found in no slot, and about to be destroyed
    bool destroying;
};

struct hazard_domain {
    unsigned thread_count;
    size_t threshold;
    struct hazard_thread threads[];
};

void *hazard_protect(struct hazard_thread *self, unsigned slot, atomic_pointer *source)
{
    // Step 2: load the source and publish it in the slot. Make sure that the slot is visible, then
    // check that the source still holds that node. If it does not, start again.
    assert(slot < HAZARD_SLOTS);
    void *node = atomic_load_explicit(source, memory_order_relaxed);
    for (;;) {
        // Release: as in hazard_clear(), since this ends the protection of the slot's last node.
        atomic_store_explicit(&self->slots[slot], node, memory_order_release);
        // Pairs with the fence in copy_hazards(): see the top of the file.
        atomic_thread_fence(memory_order_seq_cst);
        // Acquire: pairs with the release that linked the node. It belongs on this load and not the
        // first, since in between the node may have been freed and its address used for another.
        void *now = atomic_load_explicit(source, memory_order_acquire);
        if (now == node)
            return now;
        node = now;
    }
}

void hazard_clear(struct hazard_thread *self, unsigned slot)
{
    // Step 2: empty the slot.
    assert(slot < HAZARD_SLOTS);
    // Release: pairs with the acquire in copy_hazards(), so that our reads come before the free.
    atomic_store_explicit(&self->slots[slot], NULL, memory_order_release);
}

// Copies the slots that are in use, of all threads, to `hazards`. Returns how many there are.
static size_t copy_hazards(struct hazard_domain *domain, void **hazards)
{
    // Step 1: the caller has just unlinked some nodes. This is its side of Dekker's pattern.
    size_t count = 0;
    // Pairs with the fence in hazard_protect(): see the top of the file.
    atomic_thread_fence(memory_order_seq_cst);
    for (unsigned i = 0; i < domain->thread_count; i++) {
        for (unsigned slot = 0; slot < HAZARD_SLOTS; slot++) {
            // Acquire: pairs with the releases in hazard_clear() and hazard_protect().
            void *node =
                atomic_load_explicit(&domain->threads[i].slots[slot], memory_order_acquire);
            if (node)
                hazards[count++] = node;
        }
    }
    return count;
}

static bool is_among(const void *node, void *const *hazards, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (hazards[i] == node)
            return true;
    return false;
}

// A `destroy` may retire another node, and so start a scan inside this one. The inner scan leaves
// its nodes to the loop here, or freeing a long list would overflow the stack.
static void destroy_unprotected(struct hazard_thread *self)
{
    if (self->destroying)
        return;
    self->destroying = true;
    destroy_until_empty(&self->unprotected);
    self->destroying = false;
}

void hazard_scan(struct hazard_thread *self)
{
    // Step 1: copy the hazards to self->hazards. Move each node of self->retired that is not among
    // them to self->unprotected, and keep retired_count right. Then call destroy_unprotected().
    size_t count = copy_hazards(self->domain, self->hazards);
    struct retired **link = &self->retired;
    while (*link) {
        struct retired *node = *link;
        if (is_among(node, self->hazards, count)) {
            link = &node->next;
            continue;
        }
        *link = node->next;
        self->retired_count--;
        node->next = self->unprotected;
        self->unprotected = node;
    }
    destroy_unprotected(self);
}

void hazard_retire(struct hazard_thread *self, struct retired *node,
                   void (*destroy)(struct retired *))
{
    // Step 1: put the node on self->retired, and scan if the domain's threshold has been reached.
    *node = (struct retired){.next = self->retired, .destroy = destroy};
    self->retired = node;
    if (++self->retired_count >= self->domain->threshold)
        hazard_scan(self);
}

struct hazard_thread *hazard_join(struct hazard_domain *domain)
{
    for (unsigned i = 0; i < domain->thread_count; i++)
        // Acquire: pairs with the release in hazard_leave(), whose retired nodes we inherit.
        if (!atomic_exchange_explicit(&domain->threads[i].taken, true, memory_order_acquire))
            return &domain->threads[i];
    return NULL;
}

void hazard_leave(struct hazard_thread *self)
{
    assert(atomic_load_explicit(&self->taken, memory_order_relaxed) &&
           "the thread has left already");
    for (unsigned slot = 0; slot < HAZARD_SLOTS; slot++)
        hazard_clear(self, slot);
    hazard_scan(self);
    // Release: pairs with the acquire in hazard_join().
    atomic_store_explicit(&self->taken, false, memory_order_release);
}

struct hazard_domain *hazard_domain_create(unsigned threads, size_t threshold)
{
    struct hazard_domain *domain =
        aligned_alloc(CACHE_PAD, sizeof *domain + threads * sizeof(struct hazard_thread));
    if (!domain)
        return NULL;
    *domain = (struct hazard_domain){.threshold = threshold};
    for (; domain->thread_count < threads; domain->thread_count++) {
        void **hazards = calloc(threads, HAZARD_SLOTS * sizeof *hazards);
        if (!hazards) {
            hazard_domain_destroy(domain);
            return NULL;
        }
        domain->threads[domain->thread_count] =
            (struct hazard_thread){.hazards = hazards, .domain = domain};
    }
    return domain;
}

void hazard_domain_destroy(struct hazard_domain *domain)
{
    // A `destroy` may retire more nodes, with any of the handles.
    for (size_t destroyed = 1; destroyed > 0;) {
        destroyed = 0;
        for (unsigned i = 0; i < domain->thread_count; i++)
            destroyed += destroy_until_empty(&domain->threads[i].retired);
    }
    for (unsigned i = 0; i < domain->thread_count; i++)
        free(domain->threads[i].hazards);
    free(domain);
}
