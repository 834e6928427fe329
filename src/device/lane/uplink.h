/* A lane's way to other hosts: RoCE on a socket, if the user has named an interface. */
#pragma once

#include "device/port.h"
#include "link/port_numbers.h"
#include "link/roce/roce.h"
#include "link/udp/udp.h"

struct uplink {
    struct roce *roce; /* NULL unless it is open */
    struct wire *wire;
    struct remote_ports remote_ports; /* address handles keep them after a fork */
};

/* For a port that has an `uplink`. */
struct udp_options uplink_options(const struct device *device, const struct port *port);

int uplink_open(struct uplink *uplink, const struct device *device, const struct port *port,
                struct link *local, struct timers *timers);
/* Harmless on one that is not open. With `inherited`, it sends nothing. */
void uplink_close(struct uplink *uplink, bool inherited);
void uplink_add_numbers(struct uplink *uplink, uint32_t first);
