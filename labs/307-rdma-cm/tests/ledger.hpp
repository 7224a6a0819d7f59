// Stands between the code under test and librdmacm. Every call still reaches the real library,
// unless a test has it refused. The ledger records what exists, and complains in place of a call
// that would hang or use freed memory. An event turns to garbage when it is acknowledged.
#pragma once

#include <rdma/rdma_cma.h>

extern "C" {
#include "cm.h"
#include "host_address.h"
}

#include <functional>
#include <list>
#include <set>
#include <string>

struct Ledger {
    Ledger();
    ~Ledger(); // destroys what is left
    Ledger(const Ledger &) = delete;
    Ledger &operator=(const Ledger &) = delete;

    std::string what_is_left() const; // empty if nothing

    struct Event {
        rdma_cm_event copy, *real; // `real` is null once it has been acknowledged
        char private_data[UINT8_MAX];
    };

    std::string complaint; // the first rule that was broken
    std::set<rdma_event_channel *> channels;
    std::set<rdma_cm_id *> ids;
    std::list<resources> resource_sets;
    std::list<Event> events;
    size_t unacknowledged = 0, disconnects = 0;
    rdma_conn_param terms{};         // of the last rdma_connect() or rdma_accept()
    ibv_qp_init_attr wanted{};       // of the last rdma_create_qp()
    int access = 0, completions = 0; // of the last resources_create()
    int timeout_ms = 0, backlog = 0; // of the last resolving, and the last rdma_listen()

    std::string refused; // the next call of this function fails, with `refusal`
    int refusal = ENOSPC;
    int further_refusals = 0;                   // and so do that many calls after it
    std::function<void(rdma_cm_event &)> forge; // may change an event before it is handed over
};

// For the test's own calls.
extern "C" {
decltype(rdma_create_event_channel) __real_rdma_create_event_channel;
decltype(rdma_destroy_event_channel) __real_rdma_destroy_event_channel;
decltype(rdma_create_id) __real_rdma_create_id;
decltype(rdma_destroy_id) __real_rdma_destroy_id;
decltype(rdma_get_cm_event) __real_rdma_get_cm_event;
decltype(rdma_ack_cm_event) __real_rdma_ack_cm_event;
decltype(rdma_resolve_addr) __real_rdma_resolve_addr;
decltype(rdma_resolve_route) __real_rdma_resolve_route;
decltype(rdma_create_qp) __real_rdma_create_qp;
decltype(rdma_destroy_qp) __real_rdma_destroy_qp;
decltype(rdma_connect) __real_rdma_connect;
decltype(rdma_bind_addr) __real_rdma_bind_addr;
decltype(rdma_listen) __real_rdma_listen;
decltype(rdma_migrate_id) __real_rdma_migrate_id;
decltype(rdma_accept) __real_rdma_accept;
decltype(rdma_reject) __real_rdma_reject;
decltype(rdma_disconnect) __real_rdma_disconnect;
decltype(host_address) __real_host_address;
decltype(resources_create) __real_resources_create;
decltype(resources_destroy) __real_resources_destroy;
}
