/* An identifier's QP and SRQ, and the CQs that are made for them where the caller gives none. */
#include "abi/rdmacm/views.h"

static void destroy_cq(struct ibv_cq **cq, struct ibv_comp_channel **channel)
{
    if (*cq)
        ibv_destroy_cq(*cq);
    if (*channel)
        ibv_destroy_comp_channel(*channel);
    *cq = nullptr;
    *channel = nullptr;
}

/* Keeps errno. An XRC SRQ goes on using them. */
static void destroy_cqs(struct rdma_cm_id *id)
{
    int saved_errno = errno;

    if (id->qp_type == IBV_QPT_XRC_RECV && id->srq)
        return;
    if (id->send_cq == id->recv_cq)
        id->send_cq = nullptr;
    if (id->send_cq_channel == id->recv_cq_channel)
        id->send_cq_channel = nullptr;
    destroy_cq(&id->send_cq, &id->send_cq_channel);
    destroy_cq(&id->recv_cq, &id->recv_cq_channel);
    errno = saved_errno;
}

/* Gives `*wanted` the identifier's own CQ, unless it has one. False sets errno. */
static bool supply_cq(struct rdma_cm_id *id, struct ibv_cq **wanted, uint32_t depth,
                      struct ibv_cq **own, struct ibv_comp_channel **channel)
{
    if (!*wanted && !*own && depth) {
        *channel = ibv_create_comp_channel(id->verbs);
        *own = *channel ? ibv_create_cq(id->verbs, (int)depth, id, *channel, 0) : nullptr;
        if (!*own)
            return false;
    }
    if (!*wanted)
        *wanted = *own;
    return true;
}

static bool differs(const struct ibv_cq *own, const struct ibv_cq *given)
{
    return own && given && own != given;
}

static struct ibv_qp *create_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
    if (id->qp_type == IBV_QPT_XRC_RECV &&
        (!(attr->comp_mask & IBV_QP_INIT_ATTR_XRCD) || !attr->xrcd)) {
        attr->comp_mask |= IBV_QP_INIT_ATTR_XRCD;
        if (!(attr->xrcd = shared_device_xrcd(id_view_of(id)->device)))
            return nullptr;
    }
    if (!supply_cq(id, &attr->recv_cq, attr->cap.max_recv_wr, &id->recv_cq, &id->recv_cq_channel) ||
        !supply_cq(id, &attr->send_cq, attr->cap.max_send_wr, &id->send_cq, &id->send_cq_channel))
        return nullptr;
    if (!attr->srq)
        attr->srq = id->srq;

    struct ibv_qp *qp = ibv_create_qp_ex(id->verbs, attr);
    int error = qp ? id_view_start_qp(id_view_of(id), qp) : 0;
    if (!error)
        return qp;
    ibv_destroy_qp(qp);
    return as_null(error);
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
    struct ibv_qp_init_attr_ex *attr = qp_init_attr;

    if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
        attr->pd = id->pd;
    attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
    if (id->qp || !id_view_of(id)->device || !attr->pd || attr->pd->context != id->verbs ||
        differs(id->recv_cq, attr->recv_cq) || differs(id->send_cq, attr->send_cq))
        return as_minus_one(-EINVAL);

    id->qp = create_qp(id, attr);
    if (!id->qp) {
        destroy_cqs(id);
        return -1;
    }
    id->pd = attr->pd;
    return 0;
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex extended = extend_qp_init_attr(qp_init_attr, pd);
    int result = rdma_create_qp_ex(id, &extended);

    memcpy(qp_init_attr, &extended, sizeof(*qp_init_attr));
    return result;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    if (id->qp)
        ibv_destroy_qp(id->qp);
    id->qp = nullptr;
    destroy_cqs(id);
}

static bool prepare_for_xrc(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
    if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_XRCD) || !attr->xrcd)
        attr->xrcd = shared_device_xrcd(id_view_of(id)->device);
    if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_CQ))
        attr->cq = nullptr;
    attr->comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
    return attr->xrcd &&
           supply_cq(id, &attr->cq, attr->attr.max_wr, &id->recv_cq, &id->recv_cq_channel);
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
    if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) || !id_view_of(id)->device)
        return as_minus_one(-EINVAL);
    if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
        attr->pd = id->pd;
    attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;

    bool prepared = attr->srq_type != IBV_SRQT_XRC || prepare_for_xrc(id, attr);
    struct ibv_srq *srq = prepared ? ibv_create_srq_ex(id->verbs, attr) : nullptr;
    if (srq)
        id->srq = srq;
    else if (!id->qp)
        destroy_cqs(id);
    return srq ? 0 : -1;
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
    struct ibv_srq_init_attr_ex extended = {
        .srq_context = attr->srq_context,
        .attr = attr->attr,
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
        .srq_type = id->qp_type == IBV_QPT_XRC_RECV ? IBV_SRQT_XRC : IBV_SRQT_BASIC,
        .pd = pd,
    };
    int result = rdma_create_srq_ex(id, &extended);

    attr->attr = extended.attr;
    return result;
}

void rdma_destroy_srq(struct rdma_cm_id *id)
{
    if (id->srq)
        ibv_destroy_srq(id->srq);
    id->srq = nullptr;
    if (!id->qp)
        destroy_cqs(id);
}
