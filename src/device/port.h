/* A device's one port: its addresses, and the routes that start from them. */
#pragma once

#include <net/if.h>

#include "device/device.h"
#include "link/address.h"

#define PORT_NUMBER 1
#define DEFAULT_PKEY 0xffff

struct interface_name {
    char text[IF_NAMESIZE];
};

struct port {
    enum link_layer link_layer;
    struct port_addresses addresses;
    uint32_t interfaces[GID_TABLE_SIZE]; /* the network interface of each GID; 0 for none */
    uint32_t main_interface;             /* the one that the port shows as its own; 0 for none */
    uint32_t mtu;
    uint32_t uplink;       /* the interface that leads to other hosts; 0 for none */
    struct gid uplink_gid; /* its best address, which is an EFA port's GID */
    struct interface_name interface_names[GID_TABLE_SIZE];
    struct interface_name main_interface_name;
};

/* The bits of InfiniBand's capability mask. */
enum port_capability {
    PORT_CONNECTION_MANAGER = 1 << 16,
    PORT_IP_BASED_GIDS = 1 << 26,
};

/* What a port says of itself, through verbs and through sysfs. */
struct port_facts {
    uint32_t capabilities;
    uint16_t lid;
    uint16_t manager_lid;
    uint8_t lid_mask_bits;
};

/* A destination, as a program gives it. */
struct path {
    struct gid destination;
    uint32_t flow_label;
    uint16_t dest_lid;
    uint8_t source_index;
    uint8_t hop_limit;
    uint8_t traffic_class;
    uint8_t service_level;
    uint8_t source_path_bits;
    uint8_t static_rate;
    uint8_t port;
    bool global;
};

/* Verbs and the connection manager number the MTUs from 1, for 256 bytes. */
#define MTU_LOG2_OF_CODE_0 7

static inline uint8_t mtu_code(uint32_t mtu)
{
    return __builtin_ctz(mtu) - MTU_LOG2_OF_CODE_0;
}

/* Its address is one GID, and it knows a peer only by an address handle. */
static inline bool port_is_efa(const struct port *port)
{
    return port->link_layer == LINK_LAYER_UNSPECIFIED;
}

/* These two are in interfaces.c. The first takes the addresses that the host has now. */
int port_init(struct port *port, const struct device *device);

bool host_has_address(const struct gid *gid);

struct port_facts port_facts(const struct port *port, const struct model *model);
uint32_t port_gid_table_size(const struct port *port);

struct gid link_local_gid(uint64_t interface_id);
struct gid gid_of_lid(uint16_t lid);
/* As the kernel prints them: groups of four digits. */
struct address_text gid_text(const struct gid *gid);
struct address_text guid_text(uint64_t guid);

/* As if the destination were on this host: see routing.h. The path has passed path_objection(). */
struct route port_route(const struct port *port, const struct path *path);
/* Fills in the global part of the path that leads back to the sender of a datagram. */
int port_path_back(const struct port *port, const uint8_t grh[GRH_SIZE], struct path *path);
