// A log file in memory, which a test can read and damage.
#pragma once

#include "rdma/testing/device.hpp"
extern "C" {
#include "log_file.h"
}

#include <sys/mman.h>
#include <unistd.h>

struct File : log_file {
    explicit File(const std::string &bytes = "") : log_file{}
    {
        fd = memfd_create("log", 0);
        REQUIRE(write(fd, bytes.data(), bytes.size()) == ssize_t(bytes.size()));
        error = log_file_recover(this, reason);
    }
    ~File() { close(fd); }
    File(const File &) = delete;
    File &operator=(const File &) = delete;

    std::string bytes() const
    {
        std::string all(size_t(lseek(fd, 0, SEEK_END)), 0);
        REQUIRE(pread(fd, all.data(), all.size(), 0) == ssize_t(all.size()));
        return all;
    }

    void add_batch(const std::vector<std::string> &payloads)
    {
        std::string batch;
        uint64_t number = records;
        for (const std::string &payload : payloads) {
            record made{0, uint32_t(payload.size()), number++, records};
            payload.copy(made.payload, payload.size());
            record_seal(&made, size + batch.size());
            batch.append(reinterpret_cast<char *>(&made), record_size(&made));
        }
        REQUIRE(log_file_append(this, batch.data(), batch.size(), reason) == 0);
    }

    int error;
    char reason[REASON_SIZE] = "";
};
