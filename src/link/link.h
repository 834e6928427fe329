/* The seam between the transport and whatever carries its packets.
 *
 * The caller serialises all calls on one link. A link calls its sink and its waiters only while
 * it is polled, or meets its peers. */
#pragma once

#include "base/copy.h"
#include "base/list.h"
#include "link/address.h"
#include "link/finding.h"
#include "link/packet.h"

/* Multicast packets are sorted into topics, and a link gets only those of the ones it listens to.
 */
#define LINK_TOPICS 64
/* A payload may be longer than `max_payload` by a header of this size. */
#define LINK_HEADROOM 64
#define LEAST_DEFERRED_PAYLOAD 1024
/* Enough bytes to repay the two further system calls of a splice. */
#define LONG_RUN (32U * 1024)
#define LINK_ANY_FETCH (1U << 31)

struct congestion;
struct link;
struct link_sink;
struct recorder;
struct saboteur;

/* A sender's place in the queue for room. The sender may leave it with list_remove(). */
struct link_waiter {
    struct list node;
    void (*resume)(struct link_waiter *waiter); /* when its turn has come */
};

static inline void link_waiter_init(struct link_waiter *waiter,
                                    void (*resume)(struct link_waiter *waiter))
{
    list_init(&waiter->node);
    waiter->resume = resume;
}

enum link_room {
    LINK_HAS_ROOM,
    LINK_FULL,        /* the waiter has been queued */
    LINK_UNREACHABLE, /* the packet would be lost */
};

/* Where to write one packet. Other processes can change it: never read it back. */
struct link_space {
    struct packet *packet;
    uint8_t *payload;
};

/* Given with a packet, and handed back with the verdict on it. */
struct link_receipt {
    uint64_t serial;
    uint32_t qpn;
    uint32_t last_psn; /* or for SRD, the request's tag */
};

/* The responder's standing permission for one QP's peer to write into one region. */
struct link_grant {
    uint32_t qpn;
    uint32_t source_qpn;
    uint32_t key;
    uint64_t iova;
    uint64_t length;
    uint64_t host_address;
    uint64_t arena_offset; /* where the peer can map it; all ones if it cannot */
    uint32_t longest_write;
};

struct link_sink {
    struct verdict (*receive)(struct link_sink *sink, const struct packet *packet,
                              const uint8_t *payload);
    /* A lossless link reports on every packet with PACKET_WANTS_VERDICT, in order. Of a run of
     * one QP's packets that were all done, it may report only the last, unless they are SRD's. */
    void (*judged)(struct link_sink *sink, const struct link_receipt *receipt,
                   struct verdict verdict);
    /* Any other link passes on those verdicts that arrive. */
    void (*answered)(struct link_sink *sink, uint32_t qpn, struct verdict verdict);
    /* After the last packet from this owner, which is as for owner_of(). */
    void (*gone)(struct link_sink *sink, uint64_t owner);
    /* Whether the QP has responses waiting for room, which no verdict may overtake. */
    bool (*owes_responses)(struct link_sink *sink, uint32_t qpn);

    /* Why a packet was refused. The sink sets `found` with any verdict but "done", and the link
     * clears it. A link that can carry it to the sender sets `heard` there before it reports the
     * verdict, and that sink clears it. */
    struct finding found;
    struct finding heard;
    enum copy_way emptying;    /* how best to copy out of a long payload that is being received */
    const void *likely_space;  /* of the next packet, if the link can guess; only to prefetch */
    struct recorder *recorder; /* as in struct link */
};

enum link_family {
    LINK_IPV4,
    LINK_IPV6,
    LINK_GID,
    LINK_FAMILIES,
};

/* Where connections are listened for. */
struct link_service {
    uint32_t id; /* a port space, above a port's 16 bits */
    enum link_family family;
    uint32_t address; /* a digest; 0 for any */
};

enum whereabouts {
    OWNER_PRESENT,
    OWNER_GONE, /* lately */
    OWNER_UNKNOWN,
    OWNER_OUT_OF_REACH, /* for our own want of descriptors or memory */
};

/* What a link knows of the others on its host. */
struct link_neighbour_ops {
    /* A number that leads to the listener, or 0. */
    uint32_t (*find_listener)(struct link *link, struct link_service service);
    /* owner_of(), even if nothing has been sent to the number. 0 if nobody has it. */
    uint64_t (*reach)(struct link *link, uint32_t number);
    enum whereabouts (*look_for)(struct link *link, uint32_t number);
    /* Whether another lane has it, even one that cannot be reached just now. */
    bool (*is_taken)(struct link *link, uint32_t number);
    /* Whether its owner lives, and has yet to take what it was sent. */
    bool (*is_behind)(struct link *link, uint32_t number);
    /* Its owner's next poll hears of all that we have taken from it, as if it were thorough. */
    void (*acknowledge)(struct link *link, uint32_t number);
};

