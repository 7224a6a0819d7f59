#include "storage/testing/guest_drives.hpp"

#include <liburing.h>
extern "C" {
#include "device_files.h"
#include "nvme_io.h"
}

#include <array>
#include <cstring>
#include <fcntl.h>

namespace
{

constexpr uint64_t SMALL_BLOCKS = 1 << 17, HUGE_BLOCKS = 5ULL << 30, PAST_32_BITS = 1ULL << 32;
constexpr char UNTOUCHED = '\xA5';
alignas(65536) char buffer[64 << 10];

struct Opened : drive {
    Opened(const char *path, unsigned how) : drive{}
    {
        EXPECT_SUCCESS(drive_open(this, path, how), reason);
    }
    Opened(const Opened &) = delete;
    ~Opened() { drive_close(this); }
};

// Each block of the guest's drive says which it is.
void check_read(Opened &drive, uint64_t first, uint32_t count)
{
    INFO("Reading " << count << " block(s) from block " << first << " of namespace "
                    << drive.space.id << ", by the route " << route_name(drive.route) << ", with "
                    << (drive.route & ROUTE_PASSTHROUGH
                            ? "prepare_command() and judge_command()."
                            : "prepare_block_read() and judge_block_read()."));
    size_t size = drive.space.block_size;
    EXPECT(count * size < sizeof buffer, "That namespace's blocks should be smaller.");
    std::memset(buffer, UNTOUCHED, sizeof buffer);
    EXPECT_SUCCESS(drive_read(&drive, first, count, buffer), drive.reason);
    for (uint32_t i = 0; i < count; i++) {
        std::string expected = "This is block " + std::to_string(first + i) + " of namespace " +
                               std::to_string(drive.space.id) + ".";
        std::string found(buffer + i * size, expected.size());
        EXPECT(found == expected,
               "The buffer does not hold the block that was asked for. " NARROWED);
    }
    EXPECT(buffer[count * size - 1] == '\n', "The last block should have been read to its end.");
    EXPECT(buffer[count * size] == UNTOUCHED, "Nothing should be written behind the last block.");
}

void check_both_namespaces(unsigned route)
{
    Opened small(GUEST_SMALL_NAMESPACE, route), huge(GUEST_HUGE_NAMESPACE, route);
    check_read(small, 0, 1);
    check_read(small, 70001, 100);
    check_read(small, SMALL_BLOCKS - 3, 3);
    check_read(huge, 7, 1);
    check_read(huge, PAST_32_BITS - 2, 5);
    check_read(huge, PAST_32_BITS + 9, 2);
    check_read(huge, HUGE_BLOCKS - 1, 1);
}

uint64_t interrupts_in_200_reads(unsigned route)
{
    Opened drive(GUEST_SMALL_NAMESPACE, route);
    uint64_t before = nvme_interrupts();
    for (uint64_t block = 0; block < 200; block++)
        EXPECT_SUCCESS(drive_read(&drive, block, 1, buffer), drive.reason);
    return nvme_interrupts() - before;
}

// A command is looked at before it is sent: a wrong one might be a write.
void check_command(uint32_t block_size, uint64_t first, uint32_t count)
{
    drive subject{};
    subject.fd = 41;
    subject.space = {7, UINT64_MAX, block_size, 0};
    REQUIRE(io_uring_queue_init(2, &subject.ring, IORING_SETUP_SQE128 | IORING_SETUP_CQE32) == 0);
    std::memset(subject.ring.sq.sqes, 0xEE, 256); // as earlier requests might have left them
    io_uring_sqe *taken = io_uring_get_sqe(&subject.ring);
    prepare_command(taken, &subject, first, count, buffer);
    std::array<io_uring_sqe, 3> entry{}; // and the start of the next
    std::memcpy(entry.data(), taken, sizeof entry);
    io_uring_queue_exit(&subject.ring);
    const io_uring_sqe &sqe = entry[0];
    nvme_uring_cmd command{};
    std::memcpy(&command, reinterpret_cast<char *>(entry.data()) + offsetof(io_uring_sqe, cmd),
                sizeof command);

    INFO("prepare_command() was asked for " << count << " block(s) of " << block_size
                                            << " bytes, from " << first);
    EXPECT(sqe.opcode == IORING_OP_URING_CMD, "The entry's opcode should be IORING_OP_URING_CMD.");
    EXPECT(entry[2].opcode == 0xEE,
           "An entry has 128 bytes, and the next one has been written to.");
    EXPECT(sqe.fd == 41, "The entry should name drive->fd.");
    EXPECT(sqe.cmd_op == NVME_URING_CMD_IO, "The entry's cmd_op should be NVME_URING_CMD_IO.");
    EXPECT(command.opcode == NVME_READ, "The command's own opcode should be NVME_READ.");
    EXPECT(command.nsid == 7, "nsid should be the namespace's id, which is not always 1.");
    EXPECT(command.addr == reinterpret_cast<uintptr_t>(buffer), "addr should be the buffer.");
    EXPECT(command.data_len == count * block_size, "data_len should be the length in bytes.");
    EXPECT(command.cdw10 == static_cast<uint32_t>(first),
           "cdw10 should hold the low 32 bits of the first block's number.");
    EXPECT(command.cdw11 == first >> 32,
           "cdw11 should hold the high 32 bits of the first block's number.");
    EXPECT(command.cdw12 == count - 1,
           "cdw12 counts from zero, so it should be count - 1. With one more, the drive sends a "
           "block for which the buffer has no room.");
    uint64_t others = sqe.flags | sqe.ioprio | sqe.__pad1 | sqe.uring_cmd_flags | sqe.personality |
                      command.flags | command.cdw2 | command.cdw3 | command.metadata |
                      command.metadata_len | command.cdw13 | command.cdw14 | command.cdw15 |
                      command.timeout_ms | command.rsvd1 | command.rsvd2;
    EXPECT(others == 0, "A field that the read does not need still holds what an earlier request "
                        "left there. Clear all 128 bytes of the entry.");
}

} // namespace

