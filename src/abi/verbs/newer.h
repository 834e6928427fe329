/* What rdma-core has added since its release 39, under names of our own, so that every build has
 * the same features whatever headers it finds. layout.h checks them against release 65's. */
#pragma once

#include <infiniband/verbs.h>

struct ibv_buf;
struct ibv_comp_cntr;
struct ibv_comp_cntr_caps;
struct ibv_comp_cntr_init_attr;
struct ibv_dmah;
struct ibv_dmah_init_attr;
struct ibv_mr_init_attr;
struct ibv_qp_attach_comp_cntr_attr;

#define NEWER_DEVICE_FLUSH_GLOBAL (UINT64_C(1) << 38)
#define NEWER_DEVICE_FLUSH_PERSISTENT (UINT64_C(1) << 39)
#define NEWER_DEVICE_ATOMIC_WRITE (UINT64_C(1) << 40)

enum {
    NEWER_ODP_FLUSH = 1 << 6,
    NEWER_ODP_ATOMIC_WRITE = 1 << 7,
    NEWER_QP_EX_WITH_FLUSH = 1 << 11,
    NEWER_QP_EX_WITH_ATOMIC_WRITE = 1 << 12,
    NEWER_FLUSH_GLOBAL = 1 << 0,
    NEWER_FLUSH_PERSISTENT = 1 << 1,
    NEWER_FLUSH_MR = 1,
    NEWER_PARENT_ALLOWS_UNPROTECTED = 1 << 2,
    NEWER_COUNTER_OF_BYTES = 1,
};

enum {
    NEWER_MR_IOVA = 1 << 0,
    NEWER_MR_ADDR = 1 << 1,
    NEWER_MR_FD = 1 << 2,
    NEWER_MR_FD_OFFSET = 1 << 3,
    NEWER_MR_DMAH = 1 << 4,
    NEWER_MR_BUF = 1 << 5,
};

struct newer_mr_init_attr {
    size_t length;
    int access;
    uint64_t comp_mask;
    uint64_t iova;
    void *addr;
    int fd;
    uint64_t fd_offset;
    struct ibv_dmah *dmah;
    struct ibv_buf *buf;
};

enum {
    NEWER_DMAH_CPU_ID = 1 << 0,
    NEWER_DMAH_PH = 1 << 1,
    NEWER_DMAH_MEM_TYPE = 1 << 2,
};

struct newer_dmah_init_attr {
    uint32_t comp_mask;
    uint32_t cpu_id;
    uint8_t ph;
    uint8_t tph_mem_type;
};

struct newer_comp_cntr {
    struct ibv_context *context;
    uint32_t handle;
};

struct newer_comp_cntr_caps {
    uint64_t max_value;
    uint32_t max_counters;
    uint32_t supported_qp_attach_ops;
};

struct newer_comp_cntr_init_attr {
    uint32_t comp_mask;
    uint32_t type;
    uint32_t flags;
};

struct newer_qp_attach_comp_cntr_attr {
    uint32_t comp_mask;
    uint32_t op_mask;
};

/* The older struct is the start of the newer. */
static inline struct ibv_qp_init_attr_ex extend_qp_init_attr(const struct ibv_qp_init_attr *attr,
                                                             struct ibv_pd *pd)
{
    struct ibv_qp_init_attr_ex init = {.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd};

    memcpy(&init, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
    return init;
}

/* These repeat the newest header where we are built with it. */
int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed);
struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *mr_init_attr);
struct ibv_dmah *ibv_alloc_dmah(struct ibv_context *context, struct ibv_dmah_init_attr *attr);
int ibv_dealloc_dmah(struct ibv_dmah *dmah);

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf);
void ibv_free_buf(struct ibv_buf *buf);
int ibv_export_buf_dmabuf_fd(struct ibv_buf *buf);
struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
                              int access);

int _ibv_query_comp_cntr_caps(struct ibv_context *context, struct ibv_comp_cntr_caps *caps,
                              size_t caps_size);
struct ibv_comp_cntr *ibv_create_comp_cntr(struct ibv_context *context,
                                           struct ibv_comp_cntr_init_attr *cc_attr);
int ibv_destroy_comp_cntr(struct ibv_comp_cntr *comp_cntr);
int ibv_set_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t value);
int ibv_set_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t value);
int ibv_inc_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t amount);
int ibv_inc_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t amount);
int ibv_read_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t *value);
int ibv_read_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t *value);
int ibv_qp_attach_comp_cntr(struct ibv_qp *qp, struct ibv_comp_cntr *comp_cntr,
                            struct ibv_qp_attach_comp_cntr_attr *attr);
