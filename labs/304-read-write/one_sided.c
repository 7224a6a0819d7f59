// SOLUTION to lab 304. To write it yourself first, run: ./lab start 304

// One-sided operations: the request names the peer's memory, by address and rkey, and the peer's
// device does the rest. No receive is used up and the peer gets no completion, so its program does
// not know that anything happened. A write with immediate data is the exception.
#include "one_sided.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

int access_for(unsigned remote_uses)
{
    // Step 1: an IBV_ACCESS_REMOTE_ flag for each use. ibv_reg_mr(3) says when a region needs
    // IBV_ACCESS_LOCAL_WRITE as well.
    int access = 0;
    if (remote_uses & PEER_WRITES)
        access |= IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE;
    if (remote_uses & PEER_READS)
        access |= IBV_ACCESS_REMOTE_READ;
    if (remote_uses & PEER_DOES_ATOMICS)
        access |= IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_LOCAL_WRITE;
    return access;
}

// The peer's device would refuse it too, but by breaking the connection.
static int check_range(struct connection *connection, uint64_t offset, uint32_t length)
{
    // Step 2: fail with ERANGE unless all those bytes are in connection->theirs.length.
    uint32_t size = connection->theirs.length;
    if (offset > size || length > size - offset) // their sum could wrap round
        return FAIL_WITH(connection->reason, ERANGE,
                         "%u bytes at offset %" PRIu64 " are outside the peer's buffer of %u",
                         length, offset, size);
    return 0;
}

// Adds our side to a request whose opcode and remote side are filled in, and sees it through.
static int post_and_wait(struct connection *connection, struct ibv_send_wr request,
                         struct piece local)
{
    // Step 2: `local` is its one scatter/gather entry. Ask for a completion, post it, and wait with
    // lab 303's wait_polling().
    struct ibv_sge entry = {(uintptr_t)local.at, local.length, connection->resources.region->lkey};
    request.sg_list = &entry;
    request.num_sge = local.length > 0; // to some devices, an entry of length 0 means 2 GiB
    request.send_flags = IBV_SEND_SIGNALED;
    struct ibv_send_wr *refused;
    int error = ibv_post_send(connection->qp, &request, &refused);
    if (error)
        return FAIL_WITH(connection->reason, error, "cannot post the request: %s", strerror(error));
    struct ibv_wc completion;
    return wait_polling(connection, connection->resources.send_completions, &completion);
}

// Every operation ends here. All but a write bring something back into `local`.
static int perform(struct connection *connection, struct ibv_send_wr request, struct piece local)
{
    bool is_write =
        request.opcode == IBV_WR_RDMA_WRITE || request.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    int error = check_pieces(connection, &local, 1, !is_write);
    return error ? error : post_and_wait(connection, request, local);
}

static int transfer(struct connection *connection, struct ibv_send_wr request, struct piece local,
                    uint64_t offset)
{
    // Step 2: `request` has its opcode. Check the range, fill in wr.rdma, and perform() it.
    request.wr.rdma.remote_addr = connection->theirs.address + offset;
    request.wr.rdma.rkey = connection->theirs.rkey;
    int error = check_range(connection, offset, local.length);
    return error ? error : perform(connection, request, local);
}

int remote_write(struct connection *connection, struct piece from, uint64_t offset)
{
    return transfer(connection, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE}, from, offset);
}

int remote_read(struct connection *connection, struct piece to, uint64_t offset)
{
    return transfer(connection, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_READ}, to, offset);
}

int remote_write_noted(struct connection *connection, struct piece from, uint64_t offset,
                       uint32_t note)
{
    // Step 3: a write with immediate data. imm_data is in network byte order.
    struct ibv_send_wr request = {.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .imm_data = htonl(note)};
    return transfer(connection, request, from, offset);
}

int wait_for_note(struct connection *connection, uint32_t *note, uint32_t *length)
{
    // Step 3: wait for a receive to complete. Its opcode says what used it up, and it carries the
    // immediate data and the number of bytes that were written.
    struct ibv_wc completion;
    int error = wait_polling(connection, connection->resources.receive_completions, &completion);
    if (error)
        return error;
    if (completion.opcode != IBV_WC_RECV_RDMA_WITH_IMM)
        return FAIL_WITH(connection->reason, EPROTO, "the peer sent a message in place of a note");
    *note = ntohl(completion.imm_data);
    *length = completion.byte_len;
    return 0;
}

static int operate(struct connection *connection, struct ibv_send_wr request, uint64_t offset,
                   uint64_t *old)
{
    // Step 4: `request` has its opcode and operands. Check the offset, fill in the rest of
    // wr.atomic, and perform() it.
    if (offset % sizeof *old != 0)
        return FAIL_WITH(connection->reason, EINVAL,
                         "an atomic needs an offset that is a multiple of 8");
    // wr is a union. wr.rdma.rkey would land on an operand.
    request.wr.atomic.remote_addr = connection->theirs.address + offset;
    request.wr.atomic.rkey = connection->theirs.rkey;
    int error = check_range(connection, offset, sizeof *old);
    return error ? error : perform(connection, request, (struct piece){(char *)old, sizeof *old});
}

int remote_fetch_add(struct connection *connection, uint64_t offset, uint64_t addend, uint64_t *old)
{
    // Step 4: the addend goes in wr.atomic.compare_add, in the host's byte order.
    struct ibv_send_wr request = {.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                                  .wr.atomic.compare_add = addend};
    return operate(connection, request, offset, old);
}

int remote_compare_swap(struct connection *connection, uint64_t offset, uint64_t expected,
                        uint64_t desired, uint64_t *old)
{
    // Step 4: a swap that does not happen is no error. The caller tells by comparing *old.
    struct ibv_send_wr request = {.opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
                                  .wr.atomic = {.compare_add = expected, .swap = desired}};
    return operate(connection, request, offset, old);
}
