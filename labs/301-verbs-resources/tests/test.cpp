#include "rdma/testing/device.hpp"
#include "rdma/testing/observer.hpp"
extern "C" {
#include "setup.h"
}

#include <algorithm>
#include <arpa/inet.h>
#include <cstring>
#include <linux/capability.h>
#include <map>
#include <set>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utility>

namespace
{

constexpr int COMPLETIONS = 100;

struct Gid {
    const char *address; // nullptr for an entry that cannot be read
    ibv_gid_type type = IBV_GID_TYPE_ROCE_V2;
};

// Tables that other machines have, in place of this one's.
const std::map<uint32_t, Gid> *pretended_gids;

// Books of the real objects.
struct Books {
    std::set<void *> alive, registered_buffers;
    int creations = 0, failing_creation = 0, refusal = REFUSAL;
    unsigned access = 0;
    bool refuses_buffer = false; // once
    std::string complaint;
};
Books *books;

template <class Create> auto created(Create create) -> decltype(create())
{
    if (books && ++books->creations == books->failing_creation)
        return errno = books->refusal, nullptr;
    auto *object = create();
    if (books && object) {
        books->alive.insert(object);
        errno = STALE_ERRNO;
    }
    return object;
}

template <class Object> int destroyed(int (*destroy)(Object *), Object *object, const char *call)
{
    if (books && !books->alive.count(object)) {
        books->complaint = std::string(call) + " was given something that does not exist.";
        return EINVAL;
    }
    int error = destroy(object);
    if (books && error)
        books->complaint = std::string(call) + " was refused: something still depends on it.";
    else if (books)
        books->alive.erase(object);
    return error;
}

// Needs no step of the exercise.
struct Device {
    Device()
    {
        require_rdma_device();
        ibv_device **list = ibv_get_device_list(nullptr);
        context = ibv_open_device(list[0]);
        ibv_free_device_list(list);
        REQUIRE(context);
        context->num_comp_vectors = 1;
        std::memset(&set, 0xA5, sizeof set);
        books = &kept;
    }
    ~Device()
    {
        books = nullptr;
        ibv_close_device(context);
    }
    Device(const Device &) = delete;
    Device &operator=(const Device &) = delete;

    int create(size_t size, int access)
    {
        return resources_create(&set, context, size, access, COMPLETIONS, reason);
    }
    void expect_nothing_left()
    {
        EXPECT(kept.complaint.empty(), kept.complaint);
        EXPECT(kept.alive.size() == 0, "Everything that was created should have been destroyed.");
    }

    ibv_context *context;
    Books kept;
    resources set;
    char reason[REASON_SIZE]{};
};

// The index, or a negative errno.
int chosen_from(const std::map<uint32_t, Gid> &table)
{
    port fake{};
    fake.number = 2;
    fake.attributes.gid_tbl_len = 16;
    fake.gid.gid_index = 99;
    char reason[REASON_SIZE];
    pretended_gids = &table;
    int error = gid_choose(&fake, reason);
    pretended_gids = nullptr;
    return error ? error : int(fake.gid.gid_index);
}

} // namespace

extern "C" {
#define REAL(function) decltype(function) __real_##function
REAL(_ibv_query_gid_ex);
REAL(_ibv_query_gid_table);
REAL(ibv_alloc_pd);
REAL(ibv_dealloc_pd);
REAL(ibv_create_comp_channel);
REAL(ibv_destroy_comp_channel);
REAL(ibv_create_cq);
REAL(ibv_destroy_cq);
REAL(ibv_reg_mr_iova2);
REAL(ibv_dereg_mr);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *memory);

int __wrap__ibv_query_gid_ex(ibv_context *context, uint32_t number, uint32_t index,
                             ibv_gid_entry *entry, uint32_t flags, size_t size)
{
    if (!pretended_gids)
        return __real__ibv_query_gid_ex(context, number, index, entry, flags, size);
    if (number != 2 || index >= 16 || flags)
        return EINVAL;
    auto found = pretended_gids->find(index);
    if (found == pretended_gids->end() || !found->second.address)
        return found == pretended_gids->end() ? ENODATA : EIO;
    *entry = {{}, index, number, found->second.type, 0};
    inet_pton(AF_INET6, found->second.address, entry->gid.raw);
    return 0;
}

