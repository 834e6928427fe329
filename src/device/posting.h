/* Filling send requests. Both posting interfaces are made of these steps.
 *
 * Requests are staged in the free slots of the send queue, where the transport does not look. The
 * caller keeps other posters out, by the lane's lock or by the QP's `batch_lock`. */
#pragma once

#include "device/mr.h"
#include "device/qp.h"
#include "transport/operations.h"

#define WORK_FLAGS (WORK_FENCE | WORK_SIGNALED | WORK_SOLICITED)

/* Starts a request without data, after `staged` others. */
static ALWAYS_INLINE int request_begin(struct qp *qp, uint32_t staged, uint32_t op, uint64_t id,
                                       uint32_t flags, struct send_request **begun)
{
    struct work_queue *queue = &qp->transport.send_queue;

    if (unlikely(op >= WORK_OPS || operations[op].shape == SHAPE_NONE))
        return -EINVAL;
    if (unlikely(work_queue_held(queue) + staged >= queue->depth))
        return -ENOMEM;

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
    if (unlikely(length > qp->longest_message ||
                 (is_atomic(request->op) && length != sizeof(uint64_t))) &&
        !request->fault)
        request->fault = STATUS_LOCAL_LENGTH;
}

static ALWAYS_INLINE int request_set_sges(const struct qp *qp, struct send_request *request,
                                          const void *sges, size_t count)
{
    if (unlikely(request->flags & WORK_INLINE))
        return -EINVAL;
    if (unlikely(count > qp->capacity.send_sges))
        return -ENOMEM;
    request_set_length(qp, request, sges_copy(request->sges, sges, count));
    return 0;
}

static ALWAYS_INLINE int request_add_inline(const struct qp *qp, struct send_request *request,
                                            const void *data, size_t length)
{
    if (unlikely(is_fetch(request->op) || !request_has_buffers(request) ||
                 (request->length && !(request->flags & WORK_INLINE))))
        return -EINVAL;
    if (unlikely(length > qp->capacity.inline_bytes - request->length))
        return -ENOMEM;
    copy_bytes((uint8_t *)request->sges + request->length, data, length);
    request->flags |= WORK_INLINE;
    request->length += length;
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
    request->dest_qpn = qpn & QPN_MASK;
    request->qkey = qkey;
    *request_route(&qp->transport, request) = ah->route;
    if (unlikely(ah->domain != qp->transport.domain))
        request->fault = STATUS_LOCAL_OPERATION;
}

/* The rest need the lane's lock. */

static ALWAYS_INLINE bool qp_takes_sends(const struct qp *qp)
{
    return likely(qp->transport.state >= QP_RTS && qp->transport.send_completions);
}

static ALWAYS_INLINE void qp_post_staged(struct qp *qp, uint32_t staged)
{
    if (likely(staged)) {
        qp->transport.send_queue.posted += staged;
        qp_sends_posted(&qp->transport);
    }
}

static ALWAYS_INLINE bool qp_takes_receives(const struct qp *qp)
{
    return likely(qp->transport.state != QP_RESET && qp->capacity.recv_sges);
}
