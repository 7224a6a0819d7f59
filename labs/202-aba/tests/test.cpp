#include "lockfree/testing/free_list.hpp"
#include "testing/catch.hpp"

TEST_CASE("on one thread the broken stack passes for right")
{
    check_last_in_first_out(FREE_LIST());
}

TEST_CASE("a stack may be made with no nodes")
{
    check_no_nodes(FREE_LIST());
}
