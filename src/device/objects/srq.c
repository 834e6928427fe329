#include "device/objects/srq.h"

#include <stdlib.h>

#include "device/registry.h"

static bool depth_is_legal(const struct context *context, uint32_t depth)
{
    return depth && depth <= context->limits->recv_depth;
}

static const struct pd *domain_of(const struct srq *srq)
{
    return (const struct pd *)srq->object.needs[0];
}

static void free_srq(struct srq *srq)
{
    work_queue_destroy(&srq->queue.work, domain_of(srq), USE_SHARED_RECV_QUEUE);
    free(srq->tags);
    free(srq);
}

static int init_tags(struct srq *srq, const struct srq_request *request)
{
    if (!request->tags || request->tags > MAX_TAGS || !request->tag_commands ||
        request->tag_commands > MAX_TAG_COMMANDS)
        return -EINVAL;
    srq->tags = malloc(sizeof(*srq->tags) + request->tags * sizeof(struct tag_entry));
    if (!srq->tags)
        return -ENOMEM;
    tags_init(srq->tags, (struct tag_entry *)(srq->tags + 1), request->tags, request->tag_commands,
              &request->cq->queue);
    return 0;
}

static int add(struct srq *srq, const struct xrcd *xrcd)
{
    struct context *context = srq->object.context;
    HOLD_LANE(&context->lane);

    if (!xrcd)
        return object_add(&srq->object);

    int number = object_add_numbered(&srq->object);
    if (number < 0)
        return number;
    srq->target = (struct xrc_target){number, xrcd, &srq->queue, &srq->cq->queue};

    int error = transport_add_target(&context->lane.transport, &srq->target);
    if (error) {
        numbers_return(&context->numbers, number);
        object_remove(&srq->object);
    }
    return error;
}

int srq_create(const struct srq_request *request, struct srq **created)
{
    struct context *context = request->pd->object.context;

    if (!context->limits->objects[OBJECT_SRQ])
        return -EOPNOTSUPP;
    if (!depth_is_legal(context, request->depth) || request->sges > context->limits->recv_sges)
        return -EINVAL;

    struct srq *srq = *created = object_create(context, OBJECT_SRQ, sizeof(*srq), request->owner);
    if (!srq)
        return -ENOMEM;
    srq->object.needs[0] = &request->pd->object;
    srq->object.needs[1] = (struct object *)request->cq;
    srq->object.needs[2] = (struct object *)request->xrcd;
    srq->cq = request->cq;
    event_init(&srq->limit_reached, &srq->object, EVENT_SRQ_LIMIT);

    int error = recv_queue_init(&srq->queue, request->pd, USE_SHARED_RECV_QUEUE, request->depth,
                                request->sges + !request->sges);
    if (!error && request->cq)
        error = request->xrcd ? context_start(context) : init_tags(srq, request);
    if (!error)
        error = add(srq, request->xrcd);
    if (error)
        free_srq(srq);
    return error;
}

/* Leaves the old memory in `other`. */
static void move_requests(struct recv_queue *queue, struct work_queue *other)
{
    struct work_queue *work = &queue->work;
    uint8_t *old_entries = work->entries;
    bool was_from_program = work->from_program;

    for (uint32_t i = queue->claimed; i != work->posted; i++)
        memcpy(work_queue_at(other, i), work_queue_at(work, i), work->stride);
    work->entries = other->entries;
    work->mask = other->mask;
    work->depth = other->depth;
    work->from_program = other->from_program;
    other->entries = old_entries;
    other->from_program = was_from_program;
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
    const uint32_t *limit = mask & SRQ_LIMIT ? &attributes->limit : nullptr;
    struct work_queue resized;

    if (mask & ~(SRQ_DEPTH | SRQ_LIMIT))
        return -EINVAL;
    if (!(mask & SRQ_DEPTH))
        return apply(srq, nullptr, limit);

    if (!depth_is_legal(srq->object.context, attributes->depth))
        return -EINVAL;
    if (work_queue_init(&resized, domain_of(srq), USE_SHARED_RECV_QUEUE, attributes->depth,
                        srq->queue.work.stride))
        return -ENOMEM;

    int error = apply(srq, &resized, limit);
    work_queue_destroy(&resized, domain_of(srq), USE_SHARED_RECV_QUEUE);
    return error;
}

struct srq_attributes srq_query(struct srq *srq)
{
    HOLD_LANE(&srq->object.context->lane);

    return (struct srq_attributes){srq->queue.work.depth, srq->queue.max_sges, srq->queue.limit};
}

void srq_retire(struct srq *srq)
{
    struct context *context = srq->object.context;

    stalls_conclude(context, &srq->object);
    if (!srq->target.number)
        return;
    transport_remove_target(&context->lane.transport, &srq->target);
    numbers_return(&context->numbers, srq->target.number);
    srq->target.number = 0;
}

void srq_forget_completions(struct srq *srq)
{
    struct work_queue *receives = &srq->queue.work;
    struct tag_list *tags = srq->tags;

    work_queue_retire(receives, work_queue_held(receives) - recv_queue_available(&srq->queue));
    if (tags)
        work_queue_retire(&tags->commands, work_queue_held(&tags->commands) - tags->unreported);
}

static int withdraw(struct srq *srq)
{
    struct context *context = srq->object.context;
    HOLD_LANE(&context->lane);
    int error = object_remove(&srq->object);

    if (error)
        return error;
    lane_catch_up(&context->lane);
    srq_retire(srq);
    if (srq->tags)
        completions_purge_queue(&srq->cq->queue, &srq->tags->commands);
    event_withdraw(&context->async_events, &srq->limit_reached);
    return 0;
}

int srq_destroy(struct srq *srq)
{
    int error = withdraw(srq);

    if (error)
        return error;
    events_await_acknowledgement(&srq->object, "ibv_destroy_srq", "ibv_ack_async_event");
    free_srq(srq);
    return 0;
}

void srq_on_limit(struct recv_queue *queue)
{
    struct srq *srq = container_of(queue, struct srq, queue);

    event_raise(&srq->object.context->async_events, &srq->limit_reached);
}
