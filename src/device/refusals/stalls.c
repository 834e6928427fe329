#include "device/refusals/stalls.h"

#include "base/clock.h"
#include "device/qp/qp.h"
#include "device/refusals/refusal.h"

/* Two looks, since a completion may have come just before one. */
#define LOOK_INTERVAL (SECOND / 2)
#define STRIKES 2
/* A program that posts again and again and never polls is told after so many refusals, if they have
 * also taken this long: another thread may be about to poll. */
#define STUBBORN_REFUSALS 100
#define STUBBORN_TIME (SECOND / 4)

#define for_each_stall(each, context)                                                              \
    for (struct stall * (each) = (context)->stalls; (each) < (context)->stalls + STALLS; (each)++)

/* NULL for a receive queue. */
static const struct qp *sender_of(const struct stall *stall)
{
    const struct qp *qp = (const struct qp *)stall->object;

    return stall->object->kind == OBJECT_QP && stall->queue == &qp->transport.send_queue ? qp
                                                                                         : nullptr;
}

static uint32_t progress_of(const struct stall *stall)
{
    const struct work_queue *queue = stall->queue;

    return queue->posted + queue->retired + queue->depth +
           (stall->lacks_pool ? stall->object->context->dca.figures.detaches : 0);
}

static bool is_over(const struct stall *stall)
{
    return !stall->object || stall->progress != progress_of(stall);
}

/* NULL for an SRQ. */
static const struct cq *cq_for(const struct stall *stall)
{
    const struct queue_pair *qp = &((const struct qp *)stall->object)->transport;

    if (stall->object->kind == OBJECT_SRQ)
        return nullptr;
    return cq_behind(sender_of(stall) ? qp->send_completions : qp->recv_completions);
}

static unsigned count_polls(const struct stall *stall)
{
    return stall->object->context->lane.polls + (cq_for(stall) ? cq_for(stall)->misses : 0);
}

static bool has_polled(const struct stall *stall)
{
    return stall->polls != count_polls(stall);
}

static bool has_completions(const struct stall *stall)
{
    const struct qp *sender = sender_of(stall);

    if (!sender)
        return container_of(stall->queue, struct recv_queue, work)->claimed !=
               stall->queue->retired;

    const struct completion_queue *cq = sender->transport.send_completions;
    for (uint32_t i = 0; i < completions_waiting(cq); i++)
        if (completions_at(cq, i)->queue == stall->queue)
            return true;
    return false;
}

/* Whether the queue holds requests, and none will have a completion. */
static bool is_all_unsignaled(const struct stall *stall)
{
    const struct qp *sender = sender_of(stall);
    const struct work_queue *queue = stall->queue;

    if (!sender || !work_queue_held(queue) ||
        ((sender->forced_flags | sender->rules.flag_value) & WORK_SIGNALED) ||
        sender->transport.requester.reported != queue->retired)
        return false;
    for (uint32_t i = queue->retired; i != queue->posted; i++) {
        const struct send_request *request = work_queue_at(queue, i);

        if ((request->flags & WORK_SIGNALED) || request->fault)
            return false;
    }
    return true;
}

static const char *limit_of(const struct stall *stall)
{
    if (stall->object->kind != OBJECT_QP)
        return "max_wr";
    return sender_of(stall) ? "max_send_wr" : "max_recv_wr";
}

static struct phrase describe(const struct stall *stall)
{
    const struct dca_figures *pool = &stall->object->context->dca.figures;
    const struct qp *sender = sender_of(stall);
    uint32_t depth = stall->queue->depth;

