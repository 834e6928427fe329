/* A link that may lose packets needs a timer for everything outstanding. A lossless one reports
 * each drop, so its timer runs only after one, and a peer that is merely stopped uses no retry.
 *
 * Timeouts are set for dead peers, and are thousands of round trips. So a paced QP also sends a
 * packet again after a few of those, as a probe that uses no retry. */
#include "base/clock.h"
#include "link/congestion.h"
#include "transport/roles.h"

#define TIMEOUT_UNIT UINT64_C(4096)
/* On a lossless link, the least time before asking again for a response that is overdue. */
#define ENQUIRY_TIME (10 * MILLISECOND)
/* Unreliable packets wait for a peer that consumes nothing in several steps. A pause of both
 * processes, as when a container has used its share of the processors, then ends only one. */
#define STALL_STEP (25 * MILLISECOND)
#define STALL_STEPS 4

/* The specification's table: 10 us for 1, then 20 and 30, doubling at every second step. */
static uint64_t rnr_delay(uint32_t code)
{
    code = code % 32 ? code % 32 : 32;
    if (code == 1)
        return 10 * MICROSECOND;
    return (code % 2 ? 30 : 20) * MICROSECOND << (code / 2 - 1);
}

static void start_timer(struct queue_pair *qp, uint64_t duration)
{
    qp->requester.progressed = false;
    timer_start(&qp->transport->timers, &qp->timer, transport_now(qp->transport), duration);
}

static bool silence_means_loss(const struct queue_pair *qp)
{
    return qp->requester.lost || !qp->link->lossless;
}

static uint64_t timeout_of(const struct queue_pair *qp)
{
    return qp->settings.timeout ? TIMEOUT_UNIT << qp->settings.timeout : NEVER;
}

static uint64_t next_wait(const struct queue_pair *qp)
{
    const struct pacing *pacing = qp->pacing;

    return min_u64(congestion_patience(qp->link->congestion, pacing->silences),
                   timeout_of(qp) - min_u64(pacing->waited, timeout_of(qp) - 1));
}

void recovery_watch(struct queue_pair *qp)
{
    if (timer_running(&qp->timer))
        return;
    if (qp->pacing)
        start_timer(qp, qp->pacing->waiting = next_wait(qp));
    else if (qp->settings.timeout)
        start_timer(qp, max_u64(timeout_of(qp), silence_means_loss(qp) ? 0 : ENQUIRY_TIME));
}

COLD void recovery_note_loss(struct queue_pair *qp)
{
    incident_keep_heard(qp);
    qp->requester.lost = true;
    recovery_watch(qp);
}

void recovery_note_stall(struct queue_pair *qp)
{
    if (qp->service != PACKET_RC && !timer_running(&qp->timer)) {
        qp->requester.retries_used = 0;
        start_timer(qp, STALL_STEP);
    }
}

/* `psn` has been given to a request that is not finished. */
static void fail_at(struct queue_pair *qp, uint32_t psn, enum status status)
{
    uint32_t index = qp->requester.completed;

    while (!precedes(psn, qp_request(qp, index)->end_psn))
        index++;
    completer_fail(qp, index, status);
}

static void retry_from(struct queue_pair *qp, uint32_t psn)
{
    if (qp->pacing && !qp->pacing->probing)
        congestion_note_loss(qp->link->congestion, transport_now(qp->transport));
    if (qp->requester.retries_used++ >= qp->settings.retries) {
        fail_at(qp, psn, STATUS_RETRY_EXCEEDED);
        return;
    }
    figures_note(qp->transport, qp, TROUBLE_RETRY);
    requester_go_back(qp, psn);
    requester_transmit(qp);
}

/* A request's sender hears of its loss from the verdict. That of a response is ours to mend. */
COLD void recovery_take_notice(struct transport *transport, struct queue_pair *qp,
                               const struct packet *notice)
{
    if (notice->flags & PACKET_WANTS_VERDICT) {
        transport->sink.found = (struct finding){CAUSE_INJECTED};
    } else if (qp && qp->requester.fetches && !qp->requester.rnr_wait && !qp->pacing &&
               notice->source_qpn == qp->settings.dest_qpn &&
               is_fetch(qp_request(qp, qp->requester.completed)->op) &&
               notice->psn == (requester_missing_psn(qp) & PSN_MASK)) {
        qp->requester.cause = CAUSE_INJECTED;
        qp->requester.cause_value = 0;
        retry_from(qp, requester_missing_psn(qp));
    }
}

