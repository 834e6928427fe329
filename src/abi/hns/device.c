/* The hnsdv calls, on a device that is HiSilicon's. */
#include <unistd.h>

#include "abi/hns/calls.h"
#include "abi/verbs/ops.h"

#define DEFAULT_UNIT_PAGES 16
#define CONTEXT_MASK                                                                               \
    (HNSDV_CONTEXT_MASK_DCA_PRIME_QPS | HNSDV_CONTEXT_MASK_DCA_UNIT_SIZE |                         \
     HNSDV_CONTEXT_MASK_DCA_MAX_SIZE | HNSDV_CONTEXT_MASK_DCA_MIN_SIZE)
#define QP_MASK (HNSDV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS | HNSDV_QP_INIT_ATTR_MASK_QP_CONGEST_TYPE)
/* Nothing congests, so all are on offer. */
#define CONGESTION_TYPES                                                                           \
    (HNSDV_QP_CREATE_ENABLE_DCQCN | HNSDV_QP_CREATE_ENABLE_LDCP | HNSDV_QP_CREATE_ENABLE_HC3 |     \
     HNSDV_QP_CREATE_ENABLE_DIP)

static struct dca_limits limits_of(const struct hnsdv_context_attr *attr)
{
    uint64_t mask = attr->comp_mask;
    uint64_t max = mask & HNSDV_CONTEXT_MASK_DCA_MAX_SIZE ? attr->dca_max_size : UINT64_MAX;

    return (struct dca_limits){
        .unit = mask & HNSDV_CONTEXT_MASK_DCA_UNIT_SIZE
                    ? attr->dca_unit_size
                    : DEFAULT_UNIT_PAGES * (uint64_t)getpagesize(),
        .min = mask & HNSDV_CONTEXT_MASK_DCA_MIN_SIZE ? attr->dca_min_size : UINT64_MAX,
        .max = max,
    };
}

static struct ibv_context *open_device(struct ibv_device *device, struct hnsdv_context_attr *attr)
{
    if (attr && ((attr->flags & ~(uint64_t)HNSDV_CONTEXT_FLAGS_DCA) ||
                 (attr->comp_mask & ~(uint64_t)CONTEXT_MASK)))
        return as_null(-EINVAL);

    struct ibv_context *context = ibv_open_device(device);
    if (context && attr && attr->flags && limits_of(attr).unit)
        dca_pool_init(&context_of(context)->dca, limits_of(attr));
    return context;
}

static int query_device(struct ibv_context *context, struct hnsdv_context *attr)
{
    (void)context;
    attr->comp_mask &= HNSDV_CONTEXT_MASK_CONGEST_TYPE;
    if (attr->comp_mask)
        attr->congest_type = CONGESTION_TYPES;
    return 0;
}

static bool is_legal(const struct hnsdv_qp_init_attr *attr)
{
    uint64_t mask = attr->comp_mask;

    if ((mask & HNSDV_QP_INIT_ATTR_MASK_QP_CONGEST_TYPE) &&
        (__builtin_popcount(attr->congest_type) != 1 || (attr->congest_type & ~CONGESTION_TYPES)))
        return false;
    if ((mask & HNSDV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS) &&
        (attr->create_flags & ~HNSDV_QP_CREATE_ENABLE_DCA_MODE))
        return false;
    return !(mask & ~(uint64_t)QP_MASK);
}

static struct ibv_qp *create_vendor_qp(struct ibv_context *context,
                                       struct ibv_qp_init_attr_ex *init,
                                       struct hnsdv_qp_init_attr *attr)
{
    if (attr && !is_legal(attr))
        return as_null(-EINVAL);

    bool dca =
        attr && (attr->comp_mask & HNSDV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS) && attr->create_flags;
    return create_qp(context, init, public_qp_type(init), dca ? QP_OPTION_DCA : 0);
}

static int query_dca_pool(struct ibv_context *context, struct hnsdv_dca_pool_attr *attr,
                          size_t size)
{
    const struct dca_pool *pool = &context_of(context)->dca;
    HOLD_LANE(&context_of(context)->lane);
    struct hnsdv_dca_pool_attr ours = {
        .size = pool->figures.size,
        .used = pool->figures.used,
        .unit_size = pool->limits.unit,
        .min_size = pool->limits.min,
        .max_size = pool->limits.max,
        .attached_qps = pool->figures.attached,
        .attaches = pool->figures.attaches,
        .detaches = pool->figures.detaches,
        .grows = pool->figures.grows,
        .shrinks = pool->figures.shrinks,
        .refusals = pool->figures.refusals,
    };

    return pool->limits.unit ? copy_out(attr, size, &ours, sizeof(ours)) : as_errno(-EOPNOTSUPP);
}

const struct hns_calls hns_calls = {open_device, query_device, create_vendor_qp, query_dca_pool};
