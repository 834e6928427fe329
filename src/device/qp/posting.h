/* Filling send requests. Both posting interfaces are made of these steps.
 *
 * Requests are staged in the free slots of the send queue, where the transport does not look. The
 * caller keeps other posters out, by the lane's lock or by the QP's `batch_lock`. */
#pragma once

#include "device/objects/ah.h"
#include "device/objects/mr.h"
#include "device/qp/qp.h"
#include "transport/operations.h"

#define WORK_FLAGS (WORK_FENCE | WORK_SIGNALED | WORK_SOLICITED)

static ALWAYS_INLINE const struct request_limits *limits_for(const struct qp *qp,
                                                             const struct send_request *request)
{
    return operations[request->op].packet_op == PACKET_SEND ? &qp->rules.sends : &qp->rules.others;
}

/* Starts a request without data, after `staged` others. `op` is one that exists. */
static ALWAYS_INLINE post_fault request_begin(struct qp *qp, uint32_t staged, uint32_t op,
                                              uint64_t id, uint32_t flags,
                                              struct send_request **begun)
{
    struct work_queue *queue = &qp->transport.send_queue;

    if (unlikely(((flags | qp->forced_flags) & qp->rules.flag_mask) != qp->rules.flag_value))
        return fault_of(POST_FLAGS, op, flags);
    if (unlikely(work_queue_held(queue) + staged >= queue->depth))
        return fault_of(POST_SEND_FULL, op, staged);

    struct send_request *request = *begun = work_queue_at(queue, queue->posted + staged);
    request->id = id;
    request->op = op;
    request->flags = (flags & WORK_FLAGS) | qp->forced_flags;
    /* Hardware takes a faulty request, and finds the fault when its turn comes. */
    request->fault = likely(operations[op].services & qp->transport.service)
                         ? STATUS_SUCCESS
                         : STATUS_LOCAL_OPERATION;
    request->length = 0;
    return 0;
}

static ALWAYS_INLINE bool request_has_buffers(const struct send_request *request)
{
    return operations[request->op].shape < SHAPE_COMMAND && request->op != WORK_ATOMIC_WRITE;
}

static ALWAYS_INLINE void request_set_length(const struct qp *qp, struct send_request *request,
                                             uint64_t length)
{
    request->length = (uint32_t)length;
    if (unlikely(length > limits_for(qp, request)->bytes ||
                 (is_atomic(request->op) && length != sizeof(uint64_t))) &&
        !request->fault)
        request->fault = STATUS_LOCAL_LENGTH;
}

static ALWAYS_INLINE post_fault request_set_sges(const struct qp *qp, struct send_request *request,
                                                 const void *sges, size_t count)
{
    if (unlikely(request->flags & WORK_INLINE))
        return fault_of(POST_DATA_TWICE, request->op, 0);
    if (unlikely(count > limits_for(qp, request)->sges))
        return fault_of(POST_SEND_SGES, request->op, count);
    request_set_length(qp, request, sges_copy(request->sges, sges, count));
    return 0;
}

static ALWAYS_INLINE post_fault request_add_inline(const struct qp *qp,
                                                   struct send_request *request, const void *data,
                                                   size_t length)
{
    if (unlikely(is_fetch(request->op) || !request_has_buffers(request)))
        return fault_of(POST_INLINE_OP, request->op, 0);
    if (unlikely(request->length && !(request->flags & WORK_INLINE)))
        return fault_of(POST_DATA_TWICE, request->op, 0);
    if (unlikely(length > limits_for(qp, request)->inline_bytes - request->length))
        return fault_of(POST_INLINE_LENGTH, request->op, request->length + length);

    uint8_t *end = (uint8_t *)request->sges + request->length;
    /* On a network with a small MTU, even inline data can be too long for a datagram. */
    request_set_length(qp, request, request->length + length);
    request->flags |= WORK_INLINE;
    copy_bytes(end, data, length);
    return 0;
}

static ALWAYS_INLINE void request_set_target(struct send_request *request, uint32_t rkey,
                                             uint64_t address)
{
    request->rkey = rkey;
    request->remote_address = address;
}

static inline void request_set_operands(const struct qp *qp, struct send_request *request,
                                        uint64_t compare_or_add, uint64_t swap)
{
    *request_operands(&qp->transport, request) = (struct atomic_operands){compare_or_add, swap};
}

/* Every entry has room for it, whatever its inline capacity. */
static inline void request_set_word(struct send_request *request, const void *word)
{
    memcpy(request->sges, word, sizeof(uint64_t));
    request->flags |= WORK_INLINE;
    request->length = sizeof(uint64_t);
}

/* `window` is NULL if the program's was not sound. */
static inline void request_set_binding(const struct qp *qp, struct send_request *request,
                                       const struct mr *window, uint32_t rkey, uint64_t address,
                                       struct binding binding)
{
    if (window)
        request_set_target(request, window->region.place | (rkey & KEY_TAG_MASK), address);
    else if (!request->fault)
        request->fault = STATUS_BIND_FAILED;
    *request_binding(&qp->transport, request) = binding;
}

static inline void request_set_destination(const struct qp *qp, struct send_request *request,
                                           const struct ah *ah, uint32_t qpn, uint32_t qkey)
{
    if (qp->transport.service == PACKET_SRD) {
        *request_destination(&qp->transport, request) =
            (struct srd_destination){qpn & QPN_MASK, qkey, ah->route.dest_lid};
    } else {
        request->dest_qpn = qpn & QPN_MASK;
        request->qkey = qkey;
        *request_route(&qp->transport, request) = ah->route;
    }
    if (unlikely(ah->domain != qp->transport.domain))
        request->fault = STATUS_LOCAL_OPERATION;
}

static ALWAYS_INLINE bool qp_sends_datagrams(const struct qp *qp)
{
    return qp->transport.service & (PACKET_UD | PACKET_SRD);
}

/* The rest need the lane's lock. */

/* qp_end_post() follows, whatever this returns. */
static ALWAYS_INLINE post_fault qp_begin_post(struct qp *qp, bool sending)
{
    uint32_t states = sending ? qp->rules.send_states : qp->rules.recv_states;

    if (unlikely(!(states >> qp->transport.state & 1)))
        return fault_of(sending ? POST_SEND_STATE : POST_RECV_STATE, 0, qp->transport.state);
    /* The receiver spins on that line, and it comes while the request is being checked. */
    if (sending)
        __builtin_prefetch(qp->lane->transport.sink.likely_space, 1);
    if (unlikely(qp->loan.size) && dca_attach(qp))
        return sending ? POST_SEND_POOL : POST_RECV_POOL;
    return 0;
}

static ALWAYS_INLINE void qp_end_post(struct qp *qp)
{
    if (unlikely(qp->loan.size))
        dca_settle(qp);
}

static ALWAYS_INLINE void qp_post_staged(struct qp *qp, uint32_t staged)
{
    if (likely(staged)) {
        qp->transport.send_queue.posted += staged;
        qp_sends_posted(&qp->transport);
    }
    qp_end_post(qp);
}
