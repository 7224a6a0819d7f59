#include "lockfree/testing/field.hpp"
#include "lockfree/testing/free_list.hpp"
#include "testing/catch.hpp"
#include "wide.hpp"

extern "C" const size_t place_of_top; // from layout.c

TEST_CASE("the last node in is the first out", "[step2]")
{
    check_last_in_first_out(FREE_LIST());
}

TEST_CASE("the tag does not wrap round early", "[step2]")
{
    stack *nodes = stack_create(2);
    const uint64_t &top = field_at<uint64_t>(nodes, place_of_top);
    uint64_t first = top;
    int rounds = 0;
    do
        stack_push(nodes, stack_pop(nodes));
    while (top != first && ++rounds < 1 << 17);
    stack_destroy(nodes);
    EXPECT(rounds == 1 << 17,
           "The tag should count through all its 32 bits. The first top was back after "
               << rounds + 1 << " pops and as many pushes.");
}

TEST_CASE("a long stack gives each of its nodes once", "[step2]")
{
    check_many_nodes(FREE_LIST());
}

TEST_CASE("real threads lose no node", "[step2]")
{
    stress_free_list(FREE_LIST());
}

TEST_CASE("real threads lose no node of the wide stack")
{
    check_last_in_first_out(FREE_LIST(wide_));
    stress_free_list(FREE_LIST(wide_));
}

TEST_CASE("a stack may be made with no nodes")
{
    check_no_nodes(FREE_LIST());
    check_no_nodes(FREE_LIST(wide_));
}
