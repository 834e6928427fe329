/* The local link: rings in shared memory between the lanes of one fabric.
 *
 * The caller serialises these calls with those of the link, unless one says otherwise. */
#pragma once

#include "base/crowding.h"
#include "link/link.h"
#include "link/local/orders.h"

struct local_options {
    const char *fabric; /* NULL for the default */
    uint32_t device_index;
    bool shortcut;
    bool short_numbers; /* QP numbers must fit in 16 bits; other links leave those alone */
};

/* Joins the fabric. Grants may give offsets in the file that `*arena` then holds. */
int local_link_open(const struct local_options *options, const int *arena, struct link **link);
/* All grants have been revoked. */
void local_link_close(struct link *link);
/* In a forked child: lets go of everything, and leaves the parent's membership as it is. */
void local_link_forget(struct link *link);

/* Its own `reserve` and `commit`. A caller that finds the first in `ops` may call both by name,
 * which lets the compiler merge them into it. */
enum link_room local_link_reserve(struct link *link, uint32_t dest_qpn, uint32_t length,
                                  uint32_t flags, struct link_waiter *waiter,
                                  struct link_space *space);
void local_link_commit(struct link *link, uint64_t serial, uint32_t qpn, uint32_t last_psn);

struct traffic *local_link_traffic(struct link *link);

/* Returns the first number of a new block, or a negative errno. */
int local_link_claim_numbers(struct link *link);

/* Any number of links can hold a name, until they let go or die. The second asks about others. */
int local_link_hold_name(struct link *link, uint64_t name, bool hold);
bool local_link_name_is_held(struct link *link, uint64_t name);

/* A word that a link shows to its peers; 0 until it is set. The second is for the sink, while it
 * receives a packet. */
void local_link_set_mark(struct link *link, uint64_t mark);
uint64_t local_link_mark_of_sender(struct link *link);

/* `obey` is called while the link meets its peers: see orders.h. It may be NULL. */
void local_link_take_orders(struct link *link, enum order_kind kind,
                            void (*obey)(void *owner, void *page), void *owner);

/* Likewise `also`, every second, to restore its owner's files in the fabric directory. */
void local_link_on_upkeep(struct link *link, void (*also)(void *owner), void *owner);

enum local_news {
    NEWS_OF_PEERS = 1 << 0, /* local_link_meet_peers() is needed */
    NEWS_OF_OTHER = 1 << 1,
};

/* Needs no lock. Sleeps until the doorbell rings, a peer comes or goes, the `other` descriptor is
 * readable unless it is negative, or `timeout` nanoseconds pass. Returns a set of news. */
uint32_t local_link_wait(struct link *link, int other, uint64_t timeout);
void local_link_meet_peers(struct link *link);
/* Needs no lock. Ends local_link_wait(). */
void local_link_wake(struct link *link);

/* Tells senders whether they can do without the doorbell. A sender may miss the change to false,
 * since it uses no fence: poll again at once, and once more after LOCAL_SETTLING_TIME. */
void local_link_set_watched(struct link *link, bool watched);
/* Needs no lock. Becomes false by itself when a sender has waited too long. */
bool local_link_is_watched(struct link *link);
/* Far longer than a store takes to become visible. */
#define LOCAL_SETTLING_TIME UINT64_C(1000000)

/* Whether the link has sent something to itself since the last call. That rings no doorbell. */
bool local_link_take_loopback(struct link *link);
/* To be called now and then while polling. Returns how many peers a poll looks at. */
uint32_t local_link_tend(struct link *link, struct crowding *crowding, uint64_t now);
