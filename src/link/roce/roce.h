/* The network link: RoCEv2, for one lane.
 *
 * The caller serialises these calls with those of the links that it gives out. */
#pragma once

#include <stdatomic.h>

#include "base/timers.h"
#include "link/link.h"
#include "link/port_numbers.h"
#include "link/roce/wire.h"
#include "link/traffic.h"

/* All that these point to outlasts the link. */
struct roce_options {
    struct wire *wire;
    struct link *local; /* leads to the other lanes that share the wire */
    struct timers *timers;
    struct traffic *traffic;
    const struct port_addresses *port;
    struct remote_ports *remote_ports;
    const struct gid *own_gid; /* if it is an EFA port; else NULL */
    uint32_t mtu;
};

struct roce {
    struct network network;
    bool unsent;        /* roce_release() has work */
    bool hears_of_exit; /* even by _exit(); for the owner to set */
    bool reply_is_due;  /* to a plain write, as the one before had; the owner may clear it */
    bool rides;         /* and its acknowledgement waits for that */
    uint32_t warmth;    /* polls to go before it counts as idle */
    uint32_t idle_polls;
    atomic_uint datagrams; /* sent and received; any thread may read it */
};

/* NULL if there is no memory. */
struct roce *roce_open(const struct roce_options *options);
/* In a forked child, which has neither a right to the wire nor the counters' memory: from now on it
 * touches neither. */
void roce_disown(struct roce *link);
/* It sends nothing, so a forked child may call it. No QP uses the link any more. */
void roce_close(struct roce *link);

/* The block of numbers that starts here is this lane's. */
void roce_add_numbers(struct roce *link, uint32_t first);

/* Does a bounded amount of work, and returns whether there was any. With `may_hold`, an
 * acknowledgement may wait for the application's reply: the caller then calls this again soon, and
 * roce_flush() if the process ends. */
bool roce_receive(struct roce *link, bool may_hold);
/* Packets and acknowledgements gather until one of these is called. The first ends each call of the
 * application's. It may hold what that call has posted until the next, and so sends all before the
 * application can see a completion, and exit. */
void roce_release(struct roce *link);
void roce_flush(struct roce *link);
/* The lane is ending, or the process. */
void roce_say_goodbye(struct roce *link);

/* Looking costs a system call, which an idle network should seldom add to a busy host's polls. */
static inline bool roce_poll(struct roce *link, bool thorough)
{
    const uint32_t idle_period = 16;

    if (link->warmth)
        link->warmth--;
    else if (!thorough && ++link->idle_polls % idle_period)
        return false;
    return roce_receive(link, !thorough);
}
