/* The transport of one lane: its QPs, keys and timers, on top of one link.
 *
 * It has no lock, thread, socket or clock of its own: the caller serialises all calls, and the
 * link tells the time. */
#pragma once

#include "transport/queue_pair.h"

/* The numbers of one transport's QPs differ modulo this. */
#define QP_TABLE_SIZE (1U << 17)

/* How the transport tells its owner of what needs no completion. None may call back into it. */
struct transport_events {
    void (*on_qp)(struct queue_pair *qp, enum qp_event event);
    void (*on_armed_completion)(struct completion_queue *queue);
    void (*on_overrun)(struct completion_queue *queue);
    void (*on_recv_limit)(struct recv_queue *queue);
};

struct transport {
    struct link *link; /* NULL until attached */
    struct key_table keys;
    struct queue_pair **qps;
    uint64_t serial; /* of the latest packet */
    const struct transport_events *events;
    const struct port_addresses *port;
    uint32_t qkey_violations;
    bool received; /* a receive has completed since the owner cleared this */
    struct link_sink sink;
    struct timers timers;
};

int transport_init(struct transport *transport, const struct transport_events *events,
                   const struct port_addresses *port);
void transport_destroy(struct transport *transport);
void transport_attach(struct transport *transport, struct link *link);

/* The QP comes zeroed, but for its number, service, domain, queues and `responder.receive`. */
void transport_add_qp(struct transport *transport, struct queue_pair *qp);
/* Leaves it in the reset state. */
void transport_remove_qp(struct queue_pair *qp);
/* Once this returns, nothing touches the region's memory. */
void transport_remove_region(struct transport *transport, struct region *region);

/* Needed from `timers.earliest` on. */
void transport_run_timers(struct transport *transport, uint64_t now);
