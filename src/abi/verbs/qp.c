/* Creating and destroying queue pairs. */
#include "abi/verbs/ops.h"

SAME_VALUE(QP_TYPE_RC, IBV_QPT_RC);
SAME_VALUE(QP_TYPE_UC, IBV_QPT_UC);
SAME_VALUE(QP_TYPE_UD, IBV_QPT_UD);

#define KNOWN_MASK (2 * IBV_QP_INIT_ATTR_SEND_OPS_FLAGS - 1)
#define OUR_MASK                                                                                   \
    (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

static int check_features(const struct ibv_qp_init_attr_ex *init)
{
    const struct qp_kind *kind = qp_kind_of(init->qp_type);
    uint32_t mask = init->comp_mask;

    if (mask & ~KNOWN_MASK)
        return -EINVAL;
    if (!kind || (mask & ~OUR_MASK) ||
        ((mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) && init->create_flags) ||
        ((mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) && (init->send_ops_flags & ~batch_ops_of(kind))))
        return -EOPNOTSUPP;
    return 0;
}

static int read_request(struct ibv_context *context, const struct ibv_qp_init_attr_ex *init,
                        struct qp_request *request)
{
    const struct ibv_qp_cap *cap = &init->cap;

    *request = (struct qp_request){
        .type = init->qp_type,
        .pd = init->comp_mask & IBV_QP_INIT_ATTR_PD ? pd_of(init->pd) : NULL,
        .send_cq = cq_of(init->send_cq),
        .recv_cq = cq_of(init->recv_cq),
        .srq = srq_of(init->srq),
        .capacity = {cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge, cap->max_recv_sge,
                     cap->max_inline_data},
        .signal_all = init->sq_sig_all,
    };
    if (!belongs_to(context, request->pd) || !belongs_to(context, request->send_cq) ||
        !belongs_to(context, request->recv_cq) || (init->srq && !belongs_to(context, request->srq)))
        return -EINVAL;
    return 0;
}

struct ibv_qp_cap capacity_to_public(const struct qp_capacity *capacity)
{
    return (struct ibv_qp_cap){capacity->send_depth, capacity->recv_depth, capacity->send_sges,
                               capacity->recv_sges, capacity->inline_bytes};
}

struct ibv_qp *op_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
    struct qp_request request;
    int error = check_features(init);

    if (error || (error = read_request(context, init, &request)))
        return as_null(error);

    struct qp_view *view = request.owner = view_create(context, sizeof(*view));
    if (!view)
        return NULL;
    error = qp_create(context_of(context), &request, &view->qp);
    if (error)
        return view_abandon(view, error);

    view->public = (struct ibv_qp){
        .context = context,
        .qp_context = init->qp_context,
        .pd = init->pd,
        .send_cq = init->send_cq,
        .recv_cq = init->recv_cq,
        .srq = init->srq,
        .handle = view->qp->object.handle,
        .qp_num = view->qp->transport.number,
        .state = IBV_QPS_RESET,
        .qp_type = init->qp_type,
    };
    view->extended = init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    if (view->extended) {
        view->send_ops = init->send_ops_flags;
        install_batch_ops(&view->newest);
    }
    init->cap = capacity_to_public(&view->qp->capacity);
    return &view->public;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex init = {0};

    if (!pd_of(pd))
        return as_null(-EINVAL);
    memcpy(&init, qp_init_attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
    init.comp_mask = IBV_QP_INIT_ATTR_PD;
    init.pd = pd;

    struct ibv_qp *qp = op_create_qp_ex(pd->context, &init);
    qp_init_attr->cap = init.cap;
    return qp;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    return VIEW(qp, qp)->extended ? &VIEW(qp, qp)->newest.ex : NULL;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    struct qp *found = qp_of(qp);

    return view_finish(qp, found ? qp_destroy(found) : -ENOENT);
}
