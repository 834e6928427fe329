/* The responder of a UD QP. */
#include "link/ip_header.h"
#include "transport/receives.h"
#include "transport/roles.h"

enum {
    ROCE_IPV6 = 1,
    ROCE_IPV4 = 2,
    ROCE_UDP = 8
};

/* On Ethernet mlx5 reports the kind of packet instead, and UCX 1.13 drops what does not say. */
static uint8_t reported_service_level(const struct route *route)
{
    if (route->dest_lid)
        return route->service_level;
    return ROCE_UDP | (gid_is_ipv4(&route->destination) ? ROCE_IPV4 : ROCE_IPV6);
}

static enum status fill(const struct queue_pair *qp, const struct recv_request *request,
                        const struct packet *packet, const struct route *route, const uint8_t *data)
{
    uint32_t length = packet->length - sizeof(*route);
    uint8_t grh[GRH_SIZE];

    if (route->global) {
        route_write_grh(route, length, packet->flags & PACKET_IMMEDIATE, grh);

        enum status status = receive_fill(qp, request, 0, grh, GRH_SIZE);
        if (status != STATUS_SUCCESS)
            return status;
    }
    return receive_fill(qp, request, GRH_SIZE, data, length);
}

bool datagram_read_route(const struct packet *packet, const uint8_t *payload, struct route *route)
{
    if (packet->op != PACKET_SEND || packet->length < sizeof(*route))
        return false;
    memcpy(route, payload, sizeof(*route));
    return true;
}

static COLD bool drop(struct queue_pair *qp, const struct packet *packet, const struct route *route,
                      struct finding finding)
{
    incident_report(qp->transport, &(struct incident){INCIDENT_DROPPED, qp, .packet = packet,
                                                      .route = route, .finding = finding});
    return false;
}

bool datagram_deliver(struct queue_pair *qp, const struct packet *packet, const struct route *route,
                      const uint8_t *data)
{
    const struct recv_queue *queue = qp->recv_queue;
    uint32_t length = packet->length - sizeof(*route);

    if (packet->qkey != qp->settings.qkey) {
        qp->transport->qkey_violations++;
        return drop(qp, packet, route, (struct finding){CAUSE_QKEY, {qp->settings.qkey}});
    }
    if (length > qp->settings.longest_datagram)
        return drop(qp, packet, route,
                    (struct finding){CAUSE_MTU, {qp->settings.longest_datagram}});
    if (!recv_queue_available(queue))
        return drop(qp, packet, route, (struct finding){CAUSE_NO_RECEIVE});
    if (GRH_SIZE + length > recv_queue_next(queue)->length)
        return drop(qp, packet, route,
                    (struct finding){CAUSE_SHORT_RECEIVE,
                                     {recv_queue_next(queue)->length, GRH_SIZE + length}});

    const struct recv_request *request = receive_claim(qp);
    enum status status = fill(qp, request, packet, route, data);
    if (unlikely(status != STATUS_SUCCESS)) {
        incident_receive_failure(qp, request, status, GRH_SIZE + length);
        receive_fail(qp, request, status);
        return false;
    }

    struct completion *completion = receive_deliver(qp, request, packet, GRH_SIZE + length);
    if (completion) {
        volume_add(&qp->received, 1, length);
        completion->flags |= route->global ? COMPLETION_GRH : 0;
        completion->source_lid = route->source_lid;
        completion->service_level = reported_service_level(route);
        if (qp->handles_to)
            receive_name_sender(qp, completion, route->source_lid);
    }
    return completion;
}

bool datagram_receive(struct queue_pair *qp, const struct packet *packet, const uint8_t *payload)
{
    struct route route;

    if (!datagram_read_route(packet, payload, &route))
        return false;
    if (!route_leads_to(&route, qp->transport->port))
        return drop(qp, packet, &route, (struct finding){CAUSE_OTHER_PATH});
    return datagram_deliver(qp, packet, &route, payload + sizeof(route));
}
