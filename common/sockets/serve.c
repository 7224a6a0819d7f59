#include "sockets/serve.h"

#include "base/status.h"
#include "sockets/loopback.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint16_t serve_port_from(int argc, char **argv)
{
    if (argc < 2)
        return DEFAULT_SERVE_PORT;
    char *rest;
    long port = strtol(argv[1], &rest, 10);
    if (argc > 2 || rest == argv[1] || *rest || port < 0 || port > UINT16_MAX)
        errx(EXIT_USAGE, "usage: %s [PORT], from 0 for any that is free to 65535", argv[0]);
    return (uint16_t)port;
}

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

int serve_begin(uint16_t *port)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    int listener = listen_on_loopback(port);
    if (listener < 0)
        errx(EXIT_FAILURE, "cannot listen on 127.0.0.1:%u: %s; choose another port", *port,
             strerror(-listener));
    return listener;
}

void serve_until_signal(uint16_t port)
{
    printf("Listening on 127.0.0.1:%u\n", port);
    fflush(stdout);
    sigset_t signals = stop_signals();
    sigwait(&signals, &(int){0});
}
