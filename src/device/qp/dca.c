#include "device/qp/dca.h"

#include "base/pages.h"
#include "device/qp/qp.h"

#define DCA_PAGE 4096
#define FIRST_STEPS 512

/* At the start of a buffer that no QP has. */
struct idle_buffer {
    struct list node;
    uint64_t size;
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return value > UINT64_MAX - unit ? UINT64_MAX : (value + unit - 1) / unit * unit;
}

void dca_pool_init(struct dca_pool *pool, struct dca_limits limits)
{
    uint64_t unit = round_up(limits.unit, DCA_PAGE);

    *pool =
        (struct dca_pool){.limits = {unit, round_up(limits.min, unit), round_up(limits.max, unit)}};
    list_init(&pool->idle);
}

static void take_idle(struct dca_pool *pool, struct idle_buffer *buffer)
{
    list_remove(&buffer->node);
    pool->idle_bytes -= buffer->size;
}

/* The memory that we hold never exceeds the pool's size. */
static void trim(struct dca_pool *pool)
{
    while (pool->idle_bytes && pool->figures.used + pool->idle_bytes > pool->figures.size) {
        struct idle_buffer *coldest = container_of(pool->idle.previous, struct idle_buffer, node);

        take_idle(pool, coldest);
        pages_free(coldest, coldest->size);
    }
}

void dca_pool_destroy(struct dca_pool *pool)
{
    pool->figures.size = 0;
    trim(pool);
    pages_free(pool->steps, pool->step_capacity * sizeof(*pool->steps));
}

static bool make_room_for_step(struct dca_pool *pool)
{
    size_t capacity = pool->step_capacity ? 2 * pool->step_capacity : FIRST_STEPS;

    if (pool->step_count < pool->step_capacity)
        return true;

    uint64_t *steps =
        pages_grow(pool->steps, pool->step_capacity * sizeof(*steps), capacity * sizeof(*steps));
    if (!steps)
        return false;
    pool->steps = steps;
    pool->step_capacity = capacity;
    return true;
}

static bool grow(struct dca_pool *pool, uint64_t needed)
{
    if (pool->figures.size + needed >= pool->limits.max || !make_room_for_step(pool))
        return false;
    pool->figures.size += pool->steps[pool->step_count++] = round_up(needed, pool->limits.unit);
    pool->figures.grows++;
    return true;
}

static void shrink(struct dca_pool *pool)
{
    struct dca_figures *figures = &pool->figures;

    while (pool->step_count && pool->limits.min < pool->limits.max) {
        uint64_t smaller = figures->size - pool->steps[pool->step_count - 1];

        if (smaller < pool->limits.min || smaller < figures->used)
            break;
        figures->size = smaller;
        figures->shrinks++;
        pool->step_count--;
    }
    trim(pool);
}

static void *find_buffer(struct dca_pool *pool, uint64_t size)
{
    list_for_each (node, &pool->idle) {
        struct idle_buffer *buffer = container_of(node, struct idle_buffer, node);

        if (buffer->size == size) {
            take_idle(pool, buffer);
            return buffer;
        }
    }
    return pages_alloc(size);
}

static size_t bytes_of(const struct work_queue *queue)
{
    return queue->depth ? (queue->mask + (size_t)1) * queue->stride : 0;
}

uint64_t dca_buffer_size(const struct qp *qp)
{
    return round_up(bytes_of(&qp->transport.send_queue) +
                        bytes_of(&qp->transport.own_recv_queue.work),
                    DCA_PAGE);
}

int dca_attach(struct qp *qp)
{
    struct dca_pool *pool = &qp->object.context->dca;
    struct dca_figures *figures = &pool->figures;
    struct dca_loan *loan = &qp->loan;

    if (loan->buffer)
        return 0;
    if (figures->size - figures->used >= loan->size || grow(pool, loan->size))
        loan->buffer = find_buffer(pool, loan->size);
    if (!loan->buffer) {
        figures->refusals++;
        return -ENOMEM;
    }
    figures->used += loan->size;
    figures->attached++;
    figures->attaches++;
    trim(pool);
    qp->transport.send_queue.entries = loan->buffer;
    qp->transport.own_recv_queue.work.entries = loan->buffer + bytes_of(&qp->transport.send_queue);
    return 0;
}

void dca_settle(struct qp *qp)
{
    struct dca_pool *pool = &qp->object.context->dca;
    struct queue_pair *transport = &qp->transport;
    struct dca_loan *loan = &qp->loan;
    struct idle_buffer *buffer = (struct idle_buffer *)loan->buffer;

    if (!buffer || loan->pinned || work_queue_held(&transport->send_queue) ||
        (qp->capacity.recv_depth && transport->state != QP_RESET))
        return;
    loan->buffer = transport->send_queue.entries = transport->own_recv_queue.work.entries = nullptr;
    buffer->size = loan->size;
    list_insert_after(&pool->idle, &buffer->node);
    pool->idle_bytes += loan->size;
    pool->figures.used -= loan->size;
    pool->figures.attached--;
    pool->figures.detaches++;
    shrink(pool);
}
