#include "transport/operations.h"
#include "transport/roles.h"

/* A Q_Key with this bit asks for the QP's own. */
#define QKEY_OF_QP (1U << 31)

/* One packet's share of a request. */
struct piece {
    uint32_t bytes;   /* of the message, that it carries or asks for */
    uint32_t payload; /* bytes that the link carries */
    uint32_t flags;
    uint32_t dest_qpn;
};

static bool may_start(const struct queue_pair *qp, const struct send_request *request,
                      uint32_t packets)
{
    const struct requester *requester = &qp->requester;

    if (unlikely(qp->state != QP_RTS))
        return false;
    if (requester->fetches &&
        ((request->flags & WORK_FENCE) ||
         (operations[request->op].fetches && requester->fetches >= qp->settings.max_fetches_out)))
        return false;
    /* Any further, and the responder could not tell new packets from duplicates. */
    return requester->fresh_psn - requester->oldest_psn + packets <= HALF_PSN_SPACE;
}

void requester_start(struct queue_pair *qp, struct send_request *request, uint32_t packets)
{
    struct requester *requester = &qp->requester;

    request->first_psn = requester->fresh_psn;
    requester->fresh_psn += packets;
    request->end_psn = requester->fresh_psn;
    requester->fetches += operations[request->op].fetches;
    requester->started++;
}

static ALWAYS_INLINE struct piece next_piece(const struct queue_pair *qp,
                                             const struct send_request *request)
{
    const struct operation *operation = &operations[request->op];
    uint32_t offset = qp->requester.offset;
    struct piece piece = {
        .bytes = request->length - offset,
        .flags = qp->service | operation->packet_flags,
        .dest_qpn = qp->settings.dest_qpn,
    };

    if (qp->service == PACKET_RC)
        piece.flags |= PACKET_WANTS_VERDICT;
    if (operation->fetches) {
        piece.flags |= PACKET_FIRST | PACKET_LAST | PACKET_TARGETED;
        piece.payload = is_atomic(request->op) ? sizeof(struct atomic_operands) : 0;
        return piece;
    }

    if (!offset)
        piece.flags |= PACKET_FIRST | (operation->packet_op == PACKET_WRITE ? PACKET_TARGETED : 0);
    if (piece.bytes > qp->transport->link->max_payload)
        piece.bytes = qp->transport->link->max_payload;
    else
        piece.flags |= PACKET_LAST | (request->flags & WORK_SOLICITED ? PACKET_SOLICITED : 0);
    piece.payload = piece.bytes;

    if (qp->service == PACKET_UD) {
        piece.dest_qpn = request->dest_qpn;
        piece.payload += sizeof(struct route);
    } else if (qp->requester.completed == qp->requester.next && shortcut_suits(request)) {
        piece.flags |= PACKET_WANTS_GRANT;
    }
    return piece;
}

static ALWAYS_INLINE bool find_data(const struct queue_pair *qp, struct send_request *request,
                                    uint32_t offset, uint32_t length, struct spans *spans)
{
    if (operations[request->op].fetches) {
        /* As on hardware, its buffers are checked when the response comes. */
        spans->count = is_atomic(request->op);
        spans->each[0].start = (uint8_t *)request_operands(qp, request);
        spans->each[0].length = sizeof(struct atomic_operands);
        return true;
    }
    if (request->flags & WORK_INLINE) {
        spans->count = 1;
        spans->each[0].start = (uint8_t *)request->sges + offset;
        spans->each[0].length = length;
        return true;
    }
    return spans_map(spans, &qp->transport->keys, qp->domain, 0, request->sges, offset, length);
}

static NOINLINE bool all_data_is_registered(const struct queue_pair *qp,
                                            struct send_request *request)
{
    struct spans spans;

    return find_data(qp, request, 0, request->length, &spans);
}

static ALWAYS_INLINE void send_piece(struct queue_pair *qp, struct send_request *request,
                                     struct piece piece, const struct spans *data,
                                     struct link_space space)
{
    struct transport *transport = qp->transport;
    struct requester *requester = &qp->requester;
    uint32_t psn = request->first_psn + (requester->offset >> qp->settings.mtu_log2);

