// example [--listen | --connect HOST]
//
// Opens an RDMA port and registers a buffer at each end, and asks whether the two could talk. It
// uses TCP for that: it makes no RDMA connection.
#include "two_ends.h"

#include <arpa/inet.h>

enum { BUFFER_SIZE = 1 << 20, COMPLETIONS = 16 };

// What two ports have to agree on. Single bytes, so that byte order does not matter.
struct link {
    uint8_t layer, gid_type, mtu;
};

static void describe(const struct two_ends *ends, const struct resources *resources)
{
    const struct port *port = &ends->port;
    char gid[INET6_ADDRSTRLEN];
    inet_ntop(AF_INET6, port->gid.gid.raw, gid, sizeof gid);
    printf("%s: port %u of %s, %g Gb/s, GID %s\n", ends->name, port->number,
           ibv_get_device_name(port->context->device), port_rate(port), gid);
    // A work request names the region by its key.
    printf("%s: registered %zu bytes, with lkey %u\n", ends->name, resources->region->length,
           resources->region->lkey);
}

int main(int argc, char **argv)
{
    struct two_ends ends;
    two_ends_open(&ends, argc, argv, NULL); // calls port_open(), and may fork

    // A protection domain, two completion queues, and a buffer that the device may write to.
    char reason[REASON_SIZE];
    struct resources resources;
    must(resources_create(&resources, ends.port.context, BUFFER_SIZE, IBV_ACCESS_LOCAL_WRITE,
                          COMPLETIONS, reason),
         reason);

    // The server has its say before the exchange and the client after it, so the lines do not mix.
    if (ends.is_server)
        describe(&ends, &resources);
    struct link mine = {ends.port.attributes.link_layer, (uint8_t)ends.port.gid.gid_type,
                        (uint8_t)ends.port.attributes.active_mtu};
    struct link theirs = mine;
    must(channel_exchange(&ends.meeting.channel, &theirs, sizeof theirs, reason), reason);
    if (mine.layer != theirs.layer || mine.gid_type != theirs.gid_type)
        errx(EXIT_FAILURE, "the two ports differ in link layer or RoCE version; see --gid-index");
    if (!ends.is_server) {
        describe(&ends, &resources);
        printf("client: the ports match, and a packet can carry %d bytes\n",
               128 << (mine.mtu < theirs.mtu ? mine.mtu : theirs.mtu));
    }

    resources_destroy(&resources); // before the device that they are on
    two_ends_close(&ends);
    return 0;
}
