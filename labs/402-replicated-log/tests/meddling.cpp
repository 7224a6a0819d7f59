#include "meddling.hpp"

#include "log.h"
#include "storage/testing/file_size_limit.hpp"

#include <cerrno>
#include <optional>
#include <utility>

extern "C" {
int __real_io_uring_submit(io_uring *), __real_fdatasync(int);
int __real___io_uring_get_cqe(io_uring *, io_uring_cqe **, unsigned, unsigned, sigset_t *);
void __real_io_uring_queue_exit(io_uring *);
void __real_epoch_retire(void *, void *, void *);
int __real_post_receive(connection *, uint64_t, const piece *, int);
int __real_remote_write_noted(connection *, piece, uint64_t, uint32_t);
completion_waiter __real_wait_sleeping;
__attribute__((weak)) void __asan_poison_memory_region(const void *, size_t);
__attribute__((weak)) void __asan_unpoison_memory_region(const void *, size_t);
}

// The backup's thread makes some of the same calls, and never submits to a ring.
static thread_local bool is_writer, receive_is_posted;

static bool is_due(Fault fault)
{
    return is_writer && meddling.submissions_to_spare == 0 && meddling.once == fault;
}

static bool strikes(Fault fault)
{
    return is_due(fault) && std::exchange(meddling.once, NO_FAULT) == fault;
}

static void violate(const char *sentence)
{
    if (meddling.violation.empty())
        meddling.violation = sentence;
}

static io_uring_cqe &completion_at(io_uring *ring, unsigned place)
{
    return ring->cq.cqes[(*ring->cq.khead + place) & ring->cq.ring_mask];
}

// A completion that has been given back must not be read, until the kernel can have used it again.
extern "C" void observe_release(io_uring *ring, unsigned count) // see interposed/liburing.h
{
    for (unsigned i = 0; __asan_poison_memory_region && i < count; i++)
        __asan_poison_memory_region(&completion_at(ring, i), sizeof(io_uring_cqe));
}

static void unpoison_completions(io_uring *ring)
{
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(ring->cq.cqes, ring->cq.ring_entries * sizeof(io_uring_cqe));
}

static size_t length_of(const io_uring_sqe &write)
{
    if (write.opcode != IORING_OP_WRITEV)
        return write.len;
    auto *parts = reinterpret_cast<const iovec *>(write.addr); // NOLINT(performance-no-int-to-ptr)
    size_t length = 0;
    for (unsigned i = 0; i < write.len; i++)
        length += parts[i].iov_len;
    return length;
}

static void spoil(io_uring_sqe &sqe, std::optional<FileSizeLimit> &limit)
{
    if (sqe.flags & IOSQE_CQE_SKIP_SUCCESS)
        violate("start_disk() sets IOSQE_CQE_SKIP_SUCCESS, and both completions are needed.");
    sqe.flags &= ~IOSQE_CQE_SKIP_SUCCESS;
    if ((is_write(sqe) || sqe.opcode == IORING_OP_FSYNC) && !meddling.books.is_on_the_log(sqe)) {
        violate("start_disk() made a request for another file than log->fd.");
        sqe.fd = -1;
    }
    if (sqe.addr3 || sqe.file_index || (sqe.buf_index && sqe.opcode != IORING_OP_WRITE_FIXED))
        violate("start_disk() sets a field that its request does not use. This kernel may ignore "
                "it, and another may refuse it or give it a meaning.");
    if (!is_write(sqe))
        return;
    // A smaller `len` would look like a whole write to the kernel, and not cancel the linked sync.
    if (meddling.halve_writes)
        limit.emplace(sqe.off + (length_of(sqe) + 1) / 2);
    if (strikes(WRITE_FAILS) || (meddling.halve_writes && ++meddling.halvings > MOST_HALVINGS))
        sqe.fd = -1;
    if (is_due(WRITE_OF_NOTHING)) // it too cancels the sync, and gets its result below
        sqe.fd = -1;
}

