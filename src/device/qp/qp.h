/* Queue pairs. */
#pragma once

#include "device/objects/cq.h"
#include "device/objects/srq.h"
#include "device/qp/rules.h"

struct qp_capacity {
    uint32_t send_depth;
    uint32_t recv_depth;
    uint32_t send_sges;
    uint32_t recv_sges;
    uint32_t inline_bytes;
};

/* What a request may be, as the QP's kind, capacity and device model make it. */
struct posting_rules {
    uint8_t flag_mask; /* of these flags, a send must have exactly `flag_value` */
    uint8_t flag_value;
    uint8_t send_states; /* a bit for each state in which it takes sends; likewise receives */
    uint8_t recv_states;
    uint16_t listed_ops; /* a bit for each operation that ibv_post_send() takes */
    int16_t oversize_error;
    struct request_limits {
        uint16_t sges;
        uint16_t inline_bytes;
        uint32_t bytes;
    } sends, others;
};

enum qp_option {
    QP_OPTION_UNSOLICITED = 1 << 0, /* SRD: a write with immediate data needs no receive */
    QP_OPTION_INLINE_WRITES = 1 << 1,
    QP_OPTION_DCA = 1 << 2, /* if the context and the kind of QP allow it */
};

struct qp {
    struct object object;
    struct lane *lane;
    struct qp_capacity capacity;
    struct posting_rules rules;
    uint8_t forced_flags; /* on every send request */
    bool batches;         /* requests may be staged without the lane's lock */
    bool retired;         /* it has left the fabric, and can only be destroyed */
    struct dca_loan loan; /* of size 0 unless the QP uses the pool */
    struct queue_pair transport;

    const struct qp_kind *kind;
    uint32_t openings;
    atomic_uint references;      /* openings, and closings that still wait for acknowledgements */
    struct spreading *spreading; /* NULL unless it spreads frames over work queues */
    struct qp_attributes attributes;
    struct event events[QP_EVENTS];
    /* Only with `batches`. For the caller, while it fills send requests; before the lane's. */
    struct lock batch_lock[];
};

struct qp_request {
    uint32_t type;
    struct pd *pd;
    struct cq *send_cq;
    struct cq *recv_cq;
    struct srq *srq;
    struct qp_capacity capacity;
    struct xrcd *xrcd;
    struct indirection *indirection;
    const struct spreading *hashing; /* with `indirection`: its key and fields */
    uint32_t options;
    bool batches;
    bool signal_all;
    bool ignores_own_multicast;
    void *owner;
};

static inline struct qp *qp_behind(const struct queue_pair *transport)
{
    return container_of(transport, struct qp, transport);
}

int qp_create(struct context *context, const struct qp_request *request, struct qp **created);
/* Each opening needs a qp_destroy(). */
int qp_open(struct xrcd *xrcd, uint32_t number, struct qp **opened);
int qp_modify(struct qp *qp, const struct qp_attributes *wanted, uint32_t mask);
struct qp_attributes qp_query(struct qp *qp);
/* Waits until its events are acknowledged. */
int qp_destroy(struct qp *qp);

/* For qp.c. The first prunes the request. The second also undoes a build that failed. */
int qp_build(struct qp *qp, struct qp_request *request);
void qp_free(struct qp *qp);

/* These two need the lane's lock. */
void qp_retire(struct qp *qp);
void qp_on_event(struct queue_pair *transport, enum qp_event event);
