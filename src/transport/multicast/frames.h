/* Ethernet frames: what their headers say, and the rules that steer them to a queue. */
#pragma once

#include "base/list.h"

/* An Ethernet header with a VLAN tag. */
#define FRAME_OVERHEAD 18
#define HASH_KEY_BYTES 40

enum frame_layer {
    LAYER_IPV4 = 1 << 0,
    LAYER_IPV6 = 1 << 1,
    LAYER_TCP = 1 << 2,
    LAYER_UDP = 1 << 3,
};

/* In network byte order, and without padding. What a frame lacks is zero. */
struct frame_fields {
    uint8_t dest_mac[6];
    uint8_t source_mac[6];
    uint16_t ether_type;
    uint16_t vlan_tag;
    uint8_t source_ip[16]; /* an IPv4 address is at the start */
    uint8_t dest_ip[16];
    uint32_t flow_label;
    uint16_t source_port;
    uint16_t dest_port;
    uint8_t protocol;
    uint8_t traffic_class;
    uint8_t hop_limit;
    uint8_t ip_flags;
    uint32_t layers;
};

/* The values are those of verbs. */
enum hashed_field {
    HASH_SOURCE_IPV4 = 1 << 0,
    HASH_DEST_IPV4 = 1 << 1,
    HASH_SOURCE_IPV6 = 1 << 2,
    HASH_DEST_IPV6 = 1 << 3,
    HASH_SOURCE_TCP_PORT = 1 << 4,
    HASH_DEST_TCP_PORT = 1 << 5,
    HASH_SOURCE_UDP_PORT = 1 << 6,
    HASH_DEST_UDP_PORT = 1 << 7,
    HASHED_FIELDS = (1 << 8) - 1,
};

/* Receive-side scaling. */
struct spreading {
    struct queue_pair *const *queues;
    uint32_t mask;
    uint32_t fields;
    uint8_t key[HASH_KEY_BYTES];
};

struct steering_rule {
    struct list node;
    uint32_t rank; /* the lowest is tried first */
    bool shares;   /* later rules get the frame too */
    bool drops;
    uint32_t flow_tag;
    struct queue_pair *qp;
    const struct spreading *spreading; /* instead of `qp`, unless NULL */
    struct frame_fields value;
    struct frame_fields mask;
};

/* False if it is too short to be a frame. */
bool frame_parse(const uint8_t *frame, uint32_t length, struct frame_fields *fields);
uint32_t frame_hash(const struct frame_fields *fields, const struct spreading *spreading);

struct transport;

/* groups_unsubscribe() undoes it. */
int frames_add_rule(struct transport *transport, struct steering_rule *rule);