/* Writes that the initiator places itself. */
struct link_shortcut_ops {
    /* It may meet the link's peers. */
    bool (*worth_trying)(struct link *link, uint32_t dest_qpn, uint32_t key);
    /* If this fails, any part of the data may have been written, except its last byte. */
    bool (*place)(struct link *link, uint32_t source_qpn, uint32_t dest_qpn,
                  const struct packet_target *target, const uint8_t *data);
    /* To the sender of the packet that the sink is receiving. */
    void (*grant)(struct link *link, const struct link_grant *grant);
    /* Ends the grants of this QP or, if `qpn` is 0, with this key; and waits until no write is
     * using them. */
    void (*revoke)(struct link *link, uint32_t qpn, uint32_t key);
};

struct link_ops {
    /* Finds room, and fills in the packet's `flags`, `dest_qpn` and `length`. The caller writes
     * the rest, and calls commit() before anything else. */
    enum link_room (*reserve)(struct link *link, uint32_t dest_qpn, uint32_t length, uint32_t flags,
                              struct link_waiter *waiter, struct link_space *space);
    void (*commit)(struct link *link, uint64_t serial, uint32_t qpn, uint32_t last_psn);
    /* Unreliable packets for this destination have waited long enough: until it moves again,
     * call it unreachable for them when it is full. */
    void (*give_up)(struct link *link, uint32_t dest_qpn);
    /* Stands for whoever this number has been leading to. A successor has another value. */
    uint64_t (*owner_of)(struct link *link, uint32_t qpn);
    /* `topics` has a bit for each. */
    int (*listen)(struct link *link, uint64_t topics);
    /* The lowest number above `after` that stands for a listener to the topic, or 0. */
    uint32_t (*next_listener)(struct link *link, uint32_t topic, uint32_t after);
    /* Does a bounded amount of work, and returns whether there was any. Unless `thorough`, it
     * may put off what is cheaper a little later. */
    bool (*poll)(struct link *link, bool thorough);
    uint64_t (*now)(struct link *link);
};

struct link {
    struct link_ops ops;
    const struct link_shortcut_ops *shortcut;    /* NULL if there is none */
    const struct link_neighbour_ops *neighbours; /* likewise */
    struct link_sink *sink;
    struct congestion *congestion; /* NULL unless a requester must pace itself */
    uint32_t max_payload;          /* a multiple of the MTU of every QP that uses it */
    uint32_t max_fetch;            /* the most that one read request may ask for: a power of two */
    bool lossless;
    enum copy_way filling; /* how best to fill the latest long payload that it has had room for */
    /* If it `defers_stores`, commit() itself copies data that fills a packet, from `deferred`. */
    bool defers_stores;
    const uint8_t *deferred;
    /* For those in link/tap, while they have taken the places of some of `ops`. */
    struct saboteur *saboteur;
    struct recorder *recorder;
};

/* Fills some of the payload that reserve() has found room for. */
static ALWAYS_INLINE void link_store(struct link *link, uint8_t *to, const uint8_t *from,
                                     size_t length)
{
    if (length >= LEAST_DEFERRED_PAYLOAD && link->defers_stores && length == link->max_payload)
        link->deferred = from;
    else
        copy_payload(to, from, length, link->filling);
}

/* What the network needs to know of a connected QP, since its packets do not say. */
struct link_connection {
    struct route route;
    uint32_t qpn;
    uint32_t dest_qpn;
    uint16_t services; /* packet flags */
    uint8_t mtu_log2;
};

/* The links that lead to other hosts. They need only `reserve`, `commit`, `give_up` and `now`, and
 * for SRD `owner_of`. */
struct network {
    /* A QP's own link. Connecting it again changes where that leads. */
    struct link *(*connect)(struct network *network, const struct link_connection *connection);
    void (*disconnect)(struct link *link);
    /* For all that goes to another host's EFA port. */
    struct link *(*to_port)(struct network *network, uint32_t port);
    /* For other datagrams, whose payload starts with their route. */
    struct link *datagrams;
    /* The payload of a PACKET_HANDED_OVER. */
    void (*take_over)(struct network *network, const uint8_t *payload, uint32_t length);
    struct link_sink *sink;
};
