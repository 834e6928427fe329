/* The sending half of SRD. A request leaves the send queue at once, for a place of its own. */
#include "base/clock.h"
#include "transport/payloads.h"
#include "transport/roles.h"

#define INDEX_LIMIT (1U << 16)
#define FIRST_RNR_DELAY (100 * MICROSECOND)
#define RNR_DOUBLINGS 4
/* Between asking whether a peer that owes us a response is still there. */
#define PROBE_TIME (10 * MILLISECOND)

static const uint8_t statuses[SRD_CAUSES] = {
    [SRD_FLUSHED] = STATUS_FLUSHED,
    [SRD_BAD_HANDLE] = STATUS_LOCAL_OPERATION,
    [SRD_BAD_LKEY] = STATUS_LOCAL_PROTECTION,
    [SRD_TOO_LONG] = STATUS_LOCAL_LENGTH,
    [SRD_BAD_ADDRESS] = STATUS_REMOTE_ACCESS,
    [SRD_RESET_BY_PEER] = STATUS_REMOTE_ABORT,
    [SRD_NO_SUCH_QP] = STATUS_REMOTE_INVALID_DATAGRAM,
    [SRD_NOT_READY] = STATUS_RNR_RETRY_EXCEEDED,
    [SRD_RECEIVE_TOO_SHORT] = STATUS_REMOTE_INVALID,
    [SRD_BAD_RESPONSE] = STATUS_BAD_RESPONSE,
    [SRD_PEER_SILENT] = STATUS_RESPONSE_TIMEOUT,
    [SRD_UNKNOWN_SENDER] = STATUS_REMOTE_OPERATION,
    [SRD_UNREACHABLE] = STATUS_RESPONSE_TIMEOUT,
    [SRD_MISMATCH] = STATUS_REMOTE_INVALID,
};

/* A peer can say anything. */
static enum srd_cause believe(uint32_t cause)
{
    return cause < SRD_CAUSES && statuses[cause] ? cause : SRD_BAD_RESPONSE;
}

static struct send_request *entry_of(struct srd_request *request)
{
    return (struct send_request *)(request + 1);
}

static struct srd_request *request_at(const struct srd_queue *queue, uint32_t index)
{
    return (struct srd_request *)(queue->requests + (size_t)index * queue->stride);
}

/* NULL unless the request is still in progress. */
static struct srd_request *find(const struct queue_pair *qp, uint32_t tag)
{
    uint32_t index = tag % INDEX_LIMIT;
    struct srd_request *request = index < qp->srd->used ? request_at(qp->srd, index) : NULL;

    return likely(request && request->tag == tag && request->qp) ? request : NULL;
}

static void release(struct srd_request *request)
{
    list_remove(&request->waiter.node);
    timer_stop(&request->timer);
    list_remove(&request->node);
    list_insert_after(&request->qp->srd->free, &request->node);
    request->qp = NULL;
}

static void finish(struct srd_request *request, enum srd_cause cause)
{
    struct queue_pair *qp = request->qp;
    const struct send_request *entry = entry_of(request);

    release(request);
    tallies_count(qp->tallies, operations[entry->op].counted_as, !cause, entry->length);

    struct completion *completion = qp_add_completion(qp, qp->send_completions, cause);
    if (unlikely(!completion))
        return;
    completion->id = entry->id;
    completion->queue = &qp->send_queue;
    completion->retires = 1;
    completion->length = entry->length;
    completion->status = statuses[cause];
    completion->cause = cause;
    /* EFA calls a finished read a send. */
    completion->op =
        operations[entry->op].packet_op == PACKET_WRITE ? COMPLETED_WRITE : COMPLETED_SEND;
    if (unlikely(qp->requester.draining))
        completer_advance(qp);
}

/* It sends no more, and ends once the peer is done with what it has. */
static COLD void fail(struct srd_request *request, enum srd_cause cause)
{
    if (!request->cause)
        request->cause = cause;
    list_remove(&request->waiter.node);
    if (!request->unjudged)
        finish(request, request->cause);
}

