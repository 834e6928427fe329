/* The wire of a real network: UDP port 4791 of one interface, which all the lanes of a fabric
 * share. The caller serialises these calls with those of the wire. */
#pragma once

#include <net/if.h>

#include "link/roce/wire.h"

struct udp_options {
    const char *fabric; /* NULL for the default */
    uint32_t interface;
    char name[IF_NAMESIZE]; /* the interface's */
    struct gid address;     /* one that it has */
};

/* These two log the cause if they fail. The first only looks whether the second would. */
int udp_check(const struct udp_options *options);
int udp_open(const struct udp_options *options, struct wire **wire);
void udp_close(struct wire *wire);

/* Readable when something has come. */
int udp_descriptor(const struct wire *wire);
/* Has the kernel give this socket what comes for the block of QP numbers that starts here. */
void udp_add_numbers(struct wire *wire, uint32_t first);
/* If its file in the fabric directory was deleted, later lanes would take us for a stranger. */
void udp_restore_roll(struct wire *wire);
