#include "device/qp/queues.h"

int work_queue_init(struct work_queue *queue, const struct pd *pd, enum queue_use use,
                    uint32_t depth, size_t stride)
{
    uint32_t slots = next_power_of_two(depth);

    *queue = (struct work_queue){
        .stride = stride, .mask = slots - 1, .depth = depth, .pooled = use == USE_POOL};
    if (!depth || queue->pooled)
        return 0;
    queue->entries = pd_alloc_queue(pd, use, slots * stride, &queue->from_program);
    return queue->entries ? 0 : -ENOMEM;
}

void work_queue_destroy(struct work_queue *queue, const struct pd *pd, enum queue_use use)
{
    pd_free_queue(pd, use, queue->entries, queue->from_program);
}

int recv_queue_init(struct recv_queue *queue, const struct pd *pd, enum queue_use use,
                    uint32_t depth, uint32_t sges)
{
    *queue = (struct recv_queue){.max_sges = sges, .domain = pd->domain};
    return work_queue_init(&queue->work, pd, use, depth, recv_request_size(sges));
}
