// SOLUTION to lab 202. To write it yourself first, run: ./lab start 202

// Breaks the stack in stack.c on purpose, using nothing but its own functions.
#include "aba.h"

struct node *meddle_to_duplicate(struct stack *stack)
{
    // Step 1: pop and push so that the victim, if it is paused at the right moment, puts a node on
    // the stack that you are holding. Return that node.
    struct node *first = stack_pop(stack);
    struct node *second = stack_pop(stack);
    // The top is now what the victim saw, and what lay below it is not there any more.
    stack_push(stack, first);
    return second;
}

const char *aba_schedule(void)
{
    // Step 2: return the schedule in which step 1 works, such as "1221". Count the atomic
    // operations in stack.c. ./lab check shows what your schedule did.
    return "11"  // the victim loads the top, A, and A's next, B
           "222" // the meddler pops A: two loads and a CAS
           "222" // and pops B
           "222" // and pushes A: a load, a store and a CAS
           "1";  // the victim's CAS finds A, and installs B
}

struct node *meddle_to_lose(struct stack *stack)
{
    // Step 3: now make the victim cut a node off the stack, so that nobody has it. Hold nothing at
    // the end, and return NULL.
    struct node *first = stack_pop(stack);
    struct node *second = stack_pop(stack);
    struct node *third = stack_pop(stack); // NULL if the victim has been already
    // From the top: first, third, second. The victim goes from first straight to second.
    stack_push(stack, second);
    if (third)
        stack_push(stack, third);
    stack_push(stack, first);
    return NULL;
}