/* Returns whether it went. */
static ALWAYS_INLINE bool send_packet(struct srd_request *request, enum packet_op op,
                                      uint32_t flags, uint32_t length, const struct spans *data)
{
    struct queue_pair *qp = request->qp;
    struct transport *transport = qp->transport;
    struct link *link = transport->link;
    struct send_request *entry = entry_of(request);
    const struct srd_destination *to = request_destination(qp, entry);
    struct link_space space;

    flags |= PACKET_SRD | PACKET_WANTS_VERDICT | (op == PACKET_SEND ? 0 : PACKET_TARGETED);

    enum link_room room = link->ops.reserve(link, to->qpn, length, flags, &request->waiter, &space);
    if (unlikely(room != LINK_HAS_ROOM)) {
        if (room == LINK_UNREACHABLE)
            fail(request, request->sent || request->accepted ? SRD_PEER_SILENT : SRD_NO_SUCH_QP);
        return false;
    }
    space.packet->op = op;
    space.packet->ports = srd_ports(transport->port->lid, to->port);
    space.packet->source_qpn = qp->number;
    space.packet->psn = op == PACKET_READ ? request->tag : request->sent;
    space.packet->qkey = qp_outgoing_qkey(qp, to->qkey);
    space.packet->immediate = entry->immediate;
    if (op != PACKET_SEND)
        space.packet->target =
            (struct packet_target){entry->remote_address, entry->rkey, entry->length};
    spans_gather(data, space.payload);
    request->unjudged++;
    link->ops.commit(link, ++transport->serial, qp->number, request->tag);
    return true;
}

static ALWAYS_INLINE bool send_bare(struct srd_request *request, enum packet_op op)
{
    struct spans none;

    none.count = 0;
    return send_packet(request, op, PACKET_LAST, 0, &none);
}

static ALWAYS_INLINE bool send_next(struct srd_request *request)
{
    struct queue_pair *qp = request->qp;
    struct send_request *entry = entry_of(request);
    const struct operation *operation = &operations[entry->op];
    uint32_t left = entry->length - request->sent;
    uint32_t length = min_u32(left, qp->transport->link->max_payload);
    uint32_t flags = length == left ? PACKET_LAST | operation->packet_flags : 0;
    bool immediate = flags & PACKET_IMMEDIATE;
    struct spans data;

    /* Packets may overtake each other, and this one tells the receiver that all have come. */
    if (immediate && request->unjudged)
        return false;
    if (unlikely(!payload_load(qp, entry, request->sent, length, &data))) {
        fail(request, SRD_BAD_LKEY);
        return false;
    }
    if (!send_packet(request,
                     immediate && qp->srd->unsolicited && operation->packet_op == PACKET_WRITE
                         ? PACKET_UNSOLICITED_WRITE
                         : operation->packet_op,
                     flags, length, &data))
        return false;
    /* The last may have to go again. */
    request->all_sent = length == left;
    request->sent += request->all_sent ? 0 : length;
    return !request->all_sent;
}

static void transmit(struct srd_request *request)
{
    if (request->accepted)
        send_bare(request, PACKET_PROBE);
    else if (entry_of(request)->op == WORK_READ)
        send_bare(request, PACKET_READ);
    else
        while (send_next(request))
            continue;
}

static void resume(struct link_waiter *waiter)
{
    transmit(container_of(waiter, struct srd_request, waiter));
}

static void expire(struct timer *timer)
{
    transmit(container_of(timer, struct srd_request, timer));
}

static void transmit_later(struct srd_request *request, uint64_t delay)
{
    struct transport *transport = request->qp->transport;

    timer_start(&transport->timers, &request->timer, transport->link->ops.now(transport->link),
                delay);
}

static struct srd_request *take_free(struct srd_queue *queue)
{
    if (likely(!list_empty(&queue->free))) {
        struct srd_request *request = container_of(queue->free.next, struct srd_request, node);

        list_remove(&request->node);
        return request;
    }

    struct srd_request *request = request_at(queue, queue->used);
    request->tag = queue->used++;
    link_waiter_init(&request->waiter, resume);
    timer_init(&request->timer, expire);
    return request;
}

static COLD enum srd_cause fault_of(struct queue_pair *qp, struct send_request *entry)
{
    if (entry->fault)
        return entry->fault == STATUS_LOCAL_LENGTH ? SRD_TOO_LONG : SRD_BAD_HANDLE;
    return request_destination(qp, entry)->port ? SRD_SUCCESS : SRD_UNREACHABLE;
}

