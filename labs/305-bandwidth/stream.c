// SOLUTION to lab 305. To write it yourself first, run: ./lab start 305

// A stream of writes, and four ways to make each cheaper, beside the connection's path MTU:
//
//     depth         keep many in flight, so that the round trips overlap
//     chain         post several in one call, which rings the device's doorbell once
//     signal_every  ask for one completion in N
//     is_inline     copy small data into the request, which saves the device a fetch
//
// Why one completion in N is enough: a send queue completes in order, so the completion of request
// i says that all before it have completed too. Until then their buffers are the device's, and so
// are their places in the send queue.
#include "stream.h"

#include "rdma/spin.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum { REAP_BATCH = 16 };

int stream_post(struct connection *connection, struct stream *stream, uint32_t length)
{
    // Step 1: make a list of `length` write requests, linked by `next`, starting with message
    // stream->posted. Give each IBV_SEND_SIGNALED and IBV_SEND_INLINE as `struct stream` says. The
    // peer's buffer is connection->theirs, as in lab 304. Post the list, and count it in `posted`
    // and `posts`.
    struct ibv_send_wr requests[MAX_CHAIN], *refused;
    struct ibv_sge entries[MAX_CHAIN]; // one each: the library reads them only at the end
    const struct ibv_mr *region = connection->resources.region;
    for (uint32_t link = 0; link < length; link++) {
        uint32_t index = stream->posted + link;
        uint64_t offset = (uint64_t)index * stream->size;
        bool signalled = (index + 1) % stream->signal_every == 0 || index + 1 == stream->count;
        entries[link] =
            (struct ibv_sge){(uintptr_t)region->addr + offset, stream->size, region->lkey};
        requests[link] = (struct ibv_send_wr){
            .wr_id = index,
            .next = link + 1 < length ? &requests[link + 1] : NULL,
            .sg_list = &entries[link],
            .num_sge = 1,
            .opcode = IBV_WR_RDMA_WRITE,
            .send_flags =
                (signalled ? IBV_SEND_SIGNALED : 0) | (stream->is_inline ? IBV_SEND_INLINE : 0),
            .wr.rdma = {connection->theirs.address + offset, connection->theirs.rkey},
        };
    }
    int error = ibv_post_send(connection->qp, requests, &refused);
    if (error) // those before `refused` are on their way all the same
        return FAIL_WITH(connection->reason, error, "cannot post a write: %s", strerror(error));
    stream->posted += length;
    stream->posts++;
    return 0;
}

int stream_reap(struct connection *connection, struct stream *stream)
{
    // Step 2: poll for up to REAP_BATCH completions at once, until some come, or fail with
    // ETIMEDOUT as in lab 303. Check each, and bring `completed` and `completions` up to date.
    struct ibv_wc found[REAP_BATCH];
    struct spin spin = {.patience_ms = connection->patience_ms};
    int count;
    while ((count = ibv_poll_cq(connection->resources.send_completions, REAP_BATCH, found)) == 0)
        if (!spin_again(&spin))
            return FAIL_WITH(connection->reason, ETIMEDOUT, "write %u did not complete in %g s",
                             stream->completed, connection->patience_ms / 1e3);
    if (count < 0)
        return FAIL_WITH(connection->reason, EIO, "cannot poll the completion queue");
    for (int i = 0; i < count; i++) {
        if (found[i].status != IBV_WC_SUCCESS)
            return FAIL_WITH(connection->reason, EIO, "write %u failed: %s",
                             (unsigned)found[i].wr_id, ibv_wc_status_str(found[i].status));
        stream->completed = (uint32_t)found[i].wr_id + 1;
        stream->completions++;
    }
    return 0;
}

static int check_stream(struct connection *connection, const struct stream *stream)
{
    const struct qp_settings *settings = &connection->settings;
    uint64_t bytes = (uint64_t)stream->count * stream->size;
    const char *fault = NULL;
    if (stream->size == 0 || bytes > MIN(settings->buffer_size, connection->theirs.length))
        fault = "its messages are empty, or do not fit both buffers";
    else if (stream->depth > settings->send_depth)
        fault = "it is deeper than the send queue";
    else if (stream->is_inline && stream->size > settings->max_inline)
        fault = "its messages are too long to go inline";
    else if (stream->chain < 1 || stream->chain > MAX_CHAIN || stream->signal_every < 1)
        fault = "a chain has 1 to 64 requests, and signal_every is at least 1";
    // Up to signal_every - 1 requests may be in the queue with no completion to come. A whole chain
    // has to fit behind them.
    else if ((uint64_t)stream->signal_every - 1 + stream->chain > stream->depth)
        fault = "it could fill the queue with requests that ask for no completion";
    return fault ? FAIL_WITH(connection->reason, EINVAL, "this stream cannot be sent: %s", fault)
                 : 0;
}

int stream_write(struct connection *connection, struct stream *stream)
{
    // Step 3: after check_stream(), post a chain whenever the depth leaves room for it, and
    // otherwise reap.
    int error = check_stream(connection, stream);
    while (!error && stream->completed < stream->count) {
        uint32_t length = MIN(stream->chain, stream->count - stream->posted);
        uint32_t room = stream->depth - (stream->posted - stream->completed);
        error = length > 0 && length <= room ? stream_post(connection, stream, length)
                                             : stream_reap(connection, stream);
    }
    return error;
}
