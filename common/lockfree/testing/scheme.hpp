// The checks that every reclamation scheme must pass, on a box or with a container.
#pragma once

extern "C" {
#include "lockfree/scheme.h"
}
#include "explorer/explorer.hpp"

// A stack or a queue of values, whose threads have handles of some scheme.
struct Container {
    std::function<void *()> create;
    std::function<void(void *container)> destroy;
    std::function<bool(void *container, void *self, uint64_t value)> push;
    std::function<bool(void *container, void *self, uint64_t *value)> pop;
    bool is_fifo;
    const char *fields; // for the explorer's table
};

// A lab's stack, given its functions.
template <typename Stack, typename Thread>
Container container_of(Stack *(*create)(), void (*destroy)(Stack *),
                       bool (*push)(Stack *, uint64_t), bool (*pop)(Stack *, Thread *, uint64_t *))
{
    return {create,
            [=](void *it) { destroy(static_cast<Stack *>(it)); },
            [=](void *it, void *, uint64_t value) { return push(static_cast<Stack *>(it), value); },
            [=](void *it, void *self, uint64_t *value) {
                return pop(static_cast<Stack *>(it), static_cast<Thread *>(self), value);
            },
            false,
            "top"};
}

// For the explorer. Each script is one thread's words:
//   read, update   the box, or
//   push, pop      the container, which starts with `preloaded` values
//   leave, join    every thread starts with a handle
// Everything is reclaimed as soon as the scheme can, and all is accounted for at the end.
struct SchemeScenario {
    const scheme *reclaimer;
    void (*name_domain)(void *domain);
    void (*name_handle)(void *self, const char *label);
    std::vector<std::string> scripts;
    const Container *container = nullptr;
    unsigned preloaded = 0;

    std::string story() const;
    void operator()() const;
};

void explore_scheme(explorer::Plan plan, const SchemeScenario &scenario);

// For the messages: the functions that keep a reader's node alive, and those that see to it that a
// retired node is destroyed.
struct SchemeCalls {
    const char *protecting, *reclaiming;
};

// On real threads, which leave and join again now and then.
void stress_box(const scheme &reclaimer, SchemeCalls calls, unsigned rounds);
void stress_container(const scheme &reclaimer, SchemeCalls calls, const Container &container);
