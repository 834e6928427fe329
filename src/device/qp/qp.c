/* A QP's life: joining the transport, being opened again, and leaving. */
#include "device/qp/qp.h"

#include "base/log.h"
#include "device/objects/counter.h"
#include "device/registry.h"

static int add(struct qp *qp)
{
    HOLD_LANE(qp->lane);
    int number = object_add_numbered(&qp->object);

    if (number < 0)
        return number;
    qp->transport.number = number;
    transport_add_qp(&qp->lane->transport, &qp->transport);
    return 0;
}

int qp_create(struct context *context, const struct qp_request *request, struct qp **created)
{
    enum object_kind kind = request->type == QP_TYPE_WORK_QUEUE ? OBJECT_WQ : OBJECT_QP;
    size_t size = sizeof(struct qp) + (request->batches ? sizeof(struct lock) : 0);
    struct qp *qp = *created = object_create(context, kind, size, request->owner);
    struct qp_request pruned = *request;

    if (!qp)
        return -ENOMEM;

    int error = qp_build(qp, &pruned);
    if (!error)
        error = context_start(context);
    if (!error)
        error = add(qp);
    if (error)
        qp_free(qp);
    return error;
}

int qp_open(struct xrcd *xrcd, uint32_t number, struct qp **opened)
{
    HOLD_LANE(&xrcd->object.context->lane);
    struct queue_pair *transport = transport_find_qp(&held_lane->transport, number);

    if (!transport)
        log_line("cannot open QP %#x: it is not one of this context's (a QP of another context or "
                 "process cannot be opened)",
                 number);
    if (!transport || transport->xrc_domain != xrcd)
        return -EINVAL;
    *opened = qp_behind(transport);
    (*opened)->openings++;
    (*opened)->references++;
    return 0;
}

void qp_retire(struct qp *qp)
{
    if (qp->retired)
        return;
    qp->retired = true;
    stalls_conclude(qp->object.context, &qp->object);
    transport_remove_qp(&qp->transport);
    dca_settle(qp);
    numbers_return(&qp->object.context->numbers, qp->transport.number);
}

static int withdraw(struct qp *qp)
{
    HOLD_LANE(qp->lane);

    if (qp->openings > 1) {
        qp->openings--;
        return 0;
    }

    int error = object_remove(&qp->object);
    if (error)
        return error;
    lane_catch_up(qp->lane);
    qp_retire(qp);
    qp->loan.pinned = false;
    dca_settle(qp);
    counters_detach(qp);
    for (size_t i = 0; i < QP_EVENTS; i++)
        event_withdraw(&qp->object.context->async_events, &qp->events[i]);
    return 0;
}

int qp_destroy(struct qp *qp)
{
    int error = withdraw(qp);

    if (error)
        return error;
    events_await_acknowledgement(&qp->object,
                                 qp->object.kind == OBJECT_WQ ? "ibv_destroy_wq" : "ibv_destroy_qp",
                                 "ibv_ack_async_event");
    if (!--qp->references)
        qp_free(qp);
    return 0;
}

void qp_on_event(struct queue_pair *transport, enum qp_event event)
{
    struct qp *qp = qp_behind(transport);

    event_raise(&qp->object.context->async_events, &qp->events[event]);
}
