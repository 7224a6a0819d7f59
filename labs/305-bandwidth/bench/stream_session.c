#include "stream_session.h"

#include "base/clock.h"
#include "rdma/payload.h"

void stream_settings(struct qp_settings *settings, const struct stream *stream)
{
    settings->buffer_size = stream->count * stream->size;
    settings->send_depth = stream->depth;
    settings->max_inline = stream->is_inline ? stream->size : 0;
    // The client's device only reads, which needs no right.
    settings->access = this_end.is_server ? IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE : 0;
}

static char *message(struct session *session, const struct stream *stream, uint32_t index)
{
    return session->connection.resources.buffer + (size_t)index * stream->size;
}

int stream_fill_and_write(struct session *session, struct stream *stream)
{
    for (uint32_t i = 0; i < stream->count; i++)
        payload_fill(message(session, stream, i), stream->size, session_payload(session, i));
    uint64_t start = now_ns();
    int error = stream_write(&session->connection, stream);
    session->timed_ns += now_ns() - start;
    return error;
}

int stream_verify(struct session *session, const struct stream *stream)
{
    int error = 0;
    for (uint32_t i = 0; i < stream->count && !error; i++)
        error = payload_await(message(session, stream, i), stream->size,
                              session_payload(session, i), session->connection.reason);
    return error;
}
