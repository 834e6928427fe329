/* Work queues and indirection tables. */
#include "abi/verbs/ops.h"
#include "device/objects/steering.h"

struct ibv_wq *op_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *init)
{
    struct qp_request request = {
        .type = QP_TYPE_WORK_QUEUE,
        .pd = pd_of(init->pd),
        .recv_cq = cq_of(init->cq),
        .capacity = {.recv_depth = init->max_wr, .recv_sges = init->max_sge},
    };

    if (init->wq_type != IBV_WQT_RQ || (init->comp_mask & ~IBV_WQ_INIT_ATTR_FLAGS) ||
        !belongs_to(context, request.pd) || !belongs_to(context, request.recv_cq))
        return as_null(-EINVAL);
    if (init->comp_mask && init->create_flags)
        return as_null(-EOPNOTSUPP);

    struct wq_view *view = request.owner = view_create(context, OBJECT_WQ, sizeof(*view));
    if (!view)
        return nullptr;

    int error = qp_create(context_of(context), &request, &view->wq);
    if (error)
        return view_abandon(view, error);
    view->public = (struct ibv_wq){
        .context = context,
        .pd = init->pd,
        .cq = init->cq,
        .wq_num = view->wq->transport.number,
        .handle = view->wq->object.handle,
        .post_recv = op_post_wq_recv,
    };
    init->max_sge = view->wq->capacity.recv_sges;
    if (checking)
        check_wrap_wq(&view->public);
    trace_wq(&view->public);
    return &view->public;
}

static enum ibv_wq_state state_of(struct qp *wq)
{
    enum qp_state state = qp_query(wq).state;

    if (state == QP_RESET)
        return IBV_WQS_RESET;
    return state == QP_ERROR ? IBV_WQS_ERR : IBV_WQS_RDY;
}

static int enter(struct qp *wq, enum qp_state state)
{
    return qp_modify(wq, &(struct qp_attributes){.state = state}, QP_STATE);
}

static int change_state(struct qp *wq, enum ibv_wq_state from, enum ibv_wq_state to)
{
    if (to == IBV_WQS_RESET || to == IBV_WQS_ERR)
        return enter(wq, to == IBV_WQS_ERR ? QP_ERROR : QP_RESET);
    if (to != IBV_WQS_RDY || from == IBV_WQS_RDY)
        return to == from ? 0 : -EINVAL;

    int error = enter(wq, QP_INIT);
    return error ? error : enter(wq, QP_RTR);
}

int op_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr)
{
    struct qp *found = wq_of(wq);
    uint32_t mask = attr->attr_mask;

    if (!found || mask >= IBV_WQ_ATTR_RESERVED)
        return as_errno(-EINVAL);
    if ((mask & IBV_WQ_ATTR_FLAGS) && (attr->flags & attr->flags_mask))
        return as_errno(-EOPNOTSUPP);

    enum ibv_wq_state state = state_of(found);
    if ((mask & IBV_WQ_ATTR_CURR_STATE) && attr->curr_wq_state != state)
        return as_errno(-EINVAL);

    int error = mask & IBV_WQ_ATTR_STATE ? change_state(found, state, attr->wq_state) : 0;
    wq->state = state_of(found);
    return as_errno(error);
}

int op_destroy_wq(struct ibv_wq *wq)
{
    struct qp *found = wq_of(wq);

    return view_finish(wq, found ? qp_destroy(found) : -ENOENT);
}

static struct qp *queue_at(void *list, uint32_t index)
{
    return list ? wq_of(((struct ibv_wq **)list)[index]) : nullptr;
}

struct ibv_rwq_ind_table *op_create_rwq_ind_table(struct ibv_context *context,
                                                  struct ibv_rwq_ind_table_init_attr *init)
{
    if (init->comp_mask)
        return as_null(-EINVAL);

    struct table_view *view = view_create(context, OBJECT_INDIRECTION, sizeof(*view));
    if (!view)
        return nullptr;

    int error = indirection_create(context_of(context), init->log_ind_tbl_size, queue_at,
                                   init->ind_tbl, &view->table);
    if (error)
        return view_abandon(view, error);
    view->public.ind_tbl_handle = view->public.ind_tbl_num = (int)view->table->object.handle;
    return &view->public;
}

struct indirection *table_of(const struct ibv_rwq_ind_table *table)
{
    return table && !view_is_dead(table) && table->context
               ? view_confirm(table->context, OBJECT_INDIRECTION, table->ind_tbl_handle,
                              &VIEW(table, table)->table)
               : nullptr;
}

int op_destroy_rwq_ind_table(struct ibv_rwq_ind_table *table)
{
    struct indirection *found = table_of(table);

    return view_finish(table, found ? indirection_destroy(found) : -ENOENT);
}