void srd_start_posted(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    while (requester->next != qp->send_queue.posted && qp->state == QP_RTS) {
        struct srd_request *request = take_free(qp->srd);
        struct send_request *entry = entry_of(request);

        memcpy(entry, qp_request(qp, requester->next++), qp->send_queue.stride);
        requester->reported = requester->completed = requester->started = requester->next;
        list_append(&qp->srd->active, &request->node);
        request->qp = qp;
        request->first_serial = qp->transport->serial + 1;
        request->tag += INDEX_LIMIT;
        request->sent = request->fetched = request->unjudged = 0;
        request->cause = request->rnr_retries_used = 0;
        request->all_sent = request->accepted = false;
        if (unlikely(entry->fault || !request_destination(qp, entry)->port))
            fail(request, fault_of(qp, entry));
        else
            transmit(request);
    }
}

static COLD void refused(struct srd_request *request, struct verdict verdict)
{
    uint32_t limit = request->qp->settings.rnr_retries;
    uint32_t used = request->rnr_retries_used;
    bool is_read = entry_of(request)->op == WORK_READ;

    if (verdict.kind != VERDICT_NOT_READY) {
        fail(request, verdict.kind == VERDICT_FAILED ? believe(verdict.psn) : SRD_PEER_SILENT);
    } else if (request->cause || (!is_read && limit != RNR_RETRY_FOREVER && used >= limit)) {
        fail(request, SRD_NOT_READY);
    } else {
        request->rnr_retries_used += used < RNR_RETRY_FOREVER;
        request->all_sent = false;
        transmit_later(request, FIRST_RNR_DELAY << min_u32(used, RNR_DOUBLINGS));
    }
}

void srd_judged(struct queue_pair *qp, const struct link_receipt *receipt, struct verdict verdict)
{
    struct srd_request *request = find(qp, receipt->last_psn);

    if (unlikely(!request || receipt->serial < request->first_serial))
        return;
    request->unjudged--;
    if (unlikely(verdict.kind != VERDICT_DONE)) {
        refused(request, verdict);
    } else if (request->unjudged) {
        return;
    } else if (request->all_sent || request->cause) {
        finish(request, request->cause);
    } else if (entry_of(request)->op == WORK_READ) {
        request->accepted = true;
        transmit_later(request, PROBE_TIME);
    } else if (!list_linked(&request->waiter.node)) {
        transmit(request);
    }
}

/* A response's `psn` is the tag, and its `immediate` the offset or the cause of a refusal. */
void srd_receive_response(struct queue_pair *qp, const struct packet *packet,
                          const uint8_t *payload)
{
    struct srd_request *request = find(qp, packet->psn);

    if (!request || entry_of(request)->op != WORK_READ ||
        packet->source_qpn != request_destination(qp, entry_of(request))->qpn)
        return;

    const struct send_request *entry = entry_of(request);
    if (packet->op != PACKET_READ_RESPONSE)
        finish(request, believe(packet->immediate));
    else if (!range_contains(0, entry->length, packet->immediate, packet->length))
        finish(request, SRD_BAD_RESPONSE);
    else if (!payload_store(qp, entry, packet->immediate, payload, packet->length))
        finish(request, SRD_BAD_LKEY);
    else if ((request->fetched += packet->length) >= entry->length)
        finish(request, SRD_SUCCESS);
}

COLD void srd_abandon(struct queue_pair *qp, bool flush)
{
    qp->requester.draining = false;
    while (!list_empty(&qp->srd->active)) {
        struct srd_request *request = container_of(qp->srd->active.next, struct srd_request, node);

        if (flush)
            finish(request, SRD_FLUSHED);
        else
            release(request);
    }
}

static size_t stride_of(const struct queue_pair *qp)
{
    return sizeof(struct srd_request) + qp->send_queue.stride;
}

size_t srd_queue_size(const struct queue_pair *qp)
{
    return sizeof(struct srd_queue) + qp->send_queue.depth * stride_of(qp);
}

void srd_queue_init(struct queue_pair *qp, void *memory, bool unsolicited)
{
    struct srd_queue *queue = qp->srd = memory;

    *queue = (struct srd_queue){
        .requests = (uint8_t *)(queue + 1),
        .stride = stride_of(qp),
        .unsolicited = unsolicited,
    };
    list_init(&queue->active);
    list_init(&queue->free);
}
