/* The sending half of SRD. A request leaves the send queue at once, for a place of its own. */
#include "base/clock.h"
#include "base/explain.h"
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

/* Tells a read's responses from those owed to an earlier QP or process with the same number. */
static uint32_t nonce_of(const struct srd_request *request)
{
    return (uint32_t)request->first_serial;
}

static struct srd_request *request_at(const struct srd_queue *queue, uint32_t index)
{
    return (struct srd_request *)(queue->requests + (size_t)index * queue->stride);
}

/* NULL unless the request is still in progress. */
static ALWAYS_INLINE struct srd_request *find(const struct queue_pair *qp, uint32_t tag)
{
    uint32_t index = tag % INDEX_LIMIT;
    struct srd_request *request = index < qp->srd->used ? request_at(qp->srd, index) : nullptr;

    return likely(request && request->tag == tag && request->qp) ? request : nullptr;
}

static ALWAYS_INLINE void release(struct srd_queue *queue, struct srd_request *request)
{
    if (unlikely(list_linked(&request->waiter.node) || timer_running(&request->timer))) {
        list_remove(&request->waiter.node);
        timer_stop(&request->timer);
    }
    request->qp = nullptr;
    request->next_free = queue->free;
    queue->free = request;
    queue->active--;
}

static ALWAYS_INLINE void finish(struct srd_request *request, enum srd_cause cause)
{
    struct queue_pair *qp = request->qp;
    const struct send_request *entry = entry_of(request);

    if (unlikely(cause > SRD_FLUSHED))
        incident_request_failure(qp, entry_of(request), statuses[cause], cause);
    else if (likely(!cause))
        volume_add(entry->op == WORK_READ ? &qp->received : &qp->sent, 1, entry->length);
    if (unlikely(!qp->srd->has_succeeded) && !cause) {
        qp->srd->has_succeeded = true;
        explain_nothing_at_exit(); /* of an earlier RNR, which was back pressure */
    }
    release(qp->srd, request);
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
    if (!request->progress.cause)
        request->progress.cause = cause;
    list_remove(&request->waiter.node);
    if (!request->progress.unjudged)
        finish(request, request->progress.cause);
}

static ALWAYS_INLINE struct link *link_of(struct srd_request *request)
{
    struct queue_pair *qp = request->qp;

    return transport_link_to_port(qp->transport, request_destination(qp, entry_of(request))->port);
}

/* Returns whether it went. */
static ALWAYS_INLINE bool send_packet(struct srd_request *request, enum packet_op op,
                                      uint32_t flags, uint32_t length, const struct spans *data)
{
    struct queue_pair *qp = request->qp;
    struct transport *transport = qp->transport;
    struct link *link = link_of(request);
    struct send_request *entry = entry_of(request);
    const struct srd_destination *to = request_destination(qp, entry);
    struct link_space space;

    flags |= PACKET_SRD | PACKET_WANTS_VERDICT | (op == PACKET_SEND ? 0 : PACKET_TARGETED);

    enum link_room room = link->ops.reserve(link, to->qpn, length, flags, &request->waiter, &space);
    if (unlikely(room != LINK_HAS_ROOM)) {
        if (room == LINK_UNREACHABLE)
            fail(request, request->progress.found_peer ? SRD_PEER_SILENT : SRD_NO_SUCH_QP);
        else
            request->progress.found_peer = true;
        return false;
    }
    request->progress.found_peer = true;
    space.packet->op = op;
    space.packet->dest_port = to->port;
    space.packet->source_qpn = srd_source(transport->port->lid, qp->number);
    space.packet->psn = op == PACKET_READ ? request->tag : request->progress.sent;
    space.packet->qkey = qp_outgoing_qkey(qp, to->qkey);
    space.packet->immediate = op == PACKET_READ ? nonce_of(request) : entry->immediate;
    if (op != PACKET_SEND)
        space.packet->target =
            (struct packet_target){entry->remote_address, entry->rkey, entry->length};
    spans_gather(data, link, space.payload);
    request->progress.unjudged++;
    link->ops.commit(link, ++transport->serial, qp->number, request->tag);
    return true;
}

static bool send_bare(struct srd_request *request, enum packet_op op)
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
    uint32_t left = entry->length - request->progress.sent;
    uint32_t length = min_u32(left, link_of(request)->max_payload);
    uint32_t flags = length == left ? PACKET_LAST | operation->packet_flags : 0;
    bool immediate = flags & PACKET_IMMEDIATE;
    struct spans data;

    /* Packets may overtake each other, and this one tells the receiver that all have come. */
    if (immediate && request->progress.unjudged)
        return false;
    if (unlikely(!payload_load(qp, entry, request->progress.sent, length, &data))) {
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
    request->progress.all_sent = length == left;
    request->progress.sent += request->progress.all_sent ? 0 : length;
    return !request->progress.all_sent;
}

static void transmit_read(struct srd_request *request)
{
    struct link *link = link_of(request);
    uint32_t qpn = request_destination(request->qp, entry_of(request))->qpn;

    if (!request->progress.accepted) {
        if (send_bare(request, PACKET_READ))
            request->responder = link->ops.owner_of(link, qpn);
    } else if (link->ops.owner_of(link, qpn) == request->responder) {
        send_bare(request, PACKET_PROBE);
    } else {
        fail(request, SRD_PEER_SILENT);
    }
}

static void transmit(struct srd_request *request)
{
    if (entry_of(request)->op == WORK_READ)
        transmit_read(request);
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

    timer_start(&transport->timers, &request->timer, transport_now(transport), delay);
}

static struct srd_request *take_free(struct srd_queue *queue)
{
    struct srd_request *request = queue->free;

