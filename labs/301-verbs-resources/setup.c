// SOLUTION to lab 301. To write it yourself first, run: ./lab start 301

// From the list of devices to a registered buffer.
//
//     device ── port ── GID table
//        └─ context ─┬─ protection domain ── memory region ── buffer
//                    └─ completion channel ── completion queues
//
// The kernel, or for a channel the library, refuses to destroy what something else still depends
// on. So things go in the reverse of the order in which they came.
//
// libibverbs reports failure in three ways: NULL and errno from most calls that create, a positive
// errno as the result of most others, and -1 from a few. Each man page says which.
#include "setup.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// Higher is better, and the lowest is 1.
static int gid_rank(const struct ibv_gid_entry *entry)
{
    struct in6_addr address; // on RoCE, a GID is one of the interface's IP addresses
    memcpy(&address, entry->gid.raw, sizeof address);
    if (entry->gid_type != IBV_GID_TYPE_ROCE_V2)
        return 1;
    return IN6_IS_ADDR_V4MAPPED(&address) ? 4 : IN6_IS_ADDR_LINKLOCAL(&address) ? 2 : 3;
}

int gid_choose(struct port *port, char reason[REASON_SIZE])
{
    // Step 1: ask ibv_query_gid_ex() for each of the port's attributes.gid_tbl_len entries, and
    // keep the first of those with the best gid_rank(). ENODATA means that an entry is empty.
    // Any other error ends the search.
    int best = 0;
    for (int index = 0; index < port->attributes.gid_tbl_len; index++) {
        struct ibv_gid_entry entry;
        int error = ibv_query_gid_ex(port->context, port->number, (uint32_t)index, &entry, 0);
        if (error == ENODATA)
            continue; // a hole, where an address was taken away
        if (error)
            return FAIL_WITH(reason, error, "cannot read GID %d: %s", index, strerror(error));
        if (gid_rank(&entry) > best) {
            best = gid_rank(&entry);
            port->gid = entry;
        }
    }
    if (best == 0)
        return FAIL_WITH(reason, EADDRNOTAVAIL,
                         "the port has no GID: give its interface an IP address");
    return 0;
}

double link_rate(uint8_t active_width, uint8_t active_speed)
{
    // Step 2: lanes times the rate of one lane. Both arguments are codes: the lesson has the
    // tables.
    static const double lanes[] = {1, 4, 8, 12, 2};
    static const double lane_rates[] = {2.5, 5, 10, 10, 14, 25, 50, 100};
    for (unsigned width = 0; width < sizeof lanes / sizeof *lanes; width++)
        for (unsigned speed = 0; speed < sizeof lane_rates / sizeof *lane_rates; speed++)
            if (active_width == 1U << width && active_speed == 1U << speed)
                return lanes[width] * lane_rates[speed];
    return 0;
}

void resources_destroy(struct resources *resources)
{
    // Step 3: destroy each that exists, after everything that depends on it, and empty the set.
    if (resources->region)
        ibv_dereg_mr(resources->region);
    free(resources->buffer); // only now: until the line above, the device could write to it
    if (resources->receive_completions)
        ibv_destroy_cq(resources->receive_completions);
    if (resources->send_completions)
        ibv_destroy_cq(resources->send_completions);
    if (resources->events)
        ibv_destroy_comp_channel(resources->events);
    if (resources->domain)
        ibv_dealloc_pd(resources->domain);
    *resources = (struct resources){0};
}

// Call it straight after the failure, while errno still holds the cause. `what` is "the memory
// region", say.
static int give_up(struct resources *resources, const char *what, size_t size,
                   char reason[REASON_SIZE])
{
    int error = errno;
    resources_destroy(resources);
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    // Registered pages are pinned. Only a process with CAP_IPC_LOCK is exempt from the limit.
    if ((error == ENOMEM || error == EPERM) && limit.rlim_cur != RLIM_INFINITY)
        return FAIL_WITH(
            reason, ENOMEM,
            "cannot create %s: %zu bytes of locked memory wanted, and the limit is %llu; "
            "raise it with ulimit -l or in /etc/security/limits.conf",
            what, size, (unsigned long long)limit.rlim_cur);
    return FAIL_WITH(reason, error, "cannot create %s: %s", what, strerror(error));
}