static void wait_for_receiver(struct queue_pair *qp, uint32_t psn, uint32_t timer_code)
{
    struct requester *requester = &qp->requester;

    if (requester->rnr_wait)
        return;
    requester_go_back(qp, psn);
    if (qp->settings.rnr_retries != RNR_RETRY_FOREVER &&
        requester->rnr_retries_used++ >= qp->settings.rnr_retries) {
        fail_at(qp, psn, STATUS_RNR_RETRY_EXCEEDED);
        return;
    }
    figures_note(qp->transport, qp, TROUBLE_RNR_WAIT);
    incident_rnr_wait(qp);
    requester->retries_used = 0;
    requester->rnr_wait = true;
    /* The next attempt may well be refused too, and with it all that follows. */
    if (qp->pacing) {
        qp->pacing->probing = true;
        qp->pacing->waited = qp->pacing->silences = 0;
    }
    start_timer(qp, rnr_delay(timer_code));
}

static COLD void refused(struct queue_pair *qp, uint32_t psn, struct verdict verdict)
{
    completer_acknowledge(qp, psn);
    if (qp->state == QP_ERROR)
        return;
    if (qp->pacing)
        pacing_settle(qp);

    switch (verdict.kind) {
    case VERDICT_NOT_READY:
        wait_for_receiver(qp, psn, verdict.rnr_timer);
        break;
    case VERDICT_SEQUENCE:
        retry_from(qp, psn);
        break;
    case VERDICT_INVALID:
        fail_at(qp, psn, STATUS_REMOTE_INVALID);
        break;
    case VERDICT_NO_ACCESS:
        fail_at(qp, psn, STATUS_REMOTE_ACCESS);
        break;
    case VERDICT_FAILED:
        fail_at(qp, psn, STATUS_REMOTE_OPERATION);
        break;
    default:
        fail_at(qp, psn, STATUS_BAD_RESPONSE);
    }
}

/* Returns whether the verdict was about anything outstanding. */
bool recovery_answered(struct queue_pair *qp, struct verdict verdict)
{
    struct requester *requester = &qp->requester;
    uint32_t psn = requester_widen(requester, verdict.psn);

    if (verdict.kind == VERDICT_DROPPED)
        return false;
    if (unlikely(!requester_has_used(qp, psn))) {
        /* A stale verdict says as much, but then there will be progress. */
        requester->cause = CAUSE_PSN;
        requester->cause_value = verdict.psn + (verdict.kind <= VERDICT_DUPLICATE);
        return false;
    }

    if (likely(verdict.kind <= VERDICT_DUPLICATE)) {
        completer_acknowledge(qp, psn + 1);
        requester_transmit(qp);
    } else if (!precedes(psn, requester->acked_psn)) {
        refused(qp, psn, verdict);
    }
    return true;
}

static bool awaits_response(const struct queue_pair *qp)
{
    const struct requester *requester = &qp->requester;

    return requester->fetches &&
           precedes(qp_request(qp, requester->completed)->first_psn, requester->acked_psn);
}

void recovery_judged(struct queue_pair *qp, const struct link_receipt *receipt,
                     struct verdict verdict)
{
    struct requester *requester = &qp->requester;

    if (receipt->serial <= requester->judged_serial)
        return;
    requester->judged_serial = receipt->serial;

    /* Its response may have come first, and finished it. */
    if (precedes(receipt->last_psn, requester->oldest_psn))
        return;
    if (likely(verdict.kind == VERDICT_DONE))
        verdict.psn = receipt->last_psn;

    /* The responder may have had only the start of it, from an earlier connection. */
    bool partly = unlikely(verdict.kind == VERDICT_DUPLICATE) &&
                  precedes(requester_widen(requester, verdict.psn), receipt->last_psn);
    if (unlikely(!recovery_answered(qp, verdict) || partly))
        recovery_note_loss(qp);
    /* No verdict would tell us if the responder were destroyed before it had answered. */
    else if (awaits_response(qp))
        recovery_watch(qp);
}

