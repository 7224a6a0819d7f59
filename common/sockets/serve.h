// The life of a server, from the port that it is given to the signal that stops it.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { DEFAULT_SERVE_PORT = 18520 };

// The port of `example [PORT]`. Any other arguments end the program.
uint16_t serve_port_from(int argc, char **argv);

// Returns the listener, or ends the program with the reason. It blocks SIGINT and SIGTERM, so call
// it before starting any thread.
int serve_begin(uint16_t *port);

// Says where the server listens, and returns when one of those signals has come.
void serve_until_signal(uint16_t port);

#ifdef __cplusplus
}
#endif
