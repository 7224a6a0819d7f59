// Both ends of a managed connection in one thread, on the real device. The code under test gets
// `near`. The test plays `far` with librdmacm's own calls, at the moment when `near` goes to sleep.
#pragma once

#include "302-qp-states/tests/pair.hpp"
#include "ledger.hpp"
extern "C" {
#include "host_address.h"
}

#include <utility>

constexpr int PATIENT_MS = 4000;

// Its functions assert nothing, so that they can run inside C code. They do nothing after a
// failure.
struct Far {
    Far() = default;
    ~Far()
    {
        vanish();
        if (listener)
            __real_rdma_destroy_id(listener);
        __real_rdma_destroy_event_channel(events);
    }
    Far(const Far &) = delete;
    Far &operator=(const Far &) = delete;

    // False unless the next event is of that type.
    bool hears(rdma_cm_event_type type)
    {
        rdma_cm_event *event;
        if (!becomes_readable(events->fd, deadline_in(PATIENT_MS)) ||
            __real_rdma_get_cm_event(events, &event))
            return false;
        const rdma_conn_param &peer = event->param.conn;
        heard.assign(static_cast<const char *>(peer.private_data), peer.private_data_len);
        bool is_wanted = event->event == type;
        if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
            id = event->id;
        __real_rdma_ack_cm_event(event);
        return is_wanted;
    }

    bool create_qp()
    {
        resources &set = end.resources;
        if (__real_resources_create(&set, id->verbs, 4096, IBV_ACCESS_LOCAL_WRITE, 4, end.reason))
            return false;
        ibv_qp_init_attr wanted{.send_cq = set.send_completions,
                                .recv_cq = set.receive_completions,
                                .cap = {4, 4, 1, 1, 0},
                                .qp_type = IBV_QPT_RC};
        if (__real_rdma_create_qp(id, set.domain, &wanted))
            return false;
        end.qp = id->qp;
        return !raw_receive(end, 0, 0, 1024);
    }

    static rdma_conn_param terms_with(const std::string &data)
    {
        return {data.data(), uint8_t(data.size()), 1, 1, 0, 7, 7};
    }

    bool accept(const std::string &data = "")
    {
        rdma_conn_param terms = terms_with(data);
        return hears(RDMA_CM_EVENT_CONNECT_REQUEST) && create_qp() &&
               !__real_rdma_accept(id, &terms);
    }

    bool reject(const std::string &data)
    {
        return hears(RDMA_CM_EVENT_CONNECT_REQUEST) &&
               !__real_rdma_reject(id, data.data(), uint8_t(data.size()));
    }

    bool connect(sockaddr_storage server, const std::string &data = "")
    {
        rdma_conn_param terms = terms_with(data);
        return !__real_rdma_create_id(events, &id, nullptr, RDMA_PS_TCP) &&
               !__real_rdma_resolve_addr(id, nullptr, reinterpret_cast<sockaddr *>(&server),
                                         PATIENT_MS) &&
               hears(RDMA_CM_EVENT_ADDR_RESOLVED) && !__real_rdma_resolve_route(id, PATIENT_MS) &&
               hears(RDMA_CM_EVENT_ROUTE_RESOLVED) && create_qp() &&
               !__real_rdma_connect(id, &terms);
    }

    // What the kernel does for a process that has died.
    void vanish()
    {
        if (std::exchange(end.qp, nullptr))
            __real_rdma_destroy_qp(id);
        __real_resources_destroy(&end.resources);
        if (id)
            __real_rdma_destroy_id(std::exchange(id, nullptr));
    }

    rdma_event_channel *events = __real_rdma_create_event_channel();
    rdma_cm_id *listener = nullptr, *id = nullptr;
    connection end{};
    std::string heard; // the private data of the last event
};

// It skips the test where the manager cannot work. The pair is there for its observer.
struct Stage {
    Stage()
    {
        char why_not[REASON_SIZE];
        if (own_address(&pair.device, host, why_not))
            skip_test(why_not);
    }

    Pair pair;
    char host[INET6_ADDRSTRLEN]{};
};

struct Scene : Stage {
    explicit Scene(qp_settings settings = qp_defaults())
    {
        pair.observer->before_sleep = [this] {
            if (auto action = std::exchange(far_s_turn, nullptr))
                action();
        };
        open(near, settings);
    }

    static void open(cm_end &end, qp_settings settings = qp_defaults())
    {
        EXPECT_SUCCESS(cm_open(&end, settings), end.connection.reason);
        end.connection.patience_ms = PATIENT_MS;
    }

    sockaddr_storage address() const
    {
        sockaddr_storage found;
        char why_not[REASON_SIZE];
        EXPECT_SUCCESS(host_address(host, port, &found, why_not), why_not);
        return found;
    }

    // The port is then taken, but nobody listens on it.
    void far_binds()
    {
        sockaddr_storage own = address();
        REQUIRE(!__real_rdma_create_id(far.events, &far.listener, nullptr, RDMA_PS_TCP));
        REQUIRE(!__real_rdma_bind_addr(far.listener, reinterpret_cast<sockaddr *>(&own)));
        port = ntohs(rdma_get_src_port(far.listener));
    }

    void far_listens()
    {
        far_binds();
        REQUIRE(!__real_rdma_listen(far.listener, 4));
    }

    void near_prepares()
    {
        SUCCEEDS(*this, cm_resolve_address(&near, host, port));
        SUCCEEDS(*this, cm_resolve_route(&near));
        SUCCEEDS(*this, cm_create_qp(&near));
    }

    // `near` is the client, and has receives with the ids 1 and 2, of 1024 bytes each.
    void connect()
    {
        far_listens();
        near_prepares();
        for (uint64_t id : {1, 2})
            REQUIRE(!raw_receive(near.connection, id, id * 1024, 1024));
        far_s_turn = [this] { far.accept(); };
        SUCCEEDS(*this, cm_connect(&near, nullptr, 0));
        REQUIRE(far.hears(RDMA_CM_EVENT_ESTABLISHED));
    }

    int wait_to_receive(ibv_wc &completion)
    {
        return cm_wait(&near, near.connection.resources.receive_completions, &completion);
    }

    std::string reason() const
    {
        return near.connection.reason[0] ? near.connection.reason : taken.connection.reason;
    }

    void expect_no_complaint() const
    {
        EXPECT(ledger.complaint.empty(), ledger.complaint);
        EXPECT(ledger.unacknowledged == 0,
               "Every event should be acknowledged, or rdma_destroy_id() waits for ever.");
        pair.expect_no_complaint();
    }

    Far far;
    Ledger ledger;
    uint16_t port = 0;
    cm_end near{}, taken{};           // `taken` is for a request, where `near` listens
    std::function<void()> far_s_turn; // runs once, when `near` next sleeps
};
