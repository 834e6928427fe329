/* Completion queues, and the channels that report on them. */
#pragma once

#include <errno.h>
#include <sched.h>

#include "device/objects/pd.h"

struct channel {
    struct object object;
    struct event_queue events;
};

/* An event waits for `count` completions, or for `period` after the first. */
struct moderation {
    uint32_t count;
    uint32_t held;
    uint64_t period;
    struct timer timer;
};

struct cq {
    struct object object;
    struct lane *lane;
    struct completion_queue queue;
    atomic_uint misses; /* polls that found the lane locked */
    struct channel *channel;
    bool from_program; /* its entries are from the program's allocator */
    struct moderation moderation;
    struct event completed;
    struct event overrun;
    struct lock batch_lock; /* for the caller, between the steps of one poll; before the lane's */
};

struct cq_request {
    uint32_t depth;
    uint32_t vector;
    bool overwrites;
    bool stamps;
    struct channel *channel;
    struct pd *parent; /* or NULL */
    void *owner;
};

static inline struct cq *cq_behind(const struct completion_queue *queue)
{
    return container_of(queue, struct cq, queue);
}

int channel_create(struct context *context, struct channel **created);
int channel_destroy(struct channel *channel);
/* Blocks, and fails, as a read of the channel's descriptor does. Gives the CQ's owner. */
int channel_take_event(struct channel *channel, void **owner);

int cq_create(struct context *context, const struct cq_request *request, struct cq **created);
int cq_resize(struct cq *cq, uint32_t depth);
/* Waits until its events are acknowledged. */
int cq_destroy(struct cq *cq);
void cq_moderate(struct cq *cq, uint32_t count, uint64_t period);
void cq_arm(struct cq *cq, enum arming arming);

void cq_on_armed_completion(struct completion_queue *queue);
void cq_on_overrun(struct completion_queue *queue);

#define MISSES_PER_YIELD 1024

/* Returns how many completions are waiting, with the lane locked. Or returns 0, or -EOVERFLOW
 * after an overrun, without. */
static ALWAYS_INLINE int cq_begin_poll(struct cq *cq)
{
    struct lane *lane = cq->lane;

    if (completions_waiting(&cq->queue) ||
        unlikely(atomic_load_explicit(&cq->queue.overrun, memory_order_relaxed))) {
        lane_lock(lane);
    } else if (likely(lock_try(&lane->lock))) {
        lane_poll(lane);
    } else {
        /* The holder is doing our work too, unless it needs this processor. */
        unsigned misses = atomic_load_explicit(&cq->misses, memory_order_relaxed) + 1;

        atomic_store_explicit(&cq->misses, misses, memory_order_relaxed);
        if (misses % MISSES_PER_YIELD == 0)
            sched_yield();
        return 0;
    }

    int waiting = (int)completions_waiting(&cq->queue);
    if (waiting)
        return waiting;
    waiting = atomic_load_explicit(&cq->queue.overrun, memory_order_relaxed) ? -EOVERFLOW : 0;
    lane_unlock(lane);
    return waiting;
}
