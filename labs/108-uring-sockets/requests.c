// SOLUTION to lab 108. To write it yourself first, run: ./lab start 108

// The requests of the io_uring echo server, and what their completions mean.
//
// Why it is right: a multishot request lives until a completion comes without IORING_CQE_F_MORE,
// and cancelling only hurries that one along. A buffer is the kernel's to read until its send
// completes. A connection has one send at a time, because two on one socket may finish in either
// order.
#include "echo_uring.h"

#include <errno.h>

void start_accept(struct echo *echo)
{
    // Step 1: one multishot accept on echo->settings.listener, in next_entry() and with a tag_of().
    // Set echo->accepting.
    struct io_uring_sqe *sqe = next_entry(echo);
    // No address is asked for: each connection would write over the last one's.
    io_uring_prep_multishot_accept(sqe, echo->settings.listener, NULL, NULL, SOCK_CLOEXEC);
    io_uring_sqe_set_data64(sqe, tag_of(ACCEPT, NULL));
    echo->accepting = true;
}

int post_stop(const struct io_uring *target)
{
    // Step 1: only the server's thread may submit to its ring. So make a ring of your own, and send
    // an IORING_OP_MSG_RING through it whose data is the tag for STOP. Wait for your own
    // completion, which says whether it was delivered.
    struct io_uring own;
    int error = io_uring_queue_init(1, &own, 0);
    if (error)
        return error;
    io_uring_prep_msg_ring(io_uring_get_sqe(&own), target->ring_fd, 0, tag_of(STOP, NULL), 0);
    struct io_uring_cqe *cqe = NULL;
    do {
        error = io_uring_submit_and_wait(&own, 1);
    } while (io_uring_peek_cqe(&own, &cqe) != 0 && (error >= 0 || error == -EINTR));
    error = cqe ? cqe->res : error;
    io_uring_queue_exit(&own);
    return error;
}

void cancel_everything(struct echo *echo)
{
    // Step 1: one request, tagged CANCEL, that cancels any other, whatever its user data.
    struct io_uring_sqe *sqe = next_entry(echo);
    io_uring_prep_cancel64(sqe, 0, IORING_ASYNC_CANCEL_ANY);
    io_uring_sqe_set_data64(sqe, tag_of(CANCEL, NULL));
}

void start_receive(struct echo *echo, struct connection *connection)
{
    // Step 2: a multishot receive with no buffer of its own, which selects one from BUFFER_GROUP
    // each time. Set connection->receiving.
    struct io_uring_sqe *sqe = next_entry(echo);
    io_uring_prep_recv_multishot(sqe, connection->fd, NULL, 0, 0);
    io_uring_sqe_set_flags(sqe, IOSQE_BUFFER_SELECT);
    sqe->buf_group = BUFFER_GROUP;
    io_uring_sqe_set_data64(sqe, tag_of(RECEIVE, connection));
    connection->receiving = true;
}

void on_receive(struct echo *echo, struct connection *connection, const struct io_uring_cqe *cqe)
{
    // Step 2: if the completion has IORING_CQE_F_BUFFER, backlog_add() that buffer. If it is the
    // request's last, clear `receiving`. At end of file or after an error set `ended`, but not for
    // -ENOBUFS and -ECANCELED, which are the server's own doing: the loop will ask again.
    if (cqe->flags & IORING_CQE_F_BUFFER)
        backlog_add(&connection->backlog, &echo->pool, cqe->flags >> IORING_CQE_BUFFER_SHIFT,
                    cqe->res > 0 ? (unsigned)cqe->res : 0);
    if (!(cqe->flags & IORING_CQE_F_MORE))
        connection->receiving = false;
    if (cqe->res <= 0 && cqe->res != -ENOBUFS && cqe->res != -ECANCELED)
        connection->ended = true;
}

void start_send(struct echo *echo, struct connection *connection)
{
    // Step 2: send what is left of connection->backlog.first. Set connection->sending.
    const struct buffer *buffer = connection->backlog.first;
    struct io_uring_sqe *sqe = next_entry(echo);
    // io_uring would add this flag by itself. send() does not, and raises SIGPIPE without it.
    io_uring_prep_send(sqe, connection->fd, buffer->bytes + buffer->sent,
                       buffer->size - buffer->sent, MSG_NOSIGNAL);
    io_uring_sqe_set_data64(sqe, tag_of(SEND, connection));
    connection->sending = true;
}

void on_send(struct echo *echo, struct connection *connection, const struct io_uring_cqe *cqe)
{
    // Step 2: clear `sending`, and after an error set `broken`. Otherwise add to the buffer's
    // `sent`, and if that is all of it, backlog_give_back(). The loop sends whatever remains.
    connection->sending = false;
    if (cqe->res < 0) {
        connection->broken = true;
        return;
    }
    struct buffer *buffer = connection->backlog.first;
    buffer->sent += (unsigned)cqe->res;
    if (buffer->sent == buffer->size)
        backlog_give_back(&connection->backlog, &echo->pool);
}

void cancel_receive(struct echo *echo, struct connection *connection)
{
    // Step 3: cancel this connection's receive, by its tag, and leave its send alone. Tag your
    // request CANCEL with no connection, which may be gone by the time that it completes.
    struct io_uring_sqe *sqe = next_entry(echo);
    io_uring_prep_cancel64(sqe, tag_of(RECEIVE, connection), 0);
    io_uring_sqe_set_data64(sqe, tag_of(CANCEL, NULL));
}

void cancel_connection(struct echo *echo, struct connection *connection)
{
    // Step 3: cancel all the requests on its descriptor. Closing that would not: each request has a
    // reference of its own to the socket.
    struct io_uring_sqe *sqe = next_entry(echo);
    io_uring_prep_cancel_fd(sqe, connection->fd, IORING_ASYNC_CANCEL_ALL);
    io_uring_sqe_set_data64(sqe, tag_of(CANCEL, NULL));
}