// Whole pages, since a device pins whole pages. NULL and errno if there is no memory.
static char *allocate_buffer(size_t size)
{
    size_t page = (size_t)getpagesize(), rounded = (size + page - 1) / page * page;
    char *buffer = aligned_alloc(page, rounded);
    return buffer ? memset(buffer, 0, rounded) : NULL; // a peer must not read what it held before
}

int resources_create(struct resources *resources, struct ibv_context *context, size_t size,
                     int access, int completions, char reason[REASON_SIZE])
{
    // Step 3: fill in the set, which may hold anything at first. The calls are ibv_alloc_pd(),
    // ibv_create_comp_channel(), ibv_create_cq(), allocate_buffer() and ibv_reg_mr(). If one
    // fails, return what give_up() returns.
    *resources = (struct resources){.domain = ibv_alloc_pd(context)};
    if (!resources->domain)
        return give_up(resources, "the protection domain", size, reason);

    resources->events = ibv_create_comp_channel(context);
    if (!resources->events)
        return give_up(resources, "the completion channel", size, reason);
    resources->send_completions = ibv_create_cq(context, completions, NULL, resources->events, 0);
    if (resources->send_completions)
        resources->receive_completions =
            ibv_create_cq(context, completions, NULL, resources->events, 0);
    if (!resources->receive_completions)
        return give_up(resources, "a completion queue", size, reason);

    resources->buffer = allocate_buffer(size);
    if (!resources->buffer)
        return give_up(resources, "the buffer", size, reason);
    resources->region = ibv_reg_mr(resources->domain, resources->buffer, size, (unsigned)access);
    if (!resources->region)
        return give_up(resources, "the memory region", size, reason);
    return 0;
}

// Takes the chosen port of the open device, or its first active one.
static int use_port(struct port *port, struct port_choice choice, char reason[REASON_SIZE])
{
    const char *name = ibv_get_device_name(port->context->device);
    int error = ibv_query_device(port->context, &port->limits);
    if (error)
        return FAIL_WITH(reason, error, "cannot query %s: %s", name, strerror(error));
    if (choice.port > port->limits.phys_port_cnt)
        return FAIL_WITH(reason, ENODEV, "%s has no port %d", name, choice.port);

    int last = choice.port == ANY_PORT ? port->limits.phys_port_cnt : choice.port;
    int number = choice.port == ANY_PORT ? 1 : choice.port;
    for (; number <= last; number++)
        if (ibv_query_port(port->context, (uint8_t)number, &port->attributes) == 0 &&
            port->attributes.state == IBV_PORT_ACTIVE)
            break;
    if (number > last)
        return FAIL_WITH(reason, ENETDOWN, "port %d of %s is not active", last, name);
    port->number = (uint8_t)number;

    if (choice.gid_index == ANY_GID)
        return gid_choose(port, reason);
    if (ibv_query_gid_ex(port->context, port->number, (uint32_t)choice.gid_index, &port->gid, 0))
        return FAIL_WITH(reason, EADDRNOTAVAIL,
                         "port %d of %s has no GID %d; ibv_devinfo -v lists those that it has",
                         number, name, choice.gid_index);
    return 0;
}

int port_open(struct port *port, struct port_choice choice, char reason[REASON_SIZE])
{
    int result = FAIL_WITH(reason, ENODEV, "there is no InfiniBand or RoCE device%s%.64s",
                           choice.device ? " named " : "", choice.device ? choice.device : "");
    struct ibv_device **devices = ibv_get_device_list(NULL);
    if (!devices)
        return result;
    for (struct ibv_device **device = devices; *device && result != 0; device++) {
        const char *name = ibv_get_device_name(*device);
        // RoCE counts as InfiniBand here. iWARP connects only through librdmacm.
        if ((*device)->transport_type != IBV_TRANSPORT_IB ||
            (choice.device && strcmp(choice.device, name) != 0))
            continue;
        *port = (struct port){.context = ibv_open_device(*device)};
        int error = errno;
        if (!port->context)
            result = FAIL_WITH(reason, error, "cannot open %s: %s", name, strerror(error));
        else if ((result = use_port(port, choice, reason)) != 0)
            port_close(port);
    }
    ibv_free_device_list(devices); // a device that is open outlives the list
    return result;
}

void port_close(struct port *port)
{
    ibv_close_device(port->context);
    port->context = NULL;
}
