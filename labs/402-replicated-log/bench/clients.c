#include "clients.h"

#include "base/clock.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct flight {
    struct append append;
    uint64_t submitted_ns;
    char payload[PAYLOAD_SIZE];
    bool read_back;
};

struct client {
    const struct clients *all;
    unsigned number;
    pthread_t thread;
    struct log_client handle;
    struct flight flights[WINDOW];
    struct histogram latency;
    int error;
    char reason[REASON_SIZE];
};

static void submit(struct client *client, uint64_t count)
{
    struct flight *flight = &client->flights[count % WINDOW];
    int named = snprintf(flight->payload, PAYLOAD_SIZE, "%" PRIu64 "-%u-%" PRIu64 " ",
                         client->all->run, client->number, count);
    memset(flight->payload + named, (int)('a' + count % 26), (size_t)(PAYLOAD_SIZE - named));
    flight->append = (struct append){flight->payload, PAYLOAD_SIZE};
    flight->submitted_ns = now_ns();
    log_submit(&client->handle, &flight->append);
}

static void compare(void *context, const char *data, size_t length)
{
    struct flight *flight = context;
    flight->read_back = length == PAYLOAD_SIZE && memcmp(data, flight->payload, length) == 0;
}

static int finish(struct client *client, struct flight *flight)
{
    int error = log_wait(&flight->append);
    if (error)
        return FAIL_WITH(client->reason, -error, "%s", flight->append.reason);
    histogram_add(&client->latency, now_ns() - flight->submitted_ns);
    if (client->all->on_acknowledged)
        client->all->on_acknowledged(flight->append.number, flight->payload);
    error = log_read(&client->handle, flight->append.number, compare, flight, client->reason);
    return error || flight->read_back
               ? error
               : FAIL_WITH(client->reason, EILSEQ, "a record read back wrong");
}

static void *append_and_read(void *argument)
{
    struct client *client = argument;
    uint64_t submitted = 0, finished = 0;
    do {
        while (
            !client->error && submitted - finished < WINDOW &&
            (submitted == 0 || (submitted < client->all->most && now_ns() < client->all->end_ns)))
            submit(client, submitted++);
        if (finished == submitted)
            return NULL;
        int error = finish(client, &client->flights[finished++ % WINDOW]);
        client->error = client->error ? client->error : error;
    } while (true);
}

int clients_run(struct clients *clients, char reason[REASON_SIZE])
{
    struct client *each = calloc(CLIENTS, sizeof *each);
    for (unsigned i = 0; i < CLIENTS; i++) {
        if (!each || !log_join(clients->log, &each[i].handle))
            errx(EXIT_FAILURE, "no memory for a client");
        each[i].all = clients;
        each[i].number = i;
        if ((errno = pthread_create(&each[i].thread, NULL, append_and_read, &each[i])))
            err(EXIT_FAILURE, "cannot start a client");
    }
    int error = 0;
    for (struct client *client = each; client < each + CLIENTS; client++) {
        pthread_join(client->thread, NULL);
        log_leave(&client->handle);
        histogram_merge(&clients->latency, &client->latency);
        if (!error && client->error)
            error = FAIL_WITH(reason, -client->error, "%s", client->reason);
    }
    free(each);
    return error;
}
