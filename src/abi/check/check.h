/* --check, as the verbs see it. All but check_start() are called only if `checking`. */
#pragma once

#include "abi/verbs/layout.h"
#include "device/context.h"

/* A kind of view that has no object behind it. */
#define KIND_CONTEXT OBJECT_KINDS

#pragma GCC visibility push(hidden)

extern bool checking;

/* Before a context's view is made. Returns `checking`. */
bool check_start(void);

/* These two take the places of calloc() and free() for views. A buried view stays readable. */
void *check_allocate(enum object_kind kind, size_t size);
void check_bury(void *view);
/* Reports the use of a view that has been buried, and returns whether it has. */
bool check_is_dead(const void *view);
/* Before the context is closed. */
void check_close(struct ibv_context *context);
/* Takes the place of context_release(). */
void check_keep_remains(struct context *context);

/* Each wraps whatever operations the struct has by then. */
void check_wrap_context(struct ibv_context *context);
void check_wrap_cq(struct ibv_cq_ex *cq);
void check_wrap_wq(struct ibv_wq *wq);
/* Likewise. Returns 0 or a negative errno. */
int check_adopt_qp(struct ibv_qp *qp);

/* After a registration, or a change of one. */
void check_region(struct ibv_mr *mr);
/* Before a QP is changed or destroyed, which takes hardware long enough to start what is posted. */
void check_end_delay(struct ibv_qp *qp);

#pragma GCC visibility pop

static inline bool view_is_dead(const void *view)
{
    return unlikely(checking) && check_is_dead(view);
}
