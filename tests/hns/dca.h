/* The verbs harness's objects, on contexts that have a DCA pool. */
#pragma once

#include <infiniband/hnsdv.h>

#include "harness/harness.h"

#define UNIT_SIZE HNSDV_CONTEXT_MASK_DCA_UNIT_SIZE
#define MAX_SIZE HNSDV_CONTEXT_MASK_DCA_MAX_SIZE
#define MIN_SIZE HNSDV_CONTEXT_MASK_DCA_MIN_SIZE

#define DCA(...) (&(struct hnsdv_context_attr){.flags = HNSDV_CONTEXT_FLAGS_DCA, __VA_ARGS__})
#define DCA_MODE                                                                                   \
    (&(struct hnsdv_qp_init_attr){.comp_mask = HNSDV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,            \
                                  .create_flags = HNSDV_QP_CREATE_ENABLE_DCA_MODE})

/* Rows for a test that goes through both ways to post and to poll. */
struct interface {
    const char *name;
    bool extended;
};

extern const struct interface interfaces[2];

bool row_is_extended(void);

/* A PD on a new context. */
struct ibv_pd *hns_pd(struct hnsdv_context_attr *attr);
struct hnsdv_dca_pool_attr pool_of(const struct ibv_pd *pd);

/* Like endpoint_open(), with a QP from hnsdv_create_qp(). The setup must name a PD. */
struct endpoint *hns_endpoint(const struct setup *setup, struct hnsdv_qp_init_attr *attr);
/* RC in DCA mode, on an SRQ, and connected to itself. `depth` may be 0 for the default. */
struct endpoint *dca_loopback(struct ibv_pd *pd, uint32_t depth, bool extended);
/* What a dca_loopback() of this depth takes from a pool. */
uint64_t buffer_size(uint32_t depth);

/* A write to itself, which keeps the QP attached until finish_work() polls for it. */
int try_work(struct endpoint *self);
void start_work(struct endpoint *self);
void finish_work(struct endpoint *self);
