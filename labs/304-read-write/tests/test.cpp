#include "302-qp-states/tests/pair.hpp"
extern "C" {
#include "one_sided.h"
}

#include <algorithm>
#include <arpa/inet.h>

namespace
{

constexpr int LOCAL = IBV_ACCESS_LOCAL_WRITE;
constexpr int EVERYTHING =
    LOCAL | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

// The far end lends its buffer. Completions show only to code that waits for them.
struct Loan : Pair {
    explicit Loan(int access = EVERYTHING) : Pair(qp_defaults(), with_access(access))
    {
        connect();
        observer->lazy = true;
    }
    void expect_completed() const
    {
        EXPECT(observer->sends_released == observer->sends.size(),
               "The call should return only when it has taken its request's completion.");
    }
    bool is_untouched() const { return std::count(lent, lent + size, 0) == size; }

    char *own = near.resources.buffer, *lent = far.resources.buffer;
    uint32_t size = far.settings.buffer_size;
    uint64_t *old = reinterpret_cast<uint64_t *>(own + 64);
};

} // namespace

TEST_CASE("a region gets the rights that its uses need and no others", "[step1]")
{
    TESTING("access_for()");
    EXPECT(access_for(0) == 0, "A region that the peer does not use needs no right.");
    EXPECT(access_for(PEER_READS) == IBV_ACCESS_REMOTE_READ, "One that it reads needs only that.");
    EXPECT(access_for(PEER_WRITES) == (IBV_ACCESS_REMOTE_WRITE | LOCAL),
           "One that it writes needs remote write, and with it local write: it is our device that "
           "writes.");
    EXPECT(access_for(PEER_DOES_ATOMICS) == (IBV_ACCESS_REMOTE_ATOMIC | LOCAL),
           "Atomics need their own right, and local write.");
    for (unsigned uses = 0; uses < 8; uses++)
        EXPECT(access_for(uses) ==
                   (access_for(uses & 1) | access_for(uses & 2) | access_for(uses & 4)),
               "Several uses need the rights of each.");
}

TEST_CASE("a write and a read move exactly their bytes, unknown to the peer", "[step2]")
{
    TESTING("transfer() or post_and_wait()");
    Loan loan;
    raw_receive(loan.far, 0, 0, 0);
    payload_fill(loan.own + 3, 5001, 1);
    {
        INFO("The peer knows a place by theirs.address plus the offset, and by theirs.rkey.");
        SUCCEEDS(loan, remote_write(&loan.near, {loan.own + 3, 5001}, 777));
    }
    loan.expect_completed();
    EXPECT(payload_matches(loan.lent + 777, 5001, 1),
           "The bytes should be at that offset of the peer's buffer.");
    EXPECT((!loan.lent[776] && !loan.lent[777 + 5001]), "Their neighbours should be untouched.");

    payload_fill(loan.lent + 9000, 4097, 2);
    SUCCEEDS(loan, remote_read(&loan.near, {loan.own + 6000, 4097}, 9000));
    loan.expect_completed();
    EXPECT(payload_matches(loan.own + 6000, 4097, 2), "A read should fetch from that offset.");
    *loan.own = 'x';
    SUCCEEDS(loan, remote_write(&loan.near, {loan.own, 1}, 0));
    EXPECT(*loan.lent == 'x', "A single byte should be written too.");
    ibv_wc completion;
    EXPECT(ibv_poll_cq(loan.far.resources.receive_completions, 1, &completion) == 0,
           "Neither should use up one of the peer's receives.");
}

TEST_CASE("a range outside the peer's buffer is refused before it is sent", "[step2]")
{
    TESTING("check_range() or transfer()");
    Loan loan;
    for (uint64_t offset : {uint64_t(loan.size) - 7, uint64_t(1) << 32, UINT64_MAX - 3})
        for (auto operation : {remote_write, remote_read})
            EXPECT(operation(&loan.near, {loan.own, 8}, offset) == -ERANGE,
                   "8 bytes at offset " << offset << " of " << loan.size
                                        << " should give -ERANGE.");
    EXPECT(loan.observer->sends.empty(), "Nothing should have been sent.");
    SUCCEEDS(loan, remote_write(&loan.near, {loan.own, 8}, loan.size - 8));
    SUCCEEDS(loan, remote_read(&loan.near, {loan.own, loan.size}, 0));
    SUCCEEDS(loan, remote_write(&loan.near, {loan.own, 0}, loan.size));
    EXPECT(remote_write(&loan.near, {loan.own, 0}, loan.size + 1) == -ERANGE,
           "An offset past the end should give -ERANGE, even for no bytes.");
}