ssize_t __wrap__ibv_query_gid_table(ibv_context *context, ibv_gid_entry *entries, size_t room,
                                    uint32_t flags, size_t size)
{
    if (!pretended_gids)
        return __real__ibv_query_gid_table(context, entries, room, flags, size);
    if (pretended_gids->size() > room)
        return -EINVAL;
    for (const auto &[index, gid] : *pretended_gids)
        if (int error = __wrap__ibv_query_gid_ex(context, 2, index, entries++, flags, size))
            return -error;
    return ssize_t(pretended_gids->size());
}

ibv_pd *__wrap_ibv_alloc_pd(ibv_context *context)
{
    return created([=] { return __real_ibv_alloc_pd(context); });
}

ibv_comp_channel *__wrap_ibv_create_comp_channel(ibv_context *context)
{
    return created([=] { return __real_ibv_create_comp_channel(context); });
}

ibv_cq *__wrap_ibv_create_cq(ibv_context *context, int entries, void *tag, ibv_comp_channel *events,
                             int vector)
{
    if (books && entries < COMPLETIONS)
        books->complaint =
            "Each queue should hold at least `completions`. Only some devices round up.";
    if (books && vector >= context->num_comp_vectors)
        books->complaint = "Pass 0 as comp_vector. It is the only one that every device has.";
    return created([=] { return __real_ibv_create_cq(context, entries, tag, events, vector); });
}

ibv_mr *__wrap_ibv_reg_mr_iova2(ibv_pd *domain, void *at, size_t size, uint64_t iova,
                                unsigned access)
{
    ibv_mr *region =
        created([=] { return __real_ibv_reg_mr_iova2(domain, at, size, iova, access); });
    if (books && region) {
        books->access = access;
        books->registered_buffers.insert(at);
    }
    return region;
}

ibv_mr *__wrap_ibv_reg_mr(ibv_pd *domain, void *at, size_t size, int access)
{
    return __wrap_ibv_reg_mr_iova2(domain, at, size, uintptr_t(at), unsigned(access));
}

int __wrap_ibv_dealloc_pd(ibv_pd *domain)
{
    return destroyed(__real_ibv_dealloc_pd, domain, "ibv_dealloc_pd()");
}

int __wrap_ibv_destroy_comp_channel(ibv_comp_channel *events)
{
    return destroyed(__real_ibv_destroy_comp_channel, events, "ibv_destroy_comp_channel()");
}

int __wrap_ibv_destroy_cq(ibv_cq *queue)
{
    return destroyed(__real_ibv_destroy_cq, queue, "ibv_destroy_cq()");
}

int __wrap_ibv_dereg_mr(ibv_mr *region)
{
    if (books && books->alive.count(region))
        books->registered_buffers.erase(region->addr);
    return destroyed(__real_ibv_dereg_mr, region, "ibv_dereg_mr()");
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    if (books && std::exchange(books->refuses_buffer, false))
        return errno = books->refusal, nullptr;
    errno = STALE_ERRNO;
    return __real_aligned_alloc(alignment, size);
}

void __wrap_free(void *memory)
{
    if (books && books->registered_buffers.count(memory))
        books->complaint = "The buffer was freed while it was registered. The device can still "
                           "write to it, whoever has it next.";
    __real_free(memory);
}
}

