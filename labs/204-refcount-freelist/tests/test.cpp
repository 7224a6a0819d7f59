#include "lockfree/testing/free_list.hpp"
#include "testing/catch.hpp"

TEST_CASE("the last node in is the first out", "[step2]")
{
    check_last_in_first_out(FREE_LIST());
}

TEST_CASE("real threads lose no node", "[step2]")
{
    stress_free_list(FREE_LIST());
}

TEST_CASE("a stack may be made with no nodes")
{
    check_no_nodes(FREE_LIST());
}
