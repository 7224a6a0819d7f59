// The checks that every implementation of free_list.h must pass.
#pragma once

extern "C" {
#include "lockfree/free_list.h"
}
#include "explorer/explorer.hpp"

struct FreeList {
    decltype(stack_create) *create;
    decltype(stack_destroy) *destroy;
    decltype(stack_pop) *pop;
    decltype(stack_push) *push;
    decltype(node_value) *value;
    void (*prepare)(stack *) = nullptr; // called on each new stack in a scenario
    const char *fields = "top";         // for the explorer's table
};

#define FREE_LIST(prefix)                                                                          \
    FreeList                                                                                       \
    {                                                                                              \
        prefix##stack_create, prefix##stack_destroy, prefix##stack_pop, prefix##stack_push,        \
            prefix##node_value                                                                     \
    }

// For the explorer. Each script is one thread's words: "pop", or "push" for the node that
// it has held longest. Every node that is popped is read and written, and all are accounted
// for at the end.
struct FreeListScenario {
    FreeList list;
    uint32_t nodes;
    std::vector<std::string> scripts;

    std::string story() const;
    bool operator()() const; // whether a node was reused
};

void explore_free_list(explorer::Plan plan, const FreeListScenario &scenario);

// On one thread.
void check_last_in_first_out(const FreeList &list);
void check_no_nodes(const FreeList &list);
void check_many_nodes(const FreeList &list); // more than 16 bits can count

// On real threads.
void stress_free_list(const FreeList &list);