    if (stall->lacks_pool)
        return phrase("its queues need %ju B, and other QPs hold %ju B of the DCA pool's %ju; poll "
                      "their completions, or raise dca_max_size",
                      (uintmax_t)((const struct qp *)stall->object)->loan.size,
                      (uintmax_t)pool->used, (uintmax_t)pool->size);
    if (is_all_unsignaled(stall))
        return phrase(
            "the send queue is full (max_send_wr %u) and nothing in it is signaled, so it "
            "never drains; set IBV_SEND_SIGNALED at least once in %u requests, and poll",
            depth, depth);
    if (sender)
        return phrase("the send queue is full (max_send_wr %u) and nothing was polled; a slot "
                      "returns only when its completion is polled from %s",
                      depth, name_of_object(&cq_for(stall)->object).text);
    if (has_completions(stall))
        return phrase("the receive queue is full (%s %u) and nothing was polled; a slot returns "
                      "only when its completion is polled",
                      limit_of(stall), depth);
    return phrase("the receive queue is full (%s %u) of receives that no message has used; post "
                  "fewer, or ask for more at its creation",
                  limit_of(stall), depth);
}

static void tell(struct stall *stall)
{
    if (!stall->told)
        refuse_on(-ENOMEM, stall->object, stall->verb, describe(stall));
    stall->told = true;
}

static void release(struct stall *stall)
{
    if (stall->object)
        timer_stop(&stall->timer);
    stall->object = nullptr;
}

/* Whether the program waits as it should, for completions that are slow to come. */
static bool is_waiting(const struct stall *stall)
{
    const struct qp *sender = sender_of(stall);

    return (has_polled(stall) || (sender && sender->transport.send_completions->arming)) &&
           !has_completions(stall) && !is_all_unsignaled(stall);
}

static void look_later(struct stall *stall)
{
    timer_start(&stall->object->context->lane.transport.timers, &stall->timer, clock_now(),
                LOOK_INTERVAL);
}

static void look(struct timer *timer)
{
    struct stall *stall = container_of(timer, struct stall, timer);

    if (is_over(stall) || is_waiting(stall)) {
        release(stall);
        return;
    }
    /* A program that has filled a receive queue may have long to wait for its peer. */
    if (!sender_of(stall) && !has_completions(stall))
        return;
    if (++stall->strikes < STRIKES)
        look_later(stall);
    else
        tell(stall);
}

/* The queue's record, or else one that is no longer needed, or else NULL. */
static struct stall *find(struct context *context, const struct work_queue *queue)
{
    struct stall *spare = nullptr;

    for_each_stall (stall, context) {
        if (is_over(stall))
            release(stall);
        if (stall->object && stall->queue == queue)
            return stall;
        if (!stall->object || (!spare && stall->told))
            spare = stall;
    }
    if (spare)
        release(spare);
    return spare;
}

static void count_refusal(struct stall *stall)
{
    if (!stall->refusals || has_polled(stall)) {
        stall->polls = count_polls(stall);
        stall->refusals = 0;
        stall->refused_since = clock_now();
    }
    if (++stall->refusals >= STUBBORN_REFUSALS &&
        clock_now() - stall->refused_since >= STUBBORN_TIME)
        tell(stall);
}

void stall_note(struct object *object, const char *verb, const struct work_queue *queue,
                bool lacks_pool, uint32_t staged)
{
    struct stall fresh = {object, queue, verb, lacks_pool};

    if (staged >= queue->depth && !lacks_pool) {
        refuse_on(-ENOMEM, object, verb,
                  phrase("%s is %u, too few for this %s; ask for more at its creation",
                         limit_of(&fresh), queue->depth, staged ? "batch" : "request"));
        return;
    }
    if (work_queue_held(queue) + staged < queue->depth && !lacks_pool)
        return; /* another thread has polled since */
    if (work_queue_held(queue) == queue->depth && is_all_unsignaled(&fresh)) {
        tell(&fresh);
        return;
    }

    struct stall *stall = find(object->context, queue);
    if (!stall)
        return;
    if (!stall->object) {
        *stall = fresh;
        stall->progress = progress_of(stall);
        timer_init(&stall->timer, look);
        look_later(stall);
    }
    count_refusal(stall);
}

void stalls_conclude(struct context *context, const struct object *object)
{
    for_each_stall (stall, context) {
        if (object && stall->object != object)
            continue;
        if (!is_over(stall) && !is_waiting(stall))
            tell(stall);
        release(stall);
    }
}

void stalls_forget(struct context *context)
{
    for_each_stall (stall, context)
        release(stall);
}
