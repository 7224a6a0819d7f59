#include "rdma/meeting.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LISTEN_PATIENCE_MS = 600 * 1000 };

void meeting_begin(struct meeting *meeting, const struct rdma_options *options, bool quietly)
{
    *meeting = (struct meeting){.is_server = options->listen};
    char reason[REASON_SIZE];
    const char *host = options->connect ? options->connect : LOOPBACK;
    uint16_t port = rdma_tcp_port(options);

    int listener = -1;
    if (options->listen) {
        must(listener = channel_listen(options->listen_address, &port, reason), reason);
        if (!quietly)
            warnx("listening on TCP port %u; run this program with --connect on the other host",
                  port);
    } else if (!options->connect) {
        port = 0;
        must(listener = channel_listen(LOOPBACK, &port, reason), reason);
        fflush(NULL);
        if ((meeting->forked_server = fork()) < 0)
            err(EXIT_FAILURE, "cannot start the other end");
        meeting->is_server = meeting->forked_server == 0;
        if (meeting->is_server)
            prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    must(meeting->is_server
             ? channel_accept(&meeting->channel, listener, LISTEN_PATIENCE_MS, reason)
             : channel_connect(&meeting->channel, host, port, PATIENCE_MS, reason),
         reason);
    if (listener >= 0)
        close(listener);
}

void meeting_end(struct meeting *meeting)
{
    int status = 0;
    if (meeting->forked_server > 0 && waitpid(meeting->forked_server, &status, 0) > 0 && status)
        errx(EXIT_FAILURE, "the server's side failed");
}
