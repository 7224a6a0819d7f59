// Runs an echo server in a thread of its own.
#pragma once

#include "echo.h"

#include <pthread.h>
#include <semaphore.h>

struct echo_thread {
    const struct echo_server *server;
    struct echo_settings settings;
    struct echo_counts counts; // once it has stopped
    // Private.
    void *echo;
    int create_error, run_error;
    sem_t created;
    pthread_t thread;
};

// Each returns 0 or a negative errno.
int echo_thread_start(struct echo_thread *self);
int echo_thread_stop(struct echo_thread *self);

// If that error from echo_thread_start() is the machine's fault, says why; otherwise NULL.
const char *echo_refusal(int error);
