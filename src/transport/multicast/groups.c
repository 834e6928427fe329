#include "transport/roles.h"

static int announce(struct transport *transport)
{
    uint64_t topics = 0;

    for (uint32_t topic = 0; topic < LINK_TOPICS; topic++)
        topics |= (uint64_t)!list_empty(&transport->subscriptions.of[topic]) << topic;
    return transport->link ? transport->link->ops.listen(transport->link, topics) : 0;
}

int groups_subscribe(struct transport *transport, struct list *position, struct list *node)
{
    list_insert_after(position, node);

    int error = announce(transport);
    if (error)
        list_remove(node);
    return error;
}

void groups_unsubscribe(struct transport *transport, struct list *node)
{
    list_remove(node);
    /* If this fails, we only get packets that nobody wants. */
    (void)announce(transport);
}

static bool is_for(const struct membership *membership, const struct gid *group, uint16_t lid)
{
    return membership->lid == lid && gids_equal(&membership->group, group);
}

struct membership *groups_find(struct queue_pair *qp, const struct gid *group, uint16_t lid)
{
    list_for_each (node, &qp->transport->subscriptions.of[group_topic(group)]) {
        struct membership *membership = container_of(node, struct membership, node);

        if (membership->qp == qp && is_for(membership, group, lid))
            return membership;
    }
    return nullptr;
}

void groups_receive(struct transport *transport, const struct packet *packet,
                    const uint8_t *payload)
{
    struct route route;

    if (packet->flags & PACKET_RAW) {
        frames_receive(transport, packet, payload);
        return;
    }
    if (!datagram_read_route(packet, payload, &route))
        return;
    list_for_each (node, &transport->subscriptions.of[group_topic(&route.destination)]) {
        const struct membership *membership = container_of(node, struct membership, node);
        struct queue_pair *qp = membership->qp;

        if (is_for(membership, &route.destination, route.dest_lid) && qp_can_receive(qp) &&
            !(qp->ignores_own_multicast && qp->number == packet->source_qpn))
            datagram_deliver(qp, packet, &route, payload + sizeof(route));
    }
}
