/* A device's one port: its addresses, and the routes that start from them. */
#pragma once

#include "device/device.h"
#include "transport/address.h"

#define PORT_NUMBER 1
#define DEFAULT_PKEY 0xffff

struct port {
    enum link_layer link_layer;
    struct port_addresses addresses;
    uint32_t interfaces[GID_TABLE_SIZE]; /* the network interface of each GID; 0 for none */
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

/* On Ethernet, takes the addresses that the host has now. */
int port_init(struct port *port, const struct device *device);

struct gid gid_of_lid(uint16_t lid);

int port_route(const struct port *port, const struct path *path, struct route *route);
/* Fills in the global part of the path that leads back to the sender of a datagram. */
int port_path_back(const struct port *port, const uint8_t grh[GRH_SIZE], struct path *path);
