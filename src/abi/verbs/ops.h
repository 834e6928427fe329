/* The operations that programs reach through a context, a CQ or a QP, and not by a symbol. */
#pragma once

#include "abi/verbs/views.h"

#pragma GCC visibility push(hidden)

int op_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
                  size_t size);
int op_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                       struct ibv_device_attr_ex *attr, size_t size);

struct ibv_cq_ex *op_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init);
int op_req_notify_cq(struct ibv_cq *cq, int solicited_only);
int op_poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions);
void install_polling_ops(struct ibv_cq_ex *cq);

struct ibv_qp *op_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init);
int op_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int op_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int op_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
void install_batch_ops(union newest_qp *qp);
/* Of ibv_qp_create_send_ops_flags, those that this kind of QP has. */
uint64_t batch_ops_of(const struct qp_kind *kind);

struct ibv_qp_cap capacity_to_public(const struct qp_capacity *capacity);
struct path path_from_public(const struct ibv_ah_attr *attr);
struct ibv_ah_attr path_to_public(const struct path *path);

#pragma GCC visibility pop