    packet_address(space.packet, qp, operations[request->op].packet_op, psn);
    space.packet->immediate = request->immediate;
    if (piece.flags & PACKET_TARGETED) {
        space.packet->target.address = request->remote_address + requester->offset;
        space.packet->target.key = request->rkey;
        space.packet->target.length = request->length - requester->offset;
    } else if (qp->service == PACKET_UD) {
        space.packet->qkey = request->qkey & QKEY_OF_QP ? qp->settings.qkey : request->qkey;
        memcpy(space.payload, request_route(qp, request), sizeof(struct route));
        space.payload += sizeof(struct route);
    }
    spans_gather(data, space.payload);

    requester->sent_serial = ++transport->serial;
    transport->link->ops.commit(transport->link, transport->serial, qp->number,
                                psn + qp_packets(qp, piece.bytes) - 1);
}

/* Returns whether to go on. */
static ALWAYS_INLINE bool transmit_piece(struct queue_pair *qp, struct send_request *request)
{
    struct requester *requester = &qp->requester;
    struct link *link = qp->transport->link;
    struct piece piece = next_piece(qp, request);
    struct link_space space;
    struct spans data;

    /* A bad key anywhere in a message is found before any of it leaves. */
    if (unlikely(!find_data(qp, request, requester->offset, piece.bytes, &data) ||
                 ((piece.flags & (PACKET_FIRST | PACKET_LAST)) == PACKET_FIRST &&
                  !all_data_is_registered(qp, request)))) {
        completer_fail(qp, requester->next, STATUS_LOCAL_PROTECTION);
        return false;
    }

    enum link_room room =
        link->ops.reserve(link, piece.dest_qpn, piece.payload, piece.flags, &qp->waiter, &space);
    if (likely(room == LINK_HAS_ROOM)) {
        send_piece(qp, request, piece, &data, space);
    } else if (room == LINK_FULL) {
        recovery_note_stall(qp);
        return false;
    } else if (qp->service == PACKET_RC) {
        recovery_note_loss(qp);
        return false;
    }

    requester->offset += piece.bytes;
    if (piece.flags & PACKET_LAST) {
        requester->offset = 0;
        requester->next++;
    }
    if (qp->service != PACKET_RC) {
        requester->progressed = true;
        if (piece.flags & PACKET_LAST)
            completer_acknowledge(qp, request->end_psn);
    } else if (unlikely(!link->lossless)) {
        recovery_watch(qp);
    }
    return true;
}

static bool may_transmit(const struct queue_pair *qp)
{
    const struct requester *requester = &qp->requester;

    return requester->next != qp->send_queue.posted && !requester->rnr_wait &&
           !qp_waits_for_room(qp) &&
           (!requester->failure || precedes(requester->next, requester->failed_index));
}

void requester_transmit(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    while (may_transmit(qp)) {
        struct send_request *request = qp_request(qp, requester->next);

        if (requester->next == requester->started) {
            uint32_t packets = request->fault ? 0 : qp_packets(qp, request->length);

            if (!may_start(qp, request, packets))
                return;
            requester_start(qp, request, packets);
            if (unlikely(request->fault)) {
                completer_fail(qp, requester->next, request->fault);
                return;
            }
        }
        if (!transmit_piece(qp, request))
            return;
    }
}

void requester_go_back(struct queue_pair *qp, uint32_t psn)
{
    struct requester *requester = &qp->requester;

    requester->next = requester->completed;
    while (requester->next != requester->started &&
           !precedes(psn, qp_request(qp, requester->next)->end_psn))
        requester->next++;

    requester->offset = 0;
    if (requester->next != requester->started)
        requester->offset = (psn - qp_request(qp, requester->next)->first_psn)
                            << qp->settings.mtu_log2;
    /* What is still on its way will be sent again. */
    requester->judged_serial = requester->sent_serial;
    requester->lost = false;
}
