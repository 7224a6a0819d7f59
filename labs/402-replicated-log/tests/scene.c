// A log with no writer and no file, for the explorer. It is in C, since the log's fields are
// atomic.
#include "scene.h"

#include "log_private.h"

#include <stdlib.h>

enum { RECORD_SIZE = offsetof(struct record, payload), RECORD_ROOM = sizeof(struct record) };

static struct batch *filled(struct log *log, unsigned number)
{
    struct batch *batch = &log->batches[number];
    *batch = (struct batch){.log = log, .bytes = log->own_memory, .size = RECORD_SIZE};
    batch->offset = LOG_START + number * RECORD_SIZE;
    return batch;
}

struct log *scene_open(void)
{
    struct log *log = calloc(1, sizeof *log);
    log->own_memory = calloc(1, RECORD_ROOM);
    log->epochs = epoch_domain_create(2, 1);
    log->self = epoch_join(log->epochs);
    index_add(log, 0, LOG_START);
    // In the last place, so that a reader comes past the next batch on its way there.
    log->recent[RECENT_BATCHES - 1] = filled(log, 0);
    log->committed = 1;
    return log;
}

void scene_show_next_batch(struct log *log)
{
    show_batch(log, filled(log, 1));
}

static void ignore(void *context, const char *data, size_t length)
{
    (void)context, (void)data, (void)length;
}

int scene_read_first_record(struct log *log)
{
    char reason[REASON_SIZE];
    struct log_client client = {log, .reader = epoch_join(log->epochs)};
    return log_read(&client, 0, ignore, NULL, reason);
}

void scene_close(struct log *log)
{
    epoch_domain_destroy(log->epochs);
    free(log->offsets);
    free(log->own_memory);
    free(log);
}
