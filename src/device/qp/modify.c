/* Between a QP's attributes and the transport's settings. */
#include "device/qp/qp.h"
#include "device/refusals/paths.h"
#include "device/routing.h"

static struct qp_settings settings_of(const struct qp *qp)
{
    const struct qp_attributes *attributes = &qp->attributes;
    const struct context *context = qp->object.context;
    struct route route =
        attributes->path.port ? port_route(&context->port, &attributes->path) : (struct route){};

    return (struct qp_settings){
        .dest_qpn = attributes->dest_qpn,
        .path_out = route_digest(&route),
        .path_in = route_reverse_digest(&route),
        .qkey = attributes->qkey,
        .access = attributes->access,
        .longest_datagram = context->limits->datagram_bytes,
        .mtu_log2 = attributes->mtu ? attributes->mtu + MTU_LOG2_OF_CODE_0
                                    : (uint32_t)__builtin_ctz(context->limits->mtu),
        .timeout = attributes->timeout,
        .retries = attributes->retries,
        .rnr_retries = attributes->rnr_retries,
        .rnr_timer = attributes->rnr_timer,
        /* mlx5 stores their logarithms, so 0 works as 1. */
        .max_fetches_out = attributes->fetches_out + !attributes->fetches_out,
        .max_fetches_in = attributes->fetches_in + !attributes->fetches_in,
        .report_drained = attributes->report_drained,
    };
}

/* Hardware would take it, and the network then drop every long packet. */
static struct phrase mtu_objection(const struct qp *qp, const struct qp_attributes *wanted,
                                   uint32_t mask)
{
    const struct context *context = qp->object.context;
    uint32_t mtu = 1U << ((mask & QP_MTU ? wanted : &qp->attributes)->mtu + MTU_LOG2_OF_CODE_0);

    if (mtu <= context->port.mtu)
        return NO_OBJECTION;
    return phrase("a path MTU of %u does not fit %s, which allows %u; use the port's active_mtu",
                  mtu, context->device->interface, context->port.mtu);
}

static struct phrase objection_to(const struct qp *qp, const struct qp_attributes *wanted,
                                  uint32_t mask, const struct route *route)
{
    enum qp_state from = qp->transport.state;
    bool stays = !(mask & QP_STATE) || wanted->state == from;
    struct phrase objection =
        qp_change_objection(qp->kind, from, &qp->object.context->port, wanted, mask);

    if (objection.kind)
        return objection;
    if (from == QP_SQD && stays && qp->transport.requester.draining)
        return phrase("its send queue is still draining; wait for IBV_EVENT_SQ_DRAINED");
    return route && route->remote ? mtu_objection(qp, wanted, mask) : NO_OBJECTION;
}

static int check(const struct qp *qp, const struct qp_attributes *wanted, uint32_t mask,
                 const struct route *route)
{
    /* Programs put QPs in ERR to tear them down, whatever state those are in. */
    if (mask == QP_STATE && wanted->state == QP_ERROR &&
        (qp->retired || qp->transport.state == QP_RESET))
        return -EINVAL;
    return refuse_on(-EINVAL, &qp->object,
                     qp->object.kind == OBJECT_WQ ? "ibv_modify_wq" : "ibv_modify_qp",
                     qp->retired ? retired() : objection_to(qp, wanted, mask, route));
}

/* `route` is NULL unless the path changes. */
static int change(struct qp *qp, const struct qp_attributes *wanted, uint32_t mask,
                  const struct route *route)
{
    struct queue_pair *transport = &qp->transport;
    HOLD_LANE(qp->lane);

    lane_catch_up(qp->lane);

    int error = check(qp, wanted, mask, route);
    if (error)
        return error;

    enum qp_state from = transport->state;
    enum qp_state to = mask & QP_STATE ? wanted->state : from;
    if (to == QP_RESET)
        qp->attributes = (struct qp_attributes){};
    if (from == QP_RTR)
        qp->attributes.rnr_retries = qp->kind->spared & QP_RNR_RETRIES ? RNR_RETRY_FOREVER : 0;
    if (from == QP_RTS)
        qp->attributes.report_drained = false;
    qp_merge_attributes(&qp->attributes, wanted, mask);

    transport->settings = settings_of(qp);
    if (route)
        qp_follow_route(transport, route);
    if (mask & QP_RECV_PSN)
        transport->responder.psn = wanted->recv_psn & PSN_MASK;
    if (mask & QP_SEND_PSN)
        qp_set_send_psn(transport, wanted->send_psn & PSN_MASK);
    qp_enter_state(transport, to);
    dca_settle(qp);
    return 0;
}

int qp_modify(struct qp *qp, const struct qp_attributes *wanted, uint32_t mask)
{
    struct route route;

    mask &= ~qp->kind->ignored;
    /* change() refuses a bad path, unless it finds an earlier fault. */
    if (!(mask & QP_PATH) || path_objection(&qp->object.context->port, &wanted->path, "").kind)
        return change(qp, wanted, mask, nullptr);

    int error = routing_resolve(qp->object.context, &wanted->path, &route);
    return error ? error : change(qp, wanted, mask, &route);
}

struct qp_attributes qp_query(struct qp *qp)
{
    const struct queue_pair *transport = &qp->transport;
    HOLD_LANE(qp->lane);
    struct qp_attributes attributes = qp->attributes;

    lane_catch_up(qp->lane);
    attributes.state = attributes.assumed_state = transport->state;
    attributes.mtu = settings_of(qp).mtu_log2 - MTU_LOG2_OF_CODE_0;
    attributes.recv_psn = transport->responder.psn;
    attributes.send_psn = transport->requester.fresh_psn & PSN_MASK;
    attributes.draining = transport->requester.draining;
    return attributes;
}
