/* A queue pair, as the transport sees it. */
#pragma once

#include "base/timers.h"
#include "link/link.h"
#include "transport/instruments/figures.h"
#include "transport/queues/completion_queue.h"
#include "transport/queues/counters.h"

#define MAX_MESSAGE (1U << 31)
#define RNR_RETRY_FOREVER 7

/* The values are those of verbs. */
enum qp_state {
    QP_RESET,
    QP_INIT,
    QP_RTR,
    QP_RTS,
    QP_SQD,
    QP_SQE,
    QP_ERROR,
    QP_STATES,
};

enum qp_event {
    QP_EVENT_FATAL,
    QP_EVENT_INVALID_REQUEST,
    QP_EVENT_ACCESS_VIOLATION,
    QP_EVENT_ESTABLISHED,
    QP_EVENT_DRAINED,
    QP_EVENT_LAST_RECEIVE,
    QP_EVENTS,
};

/* What the owner of a QP configures. */
struct qp_settings {
    uint32_t dest_qpn;
    uint32_t path_out; /* route digests */
    uint32_t path_in;
    uint32_t qkey;
    uint32_t access;
    uint16_t longest_datagram;
    uint8_t mtu_log2;
    uint8_t timeout; /* 4.096 us times two to this power; 0 for never */
    uint8_t retries;
    uint8_t rnr_retries;
    uint8_t rnr_timer;
    uint8_t max_fetches_out;
    uint8_t max_fetches_in;
    bool report_drained;
};

/* The sending half. Its PSNs run freely in 32 bits, and only packets cut them to 24. */
struct requester {
    /* Indexes in the send queue: reported <= completed <= next <= started <= posted. */
    uint32_t reported;  /* completions have been queued for everything before */
    uint32_t completed; /* the oldest that is not finished */
    uint32_t next;      /* the one to transmit */
    uint32_t started;   /* the first that has no PSNs yet */

    uint32_t offset;     /* bytes of `next` transmitted */
    uint32_t listener;   /* of a multicast, the latest lane that has had `next` */
    uint32_t fetched;    /* bytes of `completed` received */
    uint32_t oldest_psn; /* the first of `completed` */
    uint32_t acked_psn;  /* the first not acknowledged */
    uint32_t fresh_psn;  /* the first that `started` will get */

    /* A failure is reported only after all earlier requests have finished. */
    uint32_t failed_index;
    uint8_t failure; /* an enum status */

    uint8_t fetches;      /* started and not finished */
    uint8_t retries_used; /* or for unreliable packets, steps of waiting for room */
    uint8_t rnr_retries_used;
    bool rnr_wait;   /* the timer is running for that, and nothing is sent */
    bool progressed; /* since the timer started */
    bool confirmed;  /* the peer has acknowledged something under the present settings */
    bool draining;

    bool lost; /* a lossless link has reported a drop */

    /* For incidents.c: why there has been no progress, as far as is known. */
    bool told_of_rnr;
    uint8_t cause;
    uint32_t cause_value; /* the finding's first; or when a wait for a receive began */

    /* For a lossless link, which tells what became of each packet. */
    uint64_t sent_serial;
    uint64_t judged_serial; /* verdicts up to this one are known, or no longer matter */
};

/* A read or atomic that was accepted, and is kept in case it is asked for again. */
struct answer {
    union {
        uint64_t address;
        uint64_t original_value;
    };
    uint32_t key;
    uint32_t length;
    uint32_t psn : 24;
    uint32_t atomic : 1;
    uint32_t begun : 1; /* since it was last asked for */
    uint32_t sent;      /* bytes */
};

/* The receiving half. */
struct responder {
    uint32_t psn;    /* the next expected */
    uint32_t offset; /* bytes of the present message received */
    uint8_t op;      /* of the present message */
    bool mid_message;
    bool refused;     /* `psn` has been asked for: drop whatever is ahead of it */
    bool has_receive; /* `receive` is claimed and not completed */
    bool established;
    bool granted; /* the link may hold grants for this QP */
    struct packet_target target;
    struct recv_request *receive; /* room for a copy, since a shared queue reuses its slots */

