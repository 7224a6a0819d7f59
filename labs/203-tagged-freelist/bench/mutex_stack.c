// The free list behind a mutex, to compare with.
#define STACK_PREFIX mutex
#include "lockfree/prefixed_free_list.h"

#include <pthread.h>
#include <stdlib.h>

struct node {
    alignas(CACHE_PAD) struct node *next;
    uint64_t value;
};

struct stack {
    pthread_mutex_t lock;
    struct node *top;
    struct node nodes[];
};

struct node *stack_pop(struct stack *stack)
{
    pthread_mutex_lock(&stack->lock);
    struct node *top = stack->top;
    if (top)
        stack->top = top->next;
    pthread_mutex_unlock(&stack->lock);
    return top;
}

void stack_push(struct stack *stack, struct node *node)
{
    pthread_mutex_lock(&stack->lock);
    node->next = stack->top;
    stack->top = node;
    pthread_mutex_unlock(&stack->lock);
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
    *stack = (struct stack){.lock = PTHREAD_MUTEX_INITIALIZER};
    while (count-- > 0) {
        stack->nodes[count].value = 0;
        stack_push(stack, &stack->nodes[count]);
    }
    return stack;
}

void stack_destroy(struct stack *stack)
{
    pthread_mutex_destroy(&stack->lock);
    free(stack);
}