TEST_CASE("a namespace's size and format come from its identity", "[step1]")
{
    restart_case_clock();
    std::array<uint8_t, IDENTITY_SIZE> identity{0x01, 0x02, 0x03, 0x04, 0x85,
                                                0x06, 0x07, 0x08, 0x99};
    auto metadata_of = [](unsigned format) { return format * 0x0103; };
    for (unsigned format = 0; format < 64; format++) {
        uint8_t *at = &identity[AT_LBAF + 4 * format];
        at[0] = static_cast<uint8_t>(metadata_of(format));
        at[1] = static_cast<uint8_t>(metadata_of(format) >> 8);
        at[2] = static_cast<uint8_t>(9 + format % 9);
        at[3] = 3; // a rating of its speed
    }
    // Bit 4 says where the metadata goes, and bit 7 is reserved. Neither is part of the number.
    for (auto [flbas, format] : {std::pair{0x00, 0U},
                                 {0x03, 3U},
                                 {0x08, 8U},
                                 {0x12, 2U},
                                 {0x25, 21U},
                                 {0x7f, 63U},
                                 {0x83, 3U}}) {
        INFO("decode_namespace() was given an FLBAS of " << flbas << ", which selects format "
                                                         << format << ".");
        identity[AT_FLBAS] = static_cast<uint8_t>(flbas);
        nvme_namespace space{5, 0, 0, 0};
        decode_namespace(identity.data(), &space);
        EXPECT(space.blocks == 0x0807068504030201, "NSZE has eight bytes. " NARROWED);
        EXPECT(space.block_size == 512U << format % 9,
               "The block size should be that of the format in use, which FLBAS selects.");
        EXPECT(space.metadata_size == metadata_of(format),
               "The metadata size is in the first two bytes of the format in use.");
        EXPECT(space.id == 5, "The id should be left alone.");
    }
}