TEST_CASE("a request that fails is reported", "[step2]")
{
    TESTING("post_and_wait() or transfer()");
    Loan loan(IBV_ACCESS_REMOTE_READ);
    payload_fill(loan.own, 64, 1);
    loan.observer->refuse_posts = ENOMEM;
    EXPECT(remote_write(&loan.near, {loan.own, 64}, 0) == -ENOMEM,
           "A refused post should give its negative errno.");
    loan.observer->refuse_posts = 0;
    EXPECT(remote_write(&loan.near, {loan.own, 64}, 0) == -EIO,
           "The peer lends its buffer for reading only, so a write should give -EIO.");
    REQUIRE(loan.is_untouched());
}

TEST_CASE("a note arrives with its write", "[step3]")
{
    TESTING("remote_write_noted(), wait_for_note() or post_and_wait()");
    Loan loan;
    raw_receive(loan.far, 0, 0, 0), raw_receive(loan.far, 0, 0, 0);
    payload_fill(loan.own, 3000, 1);
    SUCCEEDS(loan, remote_write_noted(&loan.near, {loan.own, 3000}, 40, 0x01020304));
    loan.expect_completed();
    const ibv_send_wr &request = loan.observer->sends.at(0).request;
    EXPECT(request.opcode == IBV_WR_RDMA_WRITE_WITH_IMM,
           "It should be one write with immediate data.");
    EXPECT(request.imm_data == htonl(0x01020304), "imm_data should be in network byte order.");
    uint32_t note = 0, length = 0;
    SUCCEEDS(loan, wait_for_note(&loan.far, &note, &length));
    EXPECT(note == 0x01020304, "The note should come out as it went in.");
    EXPECT(length == 3000, "The length should be that of the write.");
    EXPECT(payload_matches(loan.lent + 40, 3000, 1),
           "The bytes should be where the writer put them.");
    EXPECT(remote_write_noted(&loan.near, {loan.own, 8}, loan.size, 0) == -ERANGE,
           "Its range is checked too.");
    SUCCEEDS(loan, remote_write_noted(&loan.near, {loan.own, 0}, 0, 7));
    EXPECT(loan.observer->sends.back().entries.empty(),
           "A write of no bytes should have no entry. To some NICs, a length of 0 means 2 GiB.");
    SUCCEEDS(loan, wait_for_note(&loan.far, &note, &length));
    raw_receive(loan.far, 0, 0, 0);

    raw_post(loan.near, IBV_WR_SEND_WITH_IMM, 0, 0, 0);
    EXPECT(wait_for_note(&loan.far, &note, &length) == -EPROTO,
           "A send is no note, even with immediate data, and should give -EPROTO.");
    loan.near.patience_ms = BRIEF_MS;
    EXPECT(wait_for_note(&loan.near, &note, &length) == -ETIMEDOUT,
           "The wait's error should be passed on.");
}

TEST_CASE("atomics return the old value and change only their word", "[step4]")
{
    TESTING("remote_fetch_add(), remote_compare_swap() or operate()");
    Loan loan;
    if (loan.device.limits.atomic_cap == IBV_ATOMIC_NONE)
        skip_test("this device has no atomic operations");
    const uint64_t large = 0x0102030405060708;
    auto old_value_of = [&](int result) {
        loan.expect_no_complaint();
        EXPECT(!result,
               "The atomic failed: " << loan.reason() << ". Its fields are those of wr.atomic.");
        loan.expect_completed();
        return *loan.old;
    };
    *loan.old = 99;
    EXPECT(old_value_of(remote_fetch_add(&loan.near, 16, large, loan.old)) == 0, "The word was 0.");
    EXPECT(old_value_of(remote_fetch_add(&loan.near, 16, 1, loan.old)) == large,
           "The addend should have been added.");
    EXPECT(old_value_of(remote_compare_swap(&loan.near, 16, 5, 6, loan.old)) == large + 1,
           "A swap that does not happen still returns the value.");
    EXPECT(old_value_of(remote_compare_swap(&loan.near, 16, large + 1, large, loan.old)) ==
               large + 1,
           "The word should have been left alone by that swap.");
    EXPECT(old_value_of(remote_compare_swap(&loan.near, 16, large, 0, loan.old)) == large,
           "A swap that finds what it expects should store `desired`, which has 64 bits.");
    EXPECT(loan.is_untouched(),
           "A swap that finds what it expects should store `desired`, here 0.");
    old_value_of(remote_fetch_add(&loan.near, 16, UINT64_MAX, loan.old));
    EXPECT((loan.lent[16] && loan.lent[23] && !loan.lent[15] && !loan.lent[24]),
           "The word is at `offset`.");
}

