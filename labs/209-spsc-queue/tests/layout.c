// Tells the tests where the private fields are that they look at. EXERCISE is the code under test.
#include EXERCISE // NOLINT(bugprone-suspicious-include)

#include "testing/layout.h"

const size_t place_of_tail = PLACE_OF(struct ring, tail, 0);
const size_t place_of_head = PLACE_OF(struct ring, head, 128);
