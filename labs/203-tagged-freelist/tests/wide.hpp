// The functions of wide_stack.c, for the tests.
#pragma once

#include "lockfree/testing/free_list.hpp"

extern "C" {
decltype(stack_create) wide_stack_create;
decltype(stack_destroy) wide_stack_destroy;
decltype(stack_pop) wide_stack_pop;
decltype(stack_push) wide_stack_push;
decltype(node_value) wide_node_value;
}
