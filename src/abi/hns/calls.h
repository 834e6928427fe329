/* The hnsdv API. Each call reports failure as the public one of its name does. */
#pragma once

#include "infiniband/hnsdv.h"

struct hns_calls {
    struct ibv_context *(*open_device)(struct ibv_device *device, struct hnsdv_context_attr *attr);
    int (*query_device)(struct ibv_context *context, struct hnsdv_context *attr);
    struct ibv_qp *(*create_qp)(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
                                struct hnsdv_qp_init_attr *attr);
    int (*query_dca_pool)(struct ibv_context *context, struct hnsdv_dca_pool_attr *attr,
                          size_t size);
};

extern const struct hns_calls hns_calls;
