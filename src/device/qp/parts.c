/* What a QP is made of, as its request, kind and device model decide. */
#include <stdlib.h>

#include "device/objects/steering.h"
#include "device/qp/qp.h"

static const enum event_type event_types[QP_EVENTS] = {
    [QP_EVENT_FATAL] = EVENT_QP_FATAL,
    [QP_EVENT_INVALID_REQUEST] = EVENT_QP_INVALID_REQUEST,
    [QP_EVENT_ACCESS_VIOLATION] = EVENT_QP_ACCESS_VIOLATION,
    [QP_EVENT_ESTABLISHED] = EVENT_QP_ESTABLISHED,
    [QP_EVENT_DRAINED] = EVENT_QP_DRAINED,
    [QP_EVENT_LAST_RECEIVE] = EVENT_QP_LAST_RECEIVE,
};

/* Drops what this kind of QP has no use for, and says whether the rest is enough. */
static bool prune(const struct qp_kind *kind, struct qp_request *request)
{
    bool sends = kind->parts & PART_SEND_QUEUE;
    bool receives = kind->parts & PART_RECV_QUEUE;
    struct qp_capacity *capacity = &request->capacity;

    /* Like hardware, we grant at least one scatter/gather entry. */
    capacity->send_sges += !capacity->send_sges;
    capacity->recv_sges += !capacity->recv_sges;
    if (!sends) {
        request->send_cq = nullptr;
        capacity->send_depth = capacity->send_sges = capacity->inline_bytes = 0;
    }
    if (!receives) {
        request->recv_cq = nullptr;
        request->srq = nullptr;
    }
    if (!receives || request->srq)
        capacity->recv_depth = capacity->recv_sges = 0;
    if (kind->parts & PART_XRCD)
        request->pd = nullptr;
    else
        request->xrcd = nullptr;
    return (request->pd || request->xrcd) && sends == !!request->send_cq &&
           receives == !!request->recv_cq;
}

static bool within_limits(const struct limits *limits, const struct qp_request *request)
{
    const struct qp_capacity *capacity = &request->capacity;
    bool inline_writes = request->options & QP_OPTION_INLINE_WRITES;

    return capacity->send_depth <=
               limits_send_depth(limits, capacity->inline_bytes, inline_writes) &&
           capacity->recv_depth <= limits_recv_depth(limits, capacity->recv_sges) &&
           capacity->send_sges <= limits->send_sges && capacity->recv_sges <= limits->recv_sges &&
           capacity->inline_bytes <= limits->inline_bytes;
}

static bool can_share(const struct qp_kind *kind, const struct srq *srq)
{
    return srq->tags ? kind->type == QP_TYPE_RC : !srq->cq && kind->service != PACKET_RAW;
}

void qp_free(struct qp *qp)
{
    const struct pd *pd = (struct pd *)qp->object.needs[0];

    work_queue_destroy(&qp->transport.send_queue, pd, USE_SEND_QUEUE);
    work_queue_destroy(&qp->transport.own_recv_queue.work, pd, USE_RECV_QUEUE);
    free(qp->transport.responder.receive);
    free(qp->transport.tallies);
    free(qp->transport.matcher);
    free(qp->transport.srd);
    free(qp->spreading);
    free(qp);
}

static int init_send_queue(struct qp *qp, const struct qp_request *request, enum queue_use use)
{
    struct queue_pair *transport = &qp->transport;
    struct qp_capacity room = qp->capacity;

    if (transport->matcher && transport->matcher->runs_rendezvous)
        room = (struct qp_capacity){TAG_SEND_DEPTH, 0, TAG_MAX_SGES, 0, TAG_MAX_RENDEZVOUS_BYTES};
    transport->send_completions = request->send_cq ? &request->send_cq->queue : nullptr;

    int error =
        work_queue_init(&transport->send_queue, request->pd, use, room.send_depth,
                        send_request_size(transport->service, room.send_sges, room.inline_bytes));
    transport->send_queue.depth = qp->capacity.send_depth;
    return error;
}

static int init_recv_queue(struct qp *qp, const struct qp_request *request, enum queue_use use)
{
    struct queue_pair *transport = &qp->transport;
    struct srq *srq = request->srq;
    struct cq *cq = srq && srq->cq ? srq->cq : request->recv_cq;

    transport->recv_completions = cq ? &cq->queue : nullptr;
    transport->recv_queue = srq ? &srq->queue : &transport->own_recv_queue;
    if (cq && !srq &&
        recv_queue_init(&transport->own_recv_queue, request->pd, use, qp->capacity.recv_depth,
                        qp->capacity.recv_sges))
        return -ENOMEM;
    if (srq && srq->tags) {
        transport->matcher = malloc(sizeof(*transport->matcher));
        if (!transport->matcher)
            return -ENOMEM;
        *transport->matcher = (struct tag_matcher){srq->tags, !qp->capacity.send_depth};
    }

    /* XRC and tag matching bring requests from queues that we cannot know yet. */
    uint32_t sges =
        request->xrcd || transport->matcher ? MAX_SGES : transport->recv_queue->max_sges;
    transport->responder.receive = malloc(recv_request_size(sges));
    return transport->responder.receive ? 0 : -ENOMEM;
}

