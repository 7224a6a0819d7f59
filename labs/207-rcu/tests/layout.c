// Tells the tests where the private fields are that they look at. EXERCISE is the code under test.
// If a field is missing, the compiler quotes its line, and so shows the learner the comment there.
#include EXERCISE // NOLINT(bugprone-suspicious-include)

#include <stddef.h>

const size_t place_of_period =
    offsetof(struct rcu_domain, period); // the tests use this field, so keep its name
const size_t place_of_reading_since =
    offsetof(struct rcu_thread, reading_since); // the tests use this field, so keep its name
