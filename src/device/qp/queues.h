/* The memory of work queues, and adding to a receive queue. */
#pragma once

#include <errno.h>

#include "device/objects/pd.h"
#include "device/refusals/posts.h"

/* The memory comes from the domain's allocator, if it has one. */
int work_queue_init(struct work_queue *queue, const struct pd *pd, enum queue_use use,
                    uint32_t depth, size_t stride);
void work_queue_destroy(struct work_queue *queue, const struct pd *pd, enum queue_use use);

int recv_queue_init(struct recv_queue *queue, const struct pd *pd, enum queue_use use,
                    uint32_t depth, uint32_t sges);

/* The rest need the lane's lock. */

/* A message that came while the queue was empty must not find what is posted after it. */
static ALWAYS_INLINE void recv_queue_prepare(struct recv_queue *queue, struct lane *lane)
{
    if (unlikely(!recv_queue_available(queue)))
        lane_catch_up_locally(lane);
}

static ALWAYS_INLINE post_fault recv_queue_post(struct recv_queue *queue, uint64_t id,
                                                const void *sges, uint32_t sge_count)
{
    struct work_queue *work = &queue->work;

    if (unlikely(work_queue_held(work) >= work->depth))
        return POST_RECV_FULL;
    if (unlikely(sge_count > queue->max_sges))
        return fault_of(POST_RECV_SGES, 0, sge_count);

    recv_request_fill(work_queue_at(work, work->posted++), id, sges, sge_count);
    return 0;
}
