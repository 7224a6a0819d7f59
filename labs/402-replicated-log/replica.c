#include "replica.h"

#include "qp_states.h"
#include "rdma/deadline.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

enum { LOOK_AT_CHANNEL_MS = 200 };

uint64_t *receipt_of(struct connection *connection)
{
    return (uint64_t *)(connection->resources.buffer + connection->settings.buffer_size) - 1;
}

static int check_common_part(struct channel *channel, const struct log_file *file, uint64_t size,
                             char reason[REASON_SIZE])
{
    uint64_t mine = 0;
    struct record record;
    for (uint64_t offset = LOG_START; offset < size; offset += record_size(&record)) {
        int error = log_file_read(file->fd, offset, &record, reason);
        if (error)
            return error;
        mine = crc32(mine, (const Bytef *)&record.checksum, sizeof record.checksum);
    }
    uint64_t theirs = mine;
    int error = channel_exchange(channel, &theirs, sizeof theirs, reason);
    if (!error && theirs != mine)
        return FAIL_WITH(reason, EPROTO,
                         "the two logs have different histories; neither is changed");
    return error;
}

// Batch by batch, so that a power cut in the middle of this also tears only the last.
static int send_rest(struct channel *channel, const struct log_file *file, uint64_t offset,
                     char *batch, char reason[REASON_SIZE])
{
    int error = 0;
    while (!error && offset < file->size) {
        uint32_t size = 0;
        struct record record;
        while (offset < file->size && !(error = log_file_read(file->fd, offset, &record, reason)) &&
               (size == 0 || record.number != record.batch_first) &&
               size + record_size(&record) <= BATCH_MOST_BYTES) {
            memcpy(batch + size, &record, record_size(&record));
            size += (uint32_t)record_size(&record);
            offset += record_size(&record);
        }
        if (!error && !(error = channel_swap(channel, &(uint32_t){size}, 0, reason)))
            error = channel_send(channel, batch, size, reason);
    }
    return error;
}

static int receive_rest(struct channel *channel, struct log_file *file, uint64_t end, char *batch,
                        char reason[REASON_SIZE])
{
    int error = 0;
    while (!error && file->size < end) {
        uint32_t size = 0;
        if (!(error = channel_swap(channel, &size, BATCH_MOST_BYTES, reason)) &&
            !(error = channel_receive(channel, batch, size, reason)))
            error = log_file_append(file, batch, size, reason);
    }
    return error;
}

// Neither side is ever cut back to the other, whose disk may be a new one.
static int catch_up(struct channel *channel, struct log_file *file, char *batch,
                    char reason[REASON_SIZE])
{
    uint64_t theirs = file->size;
    int error = channel_exchange(channel, &theirs, sizeof theirs, reason);
    if (error || (error = check_common_part(channel, file, MIN(theirs, file->size), reason)))
        return error;
    if (theirs < LOG_START)
        return FAIL_WITH(reason, EPROTO, "the other end is not a log");
    return theirs < file->size ? send_rest(channel, file, theirs, batch, reason)
                               : receive_rest(channel, file, theirs, batch, reason);
}

int replica_connect(struct connection *connection, const struct port *port, struct channel *channel,
                    struct log_file *file, bool is_backup)
{
    struct qp_settings settings = qp_defaults();
    settings.buffer_size = (is_backup ? 1U : BATCH_BUFFERS) * BATCH_MOST_BYTES + sizeof(uint64_t);
    settings.access |= is_backup ? access_for(PEER_WRITES) : 0;
    settings.timeout = 16; // 268 ms, seven times over
    settings.retry_count = settings.rnr_retry = 6;
    int error = connection_create(connection, port, settings);
    if (error ||
        (error = catch_up(channel, file, connection->resources.buffer, connection->reason)) ||
        (error = qp_to_init(connection)) ||
        (is_backup && (error = post_receive(connection, 0, NULL, 0))))
        return error;
    return connection_establish(connection, channel);
}

// An idle primary is no error. One that has lost its power closes nothing, and keep-alives find
// that.
static int wait_for_batch(struct connection *connection, struct channel *channel,
                          struct ibv_wc *completion)
{
    connection->patience_ms = LOOK_AT_CHANNEL_MS;
    int error;
    bool gone = false;
    while ((error = wait_sleeping(connection, connection->resources.receive_completions,
                                  completion)) == -ETIMEDOUT &&
           !gone)
        gone = becomes_readable(channel->fd, deadline_in(0)); // and a last look, for its goodbye
    connection->patience_ms = PATIENCE_MS;
    if (error == -ETIMEDOUT)
        return FAIL_WITH(connection->reason, ECONNRESET, "the primary has gone");
    return error;
}

int backup_serve(struct connection *connection, struct channel *channel, struct log_file *file)
{
    setsockopt(channel->fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(channel->fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){10}, sizeof(int));
    setsockopt(channel->fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){2}, sizeof(int));
    for (;;) {
        struct ibv_wc completion;
        int error = wait_for_batch(connection, channel, &completion);
        if (error || completion.byte_len == 0)
            return error;
        char cause[REASON_SIZE];
        int failure = log_file_append(file, connection->resources.buffer,
                                      MIN(completion.byte_len, BATCH_MOST_BYTES), cause);
        // The receipt also hands our buffer back, so the next receive is posted first.
        struct piece receipt = {(char *)receipt_of(connection), sizeof(uint64_t)};
        *receipt_of(connection) = failure ? 0 : file->size;
        if (!(error = post_receive(connection, 0, NULL, 0)) &&
            !(error = post_send(connection, 0, &receipt, 1)))
            error = wait_sleeping(connection, connection->resources.send_completions, &completion);
        if (failure)
            return FAIL_WITH(connection->reason, -failure, "%s", cause);
        if (error)
            return error;
    }
}
