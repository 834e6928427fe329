/* Where --check looks into the transport. Each call comes under the lane's lock. */
#pragma once

#include "transport/memory/guard.h"
#include "transport/queue_pair.h"

struct inspector {
    /* Asked last of all, so a request that it admits does start. After a refusal, the inspector
     * calls qp_sends_posted() in its own time. */
    bool (*admits)(const struct queue_pair *qp, uint32_t index);
    /* Before part of a request's data is read from memory that is not plain. */
    void (*reads)(const struct queue_pair *qp, const struct send_request *request, uint32_t offset,
                  uint32_t length);
    /* Around each of the guard's accesses. The first may refuse it; the second comes anyway. */
    bool (*begin_access)(const struct span *span, bool storing);
    void (*end_access)(struct guard *guard, const struct span *span, bool storing, bool done);
};

/* NULL without --check. It is set before the process has any object. */
extern const struct inspector *inspector __attribute__((visibility("hidden")));

static ALWAYS_INLINE bool inspector_admits(const struct queue_pair *qp, uint32_t index)
{
    return likely(!inspector) || inspector->admits(qp, index);
}
