// The stack of lab 202 between a pin and an unpin. While a pop is pinned, no node that it has seen
// can be freed, so no address can come back, so there is no ABA.
#include "stack.h"

#include <stdlib.h>

struct node {
    struct retired retired;
    struct node *next; // plain: it never changes once the node is linked
    uint64_t value;
};

struct stack {
    atomic_pointer top;
};

static void free_node(struct retired *node)
{
    free(node);
}

bool stack_pop(struct stack *stack, struct epoch_thread *self, uint64_t *value)
{
    epoch_pin(self);
    // Acquire: pairs with the release in stack_push(), so that we see the node's fields.
    void *top = atomic_load_explicit(&stack->top, memory_order_acquire);
    // Acquire on failure: as above, for the top that it found. A model checker cannot see why
    // success needs it too: C11 does not let failure have the stronger order.
    while (top &&
           !atomic_compare_exchange_weak_explicit(&stack->top, &top, ((struct node *)top)->next,
                                                  memory_order_acquire, memory_order_acquire))
        continue;
    epoch_unpin(self);
    struct node *node = top;
    if (!node)
        return false;
    *value = node->value; // safe without the pin: only we will retire it
    epoch_retire(self, &node->retired, free_node);
    return true;
}

bool stack_push(struct stack *stack, uint64_t value)
{
    struct node *node = malloc(sizeof *node);
    if (!node)
        return false;
    node->value = value;
    // No pin: a push never looks inside the old top.
    // So `top` may have been freed meanwhile, and in C11 even comparing such a pointer is
    // undefined. Every lock-free stack does it, and compilers treat it as an address: see WG14's
    // paper N2369.
    void *top = atomic_load_explicit(&stack->top, memory_order_relaxed);
    do {
        node->next = top;
        // Release: pairs with the acquires in stack_pop().
    } while (!atomic_compare_exchange_weak_explicit(&stack->top, &top, node, memory_order_release,
                                                    memory_order_relaxed));
    return true;
}

struct stack *stack_create(void)
{
    return calloc(1, sizeof(struct stack));
}

void stack_destroy(struct stack *stack)
{
    for (struct node *node = stack->top, *next; node; node = next) {
        next = node->next;
        free(node);
    }
    free(stack);
}
