// A stream in a program's trial. Each message has its own place in both buffers, so the server can
// check every one afterwards, off the clock.
#pragma once

#include "302-qp-states/bench/session.h"
#include "stream.h"

// Sizes the buffer and the queue for `stream`, and gives each end the least rights.
void stream_settings(struct qp_settings *settings, const struct stream *stream);

// The client's part adds to session->timed_ns. Between the two, the ends must meet.
int stream_fill_and_write(struct session *session, struct stream *stream);
int stream_verify(struct session *session, const struct stream *stream);
