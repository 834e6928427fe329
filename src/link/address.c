#include "link/address.h"

#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <string.h>

#include "base/compiler.h"

#define NEXT_HEADER_IBA 0x1b
/* Base and datagram transport headers, and the invariant CRC. */
#define DATAGRAM_OVERHEAD (12 + 8 + 4)
#define UDP_HEADER_SIZE 8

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

uint32_t remote_port_offer(struct remote_ports *ports, const struct gid *gid)
{
    uint32_t index = gid_digest(gid);

    for (uint32_t tries = 0; tries < REMOTE_PORTS; tries++, index++) {
        index %= REMOTE_PORTS;
        if (!ports->used[index])
            ports->gids[index] = *gid;
        if (gids_equal(&ports->gids[index], gid))
            return FIRST_REMOTE_PORT + index;
    }
    return 0;
}

uint32_t remote_port_number(struct remote_ports *ports, const struct gid *gid)
{
    uint32_t number = remote_port_offer(ports, gid);

    if (number)
        ports->used[number - FIRST_REMOTE_PORT] = true;
    return number;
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

uint64_t internet_sum(const void *bytes, size_t length)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < length; i += sizeof(uint16_t)) {
        uint16_t word = 0;

        memcpy(&word, (const uint8_t *)bytes + i, min_u64(sizeof(word), length - i));
        sum += word;
    }
    return sum;
}

uint16_t internet_checksum(uint64_t sum)
{
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~sum;
}

static size_t write_ipv4_header(const struct route *route, uint16_t id, uint32_t length,
                                uint8_t *to)
{
    struct iphdr header = {
        .version = 4,
        .ihl = sizeof(header) / 4,
        .tos = route->traffic_class,
        .tot_len = htons(sizeof(header) + length),
        .id = htons(id),
        .frag_off = htons(IP_DF),
        .ttl = route->hop_limit,
        .protocol = IPPROTO_UDP,
    };

    memcpy(&header.saddr, route->source.bytes + IPV4_OFFSET_IN_GID, sizeof(header.saddr));
    memcpy(&header.daddr, route->destination.bytes + IPV4_OFFSET_IN_GID, sizeof(header.daddr));
    header.check = internet_checksum(internet_sum(&header, sizeof(header)));
    memcpy(to, &header, sizeof(header));
    return sizeof(header);
}

size_t route_write_ip_header(const struct route *route, uint8_t protocol, uint16_t id,
                             uint32_t length, uint8_t *to)
{
    struct ip6_hdr header;

    if (gid_is_ipv4(&route->destination))
        return write_ipv4_header(route, id, length, to);
    header.ip6_flow = htonl(6U << 28 | (uint32_t)route->traffic_class << 20 | route->flow_label);
    header.ip6_plen = htons(length);
    header.ip6_nxt = protocol;
    header.ip6_hlim = route->hop_limit;
    memcpy(&header.ip6_src, &route->source, sizeof(route->source));
    memcpy(&header.ip6_dst, &route->destination, sizeof(route->destination));
    memcpy(to, &header, sizeof(header));
    return sizeof(header);
}

void route_write_grh(const struct route *route, uint32_t length, bool immediate,
                     uint8_t grh[GRH_SIZE])
{
    bool ethernet = !route->dest_lid;
    size_t lead = gid_is_ipv4(&route->destination) ? GRH_SIZE - sizeof(struct iphdr) : 0;

    length = align_up(length, 4) + DATAGRAM_OVERHEAD + (immediate ? 4 : 0) +
             (ethernet ? UDP_HEADER_SIZE : 0);
    memset(grh, 0, GRH_SIZE);
    route_write_ip_header(route, ethernet ? IPPROTO_UDP : NEXT_HEADER_IBA, 0, length, grh + lead);
}

void route_read_grh(struct route *route, const uint8_t grh[GRH_SIZE])
{
    struct ip6_hdr v6;
    struct iphdr v4;

    memcpy(&v6, grh, sizeof(v6));
    memcpy(&v4, grh + GRH_SIZE - sizeof(v4), sizeof(v4));
    uint32_t flow = ntohl(v6.ip6_flow);

    if (flow >> 28 == 6) {
        route->flow_label = flow & FLOW_LABEL_MASK;
        route->traffic_class = (uint8_t)(flow >> 20);
        route->hop_limit = v6.ip6_hlim;
        memcpy(&route->source, &v6.ip6_src, sizeof(route->source));
        memcpy(&route->destination, &v6.ip6_dst, sizeof(route->destination));
        return;
    }
    route->flow_label = 0;
    route->traffic_class = v4.tos;
    route->hop_limit = v4.ttl;
    route->source = gid_of_ipv4(v4.saddr);
    route->destination = gid_of_ipv4(v4.daddr);
}
