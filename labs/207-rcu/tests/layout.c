// Tells the tests where the private fields are that they look at. EXERCISE is the code under test.
#include EXERCISE // NOLINT(bugprone-suspicious-include)

#include "testing/layout.h"

const size_t place_of_period = PLACE_OF(struct rcu_domain, period, 0);
const size_t place_of_reading_since = PLACE_OF(struct rcu_thread, reading_since, 0);
