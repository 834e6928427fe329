/* Endpoints on an EFA. They work with the harness's post.h, expect.h and transfer.h. */
#pragma once

#include <infiniband/efadv.h>

#include "harness/harness.h"

#define MAX_SEND_BYTES 8928
#define MAX_RDMA_BYTES (1024 * MIB)
#define INLINE_BYTES 32
#define WIDE_INLINE_BYTES 80
#define NO_AH 0xffff
#define EFA_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

/* The values of `vendor_err`. */
enum cause {
    FLUSHED = 1,
    BAD_AH = 4,
    BAD_LKEY = 5,
    TOO_LONG = 6,
    BAD_REMOTE_ADDRESS = 7,
    ABORTED = 8,
    BAD_DESTINATION_QP = 9,
    NO_RECEIVE = 10,
    RECEIVE_TOO_SHORT = 11,
    PEER_SILENT = 13,
    UNKNOWN_SENDER = 14,
    UNREACHABLE = 15,
    FEATURE_MISMATCH = 18,
};

struct efa_setup {
    bool ud;      /* in place of SRD */
    bool classic; /* no ibv_wr_*(), and so no RDMA */
    bool signal_all;
    uint32_t inline_bytes;
    struct ibv_context *context; /* device() */
    struct efadv_qp_init_attr qp;
    uint64_t wc_flags; /* EFADV_WC_EX_* */
};

#define EFA(...) (&(const struct efa_setup){__VA_ARGS__})

/* What an SRD QP with every operation is made from. The CQs are new. */
struct ibv_qp_init_attr_ex srd_attributes(struct ibv_pd *pd, uint64_t wc_flags);

/* As their namesakes in endpoint.h. */
struct endpoint *efa_open(const struct efa_setup *setup);
struct endpoint *efa_meet(const struct efa_setup *setup);
struct endpoint *efa_connect(const struct efa_setup *setup);
struct endpoint *efa_loopback(const struct efa_setup *setup);
void efa_aim(struct endpoint *self, const struct address *remote);

/* From any state, through RESET, up to `state`. `mask` adds to the step to RTS. */
void efa_restart(struct endpoint *self, enum ibv_qp_state state, int mask);

/* The next send completion must have this id and cause, and the status that goes with it. */
void expect_failure(struct endpoint *self, uint64_t id, enum cause cause);
/* Both sides call it. Every operation must still work. */
void expect_usable(struct endpoint *self);

/* Leaves the extended CQ on its next entry, which must be a success. The caller ends the poll. */
struct ibv_cq_ex *start_poll(struct ibv_cq *cq);
