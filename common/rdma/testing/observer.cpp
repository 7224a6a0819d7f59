// The observer's watch over queue pairs: their set-up, what is posted, and what is polled.
#include "rdma/testing/observer.hpp"

#include "base/clock.h"
#include "rdma/testing/cards.hpp"
#include "rdma/testing/watching.hpp"

#include <algorithm>

extern "C" __attribute__((weak)) void *__asan_region_is_poisoned(void *start, size_t size);

using namespace watching;

namespace
{

constexpr int POLLS_UNTIL_STUCK = 50;

ibv_context_ops real; // the inline functions of verbs.h call through the context's table
int polls_in_vain;
ibv_cq *revealed;
int polls_to_stall;
uint64_t stall_ends_ns; // for a wait that pauses between its polls

// True if there is a problem.
bool complain_of(const std::string &problem)
{
    complain(problem);
    return !problem.empty();
}

std::string contents_of(const std::vector<ibv_sge> &entries)
{
    std::string contents;
    for (const ibv_sge &entry : entries) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        contents.append(reinterpret_cast<const char *>(entry.addr), entry.length);
    return contents;
}

bool is_read_later(const ibv_send_wr &request)
{
    return request.opcode <= IBV_WR_SEND_WITH_IMM && !(request.send_flags & IBV_SEND_INLINE);
}

int post_send(ibv_qp *qp, ibv_send_wr *list, ibv_send_wr **refused)
{
    *refused = list;
    if (complain_of(list_problem(list)))
        return EINVAL;
    if (refuses("ibv_post_send"))
        return REFUSAL;
    if (qp != observer->qp)
        return real.post_send(qp, list, refused);
    call(observer->before_send);
    polls_in_vain = 0;
    if (observer->refuse_posts)
        return observer->refuse_posts;
    for (const ibv_send_wr *request = list; request; request = request->next) {
        if (observer->sends.size() - observer->sends_released == observer->send_depth) {
            complain("More requests were posted than the send queue holds, which is " +
                     std::to_string(observer->send_depth) +
                     ". A place comes free only when a completion that covers it has been polled.");
            return ENOMEM;
        }
        std::vector<ibv_sge> entries(request->sg_list, request->sg_list + request->num_sge);
        observer->sends.push_back({*request, entries, observer->calls,
                                   is_read_later(*request) ? contents_of(entries) : ""});
    }
    observer->calls++;
    observer->most_in_flight =
        std::max(observer->most_in_flight, observer->sends.size() - observer->sends_released);
    return real.post_send(qp, list, refused);
}

int post_recv(ibv_qp *qp, ibv_recv_wr *list, ibv_recv_wr **refused)
{
    *refused = list;
    if (complain_of(list_problem(list)))
        return EINVAL;
    if (refuses("ibv_post_recv"))
        return REFUSAL;
    if (qp != observer->qp)
        return real.post_recv(qp, list, refused);
    if (observer->refuse_posts)
        return observer->refuse_posts;
    for (const ibv_recv_wr *request = list; request; request = request->next)
        observer->receives.push_back(request->wr_id);
    return real.post_recv(qp, list, refused);
}

void release_sends(const ibv_wc &completion)
{
    while (observer->sends_released < observer->sends.size()) {
        const PostedSend &send = observer->sends[observer->sends_released++];
        if (is_read_later(send.request) && contents_of(send.entries) != send.contents)
            complain("The buffer of the request with wr_id " + std::to_string(send.request.wr_id) +
                     " was changed before its completion was polled. A NIC may still have been "
                     "reading it.");
        bool succeeded = completion.status == IBV_WC_SUCCESS;
        if (succeeded ? send.request.send_flags & IBV_SEND_SIGNALED
                      : send.request.wr_id == completion.wr_id)
            return;
    }
}

bool has_completion_to_come()
{
    auto first = observer->sends.begin() + long(observer->sends_released);
    return std::any_of(first, observer->sends.end(), [](const PostedSend &send) {
        return send.request.send_flags & IBV_SEND_SIGNALED;
    });
}

// False if waiting is hopeless.
bool note_stuck(ibv_cq *queue)
{
    if (observer->lazy && queue == observer->qp->send_cq && !has_completion_to_come()) {
        complain("The code waits for a send completion, and no request that is outstanding has "
                 "asked for one with IBV_SEND_SIGNALED, or none is outstanding.");
        return false;
    }
    revealed = queue;
    call(observer->when_stuck, queue);
    return true;
}

int poll_watching(ibv_cq *queue, int most, ibv_wc *completions)
{
    if (!observer->qp || (queue != observer->qp->send_cq && queue != observer->qp->recv_cq))
        return poll_as_card(real, queue, most, completions);
    observer->polls++;
    if (observer->refuse_polls)
        return -1;
    if (polls_to_stall > 0 && now_ns() < stall_ends_ns)
        return polls_to_stall--, 0;
    int found =
        observer->lazy && revealed != queue ? 0 : poll_as_card(real, queue, most, completions);
    if (found <= 0)
        return ++polls_in_vain % POLLS_UNTIL_STUCK != 0 || note_stuck(queue) ? found : -1;
    polls_in_vain = 0;
    revealed = nullptr;
    for (ibv_wc *completion = completions; completion < completions + found; completion++) {
        if (queue == observer->qp->send_cq)
            release_sends(*completion);
        else if (!observer->receives.empty())
            observer->receives.pop_front();
        if (completion->status != IBV_WC_SUCCESS) {
            completion->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
            completion->byte_len = completion->imm_data = completion->wc_flags = 0xA5A5A5A5;
        }
    }
    return found;
}

int poll_cq(ibv_cq *queue, int most, ibv_wc *completions)
{
    // The driver is not built with the sanitizer, and would overrun the array unseen.
    if (most > 0 && __asan_region_is_poisoned &&
        __asan_region_is_poisoned(completions, size_t(most) * sizeof *completions))
        return complain("ibv_poll_cq() was asked for more completions than its array holds."), -1;
    int found = poll_watching(queue, most, completions);
    return found > 0 && refuses("ibv_poll_cq") ? -1 : found;
}

int req_notify_cq(ibv_cq *queue, int solicited_only)
{
    if (refuses("ibv_req_notify_cq"))
        return REFUSAL;
    call(observer->before_arming);
    if (observer->lazy && !note_stuck(queue))
        return EINVAL;
    return arm_as_card(real, queue, solicited_only);
}

// A later transition may name an attribute again, but should not change it by doing so.
std::string undoing_problem(ibv_qp *qp, const ibv_qp_attr &now, int mask)
{
    if (now.qp_state != IBV_QPS_RTR && now.qp_state != IBV_QPS_RTS)
        return "";
    const ibv_qp_attr &init = observer->passed[{qp, IBV_QPS_INIT}];
    const ibv_qp_attr &rtr = observer->passed[{qp, IBV_QPS_RTR}];
    bool undoes = (mask & IBV_QP_ACCESS_FLAGS && now.qp_access_flags != init.qp_access_flags) ||
                  (mask & IBV_QP_QKEY && now.qkey != init.qkey) ||
                  (mask & IBV_QP_MIN_RNR_TIMER && now.min_rnr_timer != rtr.min_rnr_timer);
    return undoes && qp->state != now.qp_state ? "A mask has IBV_QP_ACCESS_FLAGS, IBV_QP_QKEY or "
                                                 "IBV_QP_MIN_RNR_TIMER again, and so "
                                                 "overwrites what an earlier transition has set."
                                               : "";
}

} // namespace

