// The program as one node of a log in a named file, for power_cut.py and for trying by hand.
#pragma once

#include <stdbool.h>

bool is_node_command(const char *word);
int node_main(int argc, char **argv);
