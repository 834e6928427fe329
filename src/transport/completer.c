/* Finishes send requests in order, as their acknowledgements and responses come. */
#include "transport/instruments/injector.h"
#include "transport/payloads.h"
#include "transport/roles.h"

/* Finishes the oldest request. If that overruns the CQ, the rest have been flushed on return. */
static ALWAYS_INLINE void finish(struct queue_pair *qp, const struct send_request *request,
                                 enum status status)
{
    struct requester *requester = &qp->requester;

    if (requester->next == requester->completed++) {
        requester->next = requester->completed;
        requester->offset = 0;
    }
    tallies_count(qp->tallies, operations[request->op].counted_as, !status, request->length);
    if (unlikely(request->flags & WORK_INTERNAL)) {
        tagged_finish(qp, request, status);
        return;
    }
    if (status == STATUS_SUCCESS && !(request->flags & WORK_SIGNALED))
        return;

    struct completion *completion =
        qp_add_completion(qp, qp->send_completions, status != STATUS_SUCCESS);
    if (unlikely(!completion))
        return;
    completion->id = request->id;
    completion->queue = &qp->send_queue;
    completion->retires = requester->completed - requester->reported;
    completion->length = request->length;
    completion->status = status;
    completion->op = operations[request->op].completion_op;
    requester->reported = requester->completed;
}

COLD void completer_flush(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    if (qp->srd)
        srd_abandon(qp, true);
    /* Ahead of everything else that this failure completes. */
    if (requester->failure && requester->failed_index == requester->completed) {
        enum status status = requester->failure;

        requester->failure = STATUS_SUCCESS;
        finish(qp, qp_request(qp, requester->completed), status);
    }
    while (requester->completed != qp->send_queue.posted)
        finish(qp, qp_request(qp, requester->completed), STATUS_FLUSHED);

    timer_stop(&qp->timer);
    requester->started = requester->completed;
    requester->failure = STATUS_SUCCESS;
    requester->fetches = 0;
    requester->listener = 0;
    requester->rnr_wait = false;
    requester->draining = false;
    requester->judged_serial = requester->sent_serial;
    qp_set_send_psn(qp, requester->fresh_psn);
}

static COLD void report_failure(struct queue_pair *qp)
{
    if (qp->requester.failure == STATUS_FLUSHED) {
        injector_fail(qp);
        return;
    }
    if (qp->service == PACKET_RC) {
        qp_fail(qp);
        return;
    }
    qp->state = QP_SQE;
    completer_flush(qp);
}

static ALWAYS_INLINE void finish_acknowledged(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    for (;;) {
        if (unlikely(requester->failure) && requester->failed_index == requester->completed) {
            report_failure(qp);
            return;
        }
        if (requester->completed == requester->started)
            break;

        const struct send_request *request = qp_request(qp, requester->completed);
        if (is_fetch(request->op) || precedes(requester->acked_psn, request->end_psn))
            return;
        requester->oldest_psn = request->end_psn;
        if (likely(operations[request->op].shape == SHAPE_DATA))
            volume_add(&qp->sent, 1, request->length);
        finish(qp, request, STATUS_SUCCESS);
    }

    if (unlikely(requester->draining) && (!qp->srd || !qp->srd->active)) {
        requester->draining = false;
        if (qp->settings.report_drained)
            qp_raise(qp, QP_EVENT_DRAINED);
    }
}

static void note_progress(struct requester *requester)
{
    requester->progressed = true;
    requester->retries_used = 0;
    requester->rnr_retries_used = 0;
    requester->cause = CAUSE_UNKNOWN;
}

/* Everything before `end_psn` has been executed. */
void completer_acknowledge(struct queue_pair *qp, uint32_t end_psn)
{
    struct requester *requester = &qp->requester;

    if (precedes(requester->acked_psn, end_psn)) {
        requester->acked_psn = end_psn;
        requester->confirmed = qp->service == PACKET_RC;
        note_progress(requester);
    }
    finish_acknowledged(qp);
}

/* Finishes what can be finished, and sends what was held back behind it. */
void completer_advance(struct queue_pair *qp)
{
    finish_acknowledged(qp);
    if (unlikely(qp->srd))
        srd_start_posted(qp);
    else
        requester_transmit(qp);
}

COLD void completer_fail(struct queue_pair *qp, uint32_t index, enum status status)
{
    struct requester *requester = &qp->requester;

    if (!requester->failure || precedes(index, requester->failed_index)) {
        incident_request_failure(qp, qp_request(qp, index), status, 0);
        requester->failure = status;
        requester->failed_index = index;
    }
    finish_acknowledged(qp);
}

static enum status take_response(struct queue_pair *qp, const struct send_request *request,
                                 const struct packet *packet, const uint8_t *payload)
{
    uint32_t missing = fetch_piece(qp, request, qp->requester.fetched);

    if (packet->op == PACKET_READ_REFUSAL)
        return STATUS_REMOTE_ACCESS;
    if (packet->op != (is_atomic(request->op) ? PACKET_ATOMIC_RESPONSE : PACKET_READ_RESPONSE))
        return STATUS_BAD_RESPONSE;
    if (unlikely(!qp_mtu_agrees(qp, packet))) {
        qp->transport->sink.heard =
            (struct finding){CAUSE_MTU, {(1U << packet->mtu_log2 % 32) & ~1U}};
        return STATUS_LOCAL_LENGTH;
    }
    if (packet->flags & PACKET_LAST ? packet->length != missing : packet->length >= missing)
        return STATUS_LOCAL_LENGTH;
    if (!payload_store(qp, request, qp->requester.fetched, payload, packet->length))
        return STATUS_LOCAL_PROTECTION;
    return STATUS_SUCCESS;
}

void completer_receive(struct queue_pair *qp, const struct packet *packet, const uint8_t *payload)
{
    struct requester *requester = &qp->requester;
    uint32_t psn = requester_widen(requester, packet->psn);

    if (!requester->fetches || !requester_has_used(qp, psn))
        return;

    /* A response acknowledges all that came before its request. */
    completer_acknowledge(qp, psn);
    if (!requester->fetches)
        return;

    const struct send_request *request = qp_request(qp, requester->completed);
    if (!is_fetch(request->op) ||
        psn != request->first_psn + (requester->fetched >> qp->settings.mtu_log2))
        return;

    enum status status = take_response(qp, request, packet, payload);
    if (unlikely(status != STATUS_SUCCESS)) {
        completer_fail(qp, requester->completed, status);
        return;
    }
    note_progress(requester);
    requester->fetched += packet->length;
    if (requester->fetched != request->length)
        return;

    requester->fetched = 0;
    requester->fetches--;
    volume_add(&qp->received, 1, request->length);
    requester->oldest_psn = request->end_psn;
    if (precedes(requester->acked_psn, request->end_psn))
        requester->acked_psn = request->end_psn;
    finish(qp, request, STATUS_SUCCESS);
    completer_advance(qp);
}
