// The echo server by completion: one system call submits all that is due and waits for what is
// done.
//
// Completions only change a connection's flags. tend() then compares the flags with what should be
// going on, so there is one place that starts requests, and one that frees a connection: when the
// kernel has no request left that names it.
#include "echo_uring.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { ENTRIES = 512 };

static void hang_up(struct echo *echo, struct connection *connection)
{
    echo->counts.system_calls++;
    close(connection->fd);
    TAILQ_REMOVE(&echo->connections, connection, link);
    free(connection);
    echo->accept_paused = false;
}

static void tend(struct echo *echo, struct connection *connection)
{
    connection->broken |= echo->stopping;
    connection->ended |= connection->broken;
    connection->cancelled &= connection->receiving;
    while (connection->broken && !connection->sending && connection->backlog.count > 0)
        backlog_give_back(&connection->backlog, &echo->pool);
    if (!connection->sending && connection->backlog.count > 0)
        start_send(echo, connection);

    bool wants_more = !connection->ended && connection->backlog.count < BACKLOG_LIMIT;
    if (wants_more && !connection->receiving) {
        if (echo->pool.lent > 0)
            start_receive(echo, connection);
        else
            echo->starving = true; // asking now would only bring -ENOBUFS, again and again
    } else if (!wants_more && connection->receiving && !connection->cancelled && !echo->stopping) {
        cancel_receive(echo, connection);
        connection->cancelled = true;
    } else if (connection->ended && !connection->receiving && !connection->sending) {
        hang_up(echo, connection);
    }
}

static void tend_all(struct echo *echo)
{
    echo->starving = false;
    for (struct connection *connection = TAILQ_FIRST(&echo->connections), *next; connection;
         connection = next) {
        next = TAILQ_NEXT(connection, link);
        tend(echo, connection);
    }
}

static void on_accept(struct echo *echo, const struct io_uring_cqe *cqe)
{
    if (!(cqe->flags & IORING_CQE_F_MORE))
        echo->accepting = false;
    if (cqe->res < 0) {
        // With no descriptor to spare, say, trying again at once would spin.
        echo->accept_paused = cqe->res != -ECONNABORTED;
        return;
    }
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(cqe->res);
        return;
    }
    connection->fd = cqe->res;
    TAILQ_INSERT_HEAD(&echo->connections, connection, link);
    tend(echo, connection);
}

static void start_tick(struct echo *echo)
{
    struct io_uring_sqe *sqe = next_entry(echo);
    io_uring_prep_timeout(sqe, &echo->patience, 0, 0);
    io_uring_sqe_set_data64(sqe, tag_of(TICK, NULL));
    echo->ticking = true;
    echo->returned_at_tick = echo->pool.returned;
}

// BACKLOG_LIMIT alone cannot protect the pool: a receive may fill many buffers before its cancel.
static void on_tick(struct echo *echo)
{
    echo->ticking = echo->accept_paused = false;
    if (echo->stopping || !echo->starving || echo->pool.returned != echo->returned_at_tick)
        return;
    struct connection *greediest = TAILQ_FIRST(&echo->connections);
    for (struct connection *other = greediest; other; other = TAILQ_NEXT(other, link))
        if (other->backlog.count > greediest->backlog.count)
            greediest = other;
    if (greediest && !greediest->broken) {
        greediest->broken = true;
        cancel_connection(echo, greediest);
        echo->counts.evictions++;
    }
}

static void on_completion(struct echo *echo, const struct io_uring_cqe *cqe)
{
    enum kind kind = cqe->user_data % KINDS;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the address back as a number
    struct connection *connection = (struct connection *)(uintptr_t)(cqe->user_data - kind);
    if (kind != STOP && !(cqe->flags & IORING_CQE_F_MORE))
        echo->in_flight--;
    if (cqe->flags & IORING_CQE_F_MORE)
        ++*(kind == ACCEPT ? &echo->counts.lasting_accepts : &echo->counts.lasting_receives);
    if (kind == RECEIVE) {
        echo->counts.shortages += cqe->res == -ENOBUFS;
        on_receive(echo, connection, cqe);
        if (cqe->res > 0) { // in a shortage, those that have waited longest are served first
            TAILQ_REMOVE(&echo->connections, connection, link);
            TAILQ_INSERT_TAIL(&echo->connections, connection, link);
        }
        tend(echo, connection);
    } else if (kind == SEND) {
        const struct buffer *buffer = connection->backlog.first;
        echo->counts.partial_sends += (unsigned)cqe->res < buffer->size - buffer->sent;
        on_send(echo, connection, cqe);
        tend(echo, connection);
    } else if (kind == ACCEPT) {
        on_accept(echo, cqe);
    } else if (kind == TICK) {
        on_tick(echo);
    } else if (kind == STOP) {
        echo->stopping = true;
        cancel_everything(echo);
        tend_all(echo);
    }
}

static int run(void *server, struct echo_counts *counts)
{
    struct echo *echo = server;
    while (!echo->stopping || echo->in_flight > 0) {
        if (echo->starving && echo->pool.lent > 0)
            tend_all(echo);
        if (!echo->stopping && !echo->accepting && !echo->accept_paused)
            start_accept(echo);
        if (!echo->stopping && !echo->ticking && (echo->starving || echo->accept_paused))
            start_tick(echo);
        echo_submit_and_wait(echo, 1);

        unsigned head, seen = 0;
        struct io_uring_cqe *cqe;
        io_uring_for_each_cqe(&echo->ring, head, cqe) {
            on_completion(echo, cqe);
            seen++;
        }
        io_uring_cq_advance(&echo->ring, seen);
    }
    *counts = echo->counts;
    return 0;
}

static int stop(void *server)
{
    return post_stop(&((struct echo *)server)->ring);
}

static void destroy(void *server)
{
    struct echo *echo = server;
    io_uring_queue_exit(&echo->ring);
    buffer_ring_close(&echo->pool);
    free(echo);
}

static int create(void **server, const struct echo_settings *settings)
{
    struct echo *echo = malloc(sizeof *echo);
    if (!echo)
        return -ENOMEM;
    *echo = (struct echo){
        .settings = *settings,
        .patience = {settings->patience_ms / 1000, settings->patience_ms % 1000 * 1000000LL},
    };
    TAILQ_INIT(&echo->connections);
    // The kernel's share of the work waits until this thread asks for completions, and is done in a
    // batch.
    int error = io_uring_queue_init(ENTRIES, &echo->ring,
                                    IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    if (error) {
        free(echo);
        return error;
    }
    error = buffer_ring_open(&echo->pool, &echo->ring, settings->buffers, settings->buffer_size);
    if (error)
        destroy(echo);
    else
        *server = echo;
    return error;
}

const struct echo_server echo_by_uring = {create, run, stop, destroy};
