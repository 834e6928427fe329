/* A view is what a program holds: a public struct, and behind it the device's object. The program
 * can overwrite the public part, so outside the fast path it is trusted only if its context and
 * handle still lead to the same object. */
#pragma once

#include <errno.h>

#include "abi/check/check.h"
#include "abi/efa/calls.h"
#include "abi/errors.h"
#include "abi/verbs/layout.h"
#include "device/objects/ah.h"
#include "device/objects/mr.h"
#include "device/qp/qp.h"

struct device_view {
    struct ibv_device public;
    const struct device *device;
};

struct context_view {
    struct newest_context public;
    struct context *context;
    bool imported;          /* `cmd_fd` is ours to close */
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

struct mw_view {
    struct ibv_mw public;
    struct mr *mw;
};

struct dm_view {
    struct ibv_dm public;
    struct memory *dm;
};

struct xrcd_view {
    struct ibv_xrcd public;
    struct xrcd *xrcd;
};

/* A thread domain or a DMA handle. */
struct bare_view {
    struct ibv_context *context;
    struct object *object;
};

struct wq_view {
    struct ibv_wq public;
    struct qp *wq;
};

struct table_view {
    struct ibv_rwq_ind_table public;
    struct indirection *table;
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
    struct efa_cq efa;
    bool single_threaded;
    struct completion current; /* between ibv_start_poll() and ibv_end_poll() */
};

struct srq_view {
    struct ibv_srq public;
    struct srq *srq;
};

/* Between ibv_wr_start() and ibv_wr_complete(). */
struct batch {
    struct send_request *request; /* the latest; NULL if there is none, or after an error */
    post_fault fault;
    uint32_t staged;
    bool lacks_destination;
};

struct qp_view {
    union {
        struct ibv_qp public;
        union newest_qp newest;
    };
    struct qp *qp;
    uint32_t send_ops; /* a bit for each enum work_op */
    struct batch batch;
    struct list siblings; /* other views of the QP; the lane's lock protects it */
};

#define VIEW(kind, pointer) ((struct kind##_view *)(pointer))

static inline struct context_view *context_view_of(const struct ibv_context *public)
{
    return container_of(public, struct context_view, public.verbs.context);
}

static inline struct context *context_of(const struct ibv_context *public)
{
    /* --check reports the use of a closed context, and keeps enough of it for any verb to go on. */
    (void)view_is_dead(context_view_of(public));
    return context_view_of(public)->context;
}

/* Zeroed, but for the `context` with which every public struct starts. NULL sets errno. */
void *view_create(struct ibv_context *context, enum object_kind kind, size_t size);
void view_destroy(void *view);
/* These two make and destroy the object too, and report failure as their verbs do. */
void *bare_view_create(struct ibv_context *context, enum object_kind kind);
int bare_view_destroy(void *view);
/* Drops a reference. */
void context_view_release(struct context_view *view);

/* Returns the object that the handle names, if it is the one that `member` of a view points to.
 * The handle is looked up first, since a made-up struct has nothing behind it to read. */
void *view_confirm(const struct ibv_context *context, enum object_kind kind, uint32_t handle,
                   const void *member);

/* Each returns the object, or NULL if the view is NULL or not sound. */
struct pd *pd_of(const struct ibv_pd *pd);
struct mr *mr_of(const struct ibv_mr *mr);
struct ah *ah_of(const struct ibv_ah *ah);
struct channel *channel_of(const struct ibv_comp_channel *channel);
struct cq *cq_of(const struct ibv_cq *cq);
struct srq *srq_of(const struct ibv_srq *srq);
struct qp *qp_of(const struct ibv_qp *qp);
struct qp *wq_of(const struct ibv_wq *wq);
struct mr *mw_of(const struct ibv_mw *mw);
struct memory *dm_of(const struct ibv_dm *dm);
struct indirection *table_of(const struct ibv_rwq_ind_table *table);

static inline struct xrcd *xrcd_of(const struct ibv_xrcd *xrcd)
{
    return xrcd && !view_is_dead(xrcd) ? VIEW(xrcd, xrcd)->xrcd : nullptr;
}

static inline struct object *bare_object_of(const void *view)
{
    return view && !view_is_dead(view) ? VIEW(bare, view)->object : nullptr;
}

/* Whether an object that was found is one of this context's. */
static inline bool belongs_to(const struct ibv_context *context, const void *object)
{
    return object && ((const struct object *)object)->context == context_of(context);
}

/* The caller's struct may be shorter or longer than ours. Returns 0. */
static inline int copy_out(void *to, size_t size, const void *from, size_t our_size)
{
    memset(to, 0, size);
    memcpy(to, from, min_u64(size, our_size));
    return 0;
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
