/* A CQ is too small once more completions are due to it than it holds: those that wait in it,
 * signaled sends in progress, and posted receives. The queues' sizes prove nothing, since programs
 * rightly leave most sends unsignaled, and most of a queue empty.
 *
 * Counting takes a walk over the context, so it is done only when a cheap bound is exceeded. */
#include "abi/check/parts.h"

struct due {
    uint64_t waiting;
    uint64_t sends;
    uint64_t receives;
};

void capacity_adopt(struct qp *qp)
{
    const struct queue_pair *transport = &qp->transport;

    if (!qp_shares_recv_queue(transport))
        return;

    HOLD_LANE(qp->lane);
    struct srq *srq = container_of(transport->recv_queue, struct srq, queue);
    struct cq *cq = cq_behind(transport->recv_completions);
    struct record *record = record_of_object(&srq->object);

    record->cq = srq->object.users == 1 || record->cq == cq ? cq : nullptr;
    if (srq->object.users == 1)
        record_of_object(&cq->object)->due.bound += recv_queue_available(&srq->queue);
}

struct cq *capacity_cq_of(const struct srq *srq)
{
    if (srq->cq)
        return srq->cq;
    return srq->object.users ? record_of_object(&srq->object)->cq : nullptr;
}

static uint32_t signaled_in_progress(const struct queue_pair *qp)
{
    uint32_t count = qp->srd ? qp->srd->active : 0;

    for (uint32_t i = qp->srd ? qp->requester.next : qp->requester.completed;
         i != qp->send_queue.posted; i++) {
        const struct send_request *request = work_queue_at(&qp->send_queue, i);

        count += (request->flags & (WORK_SIGNALED | WORK_INTERNAL)) == WORK_SIGNALED;
    }
    return count;
}

static struct due count_due(const struct cq *cq)
{
    struct due due = {.waiting = completions_waiting(&cq->queue)};

    for_each_object (object, &cq->object.context->objects) {
        if (object->kind == OBJECT_SRQ && capacity_cq_of((struct srq *)object) == cq)
            due.receives += recv_queue_available(&((struct srq *)object)->queue);
        if (object->kind != OBJECT_QP && object->kind != OBJECT_WQ)
            continue;

        const struct queue_pair *qp = &((struct qp *)object)->transport;
        if (qp->send_completions == &cq->queue)
            due.sends += signaled_in_progress(qp);
        if (qp->recv_completions == &cq->queue)
            due.receives += recv_queue_available(&qp->own_recv_queue) + qp->responder.has_receive;
    }
    return due;
}

void capacity_add(struct cq *cq, uint32_t completions, struct site *posted)
{
    struct record *record = cq ? record_of_object(&cq->object) : nullptr;

    if (!cq || cq->queue.overwrites || record->due.reported ||
        (record->due.bound += completions) <= cq->queue.mask)
        return;

    struct due due = count_due(cq);
    uint64_t total = due.waiting + due.sends + due.receives;

    record->due.bound = (int64_t)total;
    record->due.reported = total > cq->queue.mask;
    if (record->due.reported)
        report(
            FAULT_SMALL_CQ, WITNESSES({"created", record->created.site}, {"posted", posted}),
            "it holds %u completions, and %ju are due to it (%ju not yet polled, %ju of signaled "
            "sends, %ju of receives); make it larger, or keep less work outstanding",
            cq->queue.mask, (uintmax_t)total, (uintmax_t)due.waiting, (uintmax_t)due.sends,
            (uintmax_t)due.receives);
}

/* A failure may be of a request that was not signaled, and so not in the bound. */
void capacity_note_polled(struct ibv_cq *cq, uint32_t successes)
{
    record_of(cq)->due.bound -= successes;
}

/* What the count cannot foresee: a flush of unsignaled sends, or an SRQ that feeds several CQs. */
void capacity_note_overrun(struct ibv_cq *cq)
{
    struct record *record = record_of(cq);

    if (!atomic_exchange(&record->due.reported, true))
        report(FAULT_SMALL_CQ,
               WITNESSES({"created", record->created.site}, {"polled", call_in_progress().site}),
               "it holds %d completions, and has overrun; leave room for every receive of its "
               "SRQs, and for unsignaled sends, which complete when they are flushed",
               cq->cqe);
}
