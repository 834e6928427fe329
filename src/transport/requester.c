/* Turns send requests into packets. */
#include "link/local/local.h"
#include "transport/payloads.h"
#include "transport/roles.h"

/* One packet's share of a request. */
struct piece {
    uint32_t offset;
    uint32_t bytes;   /* of the message, that it carries or asks for */
    uint32_t payload; /* bytes that the link carries */
    uint32_t flags;
    uint32_t dest_qpn;
    enum packet_op op;
    struct link *link;
};

/* Most requests are `simple`: reliable, and one packet on the local link. The steps that take that
 * as a constant leave out what cannot apply. */
static ALWAYS_INLINE bool is_datagram(const struct queue_pair *qp, bool simple)
{
    return !simple && qp->service == PACKET_UD;
}

static ALWAYS_INLINE bool may_start(const struct queue_pair *qp, const struct send_request *request,
                                    uint32_t packets)
{
    const struct requester *requester = &qp->requester;

    if (unlikely(qp->state != QP_RTS))
        return false;
    if (requester->fetches &&
        ((request->flags & WORK_FENCE) ||
         (is_fetch(request->op) && requester->fetches >= qp->settings.max_fetches_out)))
        return false;
    /* Any further, and the responder could not tell new packets from duplicates. */
    return requester->fresh_psn - requester->oldest_psn + packets <= HALF_PSN_SPACE &&
           inspector_admits(qp, requester->started);
}

static uint32_t packets_of(const struct queue_pair *qp, const struct send_request *request)
{
    enum shape shape = operations[request->op].shape;

    if (unlikely(request->fault || shape >= SHAPE_COMMAND))
        return !request->fault && shape == SHAPE_COMMAND;
    return qp_packets(qp, request->length);
}

void requester_start(struct queue_pair *qp, struct send_request *request, uint32_t packets)
{
    struct requester *requester = &qp->requester;

    request->first_psn = requester->fresh_psn;
    requester->fresh_psn += packets;
    request->end_psn = requester->fresh_psn;
    requester->fetches += is_fetch(request->op);
    requester->started++;
}

/* A program expects the completion of its send before that of the reply. */
static ALWAYS_INLINE bool verdict_can_wait(const struct send_request *request)
{
    const struct operation *operation = &operations[request->op];

    return operation->shape != SHAPE_DATA ||
           (operation->packet_op == PACKET_SEND && !(request->flags & WORK_SIGNALED));
}

static ALWAYS_INLINE struct piece next_piece(const struct queue_pair *qp,
                                             struct send_request *request, bool simple)
{
    const struct operation *operation = &operations[request->op];
    uint32_t offset = simple ? 0 : qp->requester.offset;
    uint32_t marks = simple ? PACKET_RC : qp->marks;
    struct piece piece = {
        .bytes = request->length - offset,
        .payload = unlikely(marks & PACKET_XRC) ? sizeof(struct xrc_header) : 0,
        .offset = offset,
        .flags = marks | operation->packet_flags,
        .dest_qpn = qp->settings.dest_qpn,
        .op = operation->packet_op,
        .link = qp->link,
    };

    if ((marks & PACKET_RC) && (simple || piece.bytes <= piece.link->max_payload ||
                                likely(!qp->pacing) || pacing_needs_answer(qp)))
        piece.flags |= PACKET_WANTS_VERDICT;
    piece.flags |= simple && verdict_can_wait(request) ? PACKET_UNHURRIED : 0;
    if (operation->shape != SHAPE_DATA) {
        piece.flags |= PACKET_FIRST | PACKET_LAST | PACKET_TARGETED | PACKET_WANTS_VERDICT;
        piece.payload += is_atomic(request->op) ? sizeof(struct atomic_operands) : 0;
        piece.bytes = operation->shape == SHAPE_FETCH ? fetch_piece(qp, request, offset) : 0;
        return piece;
    }

    if (!offset)
        piece.flags |= PACKET_FIRST | (operation->packet_op == PACKET_SEND ? 0 : PACKET_TARGETED);
    if (!simple && piece.bytes >= LONG_RUN)
        piece.flags |= PACKET_IN_LONG_RUN;
    if (!simple && piece.bytes > piece.link->max_payload)
        piece.bytes = piece.link->max_payload;
    else
        piece.flags |= PACKET_LAST | (request->flags & WORK_SOLICITED ? PACKET_SOLICITED : 0);
    piece.payload += piece.bytes;

