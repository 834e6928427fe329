/* The transport of one lane: its QPs, keys and timers, on top of its links.
 *
 * It has no lock, thread, socket or clock of its own: the caller serialises all calls, and the
 * link tells the time. */
#pragma once

#include "transport/instruments/incidents.h"
#include "transport/management/management.h"
#include "transport/matching/tags.h"
#include "transport/memory/guard.h"
#include "transport/multicast/frames.h"
#include "transport/multicast/groups.h"
#include "transport/queue_pair.h"
#include "transport/srd/srd.h"

/* The numbers of one transport's QPs differ modulo this. */
#define QP_TABLE_SIZE LANE_NUMBERS

/* How the transport tells its owner of what needs no completion. None may call back into it. */
struct transport_events {
    void (*on_qp)(struct queue_pair *qp, enum qp_event event);
    void (*on_armed_completion)(struct completion_queue *queue);
    void (*on_overrun)(struct completion_queue *queue);
    void (*on_recv_limit)(struct recv_queue *queue);
    void (*on_incident)(const struct incident *incident); /* or NULL */
};

struct transport {
    struct link *link;         /* within the host; NULL until attached */
    struct network *network;   /* or NULL */
    struct injector *injector; /* NULL unless faults may be injected */
    struct key_table keys;
    struct queue_pair **qps;
    bool *numbers_had; /* like `qps`: whether one has been removed */
    uint64_t serial;   /* of the latest packet */
    const struct transport_events *events;
    const struct port_addresses *port;
    uint32_t qkey_violations;
    bool received; /* a receive has completed since the owner cleared this */
    struct link_sink sink;
    struct management_client *management; /* or NULL */
    struct guard guard;
    struct srd_answers srd_answers;
    struct xrc_target **targets; /* like `qps`; NULL until there is one */
    struct pacing *pacings;      /* likewise; NULL until there is a network */
    struct timers timers;
    struct subscriptions subscriptions;
    struct figures figures;
};

int transport_init(struct transport *transport, const struct transport_events *events,
                   const struct port_addresses *port);
void transport_destroy(struct transport *transport);
/* `network` may be NULL. */
int transport_attach(struct transport *transport, struct link *link, struct network *network);

/* The QP comes zeroed, but for its number, service, marks, domains, queues and
 * `responder.receive`. */
void transport_add_qp(struct transport *transport, struct queue_pair *qp);
/* Leaves it in the reset state. */
void transport_remove_qp(struct queue_pair *qp);
/* Its number differs from every QP's. */
int transport_add_target(struct transport *transport, struct xrc_target *target);
void transport_remove_target(struct transport *transport, struct xrc_target *target);
/* Once this returns, no peer touches the region's memory without asking again. */
void transport_revoke_region(struct transport *transport, struct region *region);
/* It has no windows. Once this returns, nothing touches its memory. */
void transport_remove_region(struct transport *transport, struct region *region);

static inline uint64_t transport_now(const struct transport *transport)
{
    return transport->link->ops.now(transport->link);
}

/* Whether it is connected to another host. */
static inline bool qp_is_remote(const struct queue_pair *qp)
{
    return qp->link != qp->transport->link;
}

/* Whether a QP with this number has been destroyed. */
static inline bool transport_has_had(const struct transport *transport, uint32_t number)
{
    return transport->numbers_had[number % QP_TABLE_SIZE];
}

static inline struct queue_pair *transport_find_qp(const struct transport *transport,
                                                   uint32_t number)
{
    struct queue_pair *qp = transport->qps[number % QP_TABLE_SIZE];

    return likely(qp && qp->number == number) ? qp : nullptr;
}
