/* Exported functions that the installed headers of rdma-core do not declare, or not all of them. */
#pragma once

#include <infiniband/sa.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_sa.h>

const char *ibv_get_sysfs_path(void);
int ibv_read_sysfs_file(const char *directory, const char *name, char *text, size_t size);

int ibv_dontfork_range(void *start, size_t length);
int ibv_dofork_range(void *start, size_t length);

void ibv_copy_ah_attr_from_kern(struct ibv_ah_attr *to, struct ib_uverbs_ah_attr *from);
void ibv_copy_qp_attr_from_kern(struct ibv_qp_attr *to, struct ib_uverbs_qp_attr *from);
void ibv_copy_path_rec_from_kern(struct ibv_sa_path_rec *to, struct ib_user_path_rec *from);
void ibv_copy_path_rec_to_kern(struct ib_user_path_rec *to, struct ibv_sa_path_rec *from);

int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed);

struct ibv_buf;
void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf);
void ibv_free_buf(struct ibv_buf *buf);
struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
                              int access);

/* versions.c exports these two under several versions. */
int query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, unsigned *type);
const char *wr_opcode_name(enum ibv_wr_opcode opcode);