    if (is_datagram(qp, simple)) {
        piece.dest_qpn = request->dest_qpn;
        piece.payload += sizeof(struct route);
        piece.link = transport_link_along(qp->transport, request_route(qp, request));
    } else if (qp->requester.completed == qp->requester.next && shortcut_suits(request)) {
        piece.flags |= PACKET_WANTS_GRANT;
    }
    return piece;
}

static ALWAYS_INLINE uint32_t first_psn_of(const struct queue_pair *qp,
                                           const struct send_request *request, struct piece piece)
{
    return request->first_psn + (piece.offset >> qp->settings.mtu_log2);
}

/* Returns where the data goes. */
static ALWAYS_INLINE uint8_t *write_headers(const struct queue_pair *qp,
                                            struct send_request *request, struct piece piece,
                                            struct link_space space, bool simple)
{
    packet_address(space.packet, qp, piece.op, first_psn_of(qp, request, piece));
    space.packet->immediate = request->immediate;
    if (piece.flags & PACKET_TARGETED) {
        space.packet->target.address = request->remote_address + piece.offset;
        space.packet->target.key = request->rkey;
        space.packet->target.length = piece.op == PACKET_READ ? piece.bytes : request->length;
    } else if (is_datagram(qp, simple)) {
        space.packet->qkey = qp_outgoing_qkey(qp, request->qkey);
        memcpy(space.payload, request_route(qp, request), sizeof(struct route));
        space.payload += sizeof(struct route);
    }
    if (!simple && unlikely(piece.flags & PACKET_XRC)) {
        memcpy(space.payload, &(struct xrc_header){request->srq_number}, sizeof(struct xrc_header));
        space.payload += sizeof(struct xrc_header);
    }
    return space.payload;
}

static ALWAYS_INLINE uint64_t next_serial(struct queue_pair *qp)
{
    return qp->requester.sent_serial = ++qp->transport->serial;
}

static ALWAYS_INLINE void send_piece(struct queue_pair *qp, struct send_request *request,
                                     struct piece piece, const struct spans *data,
                                     struct link_space space)
{
    spans_gather(data, piece.link, write_headers(qp, request, piece, space, false));
    piece.link->ops.commit(piece.link, next_serial(qp), qp->number,
                           first_psn_of(qp, request, piece) + qp_packets(qp, piece.bytes) - 1);
}

static ALWAYS_INLINE bool load_piece(struct queue_pair *qp, struct send_request *request,
                                     struct piece piece, struct spans *data)
{
    if (likely(payload_load(qp, request, piece.offset, piece.bytes, data)))
        return true;
    completer_fail(qp, qp->requester.next, STATUS_LOCAL_PROTECTION);
    return false;
}

/* These three return whether to go on. */
static ALWAYS_INLINE bool transmit_piece(struct queue_pair *qp, struct send_request *request)
{
    struct requester *requester = &qp->requester;
    struct piece piece = next_piece(qp, request, false);
    struct link *link = piece.link;
    struct link_space space;
    struct spans data;

    if (!load_piece(qp, request, piece, &data))
        return false;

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
    } else {
        incident_report(qp->transport, &(struct incident){INCIDENT_NOT_SENT, qp, request});
    }

    requester->offset += piece.bytes;
    if ((piece.flags & PACKET_LAST) && (requester->offset == request->length || !piece.bytes)) {
        requester->offset = 0;
        requester->next++;
    }
    if (qp->service != PACKET_RC) {
        requester->progressed = true;
        if (piece.flags & PACKET_LAST)
            completer_acknowledge(qp, request->end_psn);
    } else if (unlikely(!link->lossless)) {
        if (qp->pacing)
            pacing_note_sent(qp, request, qp_packets(qp, piece.bytes));
        recovery_watch(qp);
    }
    return true;
}

static bool is_multicast(const struct queue_pair *qp, const struct send_request *request)
{
    return qp->service == PACKET_RAW ||
           (qp->service == PACKET_UD && request->dest_qpn == MULTICAST_QPN);
}

static uint32_t next_listener(const struct queue_pair *qp, struct send_request *request)
{
    struct link *link = qp->transport->link;
    uint32_t topic = qp->service == PACKET_RAW
                         ? FRAME_TOPIC
                         : group_topic(&request_route(qp, request)->destination);

    return link->ops.next_listener(link, topic, qp->requester.listener);
}

