/* Port addresses, and the route between two ports. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

#define GID_TABLE_SIZE 64
#define GRH_SIZE 40
#define IPV4_OFFSET_IN_GID 12
#define FLOW_LABEL_MASK 0xfffffU
/* The LIDs of multicast groups run from the first of these to just below the second. */
#define FIRST_MULTICAST_LID 0xc000
#define PERMISSIVE_LID 0xffff

struct gid {
    uint8_t bytes[16];
};

struct port_addresses {
    uint16_t lid; /* 0 on Ethernet */
    uint32_t gid_count;
    struct gid gids[GID_TABLE_SIZE];
};

/* Leads the payload of every datagram. */
struct route {
    struct gid source;
    struct gid destination;
    uint32_t flow_label;
    uint16_t source_lid;
    uint16_t dest_lid;
    uint8_t service_level;
    uint8_t hop_limit;
    uint8_t traffic_class;
    uint8_t global; /* a wire would carry a global route header */
    uint8_t remote; /* it crosses the network */
    uint8_t reserved;
    uint16_t udp_port; /* of the source, if it has come that way */
};

static inline bool gids_equal(const struct gid *a, const struct gid *b)
{
    return !memcmp(a, b, sizeof(*a));
}

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

union socket_address socket_address_of(const struct gid *gid, uint16_t port);
/* `address` is in network byte order. */
struct gid gid_of_ipv4(uint32_t address);
/* Of either family. */
struct gid gid_of_socket_address(const struct sockaddr *address);
bool gid_is_ipv4(const struct gid *gid);
bool gid_is_multicast(const struct gid *gid);
bool gid_is_loopback(const struct gid *gid);
bool gid_is_link_local(const struct gid *gid);
uint32_t gid_digest(const struct gid *gid);

struct address_text {
    char text[48];
};

/* As an IP address. */
struct address_text gid_ip_text(const struct gid *gid);

/* Returns the index, or -1. */
int port_find_gid(const struct port_addresses *port, const struct gid *gid);

bool route_leads_to(const struct route *route, const struct port_addresses *port);
struct route route_reverse(const struct route *route);
/* The `path` of packets that follow the route, and of those that come back along it. */
uint32_t route_digest(const struct route *route);
uint32_t route_reverse_digest(const struct route *route);
