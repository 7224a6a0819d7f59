// Which of the log's writes no sync has made durable, and why not. It judges each entry by what it
// means to the kernel, since on the tests' file in memory any sync succeeds and none is needed.
#pragma once

#include <liburing.h>
#include <string>
#include <sys/stat.h>
#include <vector>

inline bool is_write(const io_uring_sqe &sqe)
{
    return sqe.opcode == IORING_OP_WRITE || sqe.opcode == IORING_OP_WRITEV ||
           sqe.opcode == IORING_OP_WRITE_FIXED;
}

class Durability
{
  public:
    explicit Durability(int log_fd) : log_fd(log_fd) {}

    bool is_on_the_log(const io_uring_sqe &sqe) const
    {
        struct stat named {
        }, log{};
        return !(sqe.flags & IOSQE_FIXED_FILE) && fstat(sqe.fd, &named) == 0 &&
               fstat(log_fd, &log) == 0 && named.st_dev == log.st_dev && named.st_ino == log.st_ino;
    }

    // The program has seen every completion so far, so whatever it submits now comes after them.
    void all_have_completed()
    {
        for (Write &write : unsynced)
            write.is_awaited = true;
    }

    // In the order of submission.
    void note(const io_uring_sqe &sqe, int result)
    {
        if (sqe.flags & IOSQE_IO_DRAIN)
            all_have_completed();
        if (is_write(sqe) && result > 0)
            unsynced.push_back(
                {sqe.off, sqe.off + unsigned(result), bool(sqe.flags & IOSQE_IO_DRAIN)});
        if (sqe.opcode == IORING_OP_FSYNC)
            note_sync(sqe, result);
        if (!(sqe.flags & (IOSQE_IO_LINK | IOSQE_IO_HARDLINK)))
            end_chain();
    }

    // A link does not reach from one submission into the next.
    void end_chain()
    {
        for (Write &write : unsynced)
            write.is_in_chain = false;
    }

    // Empty if all that was written is durable.
    std::string why_not_durable() const
    {
        if (unsynced.empty())
            return "";
        const Write &write = unsynced.front();
        return "The append was acknowledged while bytes " + std::to_string(write.begin) + " to " +
               std::to_string(write.end - 1) + " of the file were not durable. " + write.why;
    }

  private:
    struct Write {
        uint64_t begin, end;
        bool is_awaited; // by every later request
        bool is_in_chain = true;
        const char *why = "After start_disk()'s write, no sync had been asked for.";
    };

    void note_sync(const io_uring_sqe &sqe, int result)
    {
        uint64_t last = sqe.off + sqe.len ? sqe.off + sqe.len : UINT64_MAX; // as in io_fsync()
        std::vector<Write> left;
        for (Write write : unsynced) {
            if (!write.is_awaited && !write.is_in_chain)
                write.why = "Nothing made the sync wait for their write. start_disk() should link "
                            "every write to its sync, also the rest of a short one.";
            else if (sqe.off > write.begin || last < write.end - 1)
                write.why = "They are outside the range of start_disk()'s sync. It must also cover "
                            "earlier parts of the batch, whose own syncs were cancelled.";
            else if (result < 0)
                write.why = "Their sync failed or was cancelled, and finish_disk() returned 0.";
            else
                continue;
            left.push_back(write);
        }
        unsynced = left;
    }

    int log_fd;
    std::vector<Write> unsynced;
};
