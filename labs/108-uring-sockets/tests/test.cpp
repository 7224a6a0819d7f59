#include "sockets/client.hpp"
extern "C" {
#include "bench/echo_thread.h"
}

#include <cstring>
#include <deque>
#include <filesystem>
#include <random>
#include <sys/un.h>

constexpr unsigned FOR_EVER_MS = 3600000;

static std::string noise(size_t size, unsigned seed = 1)
{
    std::minstd_rand random(seed);
    std::string bytes(size, 0);
    for (char &byte : bytes)
        byte = char(random() >> 8);
    return bytes;
}

static std::vector<int> open_descriptors()
{
    std::vector<int> found;
    for (const auto &entry : std::filesystem::directory_iterator("/proc/self/fd"))
        found.push_back(std::stoi(entry.path().filename()));
    return found;
}

// On TCP, or on a Unix socket, whose buffers fill at a point that a test can rely on.
class Server
{
  public:
    Server(const echo_server &server, int family, unsigned buffers, unsigned buffer_size,
           unsigned patience_ms = FOR_EVER_MS)
        : is_unix(family == AF_UNIX),
          listener(is_unix ? listen_on_unix() : listen_on_loopback(&port)),
          thread{&server, {listener.fd, buffer_size, buffers, patience_ms}}
    {
        int error = echo_thread_start(&thread);
        if (echo_refusal(error))
            skip_test(echo_refusal(error));
        REQUIRE(error == 0);
    }

    ~Server()
    {
        if (running)
            echo_thread_stop(&thread);
    }

    echo_counts stop()
    {
        running = false;
        EXPECT(echo_thread_stop(&thread) == 0, "The server should stop without an error.");
        return thread.counts;
    }

    int connect() const
    {
        if (!is_unix)
            return connect_to_loopback(port);
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        REQUIRE(::connect(fd, reinterpret_cast<const sockaddr *>(&name), name_size) == 0);
        return fd;
    }

    // Gives the server's end of each connection the smallest send buffer that there is.
    void narrow() const
    {
        for (int fd : open_descriptors()) {
            sockaddr_un other{};
            socklen_t size = sizeof other;
            int least = 1;
            if (getsockname(fd, reinterpret_cast<sockaddr *>(&other), &size) == 0 &&
                size == name_size && std::memcmp(&other, &name, size) == 0)
                REQUIRE(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &least, sizeof least) == 0);
        }
    }

  private:
    int listen_on_unix()
    {
        int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
        auto *address = reinterpret_cast<sockaddr *>(&name);
        REQUIRE(bind(fd, address, sizeof name.sun_family) == 0); // the kernel makes up a name
        REQUIRE((listen(fd, 16) == 0 && getsockname(fd, address, &name_size) == 0));
        return fd;
    }

    bool is_unix, running = true;
    uint16_t port = 0;
    sockaddr_un name{AF_UNIX};
    socklen_t name_size = sizeof name;
    Client listener;
    echo_thread thread;
};

static void expect_echo(const Client &client, const std::string &bytes = "hello")
{
    client.send(bytes);
    bool same = client.receive(bytes.size()) == bytes;
    EXPECT(same, "The bytes should all come back, in order.");
}

static echo_counts check_many_clients(const echo_server &kind)
{
    Server server(kind, AF_INET, 256, 4096);
    std::deque<Client> clients;
    for (int i = 0; i < 20; i++)
        clients.emplace_back(server.connect());
    for (unsigned round = 1; round <= 20; round++) {
        for (const Client &client : clients)
            client.send(noise(100 * size_t{round}, round * client.fd));
        for (const Client &client : clients) {
            bool same = client.receive(100 * size_t{round}) ==
                        noise(100 * size_t{round}, round * client.fd);
            EXPECT(same, "Each client should get its own bytes back.");
        }
    }
    echo_counts counts = server.stop();
    for (const Client &client : clients)
        EXPECT(client.receive(1).empty(), "A server that stops should close its connections.");
    return counts;
}

static echo_counts check_partial_sends(const echo_server &kind)
{
    Server server(kind, AF_UNIX, 16, 32768);
    Client slow(server.connect()), other(server.connect());
    expect_echo(slow);
    server.narrow();
    std::string bytes = noise(30000);
    slow.send(bytes);
    slow.await(POLLIN);
    expect_echo(other); // so the server is past that send, and nobody has made room for it
    shutdown(slow.fd, SHUT_WR);
    bool same = slow.receive(bytes.size() + 1) == bytes;
    EXPECT(same, "After a partial send the rest should follow, and only then the end of file.");
    return server.stop();
}