// These are ordinary functions, and the linker's --wrap puts the observer in front of them.
extern "C" {
decltype(ibv_create_ah) __real_ibv_create_ah;
decltype(ibv_create_ah_from_wc) __real_ibv_create_ah_from_wc;
decltype(ibv_destroy_qp) __real_ibv_destroy_qp;
decltype(ibv_qp_to_qp_ex) __real_ibv_qp_to_qp_ex;

int __wrap_ibv_modify_qp(ibv_qp *qp, ibv_qp_attr *attributes, int mask)
{
    if (!observer)
        return modify_as_card(qp, attributes, mask);
    observer->passed[{qp, attributes->qp_state}] = *attributes;
    complain(transition_problem(observer->port, *qp, *attributes, mask));
    complain(undoing_problem(qp, *attributes, mask));
    if (refuses("ibv_modify_qp"))
        return REFUSAL;
    if (qp != observer->qp)
        return observer->pretend_modify ? 0 : modify_as_card(qp, attributes, mask);
    observer->last_attributes = *attributes;
    call(observer->before_modify);
    if (attributes->qp_state == IBV_QPS_RESET) {
        observer->sends_released = observer->sends.size();
        observer->receives.clear();
    }
    return observer->pretend_modify ? 0 : modify_as_card(qp, attributes, mask);
}

int __wrap_ibv_destroy_qp(ibv_qp *qp)
{
    return observer ? destroy_as_card(real, qp) : __real_ibv_destroy_qp(qp);
}

ibv_qp_ex *__wrap_ibv_qp_to_qp_ex(ibv_qp *qp)
{
    bool can_be_extended = verbs_get_ctx(qp->context)->create_qp_ex;
    ibv_qp_ex *extended = can_be_extended ? __real_ibv_qp_to_qp_ex(qp) : nullptr;
    if (observer && !extended)
        complain(
            "ibv_qp_to_qp_ex() was given a queue pair that was not created with "
            "send_ops_flags. Its result is then garbage on some NICs, such as Intel's, and not "
            "NULL. Go by how the queue pair was created.");
    return extended ? extended : plain_qp_as_card();
}

ibv_ah *__wrap_ibv_create_ah(ibv_pd *domain, ibv_ah_attr *path)
{
    if (observer) {
        observer->last_path = *path;
        complain(path_problem(observer->port, *path));
    }
    return refuses("ibv_create_ah") ? nullptr : __real_ibv_create_ah(domain, path);
}

ibv_ah *__wrap_ibv_create_ah_from_wc(ibv_pd *domain, ibv_wc *completion, ibv_grh *header,
                                     uint8_t number)
{
    if (observer && number != observer->port.number)
        complain(
            "ibv_create_ah_from_wc() should be given our port's number, which is not always 1.");
    return refuses("ibv_create_ah")
               ? nullptr
               : __real_ibv_create_ah_from_wc(domain, completion, header, number);
}
}

Observer::Observer(ibv_qp *const &watched, size_t depth, OwnPort own_port)
    : qp(watched), context(watched->context), send_depth(depth), port(own_port)
{
    observer = this;
    polls_in_vain = polls_to_stall = 0;
    revealed = nullptr;
    ibv_context_ops &table = context->ops;
    real = table;
    table.post_send = post_send;
    table.post_recv = post_recv;
    table.poll_cq = poll_cq;
    table.req_notify_cq = req_notify_cq;
}

Observer::~Observer()
{
    acknowledge_the_rest();
    context->ops = real;
    observer = nullptr;
    forget_card();
}

void Observer::stall()
{
    polls_to_stall = 2100; // spin_again() reads the clock twice in that many
    stall_ends_ns = now_ns() + 1000000000;
}

void Observer::refuse(const std::string &function, size_t spared)
{
    refused = function;
    calls_to_spare = spared;
}

bool Observer::refuses(const std::string &function)
{
    errno = STALE_ERRNO;
    if (hooks_running || refused != function || calls_to_spare-- > 0)
        return false;
    refused.clear();
    errno = REFUSAL;
    return true;
}
