#include "base/clock.h"
#include "link/congestion.h"
#include "transport/roles.h"

/* About what one system call can send. */
#define SHORT_TURN_BYTES (60U * 1024)
#define SHORT_TURN_PACKETS 60U
#define TURNS_IN_WINDOW 8

static void resume(struct link_waiter *waiter)
{
    requester_transmit(container_of(waiter, struct pacing, waiter)->qp);
}

void pacing_start(struct queue_pair *qp)
{
    uint32_t psn = qp->requester.fresh_psn;

    if (!qp->pacing)
        return;
    *qp->pacing = (struct pacing){
        .qp = qp, .missing_psn = psn, .next_psn = psn, .unsent_psn = psn, .timed_from = NEVER};
    link_waiter_init(&qp->pacing->waiter, resume);
}

static void set_charge(struct queue_pair *qp, uint32_t charge)
{
    qp->link->congestion->in_flight += charge - qp->pacing->charge;
    qp->pacing->charge = charge;
}

static void update_charge(struct queue_pair *qp)
{
    set_charge(qp, qp->pacing->probing ? 0 : qp->pacing->next_psn - qp->pacing->missing_psn);
}

void pacing_stop(struct queue_pair *qp)
{
    if (!qp->pacing)
        return;
    list_remove(&qp->pacing->waiter.node);
    set_charge(qp, 0);
    congestion_resume_soon(qp->link->congestion, transport_now(qp->transport));
}

static void note_progress(struct queue_pair *qp, uint32_t missing_psn)
{
    struct congestion *congestion = qp->link->congestion;
    struct pacing *pacing = qp->pacing;

    if (pacing->timed_from != NEVER && precedes(pacing->timed_psn, missing_psn)) {
        congestion_note_round_trip(congestion, transport_now(qp->transport) - pacing->timed_from);
        pacing->timed_from = NEVER;
    }
    congestion_note_delivery(congestion, missing_psn - pacing->missing_psn);
    pacing->missing_psn = missing_psn;
    /* We went back for what had only been delayed. After a silence, the rest is likely to come too;
     * if not, what follows it will show the gap. */
    if (precedes(pacing->next_psn, missing_psn))
        requester_go_back(qp, pacing->silences && precedes(missing_psn, pacing->silent_psn)
                                  ? pacing->silent_psn
                                  : missing_psn);
    else if (pacing->silences)
        congestion_note_loss(congestion, transport_now(qp->transport));
    pacing->probing = pacing->went_back = false;
    pacing->silences = 0;
    pacing->waited = 0;
}

void pacing_settle(struct queue_pair *qp)
{
    uint32_t missing_psn = requester_missing_psn(qp);

    if (precedes(qp->pacing->missing_psn, missing_psn))
        note_progress(qp, missing_psn);
    update_charge(qp);
}

/* Each piece of a read counts against the limit that the responder has agreed to. */
static bool may_fetch(const struct queue_pair *qp)
{
    const struct pacing *pacing = qp->pacing;
    uint32_t limit = qp->settings.max_fetches_out;

    return precedes(pacing->next_psn, pacing->unsent_psn) || pacing->fetches_sent < limit ||
           pacing->fetch_ends[(pacing->fetches_sent - limit) % MAX_FETCHES] - pacing->missing_psn -
                   1 >=
               pacing->unsent_psn - pacing->missing_psn;
}

/* Each turn costs the peer a system call, for its acknowledgement. */
static uint32_t longest_turn(const struct queue_pair *qp)
{
    uint32_t unit = min_u32(SHORT_TURN_BYTES >> qp->settings.mtu_log2, SHORT_TURN_PACKETS);

    return unit * max_u32(qp->link->congestion->window / TURNS_IN_WINDOW / unit, 1);
}

bool pacing_admits(struct queue_pair *qp, const struct send_request *request)
{
    struct pacing *pacing = qp->pacing;

    if (is_fetch(request->op) && !may_fetch(qp))
        return false;
    /* A turn that the link cut short has yet to ask for an answer. */
    if (pacing->probing && !pacing->turn)
        return pacing->next_psn == pacing->missing_psn;
    if (!pacing->turn && !list_linked(&pacing->waiter.node))
        pacing->turn =
            congestion_take_turn(qp->link->congestion, &pacing->waiter, longest_turn(qp));
    return pacing->turn;
}

bool pacing_needs_answer(const struct queue_pair *qp)
{
    return qp->pacing->turn <= 1;
}

void pacing_note_sent(struct queue_pair *qp, const struct send_request *request, uint32_t packets)
{
    struct pacing *pacing = qp->pacing;
    bool all_sent = qp->requester.next == qp->send_queue.posted;

    pacing->turn = all_sent ? 0 : pacing->turn - min_u32(pacing->turn, packets);
    pacing->next_psn += packets;
    update_charge(qp);
    if (!precedes(pacing->unsent_psn, pacing->next_psn))
        return;

    pacing->unsent_psn = pacing->next_psn;
    if (is_fetch(request->op))
        pacing->fetch_ends[pacing->fetches_sent++ % MAX_FETCHES] = pacing->next_psn;
    /* The answer to a packet that has gone twice would say nothing of the round trip. */
    if (pacing->timed_from == NEVER && !pacing->turn) {
        pacing->timed_psn = pacing->next_psn - 1;
        pacing->timed_from = transport_now(qp->transport);
    }
}

void pacing_go_back(struct queue_pair *qp, uint32_t psn)
{
    struct pacing *pacing = qp->pacing;

    pacing->next_psn = psn;
    pacing->turn = 0;
    pacing->timed_from = NEVER;
    pacing->went_back = true;
}
