#include "link/port_numbers.h"

uint32_t remote_port_offer(struct remote_ports *ports, const struct gid *gid)
{
    uint32_t index = gid_digest(gid);

    for (uint32_t tries = 0; tries < REMOTE_PORTS; tries++, index++) {
        index %= REMOTE_PORTS;
        if (!ports->used[index])
            ports->gids[index] = *gid;
        if (gids_equal(&ports->gids[index], gid))
            return FIRST_REMOTE_PORT + index;
    }
    return 0;
}

uint32_t remote_port_number(struct remote_ports *ports, const struct gid *gid)
{
    uint32_t number = remote_port_offer(ports, gid);

    if (number)
        ports->used[number - FIRST_REMOTE_PORT] = true;
    return number;
}
