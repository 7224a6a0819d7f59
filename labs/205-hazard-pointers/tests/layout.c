// Tells the tests where the private fields are that they look at. EXERCISE is the code under test.
#include EXERCISE // NOLINT(bugprone-suspicious-include)

#include "testing/layout.h"

const size_t place_of_slots = PLACE_OF(struct hazard_thread, slots, 0);
const size_t place_of_taken = PLACE_OF(struct hazard_thread, taken, HAZARD_SLOTS * sizeof(void *));
