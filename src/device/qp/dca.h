/* HiSilicon's dynamic context attachment: QPs hold queue memory only while they have work, and
 * take it from a pool of their context's. The lane's lock protects all of this. */
#pragma once

#include "base/list.h"
#include "transport/queues/work_queue.h"

/* In bytes. */
struct dca_limits {
    uint64_t unit;
    uint64_t min;
    uint64_t max;
};

struct dca_figures {
    uint64_t size;
    uint64_t used;
    uint64_t attached;
    uint64_t attaches;
    uint64_t detaches;
    uint64_t grows;
    uint64_t shrinks;
    uint64_t refusals;
};

/* All zeros for a context without one. */
struct dca_pool {
    struct dca_limits limits;
    struct dca_figures figures;
    struct list idle; /* buffers that are ready for the next QP, the warmest first */
    uint64_t idle_bytes;
    uint64_t *steps; /* by which it has grown, oldest first */
    size_t step_count;
    size_t step_capacity;
};

/* One QP's. */
struct dca_loan {
    uint8_t *buffer; /* NULL while it is detached */
    uint64_t size;
    bool pinned; /* requests are being written into it, without the lock */
};

struct qp;

/* `unit` is not zero. All are rounded up. */
void dca_pool_init(struct dca_pool *pool, struct dca_limits limits);
void dca_pool_destroy(struct dca_pool *pool);

/* The QP's queues have their shape, and no memory. */
uint64_t dca_buffer_size(const struct qp *qp);
/* Fails with -ENOMEM if the pool is exhausted. */
int dca_attach(struct qp *qp);
/* Gives the buffer back if nothing is using it. */
void dca_settle(struct qp *qp);
