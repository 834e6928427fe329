#include "device/objects/steering.h"

#include <stdlib.h>

/* The bit of an Ethernet address's first byte that marks a group. */
#define MULTICAST_MAC_BIT 1

static void count_uses(struct indirection *table, int change)
{
    HOLD_LANE(&table->object.context->lane);

    for (uint32_t i = 0; i < table->size; i++)
        qp_behind(table->queues[i])->object.users += change;
}

int indirection_create(struct context *context, uint32_t size_log2,
                       struct qp *(*queue_at)(void *list, uint32_t index), void *list,
                       struct indirection **created)
{
    if (size_log2 > MAX_INDIRECTION_LOG2)
        return -EINVAL;

    size_t size = sizeof(struct indirection) + (sizeof(void *) << size_log2);
    struct indirection *table = *created =
        object_create(context, OBJECT_INDIRECTION, size, nullptr);
    if (!table)
        return -ENOMEM;
    for (; table->size < 1U << size_log2; table->size++) {
        struct qp *queue = queue_at(list, table->size);

        if (!queue || queue->object.context != context) {
            free(table);
            return -EINVAL;
        }
        table->queues[table->size] = &queue->transport;
    }

    int error = object_publish(&table->object);
    if (!error)
        count_uses(table, 1);
    return error;
}

int indirection_destroy(struct indirection *table)
{
    struct lane *lane = &table->object.context->lane;

    lane_lock(lane);
    int error = object_remove(&table->object);
    lane_unlock(lane);
    if (error)
        return error;
    count_uses(table, -1);
    free(table);
    return 0;
}

static int add(struct flow *flow)
{
    HOLD_LANE(&flow->object.context->lane);

    lane_catch_up(held_lane);

    int error = object_add(&flow->object);
    if (!error && (error = frames_add_rule(&held_lane->transport, &flow->rule)))
        object_remove(&flow->object);
    return error;
}

int flow_create(struct qp *qp, enum flow_kind kind, uint16_t priority,
                const struct steering_rule *rule, struct flow **created)
{
    /* Some adapters steer to UD QPs too. None does to a connected one. */
    if (qp->kind->service == PACKET_UD)
        return -EOPNOTSUPP;
    if (qp->kind->service != PACKET_RAW || qp->retired)
        return -EINVAL;

    struct flow *flow = *created =
        object_create(qp->object.context, OBJECT_FLOW, sizeof(*flow), nullptr);
    if (!flow)
        return -ENOMEM;
    flow->object.needs[0] = &qp->object;
    flow->rule = *rule;
    flow->rule.rank = (uint32_t)kind << 16 | priority;
    flow->rule.shares |= kind == FLOW_SNIFFER;
    flow->rule.qp = &qp->transport;
    flow->rule.spreading = qp->spreading;
    if (kind == FLOW_MULTICAST_DEFAULT)
        flow->rule.value.dest_mac[0] = flow->rule.mask.dest_mac[0] = MULTICAST_MAC_BIT;

    int error = add(flow);
    if (error)
        free(flow);
    return error;
}

int flow_destroy(struct flow *flow)
{
    struct lane *lane = &flow->object.context->lane;

    lane_lock(lane);
    lane_catch_up(lane);
    groups_unsubscribe(&lane->transport, &flow->rule.node);
    lane_unlock(lane);
    return object_destroy(&flow->object);
}
