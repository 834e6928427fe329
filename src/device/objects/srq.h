/* Shared receive queues: plain, for XRC, or matching tags. */
#pragma once

#include "device/objects/cq.h"
#include "device/objects/xrcd.h"
#include "device/qp/queues.h"

#define MAX_TAGS 32768
#define MAX_TAG_COMMANDS 32768

struct srq {
    struct object object;
    struct recv_queue queue;
    struct event limit_reached;
    struct cq *cq;            /* NULL for a plain one */
    struct xrc_target target; /* its number is 0 unless it can be reached by XRC */
    struct tag_list *tags;    /* or NULL */
};

struct srq_request {
    struct pd *pd;
    uint32_t depth;
    uint32_t sges;
    struct xrcd *xrcd; /* for XRC */
    struct cq *cq;     /* for XRC and for tag matching */
    uint32_t tags;
    uint32_t tag_commands;
    void *owner;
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
int srq_create(const struct srq_request *request, struct srq **created);
int srq_modify(struct srq *srq, const struct srq_attributes *attributes, uint32_t mask);
struct srq_attributes srq_query(struct srq *srq);
/* Waits until its events are acknowledged. */
int srq_destroy(struct srq *srq);

/* In a forked child, whose CQs are empty and whose QPs are retired: frees the slots they held. */
void srq_forget_completions(struct srq *srq);

/* These two need the lane's lock. The first takes it out of the fabric. */
void srq_retire(struct srq *srq);
void srq_on_limit(struct recv_queue *queue);
