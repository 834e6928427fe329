/* The model of a receive queue, a QP's own or a shared one, with its buffers. */
#pragma once

#include "area.h"

#define MAX_DEPTH 64
#define SGES 3 /* of every queue */
/* In the wr_id of a receive, above its number and its slot. */
#define RECEIVE_BIT (UINT64_C(1) << 63)

struct inbox {
    struct ibv_qp *qp;   /* one of */
    struct ibv_srq *srq; /* these two */
    struct area area;
    uint32_t depth;
    uint32_t capacity; /* of each receive, in bytes */
    uint32_t held;     /* receives that have not completed */
    uint32_t doubtful; /* of those, the ones that a QP may have taken to its grave */
    uint64_t latest;   /* the highest wr_id that has completed */
    uint64_t last_doubtful;
    uint64_t ids[MAX_DEPTH]; /* by slot; 0 if it is free */
};

void inbox_open(struct inbox *inbox, struct ibv_pd *pd, struct ibv_qp *qp, uint32_t depth,
                uint32_t capacity);
void inbox_open_shared(struct inbox *inbox, struct ibv_pd *pd, uint32_t depth, uint32_t capacity);
void inbox_close(struct inbox *inbox);

/* Returns false if the queue is full, and checks that it is refused just then. */
bool inbox_post(struct inbox *inbox);

/* Checks that the receive was outstanding, and returns its slot, for the caller to wipe. */
uint32_t inbox_complete(struct inbox *inbox, uint64_t id);
uint32_t inbox_lead(uint32_t slot);
bool inbox_is_oldest(const struct inbox *inbox, uint64_t id);

/* A QP that is reset or destroyed takes with it the receives that it has claimed from an SRQ, and
 * nothing says which. That becomes clear when later ones have completed, and no QP holds any. */
void inbox_doubt(struct inbox *inbox);
void inbox_resolve_doubt(struct inbox *inbox);
