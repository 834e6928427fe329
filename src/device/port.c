#include "device/port.h"

#include <endian.h>
#include <errno.h>

#include "link/ip_header.h"

#define SERVICE_LEVEL_MASK 0xf
#define SUBNET_MANAGER_LID 1

struct gid link_local_gid(uint64_t interface_id)
{
    struct gid gid = {{0xfe, 0x80}};

    interface_id = htobe64(interface_id);
    memcpy(gid.bytes + sizeof(gid) / 2, &interface_id, sizeof(interface_id));
    return gid;
}

struct gid gid_of_lid(uint16_t lid)
{
    return link_local_gid(device_guid(lid - 1));
}

static struct address_text groups_text(const uint8_t *bytes, size_t count)
{
    /* Each start of a program goes through the whole table, for which sprintf() is too slow. */
    static const char digits[] = "0123456789abcdef";
    struct address_text groups = {};
    char *end = groups.text;

    for (size_t i = 0; i < count; i++) {
        if (i && i % 2 == 0)
            *end++ = ':';
        *end++ = digits[bytes[i] >> 4];
        *end++ = digits[bytes[i] & 0xf];
    }
    return groups;
}

struct address_text gid_text(const struct gid *gid)
{
    return groups_text(gid->bytes, sizeof(*gid));
}

struct address_text guid_text(uint64_t guid)
{
    guid = htobe64(guid);
    return groups_text((const uint8_t *)&guid, sizeof(guid));
}

/* 0 if it is no device's. */
static uint16_t lid_of_gid(const struct gid *gid)
{
    uint16_t lid = gid->bytes[sizeof(*gid) - 1];
    struct gid expected = gid_of_lid(lid);

    return lid <= MAX_DEVICES && gids_equal(gid, &expected) ? lid : 0;
}

struct port_facts port_facts(const struct port *port, const struct model *model)
{
    return (struct port_facts){
        .capabilities = (model->services & SERVICES_CONNECTED ? PORT_CONNECTION_MANAGER : 0) |
                        (port->link_layer == LINK_LAYER_ETHERNET ? PORT_IP_BASED_GIDS : 0),
        .lid = port_is_efa(port) ? 0 : port->addresses.lid,
        .manager_lid = port->link_layer == LINK_LAYER_INFINIBAND ? SUBNET_MANAGER_LID : 0,
        .lid_mask_bits = port_is_efa(port),
    };
}

uint32_t port_gid_table_size(const struct port *port)
{
    return port_is_efa(port) ? 1 : GID_TABLE_SIZE;
}

struct route port_route(const struct port *port, const struct path *path)
{
    const struct port_addresses *addresses = &port->addresses;
    struct route route = {
        .source = addresses->gids[path->global ? path->source_index : 0],
        .destination = path->global ? path->destination : gid_of_lid(path->dest_lid),
        .flow_label = path->flow_label & FLOW_LABEL_MASK,
        .source_lid = addresses->lid,
        .dest_lid = port->link_layer == LINK_LAYER_ETHERNET ? 0 : path->dest_lid,
        .service_level = path->service_level & SERVICE_LEVEL_MASK,
        .hop_limit = path->hop_limit,
        .traffic_class = path->traffic_class,
        .global = path->global,
    };

    if (port_is_efa(port)) {
        /* We find the port by a LID that the program never sees, and deliver no header. */
        route.dest_lid = gids_equal(&route.destination, &route.source)
                             ? addresses->lid
                             : lid_of_gid(&route.destination);
        route.global = false;
    }
    return route;
}

int port_path_back(const struct port *port, const uint8_t grh[GRH_SIZE], struct path *path)
{
    struct route route;

    route_read_grh(&route, grh);

    int index = port_find_gid(&port->addresses, &route.destination);
    if (index < 0)
        return -ENOENT;
    path->global = true;
    path->destination = route.source;
    path->source_index = index;
    path->flow_label = route.flow_label;
    path->traffic_class = route.traffic_class;
    path->hop_limit = route.hop_limit;
    return 0;
}
