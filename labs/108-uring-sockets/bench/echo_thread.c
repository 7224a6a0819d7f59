#include "echo_thread.h"

#include <errno.h>

static void *create_and_run(void *argument)
{
    struct echo_thread *self = argument;
    int error = self->create_error = self->server->create(&self->echo, &self->settings);
    sem_post(&self->created);
    if (!error)
        self->run_error = self->server->run(self->echo, &self->counts);
    return NULL;
}

int echo_thread_start(struct echo_thread *self)
{
    sem_init(&self->created, 0, 0);
    int error = pthread_create(&self->thread, NULL, create_and_run, self);
    if (error)
        return -error;
    while (sem_wait(&self->created) < 0)
        continue;
    if (self->create_error)
        pthread_join(self->thread, NULL);
    return self->create_error;
}

int echo_thread_stop(struct echo_thread *self)
{
    int error = self->server->stop(self->echo);
    // The thread may have ended by itself. If not, it has not been told, and cannot be waited for.
    if (error && pthread_tryjoin_np(self->thread, NULL) != 0)
        return error;
    if (!error)
        pthread_join(self->thread, NULL);
    self->server->destroy(self->echo);
    return self->run_error;
}

const char *echo_refusal(int error)
{
    switch (-error) {
    case EINVAL: return "this server needs Linux 6.1 or later";
    case ENOMEM: return "no locked memory is left for a ring; raise ulimit -l";
    case EPERM:
    case ENOSYS: return "io_uring is refused here; ./lab doctor says why";
    default: return NULL;
    }
}