TEST_CASE("the drive's own identity is understood", "[step1]")
{
    require_guest_drives();
    for (auto [path, id, blocks, size] : {std::tuple{GUEST_SMALL_NAMESPACE, 1U, SMALL_BLOCKS, 512U},
                                          {GUEST_HUGE_NAMESPACE, 2U, HUGE_BLOCKS, 4096U}}) {
        std::array<uint8_t, IDENTITY_SIZE> identity{};
        int fd = open(path, O_RDONLY);
        REQUIRE(identify_namespace(fd, id, identity.data()) == 0);
        close(fd);
        nvme_namespace space{};
        decode_namespace(identity.data(), &space);
        EXPECT(space.blocks == blocks,
               "decode_namespace() has the number of blocks wrong. " NARROWED);
        EXPECT(space.block_size == size, "decode_namespace() has the block size wrong.");
        EXPECT(space.metadata_size == 0,
               "decode_namespace() should find no metadata on the guest's drive.");
    }
}

TEST_CASE("each route has its ring's flags", "[step2]")
{
    restart_case_clock();
    const unsigned big = IORING_SETUP_SQE128 | IORING_SETUP_CQE32;
    EXPECT(ring_flags(0) == 0, "ring_flags() should give an ordinary read no flag.");
    EXPECT(ring_flags(ROUTE_POLLED) == IORING_SETUP_IOPOLL,
           "ring_flags() should give IOPOLL for polling the drive. SQPOLL is another thing: it "
           "polls your own queue.");
    EXPECT(ring_flags(ROUTE_PASSTHROUGH) == big,
           "ring_flags() should give passthrough both SQE128 and CQE32.");
    EXPECT(ring_flags(ROUTE_PASSTHROUGH | ROUTE_POLLED) == (big | IORING_SETUP_IOPOLL),
           "ring_flags() should give polled passthrough the flags of both.");
}

TEST_CASE("an ordinary read says which bytes to read, and nothing else", "[step2]")
{
    restart_case_clock();
    drive subject{};
    subject.fd = 41;
    subject.space.block_size = 4096;
    io_uring_sqe sqe{};
    prepare_block_read(&sqe, &subject, PAST_32_BITS + 9, 3, buffer);
    INFO("prepare_block_read() was asked for 3 blocks of 4096 bytes, from block 2^32 + 9.");
    EXPECT(sqe.fd == 41, "The entry should name drive->fd.");
    EXPECT(sqe.off == (PAST_32_BITS + 9) * 4096, "The offset should be in bytes. " NARROWED);
    EXPECT((sqe.buf_index | sqe.file_index | sqe.addr3) == 0,
           "A field that a read does not use is set. This kernel may ignore it, and another may "
           "refuse it or give it a meaning.");
}

TEST_CASE("an ordinary read is a success only if it is whole", "[step2]")
{
    restart_case_clock();
    drive subject{};
    subject.space.block_size = 4096;
    for (auto [result, verdict] : {std::pair{3 * 4096, 0},
                                   {3 * 4096 - 1, -EIO},
                                   {4096, -EIO},
                                   {3 * 512, -EIO},
                                   {3, -EIO},
                                   {0, -EIO},
                                   {-EPERM, -EPERM}})
        EXPECT(judge_block_read(&subject, result, 3) == verdict,
               "For 3 blocks of 4096 bytes and a result of "
                   << result << ", judge_block_read() should return " << verdict << ".");
}

TEST_CASE("ordinary and polled reads bring the blocks that were asked for", "[step2]")
{
    require_guest_drives();
    check_both_namespaces(0);
    check_both_namespaces(ROUTE_POLLED);
}

TEST_CASE("a polled read raises no interrupt", "[step2]")
{
    require_guest_drives();
    EXPECT(interrupts_in_200_reads(0) >= 100, "An ordinary read should end in an interrupt.");
    EXPECT(interrupts_in_200_reads(ROUTE_POLLED) < 20, "Polled reads should raise none.");
}

TEST_CASE("an ordinary read that ends early is an error", "[step2]")
{
    require_guest_drives();
    Opened drive(GUEST_SMALL_NAMESPACE, 0);
    EXPECT(drive_read(&drive, SMALL_BLOCKS - 1, 2, buffer) == -EIO,
           "Only one of the two blocks exists, so the read is short, and judge_block_read() should "
           "give -EIO.");
    EXPECT(drive_read(&drive, SMALL_BLOCKS, 1, buffer) == -EIO,
           "Beyond the end the kernel returns 0 bytes, for which judge_block_read() should give "
           "-EIO.");
    EXPECT(drive_read(&drive, 0, 1, nullptr) == -EFAULT,
           "judge_block_read() should pass the kernel's errno on.");
    check_read(drive, 5, 1);
}

