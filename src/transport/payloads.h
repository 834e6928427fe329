/* Finding the bytes that a send request's packets carry, and storing those that arrive. */
#pragma once

#include "transport/instruments/inspector.h"
#include "transport/operations.h"
#include "transport/transport.h"

static ALWAYS_INLINE bool payload_find(const struct queue_pair *qp, struct send_request *request,
                                       uint32_t offset, uint32_t length, struct spans *spans)
{
    /* As on hardware, a fetch's buffers are checked when the response comes. */
    if (operations[request->op].shape != SHAPE_DATA)
        spans_set_plain(spans, request_operands(qp, request),
                        is_atomic(request->op) ? sizeof(struct atomic_operands) : 0);
    else if (request->flags & WORK_INLINE)
        spans_set_plain(spans, (uint8_t *)request->sges + offset, length);
    else
        return spans_map(spans, &qp->transport->keys, qp->domain, 0, request->sges, offset, length);
    return true;
}

/* All of it, if it is valid, plain and in one piece; or NULL. */
static ALWAYS_INLINE const uint8_t *payload_in_one_piece(const struct queue_pair *qp,
                                                         struct send_request *request)
{
    struct span span;

    if (operations[request->op].shape != SHAPE_DATA)
        return (const uint8_t *)request_operands(qp, request);
    if (request->flags & WORK_INLINE)
        return (const uint8_t *)request->sges;
    if (unlikely(!request->length || request->length > request->sges->length ||
                 !span_map(&span, &qp->transport->keys, qp->domain, 0, request->sges, 0,
                           request->length) ||
                 span.backing))
        return nullptr;
    return span.start;
}

/* Leaves the spans plain. A bad key anywhere in a message is found before any of it leaves. */
static ALWAYS_INLINE bool payload_load(const struct queue_pair *qp, struct send_request *request,
                                       uint32_t offset, uint32_t length, struct spans *spans)
{
    if (unlikely(!offset && length < request->length) &&
        !payload_find(qp, request, 0, request->length, spans))
        return false;
    if (!payload_find(qp, request, offset, length, spans))
        return false;
    if (unlikely(spans->backings) && inspector)
        inspector->reads(qp, request, offset, length);
    return spans_make_plain(&qp->transport->guard, spans, length);
}

static ALWAYS_INLINE bool span_store(struct transport *transport, struct span span,
                                     const uint8_t *data)
{
    if (unlikely(span.backing))
        return guard_scatter(&transport->guard, span, data);
    copy_tail_last(span.start, data, span.length, transport->sink.emptying);
    return true;
}

bool sges_store_list(struct transport *transport, const void *domain, const struct sge *sges,
                     uint32_t offset, const uint8_t *data, uint32_t length);

/* Checks and fills part of a list that is long enough. */
static ALWAYS_INLINE bool sges_store(struct transport *transport, const void *domain,
                                     const struct sge *sges, uint32_t offset, const uint8_t *data,
                                     uint32_t length)
{
    struct span span;

    if (unlikely(!length || offset + length > sges->length))
        return sges_store_list(transport, domain, sges, offset, data, length);
    return span_map(&span, &transport->keys, domain, ACCESS_LOCAL_WRITE, sges, offset, length) &&
           span_store(transport, span, data);
}

/* Puts part of a response into a fetch's buffers. */
static inline bool payload_store(const struct queue_pair *qp, const struct send_request *request,
                                 uint32_t offset, const uint8_t *data, uint32_t length)
{
    /* A rendezvous reads into a buffer of the receive queue's. */
    const void *domain =
        unlikely(request->flags & WORK_INTERNAL) ? qp->recv_queue->domain : qp->domain;

    return sges_store(qp->transport, domain, request->sges, offset, data, length);
}
