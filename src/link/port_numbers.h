/* EFA has no LIDs, so we number its ports: this host's by their device's index plus one, and
 * those of other hosts above them, in a table for each context. */
#pragma once

#include "link/address.h"

#define LOCAL_PORTS 16
#define REMOTE_PORTS 1024
#define FIRST_REMOTE_PORT (LOCAL_PORTS + 1)
#define PORT_NUMBERS (FIRST_REMOTE_PORT + REMOTE_PORTS)

struct remote_ports {
    bool used[REMOTE_PORTS];
    struct gid gids[REMOTE_PORTS];
};

/* Gives the port a number if it has none. Returns 0 if there are none left. */
uint32_t remote_port_number(struct remote_ports *ports, const struct gid *gid);
/* The same, but a new number is the port's only until the next call of either. */
uint32_t remote_port_offer(struct remote_ports *ports, const struct gid *gid);

static inline bool remote_port_is_kept(const struct remote_ports *ports, uint32_t number)
{
    return ports->used[number - FIRST_REMOTE_PORT];
}

static inline const struct gid *remote_port_gid(const struct remote_ports *ports, uint32_t number)
{
    return &ports->gids[number - FIRST_REMOTE_PORT];
}
