#include "workload.h"

#include "measure/shuffle.h"

#include <string.h>

enum { CONNECTIONS = 32, LOADING_SECONDS = 60 };

const struct metric metric_hit_rate = {"hit_rate", "%"};

struct operation loading_operation(unsigned number)
{
    struct operation operation = {true, number % 10 != 9, {'k', 'e', 'y', ':'}};
    for (int i = KEY_SIZE - 1; i >= KEY_SIZE - 4; i--, number /= 10)
        operation.key[i] = (char)('0' + number % 10);
    for (int i = 0; i < VALUE_SIZE; i += KEY_SIZE)
        memcpy(&operation.value[i], operation.key, KEY_SIZE);
    return operation;
}

struct operation next_operation(struct workload *workload)
{
    unsigned number = (unsigned)(scramble(workload->random++) % KEYS);
    bool is_set = ++workload->requests % (workload->gets_per_set + 1) == 0;
    struct operation operation =
        loading_operation(is_set && number % 10 == 9 ? number - 1 : number);
    operation.is_set = is_set;
    workload->gets += !is_set;
    workload->hits += !is_set && operation.is_loaded;
    return operation;
}

#define PUT(at, text) mempcpy(at, text, sizeof(text) - 1)

static void *put_value(void *at, const struct operation *operation)
{
    return PUT(mempcpy(PUT(at, "$32\r\n"), operation->value, VALUE_SIZE), "\r\n");
}

static void add(struct exchange *exchange, const struct operation *operation)
{
    char *request = exchange->request + exchange->request_size;
    char *reply = exchange->reply + exchange->reply_size;
    request = operation->is_set ? PUT(request, "*3\r\n$3\r\nSET\r\n$8\r\n")
                                : PUT(request, "*2\r\n$3\r\nGET\r\n$8\r\n");
    request = PUT(mempcpy(request, operation->key, KEY_SIZE), "\r\n");
    if (operation->is_set) {
        request = put_value(request, operation);
        reply = PUT(reply, "+OK\r\n");
    } else {
        reply = operation->is_loaded ? put_value(reply, operation) : PUT(reply, "$-1\r\n");
    }
    exchange->request_size = (size_t)(request - exchange->request);
    exchange->reply_size = (size_t)(reply - exchange->reply);
}

static unsigned compose_loading(void *context, struct exchange *exchange)
{
    unsigned *next = context, count = 0;
    exchange->request_size = exchange->reply_size = 0;
    while (count < MOST_PIPELINED && *next < KEYS) {
        struct operation operation = loading_operation((*next)++);
        if (operation.is_loaded)
            add(exchange, &operation);
        count += operation.is_loaded;
    }
    return count;
}

static unsigned compose(void *context, struct exchange *exchange)
{
    struct workload *workload = context;
    exchange->request_size = exchange->reply_size = 0;
    for (unsigned i = 0; i < workload->pipelined; i++) {
        struct operation operation = next_operation(workload);
        add(exchange, &operation);
    }
    return workload->pipelined;
}

enum verdict workload_measure(struct trial *trial, uint16_t port, pid_t server,
                              unsigned gets_per_set)
{
    uint64_t requests;
    struct load loading = {port, 4, compose_loading, &(unsigned){0}, server};
    if (load_measure(trial, &loading, LOADING_SECONDS, &requests) != MEASURED)
        return FAILED;
    struct workload workload = {gets_per_set, (unsigned)trial->x, trial->seed};
    struct load load = {port, CONNECTIONS, compose, &workload, server};
    enum verdict verdict = load_measure(trial, &load, trial->seconds, &requests);
    trial_report(trial, &metric_hit_rate, 100 * (double)workload.hits / (double)workload.gets);
    return verdict;
}
