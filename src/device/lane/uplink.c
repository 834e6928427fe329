#include "device/lane/uplink.h"

#include <errno.h>
#include <stdio.h>

#include "link/port_numbers.h"

struct udp_options uplink_options(const struct device *device, const struct port *port)
{
    struct udp_options options = {device->link.fabric, port->uplink, "", port->uplink_gid};

    (void)snprintf(options.name, sizeof(options.name), "%s", device->interface);
    return options;
}

int uplink_open(struct uplink *uplink, const struct device *device, const struct port *port,
                struct link *local, struct timers *timers)
{
    struct udp_options options = uplink_options(device, port);
    int error = udp_open(&options, &uplink->wire);

    if (error)
        return error;
    uplink->roce = roce_open(&(struct roce_options){
        .wire = uplink->wire,
        .local = local,
        .timers = timers,
        .traffic = local_link_traffic(local),
        .port = &port->addresses,
        .remote_ports = &uplink->remote_ports,
        .own_gid = port_is_efa(port) ? &port->uplink_gid : nullptr,
        .mtu = port->mtu,
    });
    if (!uplink->roce)
        udp_close(uplink->wire);
    return uplink->roce ? 0 : -ENOMEM;
}

void uplink_close(struct uplink *uplink, bool inherited)
{
    if (!uplink->roce)
        return;
    if (!inherited)
        roce_say_goodbye(uplink->roce);
    roce_close(uplink->roce);
    udp_close(uplink->wire);
    uplink->roce = nullptr;
}

void uplink_add_numbers(struct uplink *uplink, uint32_t first)
{
    if (!uplink->roce)
        return;
    roce_add_numbers(uplink->roce, first);
    udp_add_numbers(uplink->wire, first);
}
