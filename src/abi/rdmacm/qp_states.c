/* The attributes that take a connection's QP from one state to the next. */
#include "abi/rdmacm/views.h"
#include "transport/memory/keys.h"

static int for_init(const struct cm_facts *facts, struct ibv_qp_attr *attr)
{
    const int common = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;

    attr->port_num = PORT_NUMBER;
    if (facts->qp_type == CM_QP_UD) {
        attr->qkey = CM_DATAGRAM_QKEY;
        return common | IBV_QP_QKEY;
    }
    if (facts->connecting)
        attr->qp_access_flags = ACCESS_REMOTE_WRITE;
    if (facts->responder_resources)
        attr->qp_access_flags |= ACCESS_REMOTE_READ | ACCESS_REMOTE_ATOMIC | ACCESS_ANY_FLUSH;
    return common | IBV_QP_ACCESS_FLAGS;
}

static int for_rtr(const struct cm_facts *facts, struct ibv_context *verbs,
                   struct ibv_qp_attr *attr)
{
    const int common = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;

    attr->ah_attr = route_to_public(&facts->route, verbs);
    attr->path_mtu = facts->mtu;
    attr->dest_qp_num = facts->remote_qpn;
    attr->rq_psn = facts->recv_psn;
    if (facts->qp_type != CM_QP_RC && facts->qp_type != CM_QP_XRC_RECV)
        return common;
    attr->max_dest_rd_atomic = facts->responder_resources;
    return common | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
}

static int for_rts(const struct cm_facts *facts, struct ibv_qp_attr *attr)
{
    const int common = IBV_QP_STATE | IBV_QP_SQ_PSN;

    attr->sq_psn = facts->send_psn;
    if (facts->qp_type == CM_QP_UC)
        return common;
    attr->timeout = facts->ack_timeout;
    if (facts->qp_type == CM_QP_XRC_RECV)
        return common | IBV_QP_TIMEOUT;
    attr->retry_cnt = facts->retries;
    attr->rnr_retry = facts->rnr_retries;
    attr->max_rd_atomic = facts->initiator_depth;
    return common | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
}

/* Returns the mask, or a negative errno. */
static int attributes_for(struct id_view *view, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
    struct cm_facts facts;
    int error = cm_id_describe(view->id, &facts);

    if (error || !view->device || state > IBV_QPS_ERR)
        return error ? error : -EINVAL;
    *attr = (struct ibv_qp_attr){.qp_state = state};
    /* As on Linux, whatever state is asked for before there is a peer. */
    if (state == IBV_QPS_INIT || !facts.connecting || facts.qp_type == CM_QP_UD)
        return for_init(&facts, attr);
    if (facts.negotiated && state == IBV_QPS_RTR)
        return for_rtr(&facts, view->public.verbs, attr);
    return facts.negotiated && state == IBV_QPS_RTS ? for_rts(&facts, attr) : -EINVAL;
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
    int mask = attributes_for(id_view_of(id), qp_attr->qp_state, qp_attr);

    if (mask < 0)
        return as_minus_one(mask);
    *qp_attr_mask = mask;
    return 0;
}

int id_view_start_qp(struct id_view *view, struct ibv_qp *qp)
{
    struct ibv_qp_attr attr;
    int mask = attributes_for(view, IBV_QPS_INIT, &attr);
    int error = mask < 0 ? mask : -ibv_modify_qp(qp, &attr, mask);

    if (error || view->public.qp_type != IBV_QPT_UD)
        return error;
    attr.qp_state = IBV_QPS_RTR;
    error = -ibv_modify_qp(qp, &attr, IBV_QP_STATE);
    attr.qp_state = IBV_QPS_RTS;
    return error ? error : -ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

int id_view_connect_qp(struct id_view *view, uint8_t responder_resources, uint8_t initiator_depth)
{
    int error = 0;

    for (int state = IBV_QPS_INIT; view->public.qp && state <= IBV_QPS_RTS && !error; state++) {
        struct ibv_qp_attr attr;
        int mask = attributes_for(view, state, &attr);

        if (responder_resources != RDMA_MAX_RESP_RES)
            attr.max_dest_rd_atomic = responder_resources;
        if (initiator_depth != RDMA_MAX_INIT_DEPTH)
            attr.max_rd_atomic = initiator_depth;
        error = mask < 0 ? mask : -ibv_modify_qp(view->public.qp, &attr, mask);
    }
    return error;
}

int id_view_fail_qp(struct id_view *view)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

    return view->public.qp ? -ibv_modify_qp(view->public.qp, &attr, IBV_QP_STATE) : 0;
}