TEST_CASE("a command says which blocks to read, and nothing else", "[step3]")
{
    require_guest_drives();
    check_command(512, 0, 1);
    check_command(512, 12345, MOST_BLOCKS);
    check_command(4096, 0x1234'8765'4321, 300);
}

TEST_CASE("a result is success, an errno or the drive's status", "[step4]")
{
    restart_case_clock();
    nvme_status status{};
    EXPECT(judge_command(0, &status) == 0,
           "For judge_command(), a result of 0 is success, and not a read of 0 bytes.");
    EXPECT(judge_command(-EACCES, &status) == -EACCES,
           "judge_command() should pass the kernel's errno on.");
    // 0x200 is 512, which looks just like a byte count. 0x3800 is in none of the three fields.
    for (auto [result, type, code, final] : {std::tuple{0x4080, 0U, 0x80U, true},
                                             {0x0281, 2U, 0x81U, false},
                                             {0x0200, 2U, 0U, false},
                                             {0x3f06, 7U, 0x06U, false},
                                             {0x0001, 0U, 0x01U, false}}) {
        INFO("judge_command() was given " << result << ".");
        EXPECT(
            judge_command(result, &status) == -EIO,
            "A positive result is the drive's status, and not a number of bytes: it has failed.");
        EXPECT(status.code == code, "The code is in bits 7:0.");
        EXPECT(status.type == type, "The type is in bits 10:8.");
        EXPECT(status.do_not_retry == final, "\"Do not retry\" is bit 14.");
    }
}

TEST_CASE("passthrough brings the blocks that were asked for", "[step4]")
{
    require_guest_drives();
    check_both_namespaces(ROUTE_PASSTHROUGH);
    check_both_namespaces(ROUTE_PASSTHROUGH | ROUTE_POLLED);
    EXPECT(interrupts_in_200_reads(ROUTE_PASSTHROUGH) >= 100, "A command ends in an interrupt.");
    EXPECT(interrupts_in_200_reads(ROUTE_PASSTHROUGH | ROUTE_POLLED) < 20,
           "Polled commands should raise no interrupt.");
}

TEST_CASE("the drive itself refuses a block that it does not have", "[step4]")
{
    require_guest_drives();
    for (unsigned polled : {0U, unsigned{ROUTE_POLLED}}) {
        Opened drive(GUEST_SMALL_NAMESPACE, ROUTE_PASSTHROUGH | polled);
        EXPECT(drive_read(&drive, SMALL_BLOCKS - 1, 2, buffer) == -EIO,
               "The drive has failed the command with a positive status, which should give -EIO.");
        EXPECT(drive.status.code == 0x80, "The code should be 0x80: LBA out of range.");
        EXPECT(drive.status.type == 0, "The type should be 0: generic.");
        EXPECT(drive.status.do_not_retry, "The drive has said not to retry.");
        check_read(drive, 5, 1);
    }
}

TEST_CASE("what cannot be read is refused, with the cause")
{
    require_guest_drives();
    drive refused{};
    for (const char *path : {GUEST_KNOWN_DISK, "/dev/ng0n1", "/dev/null", "/"}) {
        CHECK(drive_open(&refused, path, 0) == -ENODEV);
        CHECK(std::strstr(refused.reason, "not an NVMe namespace") != nullptr);
    }
    CHECK(drive_open(&refused, "/dev/nvme9n9", 0) == -ENOENT);

    for (unsigned route = 0; route < ROUTES; route++) {
        Opened drive(GUEST_HUGE_NAMESPACE, route);
        CHECK((fcntl(drive.fd, F_GETFL) & O_ACCMODE) == O_RDONLY);
        CHECK(drive_read(&drive, 0, 0, buffer) == -EINVAL);
        CHECK(drive_read(&drive, 0, MOST_BLOCKS + 1, buffer) == -EINVAL);
        CHECK(drive_read(&drive, 1ULL << 52, 1, buffer) == -EINVAL); // byte 2^64 would wrap to 0
        check_read(drive, 0, 1);
    }
}
