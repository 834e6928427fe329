/* What a QP's states mean for its queues. */
#include "transport/instruments/injector.h"
#include "transport/receives.h"
#include "transport/roles.h"

size_t send_request_size(uint32_t service, uint32_t sges, uint32_t inline_bytes)
{
    size_t list = sges * sizeof(struct sge);
    size_t trailer = service == PACKET_UD ? sizeof(struct route) : sizeof(struct atomic_operands);

    return sizeof(struct send_request) + align_up(list > inline_bytes ? list : inline_bytes, 8) +
           trailer;
}

static void flush_receives(struct queue_pair *qp)
{
    while (qp->responder.has_receive ||
           (!qp_shares_recv_queue(qp) && recv_queue_available(qp->recv_queue)))
        receive_complete(qp, receive_claim(qp), STATUS_FLUSHED, false);
}

/* Responses still owed go out all the same, since on a wire they precede the failure. */
COLD void qp_fail(struct queue_pair *qp)
{
    if (qp->state == QP_ERROR)
        return;
    qp->state = QP_ERROR;
    shortcut_revoke(qp);
    completer_flush(qp);
    flush_receives(qp);
    xrc_give_back(qp);
    if (qp_shares_recv_queue(qp))
        qp_raise(qp, QP_EVENT_LAST_RECEIVE);
}

COLD void qp_overran(struct queue_pair *qp)
{
    if (qp->state != QP_ERROR) {
        figures_note(qp->transport, qp, TROUBLE_ERROR);
        qp_raise(qp, QP_EVENT_FATAL);
        qp_fail(qp);
    }
}

/* Searching a CQ takes time, so it is done only if there can be something to find. */
static void discard_requests(struct queue_pair *qp)
{
    struct work_queue *sends = &qp->send_queue;
    struct recv_queue *receives = qp->recv_queue;

    if (work_queue_held(sends) != sends->posted - qp->requester.reported)
        completions_purge(qp->send_completions, qp->number);
    work_queue_retire(sends, work_queue_held(sends));

    if (qp->responder.has_receive)
        work_queue_retire(&receives->work, receive_slots(qp));
    if (qp->matcher)
        tagged_discard(qp);
    if (qp->state != QP_RESET &&
        (qp->matcher || qp->srd ||
         work_queue_held(&receives->work) != recv_queue_available(receives)))
        completions_purge(qp->recv_completions, qp->number);
    if (!qp_shares_recv_queue(qp)) {
        receives->claimed = receives->work.posted;
        work_queue_retire(&receives->work, work_queue_held(&receives->work));
    }
}

static void return_to_host(struct queue_pair *qp)
{
    pacing_stop(qp);
    list_remove(&qp->waiter.node);
    if (qp->link && qp_is_remote(qp))
        qp->transport->network->disconnect(qp->link);
    qp->link = qp->transport->link;
    qp->pacing = nullptr;
}

void qp_follow_route(struct queue_pair *qp, const struct route *route)
{
    struct network *network = qp->transport->network;
    struct link_connection connection = {
        .route = *route,
        .qpn = qp->number,
        .dest_qpn = qp->settings.dest_qpn,
        .services = qp->marks,
        .mtu_log2 = qp->settings.mtu_log2,
    };

    return_to_host(qp);
    if (route->remote) {
        qp->link = network->connect(network, &connection);
        if (qp->service == PACKET_RC)
            qp->pacing = &qp->transport->pacings[qp->number % QP_TABLE_SIZE];
        pacing_start(qp);
    }
    answers_transmit(qp);
}

static void reset(struct queue_pair *qp)
{
    uint32_t posted = qp->send_queue.posted;

    timer_stop(&qp->timer);
    return_to_host(qp);
    if (qp->srd)
        srd_abandon(qp, false);
    discard_requests(qp);
    xrc_give_back(qp);
    qp->requester = (struct requester){
        .reported = posted,
        .completed = posted,
        .next = posted,
        .started = posted,
        .sent_serial = qp->transport->serial,
        .judged_serial = qp->transport->serial,
    };
    qp->responder = (struct responder){.receive = qp->responder.receive};
    qp->state = QP_RESET;
    figures_clear(qp);
}

/* No packet will bring the peer its last acknowledgements, and news of our leaving, which may come
 * another way, must not overtake them. */
static void take_leave(const struct queue_pair *qp)
{
    struct link *link = qp->link;

    if (link && link->neighbours)
        link->neighbours->acknowledge(link, qp->settings.dest_qpn);
}

void qp_enter_state(struct queue_pair *qp, enum qp_state state)
{
    /* Both were earned under the old settings. */
    shortcut_revoke(qp);
    qp->requester.confirmed = false;

    if (state == QP_RESET) {
        take_leave(qp);
        reset(qp);
    } else if (state == QP_ERROR) {
        take_leave(qp);
        qp->responder.owed = 0;
        qp_fail(qp);
    } else {
        if (state != qp->state)
            qp->requester.draining = state == QP_SQD;
        qp->state = state;
        completer_advance(qp);
    }
}

void qp_set_send_psn(struct queue_pair *qp, uint32_t psn)
{
    qp->requester.oldest_psn = psn;
    qp->requester.acked_psn = psn;
    qp->requester.fresh_psn = psn;
    pacing_stop(qp);
    pacing_start(qp);
}

void qp_sends_posted(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    if (unlikely(qp->transport->injector))
        injector_note_posted(qp);
    if (unlikely(qp->state >= QP_SQE)) {
        completer_flush(qp);
        return;
    }
    if (unlikely(qp->srd)) {
        srd_start_posted(qp);
        return;
    }
    if (qp->send_queue.posted - requester->completed <= 2 && requester->confirmed)
        shortcut_try(qp);
    requester_transmit_posted(qp);
}

void qp_receives_posted(struct queue_pair *qp)
{
    if (unlikely(qp->state == QP_ERROR))
        flush_receives(qp);
}
