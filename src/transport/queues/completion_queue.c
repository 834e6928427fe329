#include "transport/queues/completion_queue.h"

bool completions_announce(struct completion_queue *queue)
{
    uint32_t count = completions_waiting(queue);

    for (uint32_t i = count; i-- && completions_at(queue, i)->wakes != UNARMED;) {
        if (completions_at(queue, i)->wakes <= queue->arming) {
            completions_at(queue, count - 1)->wakes = UNARMED;
            return true;
        }
    }
    return false;
}

static void purge(struct completion_queue *queue, uint32_t qpn, const struct work_queue *work)
{
    uint32_t count = completions_waiting(queue);
    uint32_t kept = 0;

    for (uint32_t i = 0; i < count; i++) {
        const struct completion *entry = completions_at(queue, i);

        if (work ? entry->queue == work : entry->qpn == qpn)
            work_queue_retire(entry->queue, entry->retires);
        else
            *completions_at(queue, kept++) = *entry;
    }
    atomic_store_explicit(&queue->count, kept, memory_order_relaxed);
}

void completions_purge(struct completion_queue *queue, uint32_t qpn)
{
    purge(queue, qpn, nullptr);
}

void completions_purge_queue(struct completion_queue *queue, const struct work_queue *work)
{
    purge(queue, 0, work);
}

struct completion *completions_move(struct completion_queue *queue, struct completion *entries,
                                    uint32_t mask)
{
    struct completion *old = queue->entries;

    for (uint32_t i = 0; i < completions_waiting(queue); i++)
        entries[i] = *completions_at(queue, i);
    queue->entries = entries;
    queue->mask = mask;
    queue->first = 0;
    return old;
}
