#include "posts.hpp"

#include <utility>

namespace
{

Posts *posts;

void complain(const std::string &sentence)
{
    if (posts->observer.complaint.empty())
        posts->observer.complaint = sentence;
}

int note(ibv_recv_wr *list, ibv_recv_wr **refused)
{
    *refused = list;
    if (std::string problem = list_problem(list); !problem.empty())
        return complain(problem), EINVAL;
    for (const ibv_recv_wr *request = list; request && !posts->refusal; request = request->next) {
        if (request->wr_id == TEST_S_OWN)
            continue;
        posts->count++;
        bool is_held = posts->held.count(request->wr_id);
        if (is_held || !posts->posted.insert(request->wr_id).second)
            complain("Slot " + std::to_string(request->wr_id) +
                     " was posted again before its message was released. The next "
                     "message would overwrite one that is in use.");
    }
    return posts->refusal;
}

int post_recv(ibv_qp *qp, ibv_recv_wr *list, ibv_recv_wr **refused)
{
    int error = note(list, refused);
    return error ? error : posts->real.post_recv(qp, list, refused);
}

int post_srq_recv(ibv_srq *queue, ibv_recv_wr *list, ibv_recv_wr **refused)
{
    int error = note(list, refused);
    return error ? error : posts->real.post_srq_recv(queue, list, refused);
}

int post_send(ibv_qp *qp, ibv_send_wr *list, ibv_send_wr **refused)
{
    posts->struct_sends++;
    return posts->real.post_send(qp, list, refused);
}

void wr_start(ibv_qp_ex *qp)
{
    posts->has_started = true;
    posts->real_calls.wr_start(qp);
}

void wr_send(ibv_qp_ex *qp)
{
    if (!posts->has_started)
        complain("ibv_wr_send() came before ibv_wr_start(), which locks the send queue.");
    if (std::string problem = flags_problem(IBV_WR_SEND, qp->wr_flags); !problem.empty())
        complain("At ibv_wr_send(), " + problem);
    posts->real_calls.wr_send(qp);
}

int wr_complete(ibv_qp_ex *qp)
{
    posts->has_started = false;
    if (!posts->observer.refuses("ibv_wr_complete"))
        return posts->real_calls.wr_complete(qp);
    ibv_wr_abort(qp);
    return REFUSAL;
}

} // namespace

extern "C" {
decltype(ibv_modify_srq) __real_ibv_modify_srq;
decltype(ibv_create_srq) __real_ibv_create_srq;

ibv_srq *__wrap_ibv_create_srq(ibv_pd *domain, ibv_srq_init_attr *wanted)
{
    if (!posts)
        return __real_ibv_create_srq(domain, wanted);
    posts->shared_size = wanted->attr;
    return posts->observer.refuses("ibv_create_srq") ? nullptr
                                                     : __real_ibv_create_srq(domain, wanted);
}

int __wrap_ibv_modify_srq(ibv_srq *queue, ibv_srq_attr *attributes, int mask)
{
    if (posts && mask != IBV_SRQ_LIMIT)
        return complain("The mask of ibv_modify_srq() should be IBV_SRQ_LIMIT alone."), EINVAL;
    if (posts && posts->observer.refuses("ibv_modify_srq"))
        return REFUSAL;
    if (posts) {
        posts->armed_at = attributes->srq_limit;
        if (auto action = std::exchange(posts->before_arming, nullptr))
            action();
    }
    return __real_ibv_modify_srq(queue, attributes, mask);
}
}

Posts::Posts(Observer &beneath) : observer(beneath), real(beneath.context->ops)
{
    posts = this;
    observer.context->ops.post_recv = post_recv;
    observer.context->ops.post_srq_recv = post_srq_recv;
    observer.context->ops.post_send = post_send;
}

Posts::~Posts()
{
    observer.context->ops = real;
    posts = nullptr;
}

void Posts::watch_calls(ibv_qp_ex *qp)
{
    real_calls = *qp;
    qp->wr_start = wr_start;
    qp->wr_send = wr_send;
    qp->wr_complete = wr_complete;
}
