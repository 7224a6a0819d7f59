// A free list: a stack of nodes that threads borrow and give back.
//
// stack_push() and stack_pop() may run concurrently, in any number of threads. What a thread wrote
// to a node before it pushed is visible to the thread that pops that node.
#pragma once

#include "lockfree/shared.h"

#ifdef __cplusplus
extern "C" {
#endif

struct stack;
struct node;

// With `count` nodes on it, whose values are 0. NULL if there is no memory.
struct stack *stack_create(uint32_t count);

// Frees the nodes too, wherever they are.
void stack_destroy(struct stack *stack);

// NULL if the stack is empty. Otherwise the node is the caller's alone until it is pushed.
struct node *stack_pop(struct stack *stack);

// `node` came from stack_pop() on the same stack.
void stack_push(struct stack *stack, struct node *node);

// What the node carries: a stand-in for a buffer.
uint64_t *node_value(struct node *node);

#ifdef __cplusplus
}
#endif
