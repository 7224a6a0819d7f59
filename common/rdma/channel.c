#include "rdma/channel.h"

#include "rdma/deadline.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RETRY_MS = 50 };

static int resolve(const char *host, uint16_t port, struct addrinfo **found,
                   char reason[REASON_SIZE])
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = host ? 0 : AI_PASSIVE};
    int error = getaddrinfo(host, service, &hints, found);
    if (error)
        return FAIL_WITH(reason, EHOSTUNREACH, "cannot find the host '%.100s': %s",
                         host ? host : "", gai_strerror(error));
    return 0;
}

static void adopt(struct channel *channel, int fd)
{
    // The messages are small, and each is waited for.
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *channel = (struct channel){.fd = fd, .patience_ms = PATIENCE_MS};
}

// Moves `at` to IPv6's "any address", which can take IPv4's clients too. -1 if there is no IPv6.
static int socket_for_both_families(const struct addrinfo **at)
{
    const struct addrinfo *six = *at;
    while (six && six->ai_family != AF_INET6)
        six = six->ai_next;
    int fd = six ? socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    if (fd >= 0) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
        *at = six;
    }
    return fd;
}

int channel_listen(const char *address, uint16_t *port, char reason[REASON_SIZE])
{
    struct addrinfo *found;
    int result = resolve(address, *port, &found, reason);
    if (result)
        return result;
    struct sockaddr_in6 bound = {0}; // big enough for IPv4 too, whose port is in the same place
    const struct addrinfo *at = found;
    int fd = address ? -1 : socket_for_both_families(&at);
    if (fd < 0)
        fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, at->ai_addr, at->ai_addrlen) < 0 || listen(fd, 1) < 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) < 0) {
        int error = errno;
        result =
            FAIL_WITH(reason, error, "cannot listen on TCP port %u: %s", *port, strerror(error));
        close(fd);
    }
    freeaddrinfo(found);
    *port = ntohs(bound.sin6_port);
    return result ? result : fd;
}

int channel_accept(struct channel *channel, int listener, int patience_ms, char reason[REASON_SIZE])
{
    if (!becomes_readable(listener, deadline_in(patience_ms)))
        return FAIL_WITH(reason, ETIMEDOUT, "nobody connected in %g s", patience_ms / 1e3);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0) {
        int error = errno;
        return FAIL_WITH(reason, error, "cannot accept a connection: %s", strerror(error));
    }
    adopt(channel, fd);
    return 0;
}

// Returns 0 or an errno.
static int try_connect(struct channel *channel, const struct addrinfo *to, struct deadline deadline)
{
    int fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return errno;
    int error = connect(fd, to->ai_addr, to->ai_addrlen) < 0 ? errno : 0;
    if (error == EINPROGRESS && !becomes_ready(fd, POLLOUT, deadline))
        error = ETIMEDOUT;
    else if (error == EINPROGRESS)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error)
        close(fd);
    else
        adopt(channel, fd);
    return error;
}

int channel_connect(struct channel *channel, const char *host, uint16_t port, int patience_ms,
                    char reason[REASON_SIZE])
{
    struct addrinfo *found;
    int error = resolve(host, port, &found, reason);
    if (error)
        return error;
    struct deadline deadline = deadline_in(patience_ms);
    bool refused;
    do {
        refused = false;
        const struct addrinfo *to = found;
        for (; to && (error = try_connect(channel, to, deadline)); to = to->ai_next)
            refused = refused || error == ECONNREFUSED;
    } while (error && refused && poll(NULL, 0, RETRY_MS) <= 0 && !deadline_passed(deadline));
    freeaddrinfo(found);
    if (error)
        return FAIL_WITH(
            reason, error,
            "cannot connect to %.100s, TCP port %u: %s. Is the same program running there "
            "with --listen?",
            host, port, strerror(error));
    return 0;
}

static int transfer(struct channel *channel, short direction, char *data, size_t size,
                    char reason[REASON_SIZE])
{
    struct deadline deadline = deadline_in(channel->patience_ms);
    for (size_t done = 0; done < size;) {
        if (!becomes_ready(channel->fd, direction, deadline))
            return FAIL_WITH(reason, ETIMEDOUT,
                             "the peer did not answer on the TCP channel in %g s",
                             channel->patience_ms / 1e3);
        ssize_t moved =
            direction == POLLIN
                ? recv(channel->fd, data + done, size - done, MSG_DONTWAIT)
                : send(channel->fd, data + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        int error = moved < 0 ? errno : 0;
        if (moved == 0 || error == EPIPE || error == ECONNRESET)
            return FAIL_WITH(reason, ECONNRESET, "the peer has gone: it closed the TCP channel");
        if (error && error != EAGAIN)
            return FAIL_WITH(reason, error, "the TCP channel failed: %s", strerror(error));
        done += error ? 0 : (size_t)moved;
    }
    return 0;
}

int channel_send(struct channel *channel, const void *data, size_t size, char reason[REASON_SIZE])
{
    return transfer(channel, POLLOUT, (char *)data, size, reason);
}

int channel_receive(struct channel *channel, void *data, size_t size, char reason[REASON_SIZE])
{
    return transfer(channel, POLLIN, data, size, reason);
}

int channel_exchange(struct channel *channel, void *data, size_t size, char reason[REASON_SIZE])
{
    int error = channel_send(channel, data, size, reason);
    return error ? error : channel_receive(channel, data, size, reason);
}

int channel_meet(struct channel *channel, char reason[REASON_SIZE])
{
    unsigned char word = CHANNEL_READY;
    int error = channel_exchange(channel, &word, 1, reason);
    if (!error && word != CHANNEL_READY)
        return FAIL_WITH(reason, EPROTO, "the peer sent garbage: 0x%02x in place of \"ready\"",
                         word);
    return error;
}

int channel_swap(struct channel *channel, uint32_t *number, uint32_t most, char reason[REASON_SIZE])
{
    uint32_t wire = htonl(*number);
    int error = channel_exchange(channel, &wire, sizeof wire, reason);
    if (!error && ntohl(wire) > most)
        return FAIL_WITH(reason, EPROTO, "the peer sent garbage: %u in place of a number up to %u",
                         ntohl(wire), most);
    *number = ntohl(wire);
    return error;
}
