/* Direct verbs for HiSilicon's RoCE adapters: rdma-core's API, merged with that of Dynamic Context
 * Attachment (DCA), which only vendors' builds have. Link with -lhns. Part of softhca (MIT). */
#ifndef SOFTHCA_INFINIBAND_HNSDV_H
#define SOFTHCA_INFINIBAND_HNSDV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

bool hnsdv_is_supported(struct ibv_device *device);

enum hnsdv_context_attr_flags {
    HNSDV_CONTEXT_FLAGS_DCA = 1 << 0,
};

enum hnsdv_context_comp_mask {
    HNSDV_CONTEXT_MASK_DCA_PRIME_QPS = 1 << 0,
    HNSDV_CONTEXT_MASK_DCA_UNIT_SIZE = 1 << 1,
    HNSDV_CONTEXT_MASK_DCA_MAX_SIZE = 1 << 2,
    HNSDV_CONTEXT_MASK_DCA_MIN_SIZE = 1 << 3,
};

/* Each dca_ field counts only if its bit is in comp_mask. Sizes are in bytes. */
struct hnsdv_context_attr {
    uint64_t flags;         /* enum hnsdv_context_attr_flags */
    uint64_t comp_mask;     /* enum hnsdv_context_comp_mask */
    uint32_t dca_prime_qps; /* a hint with no visible effect */
    uint32_t dca_unit_size; /* rounded up to a page; default 16 pages; 0 turns DCA off */
    uint64_t dca_max_size;  /* rounded up to a unit; default no limit; 0 forbids growth */
    uint64_t dca_min_size;  /* rounded up to a unit; by default the pool never shrinks */
};

/* A NULL `attr` opens a context without DCA. Returns NULL and sets errno on failure: EOPNOTSUPP for
 * another vendor's device. */
struct ibv_context *hnsdv_open_device(struct ibv_device *device, struct hnsdv_context_attr *attr);

enum hnsdv_qp_init_attr_mask {
    HNSDV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS = 1 << 0,
    HNSDV_QP_INIT_ATTR_MASK_QP_CONGEST_TYPE = 1 << 1,
};

enum hnsdv_qp_create_flags {
    /* Ignored unless the context has a pool and the QP is RC or XRC_SEND. */
    HNSDV_QP_CREATE_ENABLE_DCA_MODE = 1 << 0,
};

enum hnsdv_qp_congest_ctrl_type {
    HNSDV_QP_CREATE_ENABLE_DCQCN = 1 << 0,
    HNSDV_QP_CREATE_ENABLE_LDCP = 1 << 1,
    HNSDV_QP_CREATE_ENABLE_HC3 = 1 << 2,
    HNSDV_QP_CREATE_ENABLE_DIP = 1 << 3,
};

struct hnsdv_qp_init_attr {
    uint64_t comp_mask;    /* enum hnsdv_qp_init_attr_mask */
    uint32_t create_flags; /* enum hnsdv_qp_create_flags */
    uint8_t congest_type;  /* one of enum hnsdv_qp_congest_ctrl_type */
    uint8_t reserved[3];
};

/* `hns_attr` may be NULL. Returns NULL and sets errno on failure: EINVAL for an unknown mask bit or
 * congestion type, EOPNOTSUPP for another vendor's context. */
struct ibv_qp *hnsdv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *qp_attr,
                               struct hnsdv_qp_init_attr *hns_attr);

enum hnsdv_query_context_comp_mask {
    HNSDV_CONTEXT_MASK_CONGEST_TYPE = 1 << 0,
};

struct hnsdv_context {
    uint64_t comp_mask; /* enum hnsdv_query_context_comp_mask */
    uint64_t flags;
    uint8_t congest_type; /* those on offer, of enum hnsdv_qp_congest_ctrl_type */
    uint8_t reserved[7];
};

/* Returns 0, EINVAL, or EOPNOTSUPP for another vendor's context. */
int hnsdv_query_device(struct ibv_context *context, struct hnsdv_context *attr);

/* The rest is softhca's own: hardware shows its pool only in the kernel's debugfs. Portable code
 * tests this macro. */
#define HNSDV_HAS_QUERY_DCA_POOL 1

struct hnsdv_dca_pool_attr {
    uint64_t size;      /* bytes in the pool */
    uint64_t used;      /* bytes that attached QPs hold */
    uint64_t unit_size; /* these three are the settings in force, in bytes, after rounding */
    uint64_t min_size;
    uint64_t max_size;
    uint64_t attached_qps; /* QPs that hold a buffer now */
    uint64_t attaches;     /* this and the rest count events since the context was opened */
    uint64_t detaches;
    uint64_t grows;
    uint64_t shrinks;
    uint64_t refusals; /* posts that failed because the pool was exhausted */
};

/* Writes at most `size` bytes: pass sizeof(*attr). Returns 0, or EOPNOTSUPP for another vendor's
 * context or one without DCA. */
int hnsdv_query_dca_pool(struct ibv_context *context, struct hnsdv_dca_pool_attr *attr,
                         size_t size);

#ifdef __cplusplus
}
#endif

#endif