    queue->active++;
    if (likely(request)) {
        queue->free = request->next_free;
        return request;
    }
    request = request_at(queue, queue->used);
    request->tag = queue->used++;
    link_waiter_init(&request->waiter, resume);
    timer_init(&request->timer, expire);
    return request;
}

static COLD enum srd_cause fault_of(const struct send_request *entry)
{
    if (!entry->fault)
        return SRD_UNREACHABLE;
    return entry->fault == STATUS_LOCAL_LENGTH ? SRD_TOO_LONG : SRD_BAD_HANDLE;
}

/* Member by member, as it has just been stored. A wider load would wait for all earlier stores,
 * and some of those are to a ring. */
static ALWAYS_INLINE void copy_entry(const struct queue_pair *qp, struct send_request *to,
                                     struct send_request *from)
{
    const struct srd_destination *destination = request_destination(qp, from);

    to->id = from->id;
    to->op = from->op;
    to->flags = from->flags;
    to->length = from->length;
    to->immediate = from->immediate;
    if (operations[from->op].packet_op != PACKET_SEND) {
        to->rkey = from->rkey;
        to->remote_address = from->remote_address;
    }
    request_destination(qp, to)->qpn = destination->qpn;
    request_destination(qp, to)->qkey = destination->qkey;
    request_destination(qp, to)->port = destination->port;
    if (from->flags & WORK_INLINE)
        copy_bytes((uint8_t *)to->sges, (const uint8_t *)from->sges, from->length);
    else
        for (uint64_t i = 0, copied = 0; copied < from->length; i++)
            copied += sges_copy(&to->sges[i], &from->sges[i], 1);
}

void srd_start_posted(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    while (requester->next != qp->send_queue.posted && qp->state == QP_RTS &&
           inspector_admits(qp, requester->next)) {
        struct srd_request *request = take_free(qp->srd);
        struct send_request *posted = qp_request(qp, requester->next++);
        struct send_request *entry = entry_of(request);

        copy_entry(qp, entry, posted);
        request->qp = qp;
        request->first_serial = qp->transport->serial + 1;
        request->tag += INDEX_LIMIT;
        request->progress = (struct srd_progress){};
        if (unlikely(posted->fault || !request_destination(qp, posted)->port))
            fail(request, fault_of(posted));
        else if (entry->op == WORK_READ || send_next(request))
            transmit(request);
    }
}

static COLD void refused(struct srd_request *request, struct verdict verdict)
{
    uint32_t limit = request->qp->settings.rnr_retries;
    uint32_t used = request->progress.rnr_retries_used;
    bool is_read = entry_of(request)->op == WORK_READ;

    if (verdict.kind != VERDICT_NOT_READY) {
        fail(request, verdict.kind == VERDICT_FAILED ? believe(verdict.psn) : SRD_PEER_SILENT);
    } else if (request->progress.cause ||
               (!is_read && limit != RNR_RETRY_FOREVER && used >= limit)) {
        fail(request, SRD_NOT_READY);
    } else {
        figures_note(request->qp->transport, request->qp, TROUBLE_RNR_WAIT);
        request->progress.rnr_retries_used += used < RNR_RETRY_FOREVER;
        request->progress.all_sent = false;
        transmit_later(request, FIRST_RNR_DELAY << min_u32(used, RNR_DOUBLINGS));
    }
}

void srd_judged(struct queue_pair *qp, const struct link_receipt *receipt, struct verdict verdict)
{
    struct srd_request *request = find(qp, receipt->last_psn);

    if (unlikely(!request || receipt->serial < request->first_serial))
        return;
    request->progress.unjudged--;
    if (unlikely(verdict.kind != VERDICT_DONE)) {
        refused(request, verdict);
    } else if (request->progress.unjudged) {
        return;
    } else if (request->progress.all_sent || request->progress.cause) {
        finish(request, request->progress.cause);
    } else if (entry_of(request)->op == WORK_READ) {
        request->progress.accepted = true;
        transmit_later(request, PROBE_TIME);
    } else if (!list_linked(&request->waiter.node)) {
        transmit(request);
    }
}

/* A response's `psn` is the tag, its `qkey` the nonce, and its `immediate` the offset or the cause
 * of a refusal. */
void srd_receive_response(struct queue_pair *qp, const struct packet *packet,
                          const uint8_t *payload)
{
    struct srd_request *request = find(qp, packet->psn);

    if (!request || entry_of(request)->op != WORK_READ || packet->qkey != nonce_of(request) ||
        srd_source_qpn(packet) != request_destination(qp, entry_of(request))->qpn)
        return;

    const struct send_request *entry = entry_of(request);
    enum srd_cause cause = SRD_SUCCESS;
    if (packet->op != PACKET_READ_RESPONSE)
        cause = believe(packet->immediate);
    else if (!range_contains(0, entry->length, packet->immediate, packet->length))
        cause = SRD_BAD_RESPONSE;
    else if (!payload_store(qp, entry, packet->immediate, payload, packet->length))
        cause = SRD_BAD_LKEY;
    if (cause || (request->progress.fetched += packet->length) >= entry->length)
        finish(request, cause);
}

COLD void srd_abandon(struct queue_pair *qp, bool flush)
{
    struct requester *requester = &qp->requester;

    /* What has left the send queue is ours to finish. */
    requester->reported = requester->completed = requester->started = requester->next;
    requester->draining = false;
    for (uint32_t i = 0; qp->srd->active; i++) {
        struct srd_request *request = request_at(qp->srd, i);

        if (request->qp && flush)
            finish(request, SRD_FLUSHED);
        else if (request->qp)
            release(qp->srd, request);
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
}
