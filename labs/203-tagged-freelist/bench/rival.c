// The rival: Concurrency Kit's stack for many producers and consumers, inlined from its header.
#define STACK_PREFIX rival
#include "lockfree/prefixed_free_list.h"

#include <ck_stack.h>
#include <stdlib.h>

struct node {
    alignas(CACHE_PAD) ck_stack_entry_t entry;
    uint64_t value;
};

struct stack {
    ck_stack_t ck;
    struct node nodes[];
};

struct node *stack_pop(struct stack *stack)
{
    return (struct node *)ck_stack_pop_mpmc(&stack->ck);
}

void stack_push(struct stack *stack, struct node *node)
{
    ck_stack_push_mpmc(&stack->ck, &node->entry);
}

uint64_t *node_value(struct node *node)
{
    return &node->value;
}

struct stack *stack_create(uint32_t count)
{
    struct stack *stack = aligned_alloc(CACHE_PAD, sizeof *stack + count * sizeof(struct node));
    if (!stack)
        return NULL;
    ck_stack_init(&stack->ck);
    for (struct node *node = stack->nodes; node < stack->nodes + count; node++) {
        node->value = 0;
        stack_push(stack, node);
    }
    return stack;
}

void stack_destroy(struct stack *stack)
{
    free(stack);
}
