/* The saboteur's private state, and its parts as they know each other. */
#pragma once

#include "base/clock.h"
#include "link/tap/pool.h"
#include "link/tap/saboteur.h"

/* How much later than its neighbours a reordered packet goes, or a lost one of SRD's. */
#define LATE_TIME MILLISECOND
/* SRD outlasts an outage of this long, as it does between hosts. */
#define SRD_PATIENCE (5 * SECOND)
/* Ethernet, IPv4 and UDP. */
#define UDP_FRAME_HEADERS 42

struct fate {
    bool lost;
    bool late;
    uint64_t delay;
};

/* A copy of a link's packet, or of a wire's datagram. */
struct held {
    struct list node;
    void (*release)(struct saboteur *saboteur, struct held *held, uint64_t now);
    uint64_t due;
    uint32_t size; /* of all this */
    struct fate fate;
    union {
        struct {
            struct packet packet;
            struct link_receipt receipt;
            uint64_t dice; /* decides on its next try, if it is SRD's and was lost */
            uint64_t sent_at;
        };
        struct train train;
    };
    uint8_t bytes[];
};

/* The way to one block of QP numbers. Each waits for room by itself, so that a stopped peer holds
 * up no other. */
struct outlet {
    struct saboteur *saboteur; /* NULL until it is first used */
    struct list node;
    struct list due;     /* packets that the link has no room for */
    struct list senders; /* that wait until there are none */
    struct link_waiter waiter;
    bool abandoned; /* see give_up in link.h */
};

struct saboteur {
    struct saboteur_options options;
    struct faults faults;
    uint64_t seed;
    bool down;
    bool hurried;
    uint64_t losses;

    struct pool pool;
    uint32_t holding;
    struct list in_order; /* these two are by `due` */
    struct list late;
    uint64_t bytes_delayed;
    uint64_t busy_until; /* at its rate, the line is sending until then */
    struct list waiters;
    bool resuming; /* one of those */
    struct timer timer;

    struct wire real_wire;
    uint64_t datagrams;        /* so far */
    struct list due_datagrams; /* that the wire has no room for */

    struct link_ops real_link;
    uint64_t packets;        /* so far */
    uint64_t deaf_until;     /* 0 unless it leaves what has come in the link */
    struct held *reserved;   /* between reserve and commit, unless the sender has the link's room */
    struct link_space space; /* likewise, if the link has given room for a notice of loss */
    struct list outlets_used;
    struct outlet outlets[(QPN_MASK + 1) / BLOCK_NUMBERS];
};

static inline struct held *held_first(const struct list *list)
{
    return container_of(list->next, struct held, node);
}

static inline uint64_t saboteur_now(const struct saboteur *saboteur)
{
    return saboteur->real_link.now(saboteur->options.link);
}

/* saboteur.c decides, and keeps the time. */
struct fate saboteur_decide(const struct saboteur *saboteur, uint64_t number);
/* Whether even a packet that nothing befalls has to go through the line. */
bool line_is_in_use(const struct saboteur *saboteur);
bool line_has_room(const struct saboteur *saboteur, uint64_t now);
/* NULL if there is no memory. */
struct held *held_create(struct saboteur *saboteur, uint32_t length);
void held_destroy(struct saboteur *saboteur, struct held *held);
/* It takes as long as `bytes` do. */
void line_add(struct saboteur *saboteur, struct held *held, uint32_t bytes, uint64_t now);
/* Out of order, until its `due`. */
void line_add_late(struct saboteur *saboteur, struct held *held);
/* After anything that may make the timer's work come sooner. */
void line_watch(struct saboteur *saboteur, uint64_t now);

/* link_sabotage.c and wire_sabotage.c stand in for the real ones. */
void link_sabotage_begin(struct saboteur *saboteur);
void link_sabotage_end(struct saboteur *saboteur);
void wire_sabotage_begin(struct saboteur *saboteur);
void wire_sabotage_end(struct saboteur *saboteur);
void wire_sabotage_send_due(struct saboteur *saboteur);
