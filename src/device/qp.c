/* Creating and destroying QPs. */
#include "device/qp.h"

#include <stdlib.h>

#include "device/registry.h"

static const enum event_type event_types[QP_EVENTS] = {
    [QP_EVENT_FATAL] = EVENT_QP_FATAL,
    [QP_EVENT_INVALID_REQUEST] = EVENT_QP_INVALID_REQUEST,
    [QP_EVENT_ACCESS_VIOLATION] = EVENT_QP_ACCESS_VIOLATION,
    [QP_EVENT_ESTABLISHED] = EVENT_QP_ESTABLISHED,
    [QP_EVENT_DRAINED] = EVENT_QP_DRAINED,
    [QP_EVENT_LAST_RECEIVE] = EVENT_QP_LAST_RECEIVE,
};

/* Like hardware, it grants at least one scatter/gather entry. */
static int grant_capacity(const struct limits *limits, const struct qp_request *request,
                          struct qp_capacity *granted)
{
    *granted = request->capacity;
    granted->send_sges += !granted->send_sges;
    granted->recv_sges += !granted->recv_sges;
    if (request->srq)
        granted->recv_depth = granted->recv_sges = 0;

    if (granted->send_depth > limits->queue_depth || granted->recv_depth > limits->queue_depth ||
        granted->send_sges > limits->sges || granted->recv_sges > limits->sges ||
        granted->inline_bytes > limits->inline_bytes)
        return -EINVAL;
    return 0;
}

static void free_qp(struct qp *qp)
{
    work_queue_destroy(&qp->transport.send_queue);
    work_queue_destroy(&qp->transport.own_recv_queue.work);
    free(qp->transport.responder.receive);
    free(qp);
}

static int init_queues(struct qp *qp, const struct qp_request *request)
{
    struct queue_pair *transport = &qp->transport;
    const struct qp_capacity *capacity = &qp->capacity;
    size_t stride =
        send_request_size(qp->kind->service, capacity->send_sges, capacity->inline_bytes);

    transport->send_completions = &request->send_cq->queue;
    transport->recv_completions = &request->recv_cq->queue;
    transport->recv_queue = request->srq ? &request->srq->queue : &transport->own_recv_queue;
    if (work_queue_init(&transport->send_queue, capacity->send_depth, stride) ||
        (!request->srq && recv_queue_init(&transport->own_recv_queue, request->pd,
                                          capacity->recv_depth, capacity->recv_sges)))
        return -ENOMEM;
    transport->responder.receive = malloc(recv_request_size(transport->recv_queue->max_sges));
    return transport->responder.receive ? 0 : -ENOMEM;
}

static int init(struct qp *qp, const struct qp_request *request)
{
    struct context *context = qp->object.context;
    const struct limits *limits = context->limits;

    qp->kind = qp_kind_of(request->type);
    if (!qp->kind)
        return -EOPNOTSUPP;
    if (!request->pd || !request->send_cq || !request->recv_cq ||
        grant_capacity(limits, request, &qp->capacity))
        return -EINVAL;

    qp->object.needs[0] = &request->pd->object;
    qp->object.needs[1] = &request->send_cq->object;
    qp->object.needs[2] = &request->recv_cq->object;
    qp->object.needs[3] = (struct object *)request->srq;
    qp->lane = &context->lane;
    qp->longest_message = qp->kind->service == PACKET_UD ? limits->mtu : limits->message_bytes;
    qp->forced_flags = request->signal_all ? WORK_SIGNALED : 0;
    qp->transport.service = qp->kind->service;
    qp->transport.domain = request->pd;
    for (size_t i = 0; i < QP_EVENTS; i++)
        event_init(&qp->events[i], &qp->object, event_types[i]);
    return init_queues(qp, request);
}

static int add(struct qp *qp)
{
    HOLD_LANE(qp->lane);
    int error = object_add(&qp->object);

    if (error)
        return error;

    int number = numbers_take(&qp->object.context->numbers, qp->lane->transport.link);
    if (number < 0) {
        object_remove(&qp->object);
        return number;
    }
    qp->transport.number = number;
    transport_add_qp(&qp->lane->transport, &qp->transport);
    return 0;
}

int qp_create(struct context *context, const struct qp_request *request, struct qp **created)
{
    struct qp *qp = *created = object_create(context, OBJECT_QP, sizeof(*qp), request->owner);

    if (!qp)
        return -ENOMEM;

    int error = init(qp, request);
    if (!error)
        error = context_start(context);
    if (!error)
        error = add(qp);
    if (error)
        free_qp(qp);
    return error;
}

void qp_retire(struct qp *qp)
{
    if (qp->retired)
        return;
    qp->retired = true;
    transport_remove_qp(&qp->transport);
    numbers_return(&qp->object.context->numbers, qp->transport.number);
}

static int withdraw(struct qp *qp)
{
    HOLD_LANE(qp->lane);
    int error = object_remove(&qp->object);

    if (error)
        return error;
    lane_catch_up(qp->lane);
    qp_retire(qp);
    for (size_t i = 0; i < QP_EVENTS; i++)
        event_withdraw(&qp->object.context->async_events, &qp->events[i]);
    return 0;
}

int qp_destroy(struct qp *qp)
{
    int error = withdraw(qp);

    if (error)
        return error;
    events_await_acknowledgement(&qp->object);
    free_qp(qp);
    return 0;
}

void qp_on_event(struct queue_pair *transport, enum qp_event event)
{
    struct qp *qp = container_of(transport, struct qp, transport);

    event_raise(&qp->object.context->async_events, &qp->events[event]);
}
