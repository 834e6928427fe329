/* Protection domains. */
#include "abi/verbs/ops.h"

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct pd_view *view = view_create(context, sizeof(*view));

    if (!view)
        return NULL;

    int error = pd_create(context_of(context), &view->pd);
    if (error)
        return view_abandon(view, error);
    view->public.handle = view->pd->object.handle;
    return &view->public;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    struct pd *found = pd_of(pd);

    return view_finish(pd, found ? object_destroy(&found->object) : -ENOENT);
}
