// Tells the tests where the private fields are that they look at. EXERCISE is the code under test.
#include EXERCISE // NOLINT(bugprone-suspicious-include)

#include "testing/layout.h"

const size_t place_of_epoch = PLACE_OF(struct epoch_domain, epoch, 0);
