/* Why a post is refused. The fast path only names the check that failed; the errno and the words
 * are worked out afterwards. */
#pragma once

#include "device/objects/object.h"
#include "transport/queues/work_queue.h"

/* The comments say what a fault's value is. */
enum post_cause {
    POST_SEND_STATE = 1, /* the state */
    POST_RECV_STATE,     /* the state */
    POST_SEND_POOL,      /* the pool has no room for the QP's queues */
    POST_RECV_POOL,
    POST_SEND_FULL, /* how many requests were staged */
    POST_RECV_FULL,
    POST_SEND_SGES,     /* their count */
    POST_RECV_SGES,     /* their count */
    POST_OPCODE,        /* the opcode */
    POST_FLAGS,         /* the flags */
    POST_INLINE_LENGTH, /* the bytes so far */
    POST_INLINE_OP,
    POST_DATA_TWICE,
    POST_NULL_AH,
    /* Of ibv_wr_*() alone. */
    POST_OP_NOT_ENABLED,
    POST_NO_DESTINATION,
    POST_NEEDLESS_AH,
    POST_NEEDLESS_SRQ,
    POST_NO_REQUEST,
    POST_FLUSH_TYPE,
    POST_ABORTED,
};

/* A cause, the request's operation and a value, in one register. 0 for none. */
typedef uint64_t post_fault;

static ALWAYS_INLINE post_fault fault_of(enum post_cause cause, uint8_t op, uint64_t value)
{
    return cause | op << 8 | min_u64(value, UINT32_MAX) << 32;
}

static inline enum post_cause cause_of(post_fault fault)
{
    return fault & UINT8_MAX;
}

/* `object` is a QP, WQ or SRQ. Needs no lock. Returns the negative errno. */
COLD int refuse_post(struct object *object, const char *verb, post_fault fault);
