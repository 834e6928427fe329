#include "link/roce/icrc.h"

#include <endian.h>
#include <libdeflate.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "base/compiler.h"
#include "link/ip_header.h"
#include "link/roce/crc_copy.h"
#include "link/roce/headers.h"
#include "link/roce/wire.h"

/* Stands for InfiniBand's local route header. */
#define LEAD_SIZE 8
#define BTH_CONGESTION_BYTE 4

/* CRC-32's polynomials, with the highest power in the lowest bit. */
#define POLYNOMIAL 0xedb88320U
#define ONE 0x80000000U
#define ONE_OVER_X (POLYNOMIAL << 1 | 1)

/* Fields that routers may change count as all ones. Returns the size. */
static size_t write_ip(const struct route *route, uint16_t id, uint32_t payload, uint8_t *to)
{
    struct route invariant = {.source = route->source,
                              .destination = route->destination,
                              .flow_label = FLOW_LABEL_MASK,
                              .hop_limit = UINT8_MAX,
                              .traffic_class = UINT8_MAX};
    size_t size = route_write_unchecked_ip_header(&invariant, IPPROTO_UDP, id, payload, to);

    if (size == sizeof(struct iphdr))
        memset(to + offsetof(struct iphdr, check), UINT8_MAX, sizeof(uint16_t));
    return size;
}

/* As far as the end of the base header. */
static uint32_t begin(const struct route *route, uint16_t ip_id, const uint8_t *datagram,
                      uint32_t length)
{
    alignas(16) uint8_t head[LEAD_SIZE + sizeof(struct ip6_hdr) + sizeof(struct udphdr) + BTH_SIZE];
    struct udphdr udp = {
        .source = htobe16(route->udp_port),
        .dest = htobe16(ROCE_PORT),
        .len = htobe16(sizeof(udp) + length),
        .check = UINT16_MAX,
    };
    size_t size = LEAD_SIZE;

    memset(head, UINT8_MAX, LEAD_SIZE);
    size += write_ip(route, ip_id, sizeof(udp) + length, head + size);
    memcpy(head + size, &udp, sizeof(udp));
    size += sizeof(udp);
    memcpy(head + size, datagram, BTH_SIZE);
    head[size + BTH_CONGESTION_BYTE] = UINT8_MAX;
    return libdeflate_crc32(0, head, size + BTH_SIZE);
}

static uint32_t compute(const struct route *route, uint16_t ip_id, const uint8_t *datagram,
                        uint32_t length)
{
    return libdeflate_crc32(begin(route, ip_id, datagram, length), datagram + BTH_SIZE,
                            length - BTH_SIZE - ICRC_SIZE);
}

static void finish(uint8_t *datagram, uint32_t length, uint32_t crc)
{
    memcpy(datagram + length - ICRC_SIZE, &(uint32_t){htole32(crc)}, ICRC_SIZE);
}

void icrc_write(const struct route *route, uint16_t ip_id, uint8_t *datagram, uint32_t length)
{
    finish(datagram, length, compute(route, ip_id, datagram, length));
}

void icrc_assemble(const struct route *route, uint16_t ip_id, uint8_t *datagram, uint32_t length,
                   const uint8_t *headers, uint32_t headers_size, const uint8_t *data)
{
    uint32_t crc = begin(route, ip_id, headers, length);

    if (headers_size > BTH_SIZE)
        crc = libdeflate_crc32(crc, headers + BTH_SIZE, headers_size - BTH_SIZE);
    finish(datagram, length,
           crc_copy(crc, datagram + headers_size, data, length - headers_size - ICRC_SIZE));
    memcpy(datagram, headers, headers_size);
}

static uint32_t multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;

    for (; a; a <<= 1, b = b >> 1 ^ (POLYNOMIAL & -(b & 1)))
        product ^= b & -(a >> 31);
    return product;
}

/* Undoes what so many bytes do to a difference between two CRCs. */
static uint32_t factor_back_over(uint32_t bytes)
{
    uint32_t factor = ONE;

    for (uint32_t bits = 8 * bytes, power = ONE_OVER_X; bits; bits >>= 1) {
        if (bits & 1)
            factor = multiply(factor, power);
        power = multiply(power, power);
    }
    return factor;
}

/* A CRC is linear: messages that differ in one field have CRCs that differ by that field's
 * difference, multiplied by x for each bit from there on. */
static bool other_id_explains(struct icrc_cache *cache, uint32_t difference, uint32_t length)
{
    const uint32_t from_id = sizeof(struct iphdr) - offsetof(struct iphdr, id);
    uint32_t slot = length / 4 % ARRAY_SIZE(cache->each);

    if (cache->each[slot].length != length) {
        cache->each[slot].length = length;
        cache->each[slot].factor =
            factor_back_over(from_id + sizeof(struct udphdr) + length - ICRC_SIZE);
    }
    return multiply(difference, cache->each[slot].factor) <= UINT16_MAX;
}

bool icrc_check(struct icrc_cache *cache, const struct route *route, uint16_t likely_ip_id,
                const uint8_t *datagram, uint32_t length)
{
    uint32_t found;

    memcpy(&found, datagram + length - ICRC_SIZE, ICRC_SIZE);

    uint32_t difference = le32toh(found) ^ compute(route, likely_ip_id, datagram, length);
    return !difference ||
           (gid_is_ipv4(&route->destination) && other_id_explains(cache, difference, length));
}
