/* An end is a walker's side of a bond: a QP, its memory, and what the model knows of it. */
#pragma once

#include "failure.h"
#include "inbox.h"

#define INLINE_BYTES 64

/* What a walker's ends share. */
struct kit {
    struct desk *desk;
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq; /* for sends and receives */
    struct ibv_mr *library;
    struct inbox shared;
    uint32_t sharers;
};

enum phase {
    VACANT,  /* it may have kept its QP, in RESET */
    MEETING, /* in INIT, until the peer has an address */
    LIVE,
    HALTED, /* its QP is gone or reset, and its memory is watched for late writes */
};

struct send_model {
    uint32_t completed;
    uint32_t demanded; /* so many must complete: the last of them is signaled */
    uint32_t messages;
    uint32_t paused_at; /* in SQD, the first request that may not start */
    bool paused;
    bool flushing;
    uint64_t word; /* the peer's, after all that we have posted */
};

struct receive_model {
    uint32_t next; /* the first of the peer's requests that no receive has accounted for */
    uint64_t latest_id;
    bool flushing;
    uint64_t word; /* ours, after all that we have audited */
};

/* Outlives the bond if the QP does. */
struct queue_pair {
    struct endpoint *endpoint;
    struct terms terms;
    /* A bit for each type of asynchronous event. Any thread of the context may add to the first. */
    _Atomic uint32_t events;
    uint32_t excused_events;
};

struct end {
    struct kit *kit;
    struct queue_pair qp;
    enum phase phase;

    struct bond *bond;
    struct side *mine;
    const struct side *theirs;
    /* Request N has slot N % depth in the outbox and in the peer's target. The target has one more,
     * for the word that atomics work on. */
    struct area outbox;
    struct area target;
    struct inbox own_inbox;
    struct inbox *inbox;

    struct send_model sends;
    struct receive_model receives;
    bool broken;       /* its QP is known to be in ERR */
    bool one_by_one;   /* it mostly writes, and only with nothing outstanding */
    uint32_t lifespan; /* in requests, before its next disruption */
};

#define end_log(end, format, ...)                                                                  \
    history_add(&(end)->bond->history, "QP %#x " format,                                           \
                (end)->mine->address.qpn __VA_OPT__(, ) __VA_ARGS__)

static inline bool is_reliable(const struct end *end)
{
    return end->bond->terms.type == IBV_QPT_RC;
}

static inline struct request *my_request(const struct end *end, uint32_t number)
{
    return &end->bond->logs[end->mine - end->bond->sides][number % LOG_ENTRIES];
}

static inline const struct request *their_request(const struct end *end, uint32_t number)
{
    return &end->bond->logs[end->theirs - end->bond->sides][number % LOG_ENTRIES];
}

static inline uint32_t slot_of(const struct end *end, uint32_t request_number)
{
    return request_number % end->bond->terms.depth;
}

static inline const uint8_t *data_of(const struct request *request)
{
    return ledger->library + request->source;
}

/* Both the wr_id and, cut to 32 bits, the immediate. */
static inline uint64_t id_of(const struct end *end, uint32_t request_number)
{
    return ((uint64_t)end->bond->serial << 20) + request_number;
}
