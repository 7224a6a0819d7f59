// A private field of the code under test, such as one whose place the lab's layout.c has found.
#pragma once

#include <cstddef>

template <typename Type> Type &field_at(void *object, size_t place)
{
    return *reinterpret_cast<Type *>(static_cast<char *>(object) + place);
}
