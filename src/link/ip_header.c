#include "link/ip_header.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "base/compiler.h"

#define NEXT_HEADER_IBA 0x1b
/* Base and datagram transport headers, and the invariant CRC. */
#define DATAGRAM_OVERHEAD (12 + 8 + 4)
#define UDP_HEADER_SIZE 8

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
    memcpy(to, &header, sizeof(header));
    return sizeof(header);
}

size_t route_write_unchecked_ip_header(const struct route *route, uint8_t protocol, uint16_t id,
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

size_t route_write_ip_header(const struct route *route, uint8_t protocol, uint16_t id,
                             uint32_t length, uint8_t *to)
{
    size_t size = route_write_unchecked_ip_header(route, protocol, id, length, to);

    if (gid_is_ipv4(&route->destination))
        memcpy(to + offsetof(struct iphdr, check),
               &(uint16_t){internet_checksum(internet_sum(to, size))}, sizeof(uint16_t));
    return size;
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
