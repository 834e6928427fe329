/* Flows, and the tables through which a QP spreads frames over work queues.
 * A work queue is a raw-packet QP that only receives. */
#pragma once

#include "device/qp/qp.h"

#define MAX_INDIRECTION_LOG2 11

struct indirection {
    struct object object;
    uint32_t size;
    struct queue_pair *queues[];
};

struct flow {
    struct object object;
    struct steering_rule rule;
};

/* In the order in which they are tried. */
enum flow_kind {
    FLOW_SNIFFER,
    FLOW_NORMAL,
    FLOW_MULTICAST_DEFAULT,
    FLOW_DEFAULT,
};

/* `queue_at` gives each entry, or NULL if it is not a work queue of this context. */
int indirection_create(struct context *context, uint32_t size_log2,
                       struct qp *(*queue_at)(void *list, uint32_t index), void *list,
                       struct indirection **created);
int indirection_destroy(struct indirection *table);

/* Of `rule`, takes what it matches and what it does. */
int flow_create(struct qp *qp, enum flow_kind kind, uint16_t priority,
                const struct steering_rule *rule, struct flow **created);
int flow_destroy(struct flow *flow);
