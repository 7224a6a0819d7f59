// SOLUTION to lab 203. To write it yourself first, run: ./lab start 203

// A lock-free free list whose top is a node's index and a tag, in one 64-bit word.
//
// Why it is right: every change of the top also changes the tag. So a CAS that succeeds proves that
// nothing was pushed or popped since the top was loaded, and the `next` read in between still
// holds. That fails only if a thread sleeps through an exact multiple of 2^32 changes.
//
// A tag does not stop stack_pop() from reading a node that another thread has just taken. So nodes
// stay allocated, and `next` is used for nothing else, for as long as the stack exists.
//
// Treiber, "Systems Programming: Coping with Parallelism", 1986.
#include "lockfree/free_list.h"
#include "tag_width.h"

#include <assert.h>
#include <stdlib.h>

#define NO_NODE UINT32_MAX

struct node {
    // Atomic, since a slow stack_pop() may read it while the node's new owner writes it.
    alignas(CACHE_PAD) _Atomic uint32_t next; // an index, or NO_NODE
    uint64_t value;
};

struct stack {
    alignas(CACHE_PAD) _Atomic uint64_t top; // made by make_top()
    alignas(CACHE_PAD) struct node *nodes;
    uint32_t tag_mask;
};

static uint64_t make_top(const struct stack *stack, uint32_t index, uint32_t tag)
{
    return (uint64_t)(tag & stack->tag_mask) << 32 | index;
}

static uint32_t index_of(uint64_t top)
{
    return (uint32_t)top;
}

static uint32_t tag_of(uint64_t top)
{
    return (uint32_t)(top >> 32);
}

struct node *stack_pop(struct stack *stack)
{
    // Step 1: take the top node, or return NULL if its index is NO_NODE. The new top
    // gets a new tag.

    // Acquire: pairs with the release in stack_push(), so that `next` and the
    // value are the pusher's.
    uint64_t top = atomic_load_explicit(&stack->top, memory_order_acquire);
    while (index_of(top) != NO_NODE) {
        struct node *node = &stack->nodes[index_of(top)];
        uint32_t next = atomic_load_explicit(&node->next, memory_order_relaxed);
        // Acquire: as above, for the top that a failure finds. C11 does not let failure have the
        // stronger order, so success has it too.
        if (atomic_compare_exchange_weak_explicit(&stack->top, &top,
                                                  make_top(stack, next, tag_of(top) + 1),
                                                  memory_order_acquire, memory_order_acquire))
            return node;
    }
    return NULL;
}

void stack_push(struct stack *stack, struct node *node)
{
    // Step 2: make `node` the top, with a new tag. Its index is its place in stack->nodes.
    uint32_t index = (uint32_t)(node - stack->nodes);
    uint64_t top = atomic_load_explicit(&stack->top, memory_order_relaxed);
    do {
        atomic_store_explicit(&node->next, index_of(top), memory_order_relaxed);
        // Release: pairs with the acquires in stack_pop(), which then sees `next` and the value.
    } while (!atomic_compare_exchange_weak_explicit(&stack->top, &top,
                                                    make_top(stack, index, tag_of(top) + 1),
                                                    memory_order_release, memory_order_relaxed));
}

uint64_t *node_value(struct node *node)
{
    return &node->value;
}

struct stack *stack_create(uint32_t count)
{
    struct stack *stack = aligned_alloc(CACHE_PAD, sizeof *stack);
    struct node *nodes = aligned_alloc(CACHE_PAD, count * sizeof *nodes);
    if (!stack || !nodes) {
        free(stack);
        free(nodes);
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (struct node){.next = i + 1 < count ? i + 1 : NO_NODE};
    *stack = (struct stack){.top = count ? 0 : NO_NODE, .nodes = nodes, .tag_mask = UINT32_MAX};
    return stack;
}

void stack_narrow_tag(struct stack *stack, unsigned bits)
{
    assert(bits <= 32);
    stack->tag_mask = (uint32_t)((UINT64_C(1) << bits) - 1);
}

void stack_destroy(struct stack *stack)
{
    free(stack->nodes);
    free(stack);
}
