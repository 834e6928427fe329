#include "device/routing.h"

#include <errno.h>

#include "base/explain.h"
#include "device/registry.h"
#include "link/port_numbers.h"

static void suggest_net(const struct route *route)
{
    if (gids_equal(&route->destination, &(struct gid){}))
        explain("ah_attr.grh.dgid is all zeros; set it to the peer's GID");
    else
        explain("%s is not an address of this host; to reach other hosts, run with --net INTERFACE",
                gid_ip_text(&route->destination).text);
}

static bool is_on_fabric(struct context *context, const struct gid *gid)
{
    HOLD_LANE(&context->lane);

    return lane_fabric_has(held_lane, gid);
}

int routing_leave_host(const struct device *device, const struct port *port, struct route *route)
{
    int index = port_find_gid(&port->addresses, &route->source);

    if (!port->uplink) {
        suggest_net(route);
        return -ENETUNREACH;
    }
    if (index < 0 || port->interfaces[index] != port->uplink) {
        explain("%s is on another host, and the source address %s (GID index %d) is not one of "
                "those of %s, which --net names",
                gid_ip_text(&route->destination).text, gid_ip_text(&route->source).text, index,
                device->interface);
        return -ENETUNREACH;
    }
    route->remote = true;
    return 0;
}

static int resolve_ethernet(struct context *context, struct route *route)
{
    const struct gid *destination = &route->destination;

    if (gid_is_multicast(destination) || gid_is_loopback(destination) ||
        port_find_gid(&context->port.addresses, destination) >= 0)
        return 0;

    int error = context_start(context);
    if (error || is_on_fabric(context, destination))
        return error;
    return routing_leave_host(context->device, &context->port, route);
}

/* As on EFA, an address that leads nowhere shows only when something is sent to it. */
static int resolve_efa(struct context *context, struct route *route)
{
    const struct gid *destination = &route->destination;

    if (route->dest_lid)
        return 0;
    if (!context->port.uplink && gid_is_ipv4(destination))
        suggest_net(route);
    if (!context->port.uplink || gid_is_ipv4(destination) != gid_is_ipv4(&route->source))
        return 0;

    HOLD_LANE(&context->lane);
    route->remote = true;
    route->dest_lid = remote_port_number(&held_lane->uplink.remote_ports, destination);
    if (!route->dest_lid)
        explain("an efa context can know %d other hosts at most", REMOTE_PORTS);
    return route->dest_lid ? 0 : -ENOMEM;
}

int routing_resolve(struct context *context, const struct path *path, struct route *route)
{
    *route = port_route(&context->port, path);
    if (context->port.link_layer == LINK_LAYER_INFINIBAND)
        return 0;
    return context->port.link_layer == LINK_LAYER_ETHERNET ? resolve_ethernet(context, route)
                                                           : resolve_efa(context, route);
}

struct gid routing_port_gid(const struct context *context, uint32_t number)
{
    if (number == context->port.addresses.lid)
        return context->port.addresses.gids[0];
    return number >= FIRST_REMOTE_PORT && number < PORT_NUMBERS
               ? *remote_port_gid(&context->lane.uplink.remote_ports, number)
               : gid_of_lid(number);
}
