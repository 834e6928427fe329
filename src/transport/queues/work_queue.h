/* Send and receive queues, and the requests in them. */
#pragma once

#include <stdatomic.h>

#include "link/address.h"
#include "transport/memory/buffers.h"

/* A ring of requests. The counters run freely, and only their differences matter. */
struct work_queue {
    uint8_t *entries;
    uint32_t stride;
    uint32_t mask;
    uint32_t depth;
    uint32_t posted;
    /* As on hardware, a request holds its slot until its completion, or a later one of the same
     * queue, has been polled. A poster may read this without the transport's lock. */
    atomic_uint retired;
    bool pooled;       /* for the owner: `entries` is from a pool, and goes back when it is idle */
    bool from_program; /* for the owner: `entries` is from the program's allocator */
};

static inline void *work_queue_at(const struct work_queue *queue, uint32_t index)
{
    return queue->entries + (size_t)(index & queue->mask) * queue->stride;
}

static inline uint32_t work_queue_held(const struct work_queue *queue)
{
    /* Pairs with the release in work_queue_retire(). */
    return queue->posted - atomic_load_explicit(&queue->retired, memory_order_acquire);
}

static inline void work_queue_retire(struct work_queue *queue, uint32_t count)
{
    uint32_t retired = atomic_load_explicit(&queue->retired, memory_order_relaxed);

    /* Pairs with the acquire in work_queue_held(). */
    atomic_store_explicit(&queue->retired, retired + count, memory_order_release);
}

/* The values of these two are those of verbs. */
enum work_op {
    WORK_WRITE,
    WORK_WRITE_IMMEDIATE,
    WORK_SEND,
    WORK_SEND_IMMEDIATE,
    WORK_READ,
    WORK_COMPARE_SWAP,
    WORK_FETCH_ADD,
    WORK_INVALIDATE,
    WORK_BIND,
    WORK_SEND_INVALIDATE,
    WORK_FLUSH = 14,
    WORK_ATOMIC_WRITE,
    WORK_OPS,
};

enum work_flag {
    WORK_FENCE = 1 << 0,
    WORK_SIGNALED = 1 << 1,
    WORK_SOLICITED = 1 << 2,
    WORK_INLINE = 1 << 3,
    WORK_INTERNAL = 1 << 7, /* ours alone: the device posted it */
};

struct send_request {
    uint64_t id;
    uint8_t op;
    uint8_t flags;
    uint8_t fault; /* an enum status: what it completes with, instead of running */
    uint32_t length;
    uint32_t immediate; /* or the key to invalidate, or how to flush */
    uint32_t srq_number;
    uint32_t first_psn; /* these two are set when it starts */
    uint32_t end_psn;
    union {
        uint32_t rkey;
        uint32_t qkey;
    };
    union {
        uint64_t remote_address;
        uint32_t dest_qpn;
    };
    /* Or with WORK_INLINE the data. An entry ends with the request's trailer. */
    struct sge sges[];
};

/* The rest of a bind request. `rkey` is the window's new key. */
struct binding {
    uint64_t length;
    uint32_t lkey;
    uint32_t access;
};

/* The access that the region under the window must have. */
static inline uint32_t binding_needs(const struct binding *binding)
{
    return ACCESS_BIND | (binding->access & ACCESS_REMOTE_CHANGE ? ACCESS_LOCAL_WRITE : 0);
}

struct recv_request {
    uint64_t id;
    uint32_t length; /* saturates */
    uint32_t sge_count;
    struct sge sges[];
};

/* One QP's, or shared. */
struct recv_queue {
    struct work_queue work;
    uint32_t claimed;
    uint32_t max_sges;
    uint32_t limit; /* raises an event when fewer are left; 0 for never */
    const void *domain;
};

static inline uint32_t recv_queue_available(const struct recv_queue *queue)
{
    return queue->work.posted - queue->claimed;
}

static inline const struct recv_request *recv_queue_next(const struct recv_queue *queue)
{
    return work_queue_at(&queue->work, queue->claimed);
}

static ALWAYS_INLINE void recv_request_fill(struct recv_request *request, uint64_t id,
                                            const void *sges, uint32_t sge_count)
{
    request->id = id;
    request->length = (uint32_t)min_u64(sges_copy(request->sges, sges, sge_count), UINT32_MAX);
    request->sge_count = sge_count;
}

static inline size_t recv_request_size(uint32_t sges)
{
    return sizeof(struct recv_request) + sges * sizeof(struct sge);
}
