/* Protection, parent, thread and XRC domains. */
#include "abi/verbs/ops.h"

#define PARENT_MASK                                                                                \
    (IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT |             \
     NEWER_PARENT_ALLOWS_UNPROTECTED)
#define XRCD_MASK (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)

struct parent_view {
    struct pd_view pd;
    struct ibv_parent_domain_init_attr attr;
};

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct pd_view *view = view_create(context, OBJECT_PD, sizeof(*view));

    if (!view)
        return nullptr;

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

static void *call_alloc(void *owner, size_t size, size_t alignment, enum queue_use use)
{
    struct parent_view *view = owner;

    return view->attr.alloc(&view->pd.public, view->attr.pd_context, size, alignment, use);
}

static void call_free(void *owner, void *memory, enum queue_use use)
{
    struct parent_view *view = owner;

    view->attr.free(&view->pd.public, view->attr.pd_context, memory, use);
}

static const struct allocator programs_allocator = {call_alloc, call_free};

struct ibv_pd *op_alloc_parent_domain(struct ibv_context *context,
                                      struct ibv_parent_domain_init_attr *attr)
{
    struct pd *base = pd_of(attr->pd);
    struct object *thread_domain = bare_object_of(attr->td);
    bool allocates = attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;

    if (!belongs_to(context, base) || (attr->td && !belongs_to(context, thread_domain)) ||
        (attr->comp_mask & ~PARENT_MASK) || (allocates && (!attr->alloc || !attr->free)))
        return as_null(-EINVAL);

    struct parent_view *view = view_create(context, OBJECT_PD, sizeof(*view));
    if (!view)
        return nullptr;
    if (allocates) {
        view->attr.alloc = attr->alloc;
        view->attr.free = attr->free;
    }
    if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
        view->attr.pd_context = attr->pd_context;

    int error = pd_create_parent(base, thread_domain, allocates ? &programs_allocator : nullptr,
                                 view, &view->pd.pd);
    if (error)
        return view_abandon(view, error);
    view->pd.public.handle = view->pd.pd->object.handle;
    return &view->pd.public;
}

struct ibv_td *op_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
    return attr->comp_mask ? as_null(-EINVAL) : bare_view_create(context, OBJECT_THREAD_DOMAIN);
}

int op_dealloc_td(struct ibv_td *td)
{
    return bare_view_destroy(td);
}

struct ibv_xrcd *op_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
    if (attr->comp_mask != XRCD_MASK)
        return as_null(attr->comp_mask & ~XRCD_MASK ? -EOPNOTSUPP : -EINVAL);

    struct xrcd_view *view = view_create(context, OBJECT_XRCD, sizeof(*view));
    if (!view)
        return nullptr;

    int error = xrcd_open(context_of(context), attr->fd, attr->oflags, &view->xrcd);
    return error ? view_abandon(view, error) : &view->public;
}

int op_close_xrcd(struct ibv_xrcd *xrcd)
{
    struct xrcd *found = xrcd_of(xrcd);

    return view_finish(xrcd, found ? xrcd_close(found) : -ENOENT);
}
