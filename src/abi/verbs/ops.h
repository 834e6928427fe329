/* The operations that programs reach through a context, a CQ or a QP, and not by a symbol. */
#pragma once

#include "abi/trace/trace.h"
#include "abi/verbs/views.h"

#pragma GCC visibility push(hidden)

int op_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
                  size_t size);
int op_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                       struct ibv_device_attr_ex *attr, size_t size);

int op_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values);

struct ibv_pd *op_alloc_parent_domain(struct ibv_context *context,
                                      struct ibv_parent_domain_init_attr *attr);
struct ibv_td *op_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int op_dealloc_td(struct ibv_td *td);
struct ibv_xrcd *op_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
int op_close_xrcd(struct ibv_xrcd *xrcd);

struct ibv_mr *op_alloc_null_mr(struct ibv_pd *pd);
int op_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
                 struct ibv_sge *ranges, uint32_t count);
struct ibv_mw *op_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int op_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
int op_dealloc_mw(struct ibv_mw *mw);
struct ibv_dm *op_alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr);
int op_free_dm(struct ibv_dm *dm);
struct ibv_mr *op_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset, size_t length,
                            unsigned access);

struct ibv_srq *op_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *init);
int op_get_srq_num(struct ibv_srq *srq, uint32_t *number);
int op_post_srq_ops(struct ibv_srq *srq, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad_wr);

struct ibv_wq *op_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *init);
int op_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr);
int op_post_wq_recv(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int op_destroy_wq(struct ibv_wq *wq);
struct ibv_rwq_ind_table *op_create_rwq_ind_table(struct ibv_context *context,
                                                  struct ibv_rwq_ind_table_init_attr *init);
int op_destroy_rwq_ind_table(struct ibv_rwq_ind_table *table);
struct ibv_flow *op_create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr);
int op_destroy_flow(struct ibv_flow *flow);

int op_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr);
struct ibv_cq_ex *op_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init);
int op_req_notify_cq(struct ibv_cq *cq, int solicited_only);
int op_poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions);
void install_polling_ops(struct ibv_cq_ex *cq);

struct ibv_qp *op_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init);
int op_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int op_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int op_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
struct ibv_qp *op_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr);

/* What the files that define them share. */
struct ibv_qp *create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
                         uint32_t type, uint32_t options);
/* `done` and `failed` are where the program wants the values, or NULL. */
struct ibv_comp_cntr *create_counter(struct ibv_context *context,
                                     struct ibv_comp_cntr_init_attr *init, void *done,
                                     void *failed);
void install_batch_ops(struct qp_view *view, uint64_t flags);
/* Of ibv_qp_create_send_ops_flags, those that this kind of QP has. */
uint64_t batch_ops_of(const struct qp_kind *kind);

void set_binding(const struct qp *qp, struct send_request *request, const struct ibv_mw *mw,
                 uint32_t rkey, const struct ibv_mw_bind_info *info);
struct ibv_mr *mr_view_create(struct ibv_pd *pd, struct mr *mr, void *address);
struct ibv_dm *dm_view_create(struct ibv_context *context, struct memory *dm);
/* `address` is what the region shows as its own. */
struct ibv_mr *register_request(struct ibv_pd *pd, struct mr_request request, void *address);
/* NULL unless the buffer is of this PD. */
struct memory *buffer_in(const struct ibv_pd *pd, const struct ibv_buf *buf);
struct ibv_qp_cap capacity_to_public(const struct qp_capacity *capacity);
struct path path_from_public(const struct ibv_ah_attr *attr);
struct ibv_ah_attr path_to_public(const struct path *path);

#pragma GCC visibility pop

/* Keeps a program from naming the types that are ours alone. */
static inline uint32_t public_qp_type(const struct ibv_qp_init_attr_ex *init)
{
    return min_u32(init->qp_type, IBV_QPT_DRIVER);
}

/* Settles what ibv_get_sysfs_path() says. Fails only for a want of descriptors or memory, after
 * which a later call may do better. */
int sysfs_prepare(void);
