/* Two hosts with the real network link, on wires that keep the simulated network's clock, and take
 * their mishaps, jitter and delays from it. */
#pragma once

#include "link/port_numbers.h"
#include "link/roce/roce.h"
#include "simulated_link.h"

struct host {
    struct wire wire;
    struct link local; /* reaches nobody */
    struct roce *roce;
    struct timers *timers;
    struct gid gid;
    struct traffic traffic;
    struct remote_ports remote_ports;

    uint64_t jammed_until;    /* it has no room to send before this time */
    uint8_t opcodes[64];      /* of the first datagrams that it has sent */
    uint32_t psns[64];        /* likewise */
    uint32_t forgery_percent; /* of those to it: with wrong headers, and the right ICRC */
    uint32_t room;            /* for datagrams on their way to it; any more are lost */
    uint64_t drop;            /* a mask, as in struct script */
    bool has_neighbour;       /* another lane, which has NEIGHBOUR_QPN */
    uint32_t strays;          /* datagrams for that one */
    uint32_t sent;            /* datagrams */
    uint32_t lent;            /* of those */
    uint32_t calls;           /* that have sent them */
    uint32_t renewals;        /* of its slots */
    uint32_t in_flight;       /* to it */
    uint8_t buffers[WIRE_TRAINS][WIRE_HEADROOM + TRAIN_BYTES];
};

extern struct host hosts[2];

/* After network_init(). The host has the first block of numbers after `index` others. */
void host_open(uint32_t index, struct timers *timers, const struct port_addresses *port,
               uint32_t mtu);
void hosts_close(void);
void hosts_use_ipv6(void);

#define FIRST_QPN_OF_HOST(index) (((index) + 1U) * BLOCK_NUMBERS)
#define NEIGHBOUR_QPN FIRST_QPN_OF_HOST(2)

static inline uint64_t host_count(const struct host *host, enum traffic_counter counter)
{
    return host->traffic.counts[counter];
}

void hosts_flush(void);
/* Runs the next arrival or expiry, if that comes before `limit`. */
bool hosts_step(uint64_t limit);
