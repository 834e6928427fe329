#include "device/objects/cq.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/explain.h"
#include "base/system.h"

int channel_create(struct context *context, struct channel **created)
{
    struct channel *channel = object_create(context, OBJECT_CHANNEL, sizeof(*channel), nullptr);

    if (!channel)
        return -ENOMEM;

    int error = event_queue_open(&channel->events);
    if (error) {
        free(channel);
        return error;
    }

    int fd = channel->events.fd;
    error = object_publish(&channel->object);
    if (error)
        close_if_open(fd);
    *created = channel;
    return error;
}

int channel_destroy(struct channel *channel)
{
    int fd = channel->events.fd;
    int error = object_destroy(&channel->object);

    if (!error)
        close_if_open(fd);
    return error;
}

int channel_take_event(struct channel *channel, void **owner)
{
    struct taken_event event;
    int error = event_queue_work_for(&channel->events, &channel->object.context->lane, &event);

    if (!error)
        *owner = event.owner;
    return error;
}

struct entries {
    struct completion *start;
    uint32_t mask;
    bool from_program;
};

static const struct pd *parent_of(const struct cq *cq)
{
    return (const struct pd *)cq->object.needs[1];
}

/* As on mlx5, the capacity is one less than a power of two. */
static int allocate(const struct cq *cq, uint32_t depth, struct entries *entries)
{
    if (!depth || depth > cq->object.context->limits->cq_depth)
        return -EINVAL;
    entries->mask = next_power_of_two(depth + 1) - 1;
    entries->start = pd_alloc_queue(parent_of(cq), USE_COMPLETION_QUEUE,
                                    (entries->mask + (size_t)1) * sizeof(*entries->start),
                                    &entries->from_program);
    return entries->start ? 0 : -ENOMEM;
}

static void free_cq(struct cq *cq)
{
    pd_free_queue(parent_of(cq), USE_COMPLETION_QUEUE, cq->queue.entries, cq->from_program);
    free(cq);
}

static void report_completions(struct cq *cq)
{
    cq->queue.arming = UNARMED;
    cq->moderation.held = 0;
    timer_stop(&cq->moderation.timer);
    if (cq->channel)
        event_raise(&cq->channel->events, &cq->completed);
}

static void end_moderation(struct timer *timer)
{
    report_completions(container_of(timer, struct cq, moderation.timer));
}

int cq_create(struct context *context, const struct cq_request *request, struct cq **created)
{
    struct cq *cq = *created = object_create(context, OBJECT_CQ, sizeof(*cq), request->owner);
    struct entries entries = {};

    if (!cq)
        return -ENOMEM;
    cq->object.needs[0] = (struct object *)request->channel;
    cq->object.needs[1] = (struct object *)request->parent;
    cq->lane = &context->lane;
    cq->channel = request->channel;
    timer_init(&cq->moderation.timer, end_moderation);
    event_init(&cq->completed, &cq->object, EVENT_COMPLETION);
    event_init(&cq->overrun, &cq->object, EVENT_CQ_ERROR);

    int error = request->vector < context->limits->completion_vectors
                    ? allocate(cq, request->depth, &entries)
                    : -EINVAL;
    cq->queue = (struct completion_queue){.entries = entries.start,
                                          .mask = entries.mask,
                                          .overwrites = request->overwrites,
                                          .stamps = request->stamps};
    cq->from_program = entries.from_program;
    if (!error) {
        HOLD_LANE(cq->lane);
        error = object_add(&cq->object);
    }
    if (error)
        free_cq(cq);
    return error;
}

int cq_resize(struct cq *cq, uint32_t depth)
{
    struct entries entries;
    int error = context_has_quirk(cq->object.context, QUIRK_FEW_VERBS)
                    ? -EOPNOTSUPP
                    : allocate(cq, depth, &entries);

    if (error)
        return error;
    lane_lock(cq->lane);
    lane_catch_up(cq->lane);
    if (completions_waiting(&cq->queue) > depth) {
        error = -EINVAL;
    } else {
        bool from_program = entries.from_program;

        entries.start = completions_move(&cq->queue, entries.start, entries.mask);
        entries.from_program = cq->from_program;
        cq->from_program = from_program;
    }
    lane_unlock(cq->lane);
    pd_free_queue(parent_of(cq), USE_COMPLETION_QUEUE, entries.start, entries.from_program);
    return error;
}

static int withdraw(struct cq *cq)
{
    HOLD_LANE(cq->lane);
    int error = object_remove(&cq->object);

    if (error)
        return error;
    timer_stop(&cq->moderation.timer);
    event_withdraw(&cq->object.context->async_events, &cq->overrun);
    if (cq->channel)
        event_withdraw(&cq->channel->events, &cq->completed);
    return 0;
}

static const char *acknowledgement_for(const struct cq *cq)
{
    if (!cq->channel)
        return "ibv_ack_async_event";
    return cq->queue.overrun ? "ibv_ack_cq_events, and ibv_ack_async_event for IBV_EVENT_CQ_ERR,"
                             : "ibv_ack_cq_events";
}

int cq_destroy(struct cq *cq)
{
    int error = withdraw(cq);

    if (error)
        return error;
    events_await_acknowledgement(&cq->object, "ibv_destroy_cq", acknowledgement_for(cq));
    free_cq(cq);
    return 0;
}

void cq_moderate(struct cq *cq, uint32_t count, uint64_t period)
{
    HOLD_LANE(cq->lane);

    cq->moderation.count = count;
    cq->moderation.period = period;
}

void cq_arm(struct cq *cq, enum arming arming)
{
    HOLD_LANE(cq->lane);

    if (arming > cq->queue.arming)
        cq->queue.arming = arming;
    /* As on mlx5. UCX sleeps without polling once more. */
    if (completions_announce(&cq->queue))
        cq_on_armed_completion(&cq->queue);
    if (cq->channel)
        lane_expect_sleep(cq->lane);
}

void cq_on_armed_completion(struct completion_queue *queue)
{
    struct cq *cq = cq_behind(queue);
    struct moderation *moderation = &cq->moderation;

    if (!moderation->period || ++moderation->held >= moderation->count) {
        report_completions(cq);
        return;
    }
    queue->arming = ARMED_FOR_ANY;
    if (!timer_running(&moderation->timer))
        timer_start(&cq->lane->transport.timers, &moderation->timer, clock_now(),
                    moderation->period);
}

void cq_on_overrun(struct completion_queue *queue)
{
    struct cq *cq = cq_behind(queue);

    explain(
        "CQ %#x: overrun: %u completions were waiting to be polled, which is all that it holds, "
        "and now it and its QPs are unusable; create it with a larger cqe, or poll it sooner",
        cq->object.handle, queue->mask);
    event_raise(&cq->object.context->async_events, &cq->overrun);
}
