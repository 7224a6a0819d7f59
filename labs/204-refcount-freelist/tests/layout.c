// Tells the tests how large a node is. EXERCISE is the code under test.
#include EXERCISE // NOLINT(bugprone-suspicious-include)

const size_t size_of_node = sizeof(struct node);