static void check_vanishing_clients(const echo_server &kind)
{
    size_t before = open_descriptors().size();
    {
        Server server(kind, AF_INET, 4, 512);
        Client steady(server.connect());
        for (int i = 0; i < 50; i++) {
            Client rude(server.connect());
            if (i % 2)
                rude.reset_on_close();
            rude.offer(noise(i * size_t{1000}));
        }
        expect_echo(steady);
        server.stop();
    }
    EXPECT(open_descriptors().size() == before, "Every connection should have been closed.");
}

// Sends for as long as the server takes more. Two echoes on `other` prove that it has had its turn.
static size_t flood(const Client &client, const Client &other, const std::string &bytes)
{
    size_t sent = 0;
    for (int refusals = 0; refusals < 3 && sent < bytes.size();) {
        size_t taken = client.offer(bytes.substr(sent, 2000));
        sent += taken;
        refusals = taken ? 0 : refusals + 1;
        expect_echo(other);
        expect_echo(other);
    }
    return sent;
}

static void check_deaf_client(const echo_server &kind)
{
    Server server(kind, AF_UNIX, 256, 2048);
    Client deaf(server.connect()), other(server.connect());
    int least = 1;
    REQUIRE(setsockopt(deaf.fd, SOL_SOCKET, SO_SNDBUF, &least, sizeof least) == 0);
    expect_echo(deaf);
    server.narrow();
    std::string bytes = noise(200000);
    size_t sent = flood(deaf, other, bytes);
    EXPECT(sent < bytes.size(), "The server should stop reading from a client that does not read.");
    bool same = deaf.receive(sent) == bytes.substr(0, sent);
    EXPECT(same, "When the client reads at last, all its bytes should come back.");
    expect_echo(deaf);
}

TEST_CASE("another thread stops an idle server", "[step1]")
{
    size_t before = open_descriptors().size();
    echo_counts counts = Server(echo_by_uring, AF_INET, 4, 512).stop();
    EXPECT(counts.system_calls < 10, "An idle server should sleep in the kernel.");
    EXPECT(open_descriptors().size() == before, "post_stop() should close its own ring.");
}

TEST_CASE("many clients each get their own bytes back", "[step2]")
{
    echo_counts counts = check_many_clients(echo_by_uring);
    EXPECT(counts.lasting_accepts > 0, "The accept should be multishot.");
    EXPECT(counts.lasting_receives > 0, "The receives should be multishot.");
}

TEST_CASE("a partial send is finished, even after the client's last byte", "[step2]")
{
    check_partial_sends(echo_by_uring);
}

TEST_CASE("running out of buffers loses nothing", "[step2]")
{
    Server server(echo_by_uring, AF_UNIX, 2, 64);
    Client one(server.connect()), two(server.connect());
    one.send(noise(3000, 1));
    two.send(noise(3000, 2));
    bool same = one.receive(3000) == noise(3000, 1) && two.receive(3000) == noise(3000, 2);
    EXPECT(same, "-ENOBUFS ends the request, and the bytes are still in the socket.");
    REQUIRE(server.stop().shortages > 0);
}

TEST_CASE("a client that does not read is not read from", "[step3]")
{
    check_deaf_client(echo_by_uring);
}

TEST_CASE("clients that vanish in mid-message leave nothing behind", "[step3]")
{
    check_vanishing_clients(echo_by_uring);
}

TEST_CASE("a client that holds every buffer is dropped", "[step3]")
{
    Server server(echo_by_uring, AF_UNIX, 2, 8192, 20);
    Client greedy(server.connect());
    expect_echo(greedy);
    server.narrow();
    greedy.send(noise(30000));
    greedy.await(POLLIN);
    expect_echo(Client(server.connect()));
    EXPECT(greedy.receive(30000).size() < 30000, "The greedy client should have been dropped.");
    EXPECT(server.stop().evictions > 0, "It should have been dropped for holding the buffers.");
}

// Not in a step, since an answer may have the kernel finish its sends, with MSG_WAITALL.
TEST_CASE("both servers really meet a partial send")
{
    for (const echo_server *server : {&echo_by_epoll, &echo_by_uring}) {
        auto counts = check_partial_sends(*server);
        REQUIRE(counts.partial_sends > 0);
    }
}

TEST_CASE("the epoll server passes the same checks")
{
    check_many_clients(echo_by_epoll);
    check_deaf_client(echo_by_epoll);
    check_vanishing_clients(echo_by_epoll);
}
