#include "device/srq.h"

#include <stdlib.h>

static bool depth_is_legal(const struct context *context, uint32_t depth)
{
    return depth && depth <= context->limits->queue_depth;
}

int srq_create(struct pd *pd, uint32_t depth, uint32_t sges, void *owner, struct srq **created)
{
    struct context *context = pd->object.context;
    struct recv_queue queue;

    if (!depth_is_legal(context, depth) || sges > context->limits->sges)
        return -EINVAL;
    if (recv_queue_init(&queue, pd, depth, sges ? sges : 1))
        return -ENOMEM;

    struct srq *srq = *created = object_create(context, OBJECT_SRQ, sizeof(*srq), owner);
    if (srq) {
        srq->object.needs[0] = &pd->object;
        srq->queue = queue;
        event_init(&srq->limit_reached, &srq->object, EVENT_SRQ_LIMIT);
    }

    int error = srq ? object_publish(&srq->object) : -ENOMEM;
    if (error)
        work_queue_destroy(&queue.work);
    return error;
}

/* Leaves the old memory in `other`. */
static void move_requests(struct recv_queue *queue, struct work_queue *other)
{
    struct work_queue *work = &queue->work;
    uint8_t *old_entries = work->entries;

    for (uint32_t i = queue->claimed; i != work->posted; i++)
        memcpy(work_queue_at(other, i), work_queue_at(work, i), work->stride);
    work->entries = other->entries;
    work->mask = other->mask;
    work->depth = other->depth;
    other->entries = old_entries;
}

static int apply(struct srq *srq, struct work_queue *resized, const uint32_t *limit)
{
    struct recv_queue *queue = &srq->queue;
    HOLD_LANE(&srq->object.context->lane);
    uint32_t depth = resized ? resized->depth : queue->work.depth;

    lane_catch_up(held_lane);
    if (depth < work_queue_held(&queue->work) || depth < (limit ? *limit : queue->limit))
        return -EINVAL;
    if (resized)
        move_requests(queue, resized);
    if (limit)
        queue->limit = *limit;
    return 0;
}

int srq_modify(struct srq *srq, const struct srq_attributes *attributes, uint32_t mask)
{
    const uint32_t *limit = mask & SRQ_LIMIT ? &attributes->limit : NULL;
    struct work_queue resized;

    if (mask & ~(SRQ_DEPTH | SRQ_LIMIT))
        return -EINVAL;
    if (!(mask & SRQ_DEPTH))
        return apply(srq, NULL, limit);

    if (!depth_is_legal(srq->object.context, attributes->depth))
        return -EINVAL;
    if (work_queue_init(&resized, attributes->depth, srq->queue.work.stride))
        return -ENOMEM;

    int error = apply(srq, &resized, limit);
    work_queue_destroy(&resized);
    return error;
}

struct srq_attributes srq_query(struct srq *srq)
{
    HOLD_LANE(&srq->object.context->lane);

    return (struct srq_attributes){srq->queue.work.depth, srq->queue.max_sges, srq->queue.limit};
}

int srq_destroy(struct srq *srq)
{
    struct context *context = srq->object.context;

    lane_lock(&context->lane);
    int error = object_remove(&srq->object);
    if (!error)
        event_withdraw(&context->async_events, &srq->limit_reached);
    lane_unlock(&context->lane);
    if (error)
        return error;

    events_await_acknowledgement(&srq->object);
    work_queue_destroy(&srq->queue.work);
    free(srq);
    return 0;
}

void srq_on_limit(struct recv_queue *queue)
{
    struct srq *srq = container_of(queue, struct srq, queue);

    event_raise(&srq->object.context->async_events, &srq->limit_reached);
}
