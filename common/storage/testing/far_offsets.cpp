// An engine on a sparse file, at offsets that do not fit in 32 bits.
#include "storage/testing/engine_checks.hpp"

#include <cerrno>
#include <cstring>
#include <unistd.h>

namespace
{

constexpr size_t BLOCK = 16384, MOST_DEPTH = 8;

// One block on each side of each limit, so that a short transfer resumes on the far side.
struct Script {
    static constexpr off_t OFFSETS[] = {(1LL << 31) - 4096, (1LL << 32) - 4096,
                                        (1LL << 32) + 65536};
    bool writes;
    size_t issued = 0;
    off_t failed_at = -1;

    static std::string block_for(off_t offset)
    {
        std::string text;
        while (text.size() < BLOCK)
            text += std::to_string(offset + off_t(text.size())) + ' ';
        return text.substr(0, BLOCK);
    }

    static bool next(io_job *job, io_request *request)
    {
        auto &script = *static_cast<Script *>(job->source.context);
        if (script.issued == std::size(OFFSETS))
            return false;
        request->is_write = script.writes;
        request->offset = OFFSETS[script.issued++];
        std::memset(request->buffer, 0, BLOCK);
        if (script.writes)
            block_for(request->offset).copy(request->buffer, BLOCK);
        return true;
    }

    static void done(io_job *job, io_request *request, int error)
    {
        auto &script = *static_cast<Script *>(job->source.context);
        if (error || std::string(request->buffer, BLOCK) != block_for(request->offset))
            script.failed_at = request->offset;
    }
};

} // namespace

void make_sparse(const TestFile &file, off_t size)
{
    if (ftruncate(file.fd, size) < 0)
        skip_test(std::string("no sparse file of over 4 GiB can be made here: ") +
                  std::strerror(errno));
}

void check_far_offsets(const Engine &engine, job_plan work)
{
    REQUIRE(work.depth <= MOST_DEPTH);
    TestFile file;
    char reason[REASON_SIZE];
    REQUIRE(scratch_prepare(&file, CACHE_COLD, reason) == 0);
    const off_t size = (1LL << 32) + (1 << 20);
    make_sparse(file, size);
    alignas(65536) static char buffers[MOST_DEPTH][65536];

    for (bool writes : {true, false}) {
        io_request requests[MOST_DEPTH];
        for (size_t i = 0; i < MOST_DEPTH; i++)
            requests[i] = {false, buffers[i], BLOCK, 0, 0, file.fd};
        Script script{writes};
        io_job job{
            file.fd, size, workload_of(work), requests, {Script::next, Script::done, &script}};
        Faults faults;
        faults.max_transfer = 4096;
        Observer observer(faults, &job);
        int result = engine(&job);
        if (job.reason[0])
            skip_test(job.reason);

        EXPECT(observer.trace().violation.empty(), observer.trace().violation);
        INFO("The file is over 4 GiB. " << NARROWED);
        for (off_t offset : Script::OFFSETS) {
            std::string stored(BLOCK, 0);
            REQUIRE(lseek(file.fd, offset, SEEK_SET) == offset);
            REQUIRE(read(file.fd, stored.data(), BLOCK) == ssize_t(BLOCK));
            bool went_right =
                !result && script.failed_at != offset && stored == Script::block_for(offset);
            EXPECT(went_right, "The " << (writes ? "write" : "read") << " at offset " << offset
                                      << " failed, or went somewhere else.");
        }
    }
}
