/* Making and changing completion queues. */
#include "abi/verbs/ops.h"
#include "base/clock.h"

#define TIMESTAMPS                                                                                 \
    (IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
#define OUR_WC_FLAGS                                                                               \
    (IBV_WC_STANDARD_FLAGS | TIMESTAMPS | IBV_WC_EX_WITH_FLOW_TAG | IBV_WC_EX_WITH_TM_INFO)
#define OUR_CQ_FLAGS (IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)

static void count_channel_users(struct ibv_comp_channel *channel, int change)
{
    if (channel)
        __atomic_fetch_add(&channel->refcnt, change, __ATOMIC_RELAXED);
}

static uint32_t flags_of(const struct ibv_cq_init_attr_ex *init)
{
    return init->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? init->flags : 0;
}

static int read_request(struct ibv_context *context, const struct ibv_cq_init_attr_ex *init,
                        struct cq_request *request)
{
    uint32_t flags = flags_of(init);
    uint64_t offered = context_has_quirk(context_of(context), QUIRK_FEW_VERBS)
                           ? IBV_WC_STANDARD_FLAGS
                           : OUR_WC_FLAGS;
    bool has_parent = init->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD;

    *request = (struct cq_request){
        .depth = init->cqe,
        .vector = init->comp_vector,
        .overwrites = flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN,
        .stamps = init->wc_flags & TIMESTAMPS,
        .channel = channel_of(init->channel),
        .parent = has_parent ? pd_of(init->parent_domain) : nullptr,
    };
    if ((init->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)) ||
        (init->channel && !belongs_to(context, request->channel)) ||
        (has_parent &&
         (!belongs_to(context, request->parent) || request->parent->domain == request->parent)))
        return -EINVAL;
    if ((init->wc_flags & ~offered) || (flags & ~OUR_CQ_FLAGS))
        return -EOPNOTSUPP;
    return 0;
}

struct ibv_cq_ex *op_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init)
{
    struct cq_request request;
    int error = read_request(context, init, &request);

    if (error)
        return as_null(error);

    struct cq_view *view = request.owner = view_create(context, OBJECT_CQ, sizeof(*view));
    if (!view)
        return nullptr;
    error = cq_create(context_of(context), &request, &view->cq);
    if (error)
        return view_abandon(view, error);

    view->public.channel = init->channel;
    view->public.cq_context = init->cq_context;
    view->public.handle = view->cq->object.handle;
    view->public.cqe = (int)view->cq->queue.mask;
    view->single_threaded = flags_of(init) & IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
    install_polling_ops(&view->ex);
    if (checking)
        check_wrap_cq(&view->ex);
    trace_cq(&view->ex);
    count_channel_users(init->channel, 1);
    return &view->ex;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    struct ibv_cq_init_attr_ex init = {
        .cqe = cqe,
        .cq_context = cq_context,
        .channel = channel,
        .comp_vector = comp_vector,
    };

    return ibv_cq_ex_to_cq(op_create_cq_ex(context, &init));
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
    struct cq *found = cq_of(cq);
    int error = found ? cq_resize(found, cqe) : -EINVAL;

    if (error)
        return as_errno(error);

    /* Another thread may be resizing it too. */
    HOLD_LANE(found->lane);
    cq->cqe = (int)found->queue.mask;
    return 0;
}

int op_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
    struct cq *found = cq_of(cq);

    if (!found || attr->attr_mask >= IBV_CQ_ATTR_RESERVED)
        return as_errno(-EINVAL);
    if (context_has_quirk(found->object.context, QUIRK_FEW_VERBS))
        return as_errno(-EOPNOTSUPP);
    if (attr->attr_mask & IBV_CQ_ATTR_MODERATE)
        cq_moderate(found, attr->moderate.cq_count, attr->moderate.cq_period * MICROSECOND);
    return 0;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    struct cq *found = cq_of(cq);
    int error = found ? cq_destroy(found) : -ENOENT;

    if (!error)
        count_channel_users(cq->channel, -1);
    return view_finish(cq, error);
}

int op_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    struct cq *found = cq_of(cq);

    if (!found)
        return as_errno(-EINVAL);
    cq_arm(found, solicited_only ? ARMED_FOR_SOLICITED : ARMED_FOR_ANY);
    return 0;
}