static bool has_packets_in_flight(const struct queue_pair *qp)
{
    return qp->pacing->next_psn != qp->pacing->missing_psn;
}

/* The responder has got as far as `psn`. Responses come in order, so if one before that is missing,
 * it has been lost. */
static void hear_of(struct queue_pair *qp, uint32_t psn)
{
    struct pacing *pacing = qp->pacing;

    pacing_settle(qp);
    if (requester_has_used(qp, psn - 1) && precedes(pacing->missing_psn, psn) &&
        has_packets_in_flight(qp) && !pacing->went_back && !qp->requester.rnr_wait)
        retry_from(qp, pacing->missing_psn);
    requester_transmit(qp);

    /* It was started when the peer seemed slower. */
    if (!qp->requester.rnr_wait && pacing->waiting > 2 * next_wait(qp))
        timer_stop(&qp->timer);
    if (has_packets_in_flight(qp))
        recovery_watch(qp);
    congestion_resume(qp->link->congestion);
}

void recovery_answered_paced(struct queue_pair *qp, struct verdict verdict)
{
    uint32_t psn = requester_widen(&qp->requester, verdict.psn);

    if (recovery_answered(qp, verdict))
        hear_of(qp, verdict.kind <= VERDICT_DUPLICATE ? psn + 1 : qp->pacing->missing_psn);
}

void recovery_responded(struct queue_pair *qp, uint32_t psn)
{
    uint32_t missing_psn = qp->pacing->missing_psn;

    hear_of(qp, missing_psn + ((psn - missing_psn) & PSN_MASK) + 1);
}

static void probe(struct queue_pair *qp)
{
    struct pacing *pacing = qp->pacing;

    if (!pacing->silences)
        pacing->silent_psn = pacing->next_psn;
    pacing->probing = true;
    pacing->silences++;
    pacing->waited += pacing->waiting;
    list_remove(&pacing->waiter.node);
    if (pacing->waited >= timeout_of(qp)) {
        pacing->waited = 0;
        retry_from(qp, pacing->missing_psn);
    } else if (qp->settings.timeout && qp->settings.retries && qp->link->congestion->round_trip) {
        figures_note(qp->transport, qp, TROUBLE_RETRY);
        requester_go_back(qp, pacing->missing_psn);
    }
    requester_transmit(qp);
}

static void expire_paced(struct queue_pair *qp)
{
    pacing_settle(qp);
    if (has_packets_in_flight(qp) && !qp->requester.progressed)
        probe(qp);
    if (has_packets_in_flight(qp))
        recovery_watch(qp);
    congestion_resume(qp->link->congestion);
}

static void expire_reliable(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    if (requester->progressed) {
        recovery_watch(qp);
    } else if (silence_means_loss(qp)) {
        retry_from(qp, requester_missing_psn(qp));
    } else if (requester->judged_serial == requester->sent_serial && awaits_response(qp)) {
        requester_go_back(qp, requester_missing_psn(qp));
        requester_transmit(qp);
    }
}

static void expire_unreliable(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    requester->retries_used = requester->progressed ? 0 : requester->retries_used + 1;
    if (requester->retries_used < STALL_STEPS) {
        start_timer(qp, STALL_STEP);
        return;
    }
    requester_give_up(qp);
    list_remove(&qp->waiter.node);
    requester_transmit(qp);
}

void recovery_expire(struct timer *timer)
{
    struct queue_pair *qp = container_of(timer, struct queue_pair, timer);
    struct requester *requester = &qp->requester;

    if (requester->rnr_wait) {
        requester->rnr_wait = false;
        /* These waits can follow each other for ever, and leave the timer no time to notice
         * that an earlier request's response is lost. */
        if (silence_means_loss(qp) && !requester->progressed && awaits_response(qp))
            requester_go_back(qp, requester_missing_psn(qp));
        requester_transmit(qp);
        if (awaits_response(qp) || (qp->pacing && has_packets_in_flight(qp)))
            recovery_watch(qp);
    } else if (requester->completed == requester->started) {
        requester->lost = false;
    } else if (qp->pacing) {
        expire_paced(qp);
    } else if (qp->service == PACKET_RC) {
        expire_reliable(qp);
    } else {
        expire_unreliable(qp);
    }
}