TEST_CASE("the best kind of GID is chosen, wherever it stands", "[step1]")
{
    TESTING("gid_choose()");
    const Gid v1{"::ffff:192.0.2.1", IBV_GID_TYPE_ROCE_V1}, link_local{"fe80::1"};
    const Gid global{"2001:db8::1"}, ipv4{"::ffff:192.0.2.1"};
    EXPECT(chosen_from({{0, ipv4}}) == 0, "The only GID should be chosen. Ask about port->number, "
                                          "and expect a positive ENODATA for each empty entry.");
    EXPECT(chosen_from({{0, v1}, {1, link_local}, {2, v1}, {3, ipv4}, {4, global}}) == 3,
           "An IPv4 address for RoCE v2 should be preferred to all others.");
    EXPECT(chosen_from({{0, link_local}, {1, global}, {2, v1}}) == 1,
           "Failing that, an IPv6 address that is not link-local.");
    EXPECT(chosen_from({{0, {"fe80::2:1", IBV_GID_TYPE_IB}}}) == 0,
           "An InfiniBand port's one GID should do.");
    EXPECT(chosen_from({{0, v1}, {1, ipv4}, {2, ipv4}}) == 1,
           "Among equals, the first should win.");
    EXPECT(chosen_from({{0, link_local}, {5, v1}, {15, ipv4}}) == 15,
           "An empty entry is not the end of the table.");
    EXPECT(chosen_from({{3, link_local}}) == 3, "Entry 0 may be empty too.");
    EXPECT(chosen_from({}) == -EADDRNOTAVAIL, "An empty table should give -EADDRNOTAVAIL.");
    EXPECT(chosen_from({{0, v1}, {1, {nullptr}}}) == -EIO,
           "An error other than ENODATA should be passed on, as a negative errno.");
}

TEST_CASE("a real port opens with a GID that it has", "[step1]")
{
    TESTING("gid_choose()");
    require_rdma_device();
    port opened;
    char reason[REASON_SIZE];
    EXPECT_SUCCESS(port_open(&opened, {nullptr, ANY_PORT, ANY_GID}, reason), reason);
    ibv_gid gid;
    int error = ibv_query_gid(opened.context, opened.number, int(opened.gid.gid_index), &gid);
    port_close(&opened);
    EXPECT((!error && std::memcmp(&gid, &opened.gid.gid, sizeof gid) == 0),
           "port->gid should be the whole entry, with its index and its address.");
}

TEST_CASE("a link's rate is its lanes times their speed", "[step2]")
{
    TESTING("link_rate()");
    const std::map<uint8_t, double> lanes{{1, 1}, {16, 2}, {2, 4}, {4, 8}, {8, 12}};
    const std::map<uint8_t, double> speeds{{1, 2.5}, {2, 5},   {4, 10},  {8, 10},
                                           {16, 14}, {32, 25}, {64, 50}, {128, 100}};
    for (const auto &width : lanes)
        for (const auto &speed : speeds)
            EXPECT(link_rate(width.first, speed.first) == width.second * speed.second,
                   "Width code " << +width.first << " means " << width.second
                                 << " lanes, and speed code " << +speed.first << " means "
                                 << speed.second << " Gb/s each.");
    for (uint8_t unknown : {0, 3, 255})
        EXPECT(link_rate(unknown, 32) + link_rate(2, unknown) == 0,
               "The code " << +unknown << " means nothing, and should give 0.");
    EXPECT(link_rate(32, 32) == 0, "No width has the code 32, so it should give 0.");
}

TEST_CASE("a set of resources has what was asked for and no more rights", "[step3]")
{
    TESTING("resources_create()");
    Device device;
    const resources &set = device.set;
    for (int access : {0, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ}) {
        EXPECT_SUCCESS(device.create(5000, access), device.reason);
        EXPECT(device.kept.complaint.empty(), device.kept.complaint);
        EXPECT(device.kept.access == unsigned(access), "The region should have exactly `access`.");
        EXPECT((set.region->addr == set.buffer && set.region->length == 5000),
               "The region should be the buffer's `size` bytes.");
        EXPECT(set.region->pd == set.domain, "The region should be in the set's domain.");
        EXPECT((uintptr_t(set.buffer) % getpagesize() == 0 &&
                std::count(set.buffer, set.buffer + 5000, 0) == 5000),
               "The buffer should be page-aligned and zeroed.");
        EXPECT(set.send_completions != set.receive_completions, "There should be two queues.");
        for (ibv_cq *queue : {set.send_completions, set.receive_completions}) {
            EXPECT(queue->cqe >= COMPLETIONS, "Each queue should hold at least `completions`.");
            EXPECT((set.events && queue->channel == set.events),
                   "Both completion queues should use the channel.");
        }
        resources_destroy(&device.set);
    }
}

