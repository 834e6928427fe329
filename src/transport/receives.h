/* Claiming, filling and completing receive requests. */
#pragma once

#include "link/port_numbers.h"
#include "transport/payloads.h"
#include "transport/roles.h"

/* The request that the present message goes into, or NULL if none has been posted. Unless it is
 * completed at once, receive_keep() must follow. */
static ALWAYS_INLINE const struct recv_request *receive_claim(struct queue_pair *qp)
{
    struct recv_queue *queue = qp->recv_queue;

    if (qp->responder.has_receive)
        return qp->responder.receive;
    if (unlikely(!recv_queue_available(queue)))
        return nullptr;

    const struct recv_request *request = work_queue_at(&queue->work, queue->claimed++);
    if (unlikely(recv_queue_available(queue) < queue->limit)) {
        queue->limit = 0;
        qp->transport->events->on_recv_limit(queue);
    }
    return request;
}

static inline void receive_keep(struct queue_pair *qp, const struct recv_request *request)
{
    if (!qp->responder.has_receive)
        memcpy(qp->responder.receive, request, recv_request_size(request->sge_count));
    qp->responder.has_receive = true;
}

static ALWAYS_INLINE enum status receive_fill(const struct queue_pair *qp,
                                              const struct recv_request *request, uint32_t offset,
                                              const uint8_t *data, uint32_t length)
{
    if (unlikely((uint64_t)offset + length > request->length))
        return STATUS_LOCAL_LENGTH;
    return likely(sges_store(qp->transport, qp->recv_queue->domain, request->sges, offset, data,
                             length))
               ? STATUS_SUCCESS
               : STATUS_LOCAL_PROTECTION;
}

/* How many slots of the receive queue the present message holds. */
static inline uint32_t receive_slots(const struct queue_pair *qp)
{
    return !qp->matcher || qp->matcher->outcome < TAG_MATCHED;
}

/* Returns the completion for the caller to add to, or NULL if it was lost to an overrun. */
static ALWAYS_INLINE struct completion *receive_complete(struct queue_pair *qp,
                                                         const struct recv_request *request,
                                                         enum status status, bool solicited)
{
    struct work_queue *work = &qp->recv_queue->work;

    if (status != STATUS_SUCCESS)
        tallies_count(qp->tallies, COUNT_RECEIVES, false, 0);
    qp->responder.has_receive = false;
    qp->transport->received = true;

    struct completion *completion =
        qp_add_completion(qp, qp->recv_completions, solicited || status != STATUS_SUCCESS);
    if (unlikely(!completion)) {
        /* No completion will free its slot, which a shared queue would then lack for ever. */
        work_queue_retire(work, receive_slots(qp));
        return nullptr;
    }
    completion->id = request->id;
    completion->queue = work;
    completion->retires = 1;
    completion->status = status;
    completion->op = COMPLETED_RECEIVE;
    if (unlikely(qp->matcher))
        tagged_describe(qp, completion);
    return completion;
}

/* A fault that a receive's completion reports needs no event. */
static inline void receive_fail(struct queue_pair *qp, const struct recv_request *request,
                                enum status status)
{
    receive_complete(qp, request, status, false);
    qp_fail(qp);
}

static ALWAYS_INLINE void receive_describe(struct completion *completion,
                                           const struct packet *packet, uint32_t length)
{
    completion->length = length;
    completion->source_qpn = packet->source_qpn & QPN_MASK;
    if (packet->op == PACKET_WRITE)
        completion->op = COMPLETED_RECEIVE_WRITE;
    if (packet->flags & (PACKET_IMMEDIATE | PACKET_INVALIDATE)) {
        completion->immediate = packet->immediate;
        completion->flags |=
            packet->flags & PACKET_IMMEDIATE ? COMPLETION_IMMEDIATE : COMPLETION_INVALIDATED;
    }
}

/* Completes a receive with the message of `length` bytes that this packet ends. */
static ALWAYS_INLINE struct completion *receive_deliver(struct queue_pair *qp,
                                                        const struct recv_request *request,
                                                        const struct packet *packet,
                                                        uint32_t length)
{
    struct completion *completion =
        receive_complete(qp, request, STATUS_SUCCESS, packet->flags & PACKET_SOLICITED);

    if (unlikely(!completion))
        return nullptr;
    tallies_count(qp->tallies, COUNT_RECEIVES, true, length);
    receive_describe(completion, packet, length);
    return completion;
}

static inline bool qp_has_handle_to(const struct queue_pair *qp, uint32_t port)
{
    return port && port < PORT_NUMBERS && qp->handles_to[port];
}

/* EFA gives the number of an address handle where others give a LID. Ours is the port's. */
static inline void receive_name_sender(const struct queue_pair *qp, struct completion *completion,
                                       uint32_t port)
{
    completion->source_lid = qp_has_handle_to(qp, port) ? port : UNKNOWN_SENDER;
    completion->tag_context = port;
}
