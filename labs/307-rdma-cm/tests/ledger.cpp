#include "ledger.hpp"

#include "rdma/testing/observer.hpp"

#include <algorithm>
#include <cstring>

namespace
{

Ledger *ledger;

void complain(const std::string &sentence)
{
    if (ledger->complaint.empty())
        ledger->complaint = sentence;
}

bool refuses(const std::string &function)
{
    errno = STALE_ERRNO;
    if (!ledger || ledger->refused != function)
        return false;
    if (ledger->further_refusals > 0)
        ledger->further_refusals--;
    else
        ledger->refused.clear();
    errno = ledger->refusal;
    return true;
}

template <class Predicate> bool any_id(Predicate predicate)
{
    return std::any_of(ledger->ids.begin(), ledger->ids.end(), predicate);
}

} // namespace

extern "C" {

rdma_event_channel *__wrap_rdma_create_event_channel()
{
    rdma_event_channel *channel =
        refuses("rdma_create_event_channel") ? nullptr : __real_rdma_create_event_channel();
    if (ledger && channel)
        ledger->channels.insert(channel);
    return channel;
}

void __wrap_rdma_destroy_event_channel(rdma_event_channel *channel)
{
    if (ledger && any_id([&](rdma_cm_id *id) { return id->channel == channel; }))
        return complain("An event channel was destroyed before an identifier that uses it.");
    if (ledger && !ledger->channels.erase(channel))
        return complain("An event channel was destroyed that does not exist.");
    __real_rdma_destroy_event_channel(channel);
}

int __wrap_rdma_create_id(rdma_event_channel *channel, rdma_cm_id **id, void *context,
                          rdma_port_space space)
{
    if (refuses("rdma_create_id") || __real_rdma_create_id(channel, id, context, space))
        return -1;
    if (ledger)
        ledger->ids.insert(*id);
    return 0;
}

int __wrap_rdma_destroy_id(rdma_cm_id *id)
{
    if (!ledger)
        return __real_rdma_destroy_id(id);
    if (!ledger->ids.count(id))
        return complain("An identifier was destroyed that does not exist."), -1;
    if (id->qp)
        return complain("rdma_destroy_id() was called before rdma_destroy_qp()."), -1;
    if (ledger->unacknowledged)
        return complain("rdma_destroy_id() would wait for an event to be acknowledged."), -1;
    ledger->ids.erase(id);
    return __real_rdma_destroy_id(id);
}

int __wrap_rdma_get_cm_event(rdma_event_channel *channel, rdma_cm_event **event)
{
    rdma_cm_event *real;
    if (refuses("rdma_get_cm_event") || __real_rdma_get_cm_event(channel, &real))
        return -1;
    if (real->event == RDMA_CM_EVENT_CONNECT_REQUEST)
        ledger->ids.insert(real->id);
    Ledger::Event &taken = ledger->events.emplace_back(Ledger::Event{*real, real, {}});
    rdma_conn_param &peer = taken.copy.param.conn;
    if (peer.private_data)
        peer.private_data =
            std::memcpy(taken.private_data, peer.private_data, peer.private_data_len);
    if (ledger->forge)
        ledger->forge(taken.copy);
    ledger->unacknowledged++;
    *event = &taken.copy;
    return 0;
}

int __wrap_rdma_ack_cm_event(rdma_cm_event *event)
{
    for (Ledger::Event &taken : ledger->events) {
        if (&taken.copy != event || !taken.real)
            continue;
        __real_rdma_ack_cm_event(taken.real);
        taken.real = nullptr;
        ledger->unacknowledged--;
        std::memset(taken.private_data, '#', sizeof taken.private_data);
        event->id = nullptr;
        event->event = RDMA_CM_EVENT_MULTICAST_ERROR;
        event->status = -EFAULT;
        return 0;
    }
    return complain("An event was acknowledged twice, or had never been taken."), -1;
}

int __wrap_rdma_resolve_addr(rdma_cm_id *id, sockaddr *from, sockaddr *to, int milliseconds)
{
    ledger->timeout_ms = milliseconds;
    return refuses("rdma_resolve_addr") ? -1 : __real_rdma_resolve_addr(id, from, to, milliseconds);
}

int __wrap_rdma_resolve_route(rdma_cm_id *id, int milliseconds)
{
    ledger->timeout_ms = milliseconds;
    return refuses("rdma_resolve_route") ? -1 : __real_rdma_resolve_route(id, milliseconds);
}

int __wrap_rdma_create_qp(rdma_cm_id *id, ibv_pd *domain, ibv_qp_init_attr *wanted)
{
    ledger->wanted = *wanted;
    return refuses("rdma_create_qp") ? -1 : __real_rdma_create_qp(id, domain, wanted);
}

void __wrap_rdma_destroy_qp(rdma_cm_id *id)
{
    if (!ledger->ids.count(id) || !id->qp)
        return complain("rdma_destroy_qp() was called where there is no queue pair.");
    __real_rdma_destroy_qp(id);
}

int __wrap_rdma_connect(rdma_cm_id *id, rdma_conn_param *terms)
{
    ledger->terms = terms ? *terms : rdma_conn_param{};
    return refuses("rdma_connect") ? -1 : __real_rdma_connect(id, terms);
}

int __wrap_rdma_bind_addr(rdma_cm_id *id, sockaddr *address)
{
    return refuses("rdma_bind_addr") ? -1 : __real_rdma_bind_addr(id, address);
}

int __wrap_rdma_listen(rdma_cm_id *id, int backlog)
{
    ledger->backlog = backlog;
    return refuses("rdma_listen") ? -1 : __real_rdma_listen(id, backlog);
}

int __wrap_rdma_migrate_id(rdma_cm_id *id, rdma_event_channel *channel)
{
    if (!ledger->channels.count(channel))
        return complain("rdma_migrate_id() was given an event channel that does not exist."), -1;
    return refuses("rdma_migrate_id") ? -1 : __real_rdma_migrate_id(id, channel);
}

int __wrap_rdma_accept(rdma_cm_id *id, rdma_conn_param *terms)
{
    ledger->terms = terms ? *terms : rdma_conn_param{};
    return refuses("rdma_accept") ? -1 : __real_rdma_accept(id, terms);
}

int __wrap_rdma_reject(rdma_cm_id *id, const void *private_data, uint8_t size)
{
    return refuses("rdma_reject") ? -1 : __real_rdma_reject(id, private_data, size);
}

int __wrap_rdma_disconnect(rdma_cm_id *id)
{
    ledger->disconnects++;
    return refuses("rdma_disconnect") ? -1 : __real_rdma_disconnect(id);
}

int __wrap_host_address(const char *host, uint16_t port, sockaddr_storage *address,
                        char reason[REASON_SIZE])
{
    if (refuses("host_address"))
        return FAIL_WITH(reason, ledger->refusal, "the test refuses the host's name");
    return __real_host_address(host, port, address, reason);
}

int __wrap_resources_create(resources *set, ibv_context *context, size_t size, int access,
                            int completions, char reason[REASON_SIZE])
{
    if (refuses("resources_create"))
        return FAIL_WITH(reason, ledger->refusal, "the test refuses the resources");
    int error = __real_resources_create(set, context, size, access, completions, reason);
    if (ledger && !error) {
        ledger->resource_sets.push_back(*set);
        ledger->access = access, ledger->completions = completions;
    }
    return error;
}

void __wrap_resources_destroy(resources *set)
{
    if (ledger && any_id([&](rdma_cm_id *id) { return id->qp && id->qp->pd == set->domain; }))
        return complain("The resources were destroyed before their queue pair, through which the "
                        "device can still write to the buffer.");
    if (ledger)
        ledger->resource_sets.remove_if(
            [&](const resources &known) { return known.domain == set->domain; });
    __real_resources_destroy(set);
}
}

Ledger::Ledger()
{
    ledger = this;
}

Ledger::~Ledger()
{
    ledger = nullptr;
    for (const Event &taken : events)
        if (taken.real)
            __real_rdma_ack_cm_event(taken.real);
    for (rdma_cm_id *id : ids)
        if (id->qp)
            __real_rdma_destroy_qp(id);
    for (resources &set : resource_sets)
        __real_resources_destroy(&set);
    for (rdma_cm_id *id : ids)
        __real_rdma_destroy_id(id);
    for (rdma_event_channel *channel : channels)
        __real_rdma_destroy_event_channel(channel);
}

std::string Ledger::what_is_left() const
{
    return unacknowledged           ? "an event that is not acknowledged"
           : !resource_sets.empty() ? "a set of resources"
           : !ids.empty()           ? "an identifier"
           : !channels.empty()      ? "an event channel"
                                    : "";
}
