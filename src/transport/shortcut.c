/* A target that spins on its own memory calls nothing, and waking it takes tens of microseconds.
 * So once the responder has accepted a write, it may let the initiator repeat the like by itself.
 * Whatever the grant does not cover travels as a packet, and gets the responder's verdict. */
#include "transport/payloads.h"
#include "transport/roles.h"

/* Beyond this, waking the target is as fast. */
#define LONGEST_WRITE 16384

bool shortcut_suits(const struct send_request *request)
{
    return request->op == WORK_WRITE && request->length - 1 < LONGEST_WRITE;
}

/* Finishes the newest request, if it is a write with nothing before it that can be placed. */
NOINLINE void shortcut_try(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;
    struct link *link = qp->link;
    uint32_t index = qp->send_queue.posted - 1;
    struct send_request *request = qp_request(qp, index);

    if (requester->started != index || !shortcut_suits(request) || !link->shortcut ||
        !link->shortcut->worth_trying(link, qp->settings.dest_qpn, request->rkey))
        return;
    /* A program that seldom polls has not heard that its previous request is done. */
    if (requester->completed != index)
        link->ops.poll(link, true);
    if (requester->completed != index || requester->started != index || qp->state != QP_RTS ||
        request->fault || !link->shortcut)
        return;

    const uint8_t *data = payload_in_one_piece(qp, request);
    struct packet_target target = {request->remote_address, request->rkey, request->length};
    if (data && link->shortcut->place(link, qp->number, qp->settings.dest_qpn, &target, data)) {
        requester_start(qp, request, 0);
        completer_advance(qp);
    }
}

/* After executing a write that came in one packet. */
void shortcut_grant(struct queue_pair *qp, const struct packet *packet)
{
    struct link *link = qp->link;

    if (!link->shortcut || qp->marks != PACKET_RC || !(packet->flags & PACKET_FIRST) ||
        !packet->length || qp->tallies)
        return;

    struct region *region = keys_find_remote(&qp->transport->keys, packet->target.key);
    if (region->kind != REGION_MEMORY || region->backing)
        return;

    struct link_grant grant = {
        .qpn = qp->number,
        .source_qpn = qp->settings.dest_qpn,
        .key = region->rkey,
        .iova = region->iova,
        .length = region->length,
        .host_address = region->host,
        .arena_offset = region->arena_offset,
        /* If the two MTUs differ, longer writes must come here to fail. */
        .longest_write = packet->mtu_log2 == qp->settings.mtu_log2
                             ? LONGEST_WRITE
                             : 1U << min_u32(packet->mtu_log2, qp->settings.mtu_log2),
    };
    region->granted = true;
    qp->responder.granted = true;
    link->shortcut->grant(link, &grant);
}

void shortcut_revoke(struct queue_pair *qp)
{
    struct link *link = qp->link;

    if (qp->responder.granted && link && link->shortcut)
        link->shortcut->revoke(link, qp->number, 0);
    qp->responder.granted = false;
}
