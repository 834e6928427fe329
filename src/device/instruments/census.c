#include "device/instruments/census.h"

#include <errno.h>

#include "base/clock.h"
#include "device/qp/qp.h"
#include "transport/pacing.h"

/* Regions and the like are passed over, and that takes time too. */
#define OBJECTS_PER_PAGE (8 * CENSUS_QPS)

static struct fill fill_of(const struct completion_queue *queue)
{
    return queue ? (struct fill){completions_waiting(queue), queue->mask} : (struct fill){};
}

static uint16_t flags_of(const struct qp *qp)
{
    const struct queue_pair *pair = &qp->transport;
    bool connected =
        (qp->kind->attributes & QP_DEST_QPN) && pair->state >= QP_RTR && pair->settings.dest_qpn;
    bool awaits_room = list_linked(&pair->waiter.node) ||
                       (pair->pacing && list_linked(&pair->pacing->waiter.node));

    return (connected ? CENSUS_CONNECTED : 0) |
           (connected && qp_is_remote(pair) ? CENSUS_REMOTE : 0) |
           (qp_shares_recv_queue(pair) ? CENSUS_SHARED_RECEIVES : 0) |
           (qp->loan.size ? CENSUS_DCA : 0) | (qp->loan.buffer ? CENSUS_ATTACHED : 0) |
           (pair->responder.granted ? CENSUS_GRANTED : 0) |
           (pair->requester.rnr_wait ? CENSUS_AWAITS_RECEIVE : 0) |
           (awaits_room ? CENSUS_AWAITS_ROOM : 0);
}

static struct qp_census describe_qp(const struct qp *qp)
{
    const struct queue_pair *pair = &qp->transport;
    const struct recv_queue *receives = pair->recv_queue;

    return (struct qp_census){
        .identity = pair->identity,
        .number = pair->number,
        .peer_number = pair->settings.dest_qpn,
        .type = qp->kind->type,
        .state = pair->state,
        .flags = flags_of(qp),
        .peer_address = qp->attributes.path.destination,
        .sends = {work_queue_held(&pair->send_queue), pair->send_queue.depth},
        .receives = {recv_queue_available(receives), receives->work.depth},
        .send_completions = fill_of(pair->send_completions),
        .recv_completions = fill_of(pair->recv_completions),
        .sent = pair->sent,
        .received = pair->received,
        .troubles = figures_troubles(pair),
    };
}

static struct context_census describe_context(const struct context *context)
{
    const struct figures *figures = &context->lane.transport.figures;
    struct context_census census = {
        .device_index = context->device->index,
        .model_index = context->device->model - models,
        .former_sent = figures->former_sent,
        .former_received = figures->former_received,
        .troubles = figures->troubles,
        .pool_limits = context->dca.limits,
        .pool = context->dca.figures,
    };

    memcpy(census.program, program_invocation_short_name,
           strnlen(program_invocation_short_name, sizeof(census.program) - 1));
    return census;
}

static void answer(void *owner, void *page)
{
    const struct context *context = owner;
    const struct object_table *objects = &context->objects;
    struct census *census = page;
    uint32_t index = census->cursor;
    uint32_t end = min_u64(objects->used, index + OBJECTS_PER_PAGE);
    uint32_t count = 0;

    for (; index < end && count < CENSUS_QPS; index++) {
        const struct object *object = objects->slots[index].object;

        if (object && (object->kind == OBJECT_QP || object->kind == OBJECT_WQ) &&
            !((const struct qp *)object)->retired)
            census->qps[count++] = describe_qp((const struct qp *)object);
    }
    census->cursor = index < objects->used ? index : 0;
    census->count = count;
    census->context = describe_context(context);
    census->taken_at = clock_now();
}

void census_start(struct context *context)
{
    local_link_take_orders(context->lane.transport.link, ORDER_CENSUS, answer, context);
}
