// The observer's books of events: which were taken and not yet acknowledged, and the sleep before.
#include "rdma/testing/cards.hpp"
#include "rdma/testing/watching.hpp"

#include <algorithm>
#include <fcntl.h>
#include <poll.h>

using namespace watching;

extern "C" {
decltype(ibv_ack_cq_events) __real_ibv_ack_cq_events;
int __real_poll(pollfd *watched, nfds_t count, int milliseconds);

static bool would_block(int fd)
{
    pollfd watched{fd, POLLIN, 0};
    return !has_card_s_event(fd) && __real_poll(&watched, 1, 0) == 0 &&
           !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

int __wrap_ibv_get_cq_event(ibv_comp_channel *channel, ibv_cq **queue, void **context)
{
    if (refuses("ibv_get_cq_event"))
        return -1;
    if (observer && would_block(channel->fd)) {
        complain("ibv_get_cq_event() was called while there was no event. It has no time limit.");
        return -1;
    }
    int result = get_event_as_card(channel, queue, context);
    if (observer && result == 0)
        observer->events_unacknowledged.push_back(*queue);
    return result;
}

void __wrap_ibv_ack_cq_events(ibv_cq *queue, unsigned count)
{
    for (; observer && count > 0; count--) {
        std::vector<ibv_cq *> &taken = observer->events_unacknowledged;
        auto event = std::find(taken.begin(), taken.end(), queue);
        if (event == taken.end())
            return complain("An event was acknowledged on a queue that it did not come from.");
        taken.erase(event);
        acknowledge_as_card(queue);
    }
    __real_ibv_ack_cq_events(queue, count);
}

int __wrap_ibv_get_async_event(ibv_context *context, ibv_async_event *event)
{
    if (refuses("ibv_get_async_event"))
        return -1;
    if (observer && would_block(context->async_fd)) {
        complain(
            "ibv_get_async_event() was called while there was no event. It has no time limit.");
        return -1;
    }
    int result = get_async_event_as_card(context, event);
    if (observer && result == 0) {
        ibv_async_event real_event = *event;
        if (observer->forge)
            observer->forge(*event);
        observer->async_unacknowledged.push_back({*event, real_event});
    }
    return result;
}

void __wrap_ibv_ack_async_event(ibv_async_event *event)
{
    if (!observer)
        return acknowledge_as_card(event);
    std::vector<TakenEvent> &taken = observer->async_unacknowledged;
    auto found = std::find_if(taken.begin(), taken.end(), [&](const TakenEvent &each) {
        return each.shown.event_type == event->event_type &&
               each.shown.element.port_num == event->element.port_num; // or a pointer's low half
    });
    if (found == taken.end())
        return complain("An event was acknowledged twice, or had not been taken.");
    acknowledge_as_card(&found->real);
    taken.erase(found);
}

int __wrap_poll(pollfd *watched, nfds_t count, int milliseconds)
{
    if (count == 1 && has_card_s_event(watched->fd))
        return watched->revents = POLLIN, 1;
    if (!observer || milliseconds == 0)
        return __real_poll(watched, count, milliseconds);
    if (refuses("poll"))
        return -1;
    if (__real_poll(watched, count, 0) == 0)
        call(observer->before_sleep);
    int ready = __real_poll(watched, count, milliseconds);
    observer->sleeps_run_out += ready == 0 && !hooks_running;
    errno = ready < 0 ? errno : STALE_ERRNO;
    return ready;
}
}

void Observer::acknowledge_the_rest()
{
    complaint = fault();
    for (ibv_cq *queue : std::exchange(events_unacknowledged, {}))
        acknowledge_as_card(queue);
    for (TakenEvent &event : std::exchange(async_unacknowledged, {}))
        acknowledge_as_card(&event.real);
}

std::string Observer::fault() const
{
    if (!complaint.empty())
        return complaint;
    if (!events_unacknowledged.empty())
        return "Every completion event should be acknowledged, or ibv_destroy_cq() waits for ever.";
    if (!async_unacknowledged.empty())
        return std::string("The event \"") +
               ibv_event_type_str(async_unacknowledged[0].shown.event_type) +
               "\" should be acknowledged, as every event should. Otherwise destroying what it "
               "names waits for ever.";
    return "";
}