static int init_spreading(struct qp *qp, const struct qp_request *request)
{
    if (!request->indirection)
        return 0;
    qp->spreading = malloc(sizeof(*qp->spreading));
    if (!qp->spreading)
        return -ENOMEM;
    *qp->spreading = *request->hashing;
    qp->spreading->queues = request->indirection->queues;
    qp->spreading->mask = request->indirection->size - 1;
    return 0;
}

static uint32_t longest_send(const struct context *context, uint32_t service)
{
    const struct limits *limits = context->limits;

    if (service == PACKET_UD && context->port.link_layer == LINK_LAYER_ETHERNET)
        return context->port.mtu;
    if (service == PACKET_RAW)
        return limits->mtu + FRAME_OVERHEAD;
    return service == PACKET_UD ? limits->datagram_bytes : limits->message_bytes;
}

static struct posting_rules rules_of(const struct qp *qp, const struct qp_request *request)
{
    const struct limits *limits = qp->object.context->limits;
    const struct qp_capacity *capacity = &qp->capacity;
    struct posting_rules rules = {
        .send_states = request->send_cq ? UINT8_MAX << QP_RTS & UINT8_MAX : 0,
        .recv_states = capacity->recv_sges ? UINT8_MAX << QP_INIT & UINT8_MAX : 0,
        .listed_ops = (1 << (WORK_SEND_INVALIDATE + 1)) - 1,
        .oversize_error = -ENOMEM,
        .sends = {capacity->send_sges, capacity->inline_bytes,
                  longest_send(qp->object.context, qp->kind->service)},
        .others = {min_u32(capacity->send_sges, limits->rdma_sges), capacity->inline_bytes,
                   limits->rdma_bytes},
    };

    if (!context_has_quirk(qp->object.context, QUIRK_STRICT_POSTS))
        return rules;
    rules.flag_mask = UINT8_MAX & ~WORK_INLINE;
    rules.flag_value = WORK_SIGNALED;
    rules.send_states &= 1 << QP_RTS | 1 << QP_SQD;
    rules.recv_states &= ~(1 << QP_ERROR);
    rules.listed_ops = 1 << WORK_SEND | 1 << WORK_SEND_IMMEDIATE;
    rules.oversize_error = -EINVAL;
    if (!(request->options & QP_OPTION_INLINE_WRITES))
        rules.others.inline_bytes = 0;
    return rules;
}

static bool uses_pool(const struct qp *qp, const struct qp_request *request)
{
    return (request->options & QP_OPTION_DCA) && qp->object.context->dca.limits.unit &&
           (qp->kind->type == QP_TYPE_RC || qp->kind->type == QP_TYPE_XRC_SEND) &&
           !(request->srq && request->srq->tags);
}

static int init_srd(struct qp *qp, const struct qp_request *request)
{
    void *memory = malloc(srd_queue_size(&qp->transport));

    if (memory)
        srd_queue_init(&qp->transport, memory, request->options & QP_OPTION_UNSOLICITED);
    return memory ? 0 : -ENOMEM;
}

static int init_queues(struct qp *qp, const struct qp_request *request)
{
    enum queue_use send_use = uses_pool(qp, request) ? USE_POOL : USE_SEND_QUEUE;
    enum queue_use recv_use = uses_pool(qp, request) ? USE_POOL : USE_RECV_QUEUE;

    if (init_recv_queue(qp, request, recv_use) || init_send_queue(qp, request, send_use))
        return -ENOMEM;
    if (uses_pool(qp, request))
        qp->loan.size = dca_buffer_size(qp);
    return qp->kind->service == PACKET_SRD ? init_srd(qp, request) : init_spreading(qp, request);
}

int qp_build(struct qp *qp, struct qp_request *request)
{
    struct context *context = qp->object.context;
    const struct qp_kind *kind = qp->kind = qp_kind_of(context->device->model, request->type);

    if (!kind)
        return -EOPNOTSUPP;
    if (!prune(kind, request) || !within_limits(context->limits, request) ||
        (request->srq && !can_share(kind, request->srq)))
        return -EINVAL;

    /* Programs such as rdma_xclient send inline data without having asked for any room. */
    uint32_t unasked = request->capacity.send_sges * context->limits->inline_bytes_per_sge;
    if (request->capacity.inline_bytes < unasked)
        request->capacity.inline_bytes = unasked;

    void *needs[] = {request->pd, request->send_cq, request->recv_cq, request->srq,
                     request->xrcd ? (void *)request->xrcd : request->indirection};
    for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
        qp->object.needs[i] = needs[i];
    qp->lane = &context->lane;
    qp->capacity = request->capacity;
    qp->rules = rules_of(qp, request);
    qp->batches = request->batches;
    qp->forced_flags = request->signal_all ? WORK_SIGNALED : 0;
    qp->references = qp->openings = 1;
    qp->transport.service = kind->service;
    qp->transport.marks = kind->service | kind->marks;
    qp->transport.ignores_own_multicast = request->ignores_own_multicast;
    qp->transport.domain = request->pd ? request->pd->domain : nullptr;
    if (request->pd && port_is_efa(&context->port))
        qp->transport.handles_to = request->pd->domain->handles_to;
    qp->transport.xrc_domain = request->xrcd;
    for (size_t i = 0; i < QP_EVENTS; i++)
        event_init(&qp->events[i], &qp->object,
                   kind->type == QP_TYPE_WORK_QUEUE ? EVENT_WQ_FATAL : event_types[i]);
    return init_queues(qp, request);
}
