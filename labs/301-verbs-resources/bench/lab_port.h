// The port that a lab's program uses: opened as its options say, and described in its output.
#pragma once

#include "measure/options.h"
#include "setup.h"

extern struct port lab_port;

// Exits with the reason if it cannot. It says which it chose, unless `quietly`.
void lab_port_open(const struct options *options, bool quietly);
void lab_port_close(void);
