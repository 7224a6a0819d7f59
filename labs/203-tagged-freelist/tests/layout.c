// Tells the tests where the private fields are that they look at. EXERCISE is the code under test.
#include EXERCISE // NOLINT(bugprone-suspicious-include)

#include "testing/layout.h"

const size_t place_of_top = PLACE_OF(struct stack, top, 0);
const size_t size_of_node = sizeof(struct node);