// Submits the entries and waits for them, so that their results can be noted and changed.
static int run_entries(io_uring *ring)
{
    unsigned unseen = io_uring_cq_ready(ring);
    if (unseen == 0)
        meddling.books.all_have_completed();
    std::vector<io_uring_sqe> entries;
    std::optional<FileSizeLimit> limit;
    for (unsigned i = ring->sq.sqe_head; i != ring->sq.sqe_tail; i++) {
        io_uring_sqe &sqe = ring->sq.sqes[i & ring->sq.ring_mask];
        spoil(sqe, limit);
        entries.push_back(sqe);
        sqe.user_data = entries.size() - 1;
    }
    if (unseen + entries.size() > ring->cq.ring_entries) {
        violate("finish_disk() leaves completions in the ring. It should reap_both() each time.");
        return -EBUSY;
    }
    int submitted = __real_io_uring_submit(ring);
    std::vector<int> results(size_t(std::max(submitted, 0)));
    unsigned wanted = unseen + unsigned(results.size());
    for (io_uring_cqe *first; io_uring_cq_ready(ring) < wanted;)
        __real___io_uring_get_cqe(ring, &first, 0, wanted, nullptr);

    for (unsigned place = unseen; place < wanted; place++) {
        io_uring_cqe &cqe = completion_at(ring, place);
        const io_uring_sqe &sqe = entries.at(cqe.user_data);
        if (sqe.opcode == IORING_OP_FSYNC && cqe.res == 0)
            cqe.res = strikes(SYNC_FAILS) ? -EIO : strikes(SYNC_IS_CANCELLED) ? -ECANCELED : 0;
        if (is_write(sqe) && strikes(WRITE_OF_NOTHING))
            cqe.res = 0;
        results.at(cqe.user_data) = cqe.res;
        cqe.user_data = sqe.user_data;
    }
    for (size_t i = 0; i < results.size(); i++)
        meddling.books.note(entries[i], results[i]);
    meddling.books.end_chain();
    return submitted;
}

static void hide_second_completion(io_uring *ring)
{
    completion_at(ring, 1) = completion_at(ring, 0);
    io_uring_cq_advance(ring, 1);
}

static int submit(io_uring *ring)
{
    is_writer = true;
    unpoison_completions(ring);
    if (strikes(SUBMIT_FAILS))
        return -ENOMEM;
    if (strikes(SUBMIT_TAKES_NONE))
        return 0;
    unsigned left_behind = ring->sq.sqe_tail != ring->sq.sqe_head && strikes(SUBMIT_TAKES_ONE);
    ring->sq.sqe_tail -= left_behind;
    int submitted = run_entries(ring);
    ring->sq.sqe_tail += left_behind;
    if (meddling.submissions_to_spare > 0)
        meddling.submissions_to_spare--;
    else if (meddling.once == WAIT_FAILS && io_uring_cq_ready(ring) == 2)
        hide_second_completion(ring); // or nobody would need to wait
    return submitted;
}

static int lose_link(connection *peer)
{
    return FAIL_WITH(peer->reason, ENOLINK, "the test has cut the link");
}

extern "C" {
int __wrap_io_uring_submit(io_uring *ring)
{
    return submit(ring);
}

int __wrap_io_uring_submit_and_wait(io_uring *ring, unsigned)
{
    return submit(ring);
}

int __wrap_io_uring_submit_and_get_events(io_uring *ring)
{
    return submit(ring);
}

int __wrap___io_uring_get_cqe(io_uring *ring, io_uring_cqe **cqe, unsigned count, unsigned wanted,
                              sigset_t *mask)
{
    if (!is_writer || wanted <= io_uring_cq_ready(ring))
        return __real___io_uring_get_cqe(ring, cqe, count, wanted, mask);
    if (strikes(WAIT_FAILS))
        return -EBADR;
    violate("finish_disk() would wait for ever, for a request that is not in the kernel. Does "
            "start_disk() submit both, and is its failure passed on?");
    return -EDEADLK;
}

void __wrap_io_uring_queue_exit(io_uring *ring)
{
    unpoison_completions(ring); // or whatever is mapped there next would be poisoned
    __real_io_uring_queue_exit(ring);
}

int __wrap_fdatasync(int fd)
{
    if (uint64_t *size = miscounted.exchange(nullptr))
        *size += 8;
    return __real_fdatasync(backups_sync_fails ? -1 : fd);
}

void __wrap_epoch_retire(void *self, void *node, void *destroy)
{
    if (meddling.before_retiring)
        meddling.before_retiring();
    __real_epoch_retire(self, node, destroy);
}

int __wrap_post_receive(connection *peer, uint64_t id, const piece *pieces, int count)
{
    if (strikes(RECEIVE_FAILS))
        return lose_link(peer);
    if (is_writer && (count != 1 || pieces->at != reinterpret_cast<char *>(receipt_of(peer)) ||
                      pieces->length != sizeof(uint64_t)))
        violate("copy_to_backup() should post a receive for just the 8 bytes at receipt_of().");
    receive_is_posted = true;
    return __real_post_receive(peer, id, pieces, count);
}

int __wrap_remote_write_noted(connection *peer, piece from, uint64_t offset, uint32_t note)
{
    if (is_writer && !std::exchange(receive_is_posted, false))
        violate("The receipt may come at once, so copy_to_backup() should write only when it has "
                "posted the receive.");
    return strikes(REMOTE_WRITE_FAILS) ? lose_link(peer)
                                       : __real_remote_write_noted(peer, from, offset, note);
}

int __wrap_wait_sleeping(connection *peer, ibv_cq *queue, ibv_wc *completion)
{
    int error = __real_wait_sleeping(peer, queue, completion);
    return strikes(WAIT_FOR_RECEIPT_FAILS) ? lose_link(peer) : error;
}
}
