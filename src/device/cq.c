#include "device/cq.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/system.h"

int channel_create(struct context *context, struct channel **created)
{
    struct channel *channel = object_create(context, OBJECT_CHANNEL, sizeof(*channel), NULL);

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

int channel_take_event(struct channel *channel, struct cq **cq)
{
    struct lane *lane = &channel->object.context->lane;
    struct event_queue *queue = &channel->events;
    struct event event;

    lane_lock(lane);
    /* Doing the work here spares waking the lane's thread, which would then have to wake us. */
    if (list_empty(&queue->events) && !(fcntl(queue->fd, F_GETFL) & O_NONBLOCK))
        lane_spin_until(lane, &queue->events);
    lane_unlock(lane);

    int error = event_queue_take(queue, lane, &event);
    if (!error)
        *cq = (struct cq *)event.object;
    return error;
}

/* As on mlx5, the capacity is one less than a power of two. */
static int allocate_entries(const struct context *context, uint32_t depth,
                            struct completion **entries, uint32_t *mask)
{
    if (!depth || depth > context->limits->cq_depth)
        return -EINVAL;
    *mask = next_power_of_two(depth + 1) - 1;
    *entries = malloc((*mask + (size_t)1) * sizeof(**entries));
    return *entries ? 0 : -ENOMEM;
}

int cq_create(struct context *context, const struct cq_request *request, struct cq **created)
{
    struct completion_queue queue = {.overwrites = request->overwrites};

    if (request->vector >= context->limits->completion_vectors)
        return -EINVAL;

    int error = allocate_entries(context, request->depth, &queue.entries, &queue.mask);
    if (error)
        return error;

    struct cq *cq = *created = object_create(context, OBJECT_CQ, sizeof(*cq), request->owner);
    if (cq) {
        cq->object.needs[0] = (struct object *)request->channel;
        cq->lane = &context->lane;
        cq->queue = queue;
        cq->channel = request->channel;
        event_init(&cq->completed, &cq->object, EVENT_COMPLETION);
        event_init(&cq->overrun, &cq->object, EVENT_CQ_ERROR);
    }
    error = cq ? object_publish(&cq->object) : -ENOMEM;
    if (error)
        free(queue.entries);
    return error;
}

int cq_resize(struct cq *cq, uint32_t depth)
{
    struct completion *entries;
    uint32_t mask;
    int error = allocate_entries(cq->object.context, depth, &entries, &mask);

    if (error)
        return error;
    lane_lock(cq->lane);
    lane_catch_up(cq->lane);
    if (completions_waiting(&cq->queue) > depth)
        error = -EINVAL;
    else
        entries = completions_move(&cq->queue, entries, mask);
    lane_unlock(cq->lane);
    free(entries);
    return error;
}

static int withdraw(struct cq *cq)
{
    HOLD_LANE(cq->lane);
    int error = object_remove(&cq->object);

    if (error)
        return error;
    event_withdraw(&cq->object.context->async_events, &cq->overrun);
    if (cq->channel)
        event_withdraw(&cq->channel->events, &cq->completed);
    return 0;
}

int cq_destroy(struct cq *cq)
{
    int error = withdraw(cq);

    if (error)
        return error;
    events_await_acknowledgement(&cq->object);
    free(cq->queue.entries);
    free(cq);
    return 0;
}

void cq_arm(struct cq *cq, enum arming arming)
{
    HOLD_LANE(cq->lane);

    if (arming > cq->queue.arming)
        cq->queue.arming = arming;
    if (cq->channel)
        lane_expect_sleep(cq->lane);
}

void cq_on_armed_completion(struct completion_queue *queue)
{
    struct cq *cq = container_of(queue, struct cq, queue);

    if (cq->channel)
        event_raise(&cq->channel->events, &cq->completed);
}

void cq_on_overrun(struct completion_queue *queue)
{
    struct cq *cq = container_of(queue, struct cq, queue);

    event_raise(&cq->object.context->async_events, &cq->overrun);
}
