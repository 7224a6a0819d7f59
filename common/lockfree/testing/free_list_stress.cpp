#include "lockfree/testing/crowd.hpp"
#include "lockfree/testing/free_list.hpp"
#include "testing/catch.hpp"

#include <algorithm>

#include <set>

void check_last_in_first_out(const FreeList &list)
{
    stack *nodes = list.create(3);
    node *a = list.pop(nodes), *b = list.pop(nodes), *c = list.pop(nodes);
    EXPECT((std::set<node *>{a, b, c, nullptr}.size() == 4),
           "Three calls of stack_pop() should give three nodes.");
    EXPECT(!list.pop(nodes), "stack_pop() should give NULL for an empty stack.");
    for (node *each : {b, a, c})
        list.push(nodes, each);
    for (node *each : {c, a, b, static_cast<node *>(nullptr)})
        EXPECT((list.pop(nodes) == each), "stack_push() should put its node on top, above the "
                                          "others, where stack_pop() finds it first.");
    list.destroy(nodes);
}

void check_no_nodes(const FreeList &list)
{
    stack *nodes = list.create(0);
    EXPECT(!list.pop(nodes), "stack_pop() should give NULL for a stack with no nodes.");
    list.destroy(nodes);
}

void stress_free_list(const FreeList &list)
{
    const unsigned total = CROWD + 1, rounds = 10000; // so few that the stack is often empty
    stack *nodes = list.create(total);
    std::atomic<uint64_t> loans{0};
    in_a_crowd([&](unsigned) {
        uint64_t mine = 0;
        for (unsigned round = 0; round < rounds; round++) {
            for (node *each : {list.pop(nodes), list.pop(nodes)}) {
                if (!each)
                    continue;
                ++*list.value(each); // a plain write, for ThreadSanitizer to judge
                mine++;
                list.push(nodes, each);
            }
        }
        loans += mine;
    });

    std::set<node *> found;
    uint64_t counted = 0;
    while (node *each = list.pop(nodes)) {
        EXPECT(found.insert(each).second,
               "No node should be on the stack twice. Can stack_pop() or stack_push() succeed with "
               "a `next` that is out of date?");
        counted += *list.value(each);
    }
    EXPECT(found.size() == total,
           "Every node should be back on the stack. Can stack_push() return with its node left out "
           "for good, or stack_pop() unlink more than one?");
    EXPECT(counted == loans, "Each node should have had one owner at a time. Can stack_pop() give "
                             "one node to two threads?");
    list.destroy(nodes);
}

void check_many_nodes(const FreeList &list)
{
    constexpr size_t NODES = 70000;
    stack *nodes = list.create(NODES);
    std::vector<node *> held(NODES);
    size_t fewest = NODES;
    for (int lap = 0; lap < 2 && fewest == NODES; lap++) {
        for (node *&each : held)
            each = list.pop(nodes);
        std::sort(held.begin(), held.end());
        fewest = size_t(std::unique(held.begin(), held.end()) - held.begin()) - !held[0];
        for (size_t i = 0; fewest == NODES && i < NODES; i++)
            list.push(nodes, held[i]);
    }
    list.destroy(nodes);
    EXPECT(fewest == NODES, "Each of 70,000 nodes should come off once. Is an index cut short in "
                            "stack_pop() or stack_push()?");
}
