// The free list of stack.c with a whole pointer and a 64-bit tag, changed by one 16-byte CAS.
//
// Here only a pop changes the tag. That is enough, since a node cannot come back without one, and
// it lets a push use the cheaper 8-byte CAS on the pointer alone. C11 has no word on atomics that
// overlap, but x86-64 and arm64 keep them atomic with each other.
//
// gcc sends C11's 16-byte atomics to libatomic, which does not promise that they are lock-free. So
// this uses the older __sync builtin, which is a full barrier and never a lock: cmpxchg16b on
// x86-64 (with -mcx16), and on arm64 casp or a loop of ldxp and stxp.
#define STACK_PREFIX wide
#include "lockfree/prefixed_free_list.h"

#include <stdlib.h>

struct node {
    // Atomic, since a slow stack_pop() may read it while the node's new owner writes it.
    alignas(CACHE_PAD) _Atomic(struct node *) next;
    uint64_t value;
};

union top {
    struct {
        struct node *node;
        uint64_t tag;
    };
    unsigned __int128 both;
};

struct stack {
    alignas(CACHE_PAD) union top top;
    alignas(CACHE_PAD) struct node *nodes;
};

struct node *stack_pop(struct stack *stack)
{
    for (;;) {
        // Two loads, since one of 16 bytes may cost a CAS. The tag must come first: the CAS vouches
        // only for what was read after it. Acquire: pairs with the CAS that set this tag, so that
        // the node is no older than the tag.
        union top seen = {.tag = __atomic_load_n(&stack->top.tag, memory_order_acquire)};
        // Acquire: pairs with the release in stack_push(), so that `next` is the pusher's.
        seen.node = __atomic_load_n(&stack->top.node, memory_order_acquire);
        if (!seen.node)
            return NULL;
        union top wanted = {.node = atomic_load_explicit(&seen.node->next, memory_order_relaxed),
                            .tag = seen.tag + 1};
        if (__sync_bool_compare_and_swap(&stack->top.both, seen.both, wanted.both))
            return seen.node;
    }
}

void stack_push(struct stack *stack, struct node *node)
{
    struct node *top = __atomic_load_n(&stack->top.node, memory_order_relaxed);
    do {
        atomic_store_explicit(&node->next, top, memory_order_relaxed);
        // Release: pairs with the acquire of the node, and with the CAS, in stack_pop().
    } while (!__atomic_compare_exchange_n(&stack->top.node, &top, node, true, memory_order_release,
                                          memory_order_relaxed));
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
        nodes[i] = (struct node){.next = i + 1 < count ? &nodes[i + 1] : NULL};
    *stack = (struct stack){.top.node = count ? nodes : NULL, .nodes = nodes};
    return stack;
}

void stack_destroy(struct stack *stack)
{
    free(stack->nodes);
    free(stack);
}
