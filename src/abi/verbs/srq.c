/* Shared receive queues. */
#include "abi/verbs/ops.h"

SAME_VALUE(SRQ_DEPTH, IBV_SRQ_MAX_WR);
SAME_VALUE(SRQ_LIMIT, IBV_SRQ_LIMIT);

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
    struct ibv_srq_attr *attr = &srq_init_attr->attr;
    struct pd *domain = pd_of(pd);

    if (!domain)
        return as_null(-EINVAL);

    struct srq_view *view = view_create(pd->context, sizeof(*view));
    if (!view)
        return NULL;

    int error = srq_create(domain, attr->max_wr, attr->max_sge, view, &view->srq);
    if (error)
        return view_abandon(view, error);
    view->public.srq_context = srq_init_attr->srq_context;
    view->public.pd = pd;
    view->public.handle = view->srq->object.handle;
    attr->max_sge = view->srq->queue.max_sges;
    return &view->public;
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
    struct srq *found = srq_of(srq);
    struct srq_attributes wanted = {.depth = srq_attr->max_wr, .limit = srq_attr->srq_limit};

    return as_errno(found ? srq_modify(found, &wanted, srq_attr_mask) : -EINVAL);
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
    struct srq *found = srq_of(srq);

    if (!found)
        return as_errno(-EINVAL);

    struct srq_attributes attributes = srq_query(found);
    *srq_attr = (struct ibv_srq_attr){attributes.depth, attributes.sges, attributes.limit};
    return 0;
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
    struct srq *found = srq_of(srq);

    return view_finish(srq, found ? srq_destroy(found) : -ENOENT);
}
