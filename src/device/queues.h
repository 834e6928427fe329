/* The memory of work queues, and adding to a receive queue. */
#pragma once

#include <errno.h>

#include "device/pd.h"

int work_queue_init(struct work_queue *queue, uint32_t depth, size_t stride);
void work_queue_destroy(struct work_queue *queue);

int recv_queue_init(struct recv_queue *queue, const struct pd *pd, uint32_t depth, uint32_t sges);

/* `from` has the layout of struct sge, under another type. Returns the sum of the lengths. Field
 * by field, since the program has just stored them so, and a wider load would have to wait. */
static ALWAYS_INLINE uint64_t sges_copy(struct sge *to, const void *from, uint32_t count)
{
    const struct __attribute__((may_alias)) {
        uint64_t address;
        uint32_t length;
        uint32_t lkey;
    } *sges = from;
    uint64_t length = 0;

    for (uint32_t i = 0; i < count; i++) {
        to[i].address = sges[i].address;
        length += to[i].length = sges[i].length;
        to[i].lkey = sges[i].lkey;
    }
    return length;
}

/* The rest need the lane's lock. */

/* A message that came while the queue was empty must not find what is posted after it. */
static ALWAYS_INLINE void recv_queue_prepare(struct recv_queue *queue, struct lane *lane)
{
    if (unlikely(!recv_queue_available(queue)))
        lane_catch_up(lane);
}

static ALWAYS_INLINE int recv_queue_post(struct recv_queue *queue, uint64_t id, const void *sges,
                                         uint32_t sge_count)
{
    struct work_queue *work = &queue->work;

    if (unlikely(work_queue_held(work) >= work->depth))
        return -ENOMEM;
    if (unlikely(sge_count > queue->max_sges))
        return -EINVAL;

    struct recv_request *request = work_queue_at(work, work->posted++);
    uint64_t length = sges_copy(request->sges, sges, sge_count);
    request->id = id;
    request->length = (uint32_t)min_u64(length, UINT32_MAX);
    request->sge_count = sge_count;
    return 0;
}
