/* Reading and hashing a frame's headers. As on hardware, lengths and checksums are not checked. */
#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <string.h>

#include "link/address.h"
#include "transport/multicast/frames.h"

struct reader {
    const uint8_t *next;
    size_t left;
};

/* With `to` NULL, skips. */
static bool take(struct reader *reader, void *to, size_t length)
{
    if (reader->left < length)
        return false;
    if (to)
        memcpy(to, reader->next, length);
    reader->next += length;
    reader->left -= length;
    return true;
}

/* These two return whether the ports come next. */
static bool parse_ipv4(struct reader *reader, struct frame_fields *fields)
{
    struct iphdr header;

    if (!take(reader, &header, sizeof(header)))
        return false;
    fields->layers = LAYER_IPV4;
    memcpy(fields->source_ip, &header.saddr, sizeof(header.saddr));
    memcpy(fields->dest_ip, &header.daddr, sizeof(header.daddr));
    fields->protocol = header.protocol;
    fields->traffic_class = header.tos;
    fields->hop_limit = header.ttl;
    fields->ip_flags = ntohs(header.frag_off) >> 13;
    return !(ntohs(header.frag_off) & IP_OFFMASK) &&
           take(reader, nullptr, header.ihl * sizeof(uint32_t) - sizeof(header));
}

static bool parse_ipv6(struct reader *reader, struct frame_fields *fields)
{
    struct ip6_hdr header;

    if (!take(reader, &header, sizeof(header)))
        return false;
    fields->layers = LAYER_IPV6;
    memcpy(fields->source_ip, &header.ip6_src, sizeof(header.ip6_src));
    memcpy(fields->dest_ip, &header.ip6_dst, sizeof(header.ip6_dst));
    fields->flow_label = header.ip6_flow & htonl(FLOW_LABEL_MASK);
    fields->protocol = header.ip6_nxt;
    fields->traffic_class = (uint8_t)(ntohl(header.ip6_flow) >> 20);
    fields->hop_limit = header.ip6_hlim;
    return true;
}

bool frame_parse(const uint8_t *frame, uint32_t length, struct frame_fields *fields)
{
    struct reader reader = {frame, length};

    *fields = (struct frame_fields){};
    if (!take(&reader, fields, ETHER_HDR_LEN))
        return false;
    if (fields->ether_type == htons(ETHERTYPE_VLAN) &&
        take(&reader, &fields->vlan_tag, sizeof(fields->vlan_tag)))
        take(&reader, &fields->ether_type, sizeof(fields->ether_type));

    bool has_ports =
        fields->ether_type == htons(ETHERTYPE_IP)
            ? parse_ipv4(&reader, fields)
            : fields->ether_type == htons(ETHERTYPE_IPV6) && parse_ipv6(&reader, fields);
    if (has_ports && (fields->protocol == IPPROTO_TCP || fields->protocol == IPPROTO_UDP) &&
        take(&reader, &fields->source_port, sizeof(fields->source_port)) &&
        take(&reader, &fields->dest_port, sizeof(fields->dest_port)))
        fields->layers |= fields->protocol == IPPROTO_TCP ? LAYER_TCP : LAYER_UDP;
    return true;
}

/* In the order of enum hashed_field, which is also the order in which they are hashed. */
static const struct {
    uint32_t layer;
    uint32_t offset;
    uint32_t length;
} hashed[] = {
    {LAYER_IPV4, offsetof(struct frame_fields, source_ip), 4},
    {LAYER_IPV4, offsetof(struct frame_fields, dest_ip), 4},
    {LAYER_IPV6, offsetof(struct frame_fields, source_ip), 16},
    {LAYER_IPV6, offsetof(struct frame_fields, dest_ip), 16},
    {LAYER_TCP, offsetof(struct frame_fields, source_port), 2},
    {LAYER_TCP, offsetof(struct frame_fields, dest_port), 2},
    {LAYER_UDP, offsetof(struct frame_fields, source_port), 2},
    {LAYER_UDP, offsetof(struct frame_fields, dest_port), 2},
};

/* Toeplitz: each set bit of the input adds the 32 bits of the key that start at its position. */
uint32_t frame_hash(const struct frame_fields *fields, const struct spreading *spreading)
{
    const uint8_t *key = spreading->key;
    uint64_t window = 0;
    uint32_t hash = 0;

    while (key < spreading->key + sizeof(hash))
        window = window << 8 | *key++;
    for (size_t i = 0; i < ARRAY_SIZE(hashed); i++) {
        const uint8_t *input = (const uint8_t *)fields + hashed[i].offset;

        if (!(spreading->fields & 1U << i) || !(fields->layers & hashed[i].layer))
            continue;
        for (const uint8_t *end = input + hashed[i].length; input < end; input++) {
            window = window << 8 | *key++;
            for (unsigned bit = 0; bit < 8; bit++)
                hash ^= *input & 1U << bit ? (uint32_t)(window >> (bit + 1)) : 0;
        }
    }
    return hash;
}
