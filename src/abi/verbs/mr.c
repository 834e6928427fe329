/* Memory regions. */
#include "abi/verbs/ops.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

SAME_VALUE(ACCESS_LOCAL_WRITE, IBV_ACCESS_LOCAL_WRITE);
SAME_VALUE(ACCESS_REMOTE_WRITE, IBV_ACCESS_REMOTE_WRITE);
SAME_VALUE(ACCESS_REMOTE_READ, IBV_ACCESS_REMOTE_READ);
SAME_VALUE(ACCESS_REMOTE_ATOMIC, IBV_ACCESS_REMOTE_ATOMIC);

#define KNOWN_ACCESS ((1U << 10) - 1)

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    struct pd *domain = pd_of(pd);
    struct mr_request request = {addr, length, iova, access & ~IBV_ACCESS_OPTIONAL_RANGE};

    if (!domain || (request.access & ~KNOWN_ACCESS))
        return as_null(-EINVAL);
    if (access & IBV_ACCESS_ON_DEMAND)
        return as_null(-EOPNOTSUPP);

    struct mr_view *view = view_create(pd->context, sizeof(*view));
    if (!view)
        return NULL;

    int error = mr_register(domain, &request, &view->mr);
    if (error)
        return view_abandon(view, error);
    view->public = (struct ibv_mr){
        .context = pd->context,
        .pd = pd,
        .addr = addr,
        .length = length,
        .handle = view->mr->object.handle,
        .lkey = view->mr->region.lkey,
        .rkey = view->mr->region.rkey,
    };
    return &view->public;
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                               int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    struct mr *found = mr_of(mr);

    return view_finish(mr, found ? mr_deregister(found) : -ENOENT);
}
