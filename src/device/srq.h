/* Shared receive queues. */
#pragma once

#include "device/queues.h"

struct srq {
    struct object object;
    struct recv_queue queue;
    struct event limit_reached;
};

struct srq_attributes {
    uint32_t depth;
    uint32_t sges;
    uint32_t limit;
};

/* The values are those of verbs. */
enum srq_attribute {
    SRQ_DEPTH = 1 << 0,
    SRQ_LIMIT = 1 << 1,
};

/* It starts without a limit. */
int srq_create(struct pd *pd, uint32_t depth, uint32_t sges, void *owner, struct srq **created);
int srq_modify(struct srq *srq, const struct srq_attributes *attributes, uint32_t mask);
struct srq_attributes srq_query(struct srq *srq);
/* Waits until its events are acknowledged. */
int srq_destroy(struct srq *srq);

void srq_on_limit(struct recv_queue *queue);