static NOINLINE bool transmit_to_listeners(struct queue_pair *qp, struct send_request *request)
{
    struct requester *requester = &qp->requester;
    struct link *link = qp->transport->link;
    struct piece piece = next_piece(qp, request, false);
    struct link_space space;
    struct spans data;

    if (!load_piece(qp, request, piece, &data))
        return false;
    piece.flags |= PACKET_MULTICAST;
    for (uint32_t listener; (listener = next_listener(qp, request));
         requester->listener = listener) {
        enum link_room room =
            link->ops.reserve(link, listener, piece.payload, piece.flags, &qp->waiter, &space);

        if (room == LINK_FULL) {
            recovery_note_stall(qp);
            return false;
        }
        if (room == LINK_HAS_ROOM)
            send_piece(qp, request, piece, &data, space);
        requester->progressed = true;
    }
    requester->listener = 0;
    requester->next++;
    completer_acknowledge(qp, request->end_psn);
    return true;
}

/* For a request that has no packets. It is executed only when it starts. */
static NOINLINE bool pass_over(struct queue_pair *qp, struct send_request *request, bool starting)
{
    enum status status = request->fault;

    if (starting && status == STATUS_SUCCESS)
        status = window_execute(qp, request);
    if (status != STATUS_SUCCESS) {
        completer_fail(qp, qp->requester.next, status);
        return false;
    }
    qp->requester.next++;
    completer_acknowledge(qp, qp->requester.acked_psn);
    return true;
}

void requester_give_up(struct queue_pair *qp)
{
    struct send_request *request = qp_request(qp, qp->requester.next);
    struct piece piece = next_piece(qp, request, false);

    piece.link->ops.give_up(piece.link, is_multicast(qp, request) ? next_listener(qp, request)
                                                                  : piece.dest_qpn);
}

static bool may_transmit(const struct queue_pair *qp)
{
    const struct requester *requester = &qp->requester;

    return requester->next != qp->send_queue.posted && !requester->rnr_wait &&
           !qp_waits_for_room(qp) &&
           (!requester->failure || precedes(requester->next, requester->failed_index));
}

NOINLINE void requester_transmit(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    if (unlikely(qp->pacing))
        pacing_settle(qp);
    while (may_transmit(qp)) {
        struct send_request *request = qp_request(qp, requester->next);
        bool starting = requester->next == requester->started;
        bool go_on;

        if (starting) {
            uint32_t packets = packets_of(qp, request);

            if (!may_start(qp, request, packets))
                return;
            requester_start(qp, request, packets);
        }
        if (unlikely(request->first_psn == request->end_psn))
            go_on = pass_over(qp, request, starting);
        else if (unlikely(is_multicast(qp, request)))
            go_on = transmit_to_listeners(qp, request);
        else
            go_on =
                (likely(!qp->pacing) || pacing_admits(qp, request)) && transmit_piece(qp, request);
        if (!go_on)
            return;
    }
}

/* Returns false, with the request not started, unless it is simple and there is room. */
static ALWAYS_INLINE bool transmit_simple(struct queue_pair *qp, struct send_request *request)
{
    uint32_t packets = qp_packets(qp, request->length);
    struct piece piece = next_piece(qp, request, true);
    struct link_space space;

    if (unlikely(request->fault || operations[request->op].shape >= SHAPE_COMMAND ||
                 request->length > piece.link->max_payload || !may_start(qp, request, packets)))
        return false;

    const uint8_t *data = payload_in_one_piece(qp, request);
    if (unlikely(!data || local_link_reserve(piece.link, piece.dest_qpn, piece.payload, piece.flags,
                                             &qp->waiter, &space) != LINK_HAS_ROOM))
        return false;

    requester_start(qp, request, packets);
    qp->requester.next++;
    copy_payload(write_headers(qp, request, piece, space, true), data, piece.payload,
                 piece.link->filling);
    local_link_commit(piece.link, next_serial(qp), qp->number, request->end_psn - 1);
    return true;
}

/* The arms are alike, but in the first two the compiler knows the operation. */
static ALWAYS_INLINE bool transmit_simple_by_op(struct queue_pair *qp, struct send_request *request)
{
    if (request->op == WORK_SEND) /* NOLINT(bugprone-branch-clone) */
        return transmit_simple(qp, request);
    if (request->op == WORK_WRITE)
        return transmit_simple(qp, request);
    return transmit_simple(qp, request);
}

FLATTEN void requester_transmit_posted(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    while (likely(qp->marks == PACKET_RC && qp->link->ops.reserve == local_link_reserve &&
                  !inspector && requester->next == requester->started && may_transmit(qp) &&
                  transmit_simple_by_op(qp, qp_request(qp, requester->next))))
        if (likely(requester->next == qp->send_queue.posted))
            return;
    requester_transmit(qp);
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
    if (qp->pacing)
        pacing_go_back(qp, psn);
}
