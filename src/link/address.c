#include "link/address.h"

#include <arpa/inet.h>
#include <string.h>

static const struct gid ipv4_prefix = {{[10] = 0xff, [11] = 0xff}};

struct gid gid_of_ipv4(uint32_t address)
{
    struct gid gid = ipv4_prefix;

    memcpy(gid.bytes + IPV4_OFFSET_IN_GID, &address, sizeof(address));
    return gid;
}

union socket_address socket_address_of(const struct gid *gid, uint16_t port)
{
    union socket_address address = {.ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};

    if (gid_is_ipv4(gid)) {
        address.any.sa_family = AF_INET;
        memcpy(&address.ipv4.sin_addr, gid->bytes + IPV4_OFFSET_IN_GID, sizeof(struct in_addr));
    } else {
        memcpy(&address.ipv6.sin6_addr, gid, sizeof(*gid));
    }
    return address;
}

struct gid gid_of_socket_address(const struct sockaddr *address)
{
    const void *any = address;
    struct gid gid;

    if (address->sa_family == AF_INET)
        return gid_of_ipv4(((const struct sockaddr_in *)any)->sin_addr.s_addr);
    memcpy(&gid, &((const struct sockaddr_in6 *)any)->sin6_addr, sizeof(gid));
    return gid;
}

bool gid_is_ipv4(const struct gid *gid)
{
    return !memcmp(gid, &ipv4_prefix, IPV4_OFFSET_IN_GID);
}

bool gid_is_multicast(const struct gid *gid)
{
    return gid->bytes[0] == 0xff ||
           (gid_is_ipv4(gid) && gid->bytes[IPV4_OFFSET_IN_GID] >> 4 == 0xe);
}

bool gid_is_loopback(const struct gid *gid)
{
    return gid_is_ipv4(gid) ? gid->bytes[IPV4_OFFSET_IN_GID] == IN_LOOPBACKNET
                            : !memcmp(gid, &in6addr_loopback, sizeof(*gid));
}

bool gid_is_link_local(const struct gid *gid)
{
    return gid->bytes[0] == 0xfe && gid->bytes[1] >> 6 == 2;
}

struct address_text gid_ip_text(const struct gid *gid)
{
    struct address_text address;
    bool ipv4 = gid_is_ipv4(gid);

    inet_ntop(ipv4 ? AF_INET : AF_INET6, gid->bytes + (ipv4 ? IPV4_OFFSET_IN_GID : 0), address.text,
              sizeof(address.text));
    return address;
}

int port_find_gid(const struct port_addresses *port, const struct gid *gid)
{
    for (uint32_t i = 0; i < port->gid_count; i++)
        if (gids_equal(&port->gids[i], gid))
            return (int)i;
    return -1;
}

bool route_leads_to(const struct route *route, const struct port_addresses *port)
{
    return route->dest_lid == port->lid && port_find_gid(port, &route->destination) >= 0;
}

struct route route_reverse(const struct route *route)
{
    struct route back = *route;

    back.source = route->destination;
    back.destination = route->source;
    back.source_lid = route->dest_lid;
    back.dest_lid = route->source_lid;
    return back;
}

/* FNV-1a. */
static uint32_t add_to_digest(uint32_t digest, const struct gid *gid, uint16_t lid)
{
    const uint32_t prime = 16777619;

    for (size_t i = 0; i < sizeof(gid->bytes); i++)
        digest = (digest ^ gid->bytes[i]) * prime;
    return (digest ^ lid) * prime;
}

uint32_t gid_digest(const struct gid *gid)
{
    return add_to_digest(1, gid, 0);
}

uint32_t route_digest(const struct route *route)
{
    return add_to_digest(add_to_digest(1, &route->source, route->source_lid), &route->destination,
                         route->dest_lid);
}

uint32_t route_reverse_digest(const struct route *route)
{
    struct route back = route_reverse(route);

    return route_digest(&back);
}