TEST_CASE("an atomic at a bad offset is refused before it is sent", "[step4]")
{
    TESTING("operate()");
    Loan loan;
    for (uint64_t offset = 9; offset < 16; offset++)
        EXPECT(remote_fetch_add(&loan.near, offset, 1, loan.old) == -EINVAL,
               "Offset " << offset << " should give -EINVAL.");
    EXPECT(remote_compare_swap(&loan.near, loan.size, 0, 1, loan.old) == -ERANGE,
           "An offset at the end of the buffer should give -ERANGE.");
    loan.near.theirs.length = 15;
    EXPECT(remote_fetch_add(&loan.near, 8, 1, loan.old) == -ERANGE,
           "All 8 bytes should be in the peer's buffer.");
    EXPECT(loan.observer->sends.empty(), "Nothing should have been sent.");
    loan.near.theirs.length = 16;
    if (loan.device.limits.atomic_cap != IBV_ATOMIC_NONE)
        SUCCEEDS(loan, remote_fetch_add(&loan.near, 8, 1, loan.old));
}

TEST_CASE("memory of ours that the device cannot use is an error, and the connection lives on")
{
    Loan loan;
    uint64_t on_the_stack;
    piece outside{reinterpret_cast<char *>(&on_the_stack), 8},
        too_long{loan.own + loan.size - 7, 8};
    REQUIRE(remote_fetch_add(&loan.near, 0, 1, &on_the_stack) == -EFAULT);
    REQUIRE(mentions(loan.reason(), "not in the connection's registered buffer"));
    REQUIRE(remote_compare_swap(&loan.near, 0, 0, 1, &on_the_stack) == -EFAULT);
    for (piece local : {outside, too_long}) {
        REQUIRE(remote_read(&loan.near, local, 0) == -EFAULT);
        REQUIRE(remote_write(&loan.near, local, 0) == -EFAULT);
        REQUIRE(remote_write_noted(&loan.near, local, 0, 0) == -EFAULT);
    }
    loan.near.settings.access = 0;
    REQUIRE(remote_read(&loan.near, {loan.own, 8}, 0) == -EACCES);
    REQUIRE(loan.observer->sends.empty());
    SUCCEEDS(loan, remote_write(&loan.near, {loan.own, 8}, 0));
}

TEST_CASE("the queue pair's flags do not override the region's")
{
    Loan loan(IBV_ACCESS_REMOTE_READ);
    ibv_qp_attr open{};
    open.qp_state = IBV_QPS_RTS;
    open.qp_access_flags = EVERYTHING;
    REQUIRE(ibv_modify_qp(loan.far.qp, &open, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS) == 0);
    payload_fill(loan.own, 64, 1);
    raw_post(loan.near, IBV_WR_RDMA_WRITE, 0, 0, 64);
    REQUIRE(raw_wait(loan.near.resources.send_completions).status == IBV_WC_REM_ACCESS_ERR);
    REQUIRE(loan.is_untouched());
}

TEST_CASE("each kind of operation needs its own right")
{
    for (unsigned uses : {PEER_WRITES, PEER_READS, PEER_DOES_ATOMICS}) {
        for (unsigned tried : {PEER_WRITES, PEER_READS, PEER_DOES_ATOMICS}) {
            Loan loan(access_for(uses));
            if ((uses | tried) & PEER_DOES_ATOMICS && !loan.device.limits.atomic_cap)
                continue;
            int result = tried == PEER_WRITES  ? remote_write(&loan.near, {loan.own, 8}, 0)
                         : tried == PEER_READS ? remote_read(&loan.near, {loan.own, 8}, 0)
                                               : remote_fetch_add(&loan.near, 0, 1, loan.old);
            REQUIRE(result == (tried == uses ? 0 : -EIO));
        }
    }
}
