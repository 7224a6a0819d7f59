// Marks a part of a starter that is still to be written.
#pragma once

#include <stdio.h>
#include <stdlib.h>

// The arguments after `step` are things that the function will need. Naming them keeps the
// compiler from warning that they are unused.
static inline _Noreturn void TODO(int step, ...)
{
    fprintf(stderr, "step %d is not written yet\n", step);
    _Exit(EXIT_FAILURE);
}
