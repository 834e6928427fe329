/* Steering frames. */
#include "transport/multicast/frames.h"

#include "transport/receives.h"

static struct steering_rule *rule_at(struct list *node)
{
    return container_of(node, struct steering_rule, node);
}

int frames_add_rule(struct transport *transport, struct steering_rule *rule)
{
    struct list *rules = &transport->subscriptions.of[FRAME_TOPIC];
    struct list *position = rules->previous;

    while (position != rules && rule_at(position)->rank > rule->rank)
        position = position->previous;
    return groups_subscribe(transport, position, &rule->node);
}

static bool matches(const struct steering_rule *rule, const struct frame_fields *fields)
{
    const uint8_t *actual = (const uint8_t *)fields;
    const uint8_t *value = (const uint8_t *)&rule->value;
    const uint8_t *mask = (const uint8_t *)&rule->mask;
    uint8_t differences = 0;

    for (size_t i = 0; i < sizeof(*fields); i++)
        differences |= (actual[i] ^ value[i]) & mask[i];
    return !differences;
}

static void deliver(struct queue_pair *qp, const struct packet *packet, const uint8_t *frame,
                    uint32_t flow_tag)
{
    const struct recv_request *request =
        qp_can_receive(qp) && qp->number != packet->source_qpn ? receive_claim(qp) : nullptr;

    if (!request)
        return;

    enum status status = receive_fill(qp, request, 0, frame, packet->length);
    if (status != STATUS_SUCCESS) {
        incident_receive_failure(qp, request, status, packet->length);
        receive_fail(qp, request, status);
        return;
    }

    volume_add(&qp->received, 1, packet->length);

    struct completion *completion = receive_deliver(qp, request, packet, packet->length);
    if (completion)
        completion->tag_context = flow_tag;
}

void frames_receive(struct transport *transport, const struct packet *packet, const uint8_t *frame)
{
    struct frame_fields fields;

    if (!frame_parse(frame, packet->length, &fields))
        return;
    list_for_each (node, &transport->subscriptions.of[FRAME_TOPIC]) {
        const struct steering_rule *rule = rule_at(node);
        const struct spreading *spreading = rule->spreading;

        if (!matches(rule, &fields))
            continue;
        if (!rule->drops)
            deliver(spreading ? spreading->queues[frame_hash(&fields, spreading) & spreading->mask]
                              : rule->qp,
                    packet, frame, rule->flow_tag);
        if (!rule->shares)
            return;
    }
}
