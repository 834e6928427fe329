#include "forgery.h"

#include "input.h"

static uint32_t take_flags(const struct queue_pair *qp, enum packet_op op)
{
    uint32_t flags = qp->marks | PACKET_FIRST | PACKET_LAST | PACKET_WANTS_VERDICT;

    if (op != PACKET_SEND && op < PACKET_READ_RESPONSE)
        flags |= PACKET_TARGETED;
    while (take_below(3) == 2)
        flags ^= 1U << take_below(16);
    return flags;
}

static uint32_t take_length(const struct queue_pair *qp, enum packet_op op, uint32_t longest)
{
    if (op == PACKET_COMPARE_SWAP || op == PACKET_FETCH_ADD)
        return sizeof(struct atomic_operands);
    if (op == PACKET_ATOMIC_WRITE || op == PACKET_ATOMIC_RESPONSE)
        return sizeof(uint64_t);
    return take_flag() ? 1U << qp->settings.mtu_log2 : take_size(longest);
}

struct packet take_packet(const struct end *from, enum pairing pairing, uint32_t longest)
{
    const struct queue_pair *qp = &from->peer->qps[pairing]->transport;
    const struct region *region = take_region(from->peer);
    struct packet packet = {.op = take_below(PACKET_LOST + 2),
                            .mtu_log2 = qp->settings.mtu_log2,
                            .source_qpn = from->qps[pairing]->transport.number};
    bool responds = packet.op >= PACKET_READ_RESPONSE;
    bool is_datagram = qp->service & (PACKET_UD | PACKET_SRD);
    uint32_t length = take_length(qp, packet.op, longest);

    packet.flags = take_flags(qp, packet.op);
    packet.length = min_u32(longest, length + take_error());
    packet.dest_qpn = qp->number + take_error();
    packet.psn = (responds ? qp->requester.oldest_psn : qp->responder.psn) & PSN_MASK;
    packet.psn += take_error();
    packet.path = is_datagram ? QKEY : qp->settings.path_in;
    packet.immediate = take_flag() ? region->rkey : take_size(REGION_BYTES);
    if (qp->service == PACKET_SRD) {
        packet.dest_port = from->ah->route.dest_lid;
        packet.source_qpn = srd_source(packet.dest_port, packet.source_qpn);
    }
    if (length == sizeof(struct atomic_operands))
        length = sizeof(uint64_t);
    packet.target.length = take_seldom() ? take_size(REGION_BYTES) : length;
    packet.target.address =
        region->iova + (take_flag() ? region->length - packet.target.length : 0);
    packet.target.address += take_error();
    packet.target.length += take_error();
    packet.target.key = region->rkey + take_error();
    return packet;
}