TEST_CASE("resources go in an order that the kernel accepts", "[step3]")
{
    TESTING("resources_destroy()");
    Device device;
    EXPECT_SUCCESS(device.create(4096, IBV_ACCESS_LOCAL_WRITE), device.reason);
    resources_destroy(&device.set);
    device.expect_nothing_left();
    const resources empty{};
    EXPECT(std::memcmp(&device.set, &empty, sizeof empty) == 0, "The set should be left empty.");
    resources_destroy(&device.set);
    device.expect_nothing_left();
}

TEST_CASE("a failure at any stage leaves nothing behind", "[step3]")
{
    TESTING("resources_create() or resources_destroy()");
    for (int failing = 1; failing <= 5; failing++) {
        INFO("Of the five objects, number " << failing << " could not be created.");
        Device device;
        device.kept.failing_creation = failing;
        EXPECT(device.create(4096, 0) == -ENOSPC,
               "The result should be that call's negative errno.");
        device.expect_nothing_left();
    }
    Device device;
    device.kept.refuses_buffer = true;
    int result = device.create(4096, 0);
    if (device.kept.refuses_buffer) // the answer has another way to allocate
        resources_destroy(&device.set);
    else
        EXPECT(result == -ENOSPC, "allocate_buffer() failed, so its errno should be the result.");
    device.expect_nothing_left();
}

TEST_CASE("too little locked memory is named, with the limit", "[step3]")
{
    TESTING("resources_create()");
    Device device;
    rlimit before;
    getrlimit(RLIMIT_MEMLOCK, &before);
    rlimit low{65536, before.rlim_max};
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct held[2], without[2];
    REQUIRE(syscall(SYS_capget, &header, held) == 0);
    std::memcpy(without, held, sizeof held);
    without[0].effective &= ~(1U << CAP_IPC_LOCK);

    REQUIRE((setrlimit(RLIMIT_MEMLOCK, &low) == 0 && syscall(SYS_capset, &header, without) == 0));
    std::string unhelpful; // a NIC's queues are locked memory too, so any stage can meet the limit
    device.kept.refusal = ENOMEM;
    for (int failing = 1; failing <= 5; failing++) {
        device.kept.creations = 0;
        device.kept.failing_creation = failing < 5 ? failing : 0;
        device.kept.refuses_buffer = failing == 5;
        if (device.create(4096, 0) == 0)
            resources_destroy(&device.set);
        else if (!mentions(device.reason, "4096 bytes"))
            unhelpful = device.reason;
    }
    device.kept.refuses_buffer = false;
    int result = device.create(1 << 20, 0);
    REQUIRE((setrlimit(RLIMIT_MEMLOCK, &before) == 0 && syscall(SYS_capset, &header, held) == 0));
    EXPECT(unhelpful.empty(), "Always give `size` to give_up(). The reason was: " << unhelpful);
    EXPECT(result == -ENOMEM,
           "The region is over the limit on locked memory, which gives -ENOMEM.");
    EXPECT(mentions(device.reason, "1048576 bytes of locked memory wanted, and the limit is 65536"),
           "The reason should be that of give_up(), with `size`. It was: " << device.reason);
    device.expect_nothing_left();
}

TEST_CASE("a region that the peer may write must be locally writable", "[step3]")
{
    TESTING("resources_create()");
    Device device;
    EXPECT(device.create(4096, IBV_ACCESS_REMOTE_WRITE) == -EINVAL,
           "The kernel refuses this `access`. Pass its error on, and add no right of your own.");
}
