/* A view is what a program holds: a public struct, and behind it the device's object. The program
 * can overwrite the public part, so outside the fast path it is trusted only if its context and
 * handle still lead to the same object. */
#pragma once

#include <errno.h>

#include "abi/verbs/layout.h"
#include "device/mr.h"
#include "device/qp.h"

#define SAME_VALUE(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs)

struct device_view {
    struct ibv_device public;
    const struct device *device;
};

struct context_view {
    struct newest_context public;
    struct context *context;
    atomic_uint references; /* its opening, and the views made through it */
};

struct pd_view {
    struct ibv_pd public;
    struct pd *pd;
};

struct mr_view {
    struct ibv_mr public;
    struct mr *mr;
};

struct ah_view {
    struct ibv_ah public;
    struct ah *ah;
};

struct channel_view {
    struct ibv_comp_channel public;
    struct channel *channel;
};

struct cq_view {
    union {
        struct ibv_cq public;
        struct ibv_cq_ex ex;
    };
    struct cq *cq;
    struct completion current; /* between ibv_start_poll() and ibv_end_poll() */
};

struct srq_view {
    struct ibv_srq public;
    struct srq *srq;
};

/* Between ibv_wr_start() and ibv_wr_complete(). */
struct batch {
    struct send_request *request; /* the latest; NULL if there is none, or after an error */
    uint32_t staged;
    int error;
    bool lacks_destination;
};

struct qp_view {
    union {
        struct ibv_qp public;
        union newest_qp newest;
    };
    struct qp *qp;
    bool extended;
    uint64_t send_ops;
    struct batch batch;
};

#define VIEW(kind, pointer) ((struct kind##_view *)(pointer))

static inline struct context_view *context_view_of(const struct ibv_context *public)
{
    return container_of(public, struct context_view, public.verbs.context);
}

static inline struct context *context_of(const struct ibv_context *public)
{
    return context_view_of(public)->context;
}

/* Zeroed, but for the `context` with which every public struct starts. NULL sets errno. */
void *view_create(struct ibv_context *context, size_t size);
void view_destroy(void *view);
/* Drops a reference. */
void context_view_release(struct context_view *view);

/* Each returns the object, or NULL if the view is NULL or not sound. */
struct pd *pd_of(const struct ibv_pd *pd);
struct mr *mr_of(const struct ibv_mr *mr);
struct ah *ah_of(const struct ibv_ah *ah);
struct channel *channel_of(const struct ibv_comp_channel *channel);
struct cq *cq_of(const struct ibv_cq *cq);
struct srq *srq_of(const struct ibv_srq *srq);
struct qp *qp_of(const struct ibv_qp *qp);

/* Whether an object that was found is one of this context's. */
static inline bool belongs_to(const struct ibv_context *context, const void *object)
{
    return object && ((const struct object *)object)->context == context_of(context);
}

/* From our negative errno to each of the ways in which a verb reports it. */

static inline int as_errno(int error)
{
    if (unlikely(error))
        errno = -error;
    return -error;
}

static inline int as_minus_one(int error)
{
    return as_errno(error) ? -1 : 0;
}

static inline void *as_null(int error)
{
    errno = -error;
    return NULL;
}

/* For a view whose object could not be made. */
static inline void *view_abandon(void *view, int error)
{
    view_destroy(view);
    return as_null(error);
}

/* For a view whose object has been destroyed, unless `error` says otherwise. */
static inline int view_finish(void *view, int error)
{
    if (!error)
        view_destroy(view);
    return as_errno(error);
}
