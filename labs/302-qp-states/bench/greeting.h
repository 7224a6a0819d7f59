// A first message, to show that a connection works. Lab 303 explains the calls.
#pragma once

#include "connection.h"

// The receiver posts a receive, which it may do from INIT on, and later waits for the message.
int greeting_expect(struct connection *connection);
int greeting_receive(struct connection *connection, uint32_t length);

// Returns when the peer's device has acknowledged it.
int greeting_send(struct connection *connection, uint32_t length);