    uint32_t accepted; /* answers so far */
    uint16_t owed;     /* a bit for each slot of `answers` that is not fully sent */
    uint16_t repeated; /* likewise, for those asked for again after they had been */
    struct answer answers[MAX_FETCHES];
};

struct queue_pair {
    struct transport *transport;
    struct link *link;     /* the transport's, unless it is connected to another host */
    struct pacing *pacing; /* NULL unless it is reliable, and connected so */
    const void *domain;
    uint32_t number;
    uint8_t service; /* a packet flag */
    uint8_t marks;   /* the flags of all its requests: the service, and for XRC PACKET_XRC */
    bool ignores_own_multicast : 1;
    bool troubled : 1; /* it has an entry in the table of troubles (figures.h) */
    uint8_t state;
    struct qp_settings settings;

    struct work_queue send_queue;
    struct completion_queue *send_completions;
    struct volume sent;
    struct requester requester;
    struct link_waiter waiter;
    struct timer timer;

    struct recv_queue *recv_queue; /* `own_recv_queue`, or a shared one */
    struct completion_queue *recv_completions;
    struct recv_queue own_recv_queue;

    struct srd_queue *srd;       /* NULL for other services */
    const uint32_t *handles_to;  /* on EFA, its domain's count of AHs for each port; or NULL */
    struct tallies *tallies;     /* NULL unless it has counters */
    struct tag_matcher *matcher; /* NULL unless its receive queue matches tags */
    uint64_t identity;           /* unlike its number, never used again */
    const void *xrc_domain;      /* of a QP that receives XRC; only compared */
    struct list borrower;        /* among those of the XRC target that it is using */
    struct volume received;
    struct responder responder;
};

/* A receive queue that XRC requests can name. */
struct xrc_target {
    uint32_t number;
    const void *xrc_domain;
    struct recv_queue *queue;
    struct completion_queue *completions;
    struct list borrowers;
};

/* Each entry of a send queue ends with a trailer. A UD request's is where it goes. */
static inline struct route *request_route(const struct queue_pair *qp, struct send_request *request)
{
    return (struct route *)((uint8_t *)request + qp->send_queue.stride) - 1;
}

/* An atomic request's trailer. */
static inline struct atomic_operands *request_operands(const struct queue_pair *qp,
                                                       struct send_request *request)
{
    return (struct atomic_operands *)((uint8_t *)request + qp->send_queue.stride) - 1;
}

static inline struct binding *request_binding(const struct queue_pair *qp,
                                              struct send_request *request)
{
    static_assert(sizeof(struct binding) == sizeof(struct atomic_operands), "the same room");
    return (struct binding *)request_operands(qp, request);
}

static inline bool qp_shares_recv_queue(const struct queue_pair *qp)
{
    return qp->recv_queue != &qp->own_recv_queue;
}

static inline uint32_t qp_packets(const struct queue_pair *qp, uint32_t length)
{
    return length ? ((length - 1) >> qp->settings.mtu_log2) + 1 : 1;
}

/* Whether a wire would have carried this packet in pieces of a size that this QP accepts. */
static inline bool qp_mtu_agrees(const struct queue_pair *qp, const struct packet *packet)
{
    return likely(packet->mtu_log2 == qp->settings.mtu_log2) ||
           ((packet->flags & PACKET_LAST) &&
            packet->length <= 1U << min_u32(packet->mtu_log2, qp->settings.mtu_log2));
}

/* The size of a send queue entry. */
size_t send_request_size(uint32_t service, uint32_t sges, uint32_t inline_bytes);

/* Makes a state change that the caller has found legal, after any change to the settings. */
void qp_enter_state(struct queue_pair *qp, enum qp_state state);
/* After a change to the settings, with nothing in progress. The route may be local. */
void qp_follow_route(struct queue_pair *qp, const struct route *route);
void qp_set_send_psn(struct queue_pair *qp, uint32_t psn);
/* Enters the error state unasked, and flushes both queues. */
void qp_fail(struct queue_pair *qp);

/* To be called after adding to the queue. */
void qp_sends_posted(struct queue_pair *qp);
void qp_receives_posted(struct queue_pair *qp);
