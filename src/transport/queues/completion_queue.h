/* The ring in which completions wait to be polled. */
#pragma once

#include "transport/queues/work_queue.h"

/* The values of these three are those of verbs. */
enum status {
    STATUS_SUCCESS = 0,
    STATUS_LOCAL_LENGTH = 1,
    STATUS_LOCAL_OPERATION = 2,
    STATUS_LOCAL_PROTECTION = 4,
    STATUS_FLUSHED = 5,
    STATUS_BIND_FAILED = 6,
    STATUS_BAD_RESPONSE = 7,
    STATUS_LOCAL_ACCESS = 8,
    STATUS_REMOTE_INVALID = 9,
    STATUS_REMOTE_ACCESS = 10,
    STATUS_REMOTE_OPERATION = 11,
    STATUS_RETRY_EXCEEDED = 12,
    STATUS_RNR_RETRY_EXCEEDED = 13,
    STATUS_REMOTE_INVALID_DATAGRAM = 15,
    STATUS_REMOTE_ABORT = 16,
    STATUS_RESPONSE_TIMEOUT = 20,
    STATUS_TAG_FAILED = 22,
    STATUS_RENDEZVOUS_INCOMPLETE = 23,
    STATUSES,
};

enum completion_op {
    COMPLETED_SEND,
    COMPLETED_WRITE,
    COMPLETED_READ,
    COMPLETED_COMPARE_SWAP,
    COMPLETED_FETCH_ADD,
    COMPLETED_BIND,
    COMPLETED_INVALIDATE,
    COMPLETED_FLUSH = 8,
    COMPLETED_ATOMIC_WRITE,
    COMPLETED_RECEIVE = 1 << 7,
    COMPLETED_RECEIVE_WRITE,
    COMPLETED_TAG_ADD,
    COMPLETED_TAG_DELETE,
    COMPLETED_TAG_SYNCHRONISE,
    COMPLETED_TAGGED,
    COMPLETED_UNTAGGED,
};

enum completion_flag {
    COMPLETION_GRH = 1 << 0,
    COMPLETION_IMMEDIATE = 1 << 1,
    COMPLETION_INVALIDATED = 1 << 3,
    COMPLETION_OUT_OF_STEP = 1 << 4,
    COMPLETION_MATCH = 1 << 5,
    COMPLETION_DATA_VALID = 1 << 6,
};

/* As `source_lid` on EFA: the receiver has no address handle for the sender. */
#define UNKNOWN_SENDER 0xffff

struct completion {
    uint64_t id;
    struct work_queue *queue; /* polling this returns `retires` slots to `queue` */
    uint32_t retires;
    uint32_t length;
    uint32_t immediate;
    uint32_t qpn;
    uint32_t source_qpn;
    uint16_t source_lid;
    uint8_t service_level;
    uint8_t flags;
    uint8_t status;
    uint8_t op;
    uint8_t cause;        /* of a failure, where the status does not tell it */
    uint8_t wakes;        /* the least arming that it satisfies; UNARMED once it has done so */
    uint32_t tag_context; /* or a frame's flow tag, or on EFA the sender's port */
    uint64_t tag;
    uint64_t timestamp;
};

/* In rising order of how much it asks for. */
enum arming {
    UNARMED,
    ARMED_FOR_SOLICITED,
    ARMED_FOR_ANY,
};

struct completion_queue {
    struct completion *entries;
    uint32_t mask; /* also the capacity */
    uint32_t first;
    atomic_uint count; /* a poller may look at these two without the transport's lock */
    atomic_bool overrun;
    bool overwrites; /* when full, it loses its oldest entry instead of overrunning */
    bool stamps;     /* it records the time of each entry */
    enum arming arming;
};

static inline uint32_t completions_waiting(const struct completion_queue *queue)
{
    return atomic_load_explicit(&queue->count, memory_order_relaxed);
}

static inline struct completion *completions_at(const struct completion_queue *queue, uint32_t n)
{
    return &queue->entries[(queue->first + n) & queue->mask];
}

/* Removes the oldest of at least one. It stays readable until the next is added. */
static inline const struct completion *completions_take(struct completion_queue *queue)
{
    const struct completion *oldest = &queue->entries[queue->first];
    uint32_t count = completions_waiting(queue) - 1;

    /* Starting over keeps a large queue that is seldom full small in the cache, and in memory. */
    queue->first = count ? (queue->first + 1) & queue->mask : 0;
    atomic_store_explicit(&queue->count, count, memory_order_relaxed);
    work_queue_retire(oldest->queue, oldest->retires);
    return oldest;
}

/* Adds an entry, for the caller to fill, to a queue that is not full. */
static inline struct completion *completions_add(struct completion_queue *queue)
{
    uint32_t count = completions_waiting(queue);

    atomic_store_explicit(&queue->count, count + 1, memory_order_relaxed);
    return completions_at(queue, count);
}

/* Whether an entry that came after the last event satisfies the arming. If so, all that wait now
 * count as announced. */
bool completions_announce(struct completion_queue *queue);
/* Removes one QP's completions as if they had been polled. */
void completions_purge(struct completion_queue *queue, uint32_t qpn);
/* Likewise those of one work queue. */
void completions_purge_queue(struct completion_queue *queue, const struct work_queue *work);
/* Moves the contents to other memory that has room for them, and returns the old memory. */
struct completion *completions_move(struct completion_queue *queue, struct completion *entries,
                                    uint32_t mask);
