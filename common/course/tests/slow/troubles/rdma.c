// Linked into one end of an RDMA program with --wrap. Every other poll() is interrupted, and
// $TROUBLE says what else happens:
//
//     dies, freezes    as soon as it is connected
//     outlives         once connected, it waits until the other end has done that, and then hurries
//     hurries          its clock runs fast from the start
//
// The two ends run in one folder, where the file "ended" appears when either has ended.
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

__typeof__(poll) __real_poll;
__typeof__(clock_gettime) __real_clock_gettime;
__typeof__(rdma_ack_cm_event) __real_rdma_ack_cm_event;
__typeof__(rdma_destroy_qp) __real_rdma_destroy_qp;
__typeof__(ibv_dereg_mr) __real_ibv_dereg_mr;

static bool is_alone;
static int stopped_queue_pairs;

static bool is(const char *trouble)
{
    const char *chosen = getenv("TROUBLE");
    return chosen && strcmp(chosen, trouble) == 0;
}

static int speed(void)
{
    return is("hurries") ? 2000 : is_alone ? 30 : 1;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = __real_clock_gettime(clock, now);
    long long nanoseconds = (long long)now->tv_nsec * speed();
    now->tv_sec = now->tv_sec * speed() + nanoseconds / 1000000000;
    now->tv_nsec = nanoseconds % 1000000000;
    return result;
}

int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    static unsigned calls;
    assert(timeout_ms >= 0 && "a wait has no deadline");
    errno = EINTR;
    return calls++ % 2 ? __real_poll(fds, count, timeout_ms / speed()) : -1;
}

int __wrap_rdma_ack_cm_event(struct rdma_cm_event *event)
{
    if (event->event != RDMA_CM_EVENT_ESTABLISHED)
        return __real_rdma_ack_cm_event(event);
    if (is("freezes")) {
        close(creat("frozen", 0600));
        while (access("ended", F_OK) < 0)
            usleep(10000);
    }
    if (is("dies") || is("freezes"))
        raise(SIGKILL);
    is_alone = is("outlives");
    while (is_alone && access("frozen", F_OK) < 0 && access("ended", F_OK) < 0)
        usleep(10000);
    return __real_rdma_ack_cm_event(event);
}

void __wrap_rdma_destroy_qp(struct rdma_cm_id *id)
{
    stopped_queue_pairs++;
    __real_rdma_destroy_qp(id);
}

int __wrap_ibv_dereg_mr(struct ibv_mr *region)
{
    assert(stopped_queue_pairs-- > 0 && "the NIC may still use the memory");
    return __real_ibv_dereg_mr(region);
}
