#include "device/queues.h"

#include <stdlib.h>

int work_queue_init(struct work_queue *queue, uint32_t depth, size_t stride)
{
    uint32_t slots = next_power_of_two(depth);

    *queue = (struct work_queue){.stride = stride, .mask = slots - 1, .depth = depth};
    queue->entries = malloc(slots * stride);
    return queue->entries ? 0 : -ENOMEM;
}

void work_queue_destroy(struct work_queue *queue)
{
    free(queue->entries);
}

int recv_queue_init(struct recv_queue *queue, const struct pd *pd, uint32_t depth, uint32_t sges)
{
    *queue = (struct recv_queue){.max_sges = sges, .domain = pd};
    return work_queue_init(&queue->work, depth, recv_request_size(sges));
}
