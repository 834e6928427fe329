/* EFA's scalable reliable datagrams: each request has a destination, a verdict and a completion of
 * its own, and none waits for another. A failure ends that one request. */
#pragma once

#include "transport/queue_pair.h"

/* Why a request failed. The values are EFA's vendor errors. */
enum srd_cause {
    SRD_SUCCESS = 0,
    SRD_FLUSHED = 1,
    SRD_BAD_HANDLE = 4,
    SRD_BAD_LKEY = 5,
    SRD_TOO_LONG = 6,
    SRD_BAD_ADDRESS = 7,
    SRD_RESET_BY_PEER = 8,
    SRD_NO_SUCH_QP = 9,
    SRD_NOT_READY = 10,
    SRD_RECEIVE_TOO_SHORT = 11,
    SRD_BAD_RESPONSE = 12,
    SRD_PEER_SILENT = 13,
    SRD_UNKNOWN_SENDER = 14,
    SRD_UNREACHABLE = 15,
    SRD_MISMATCH = 18,
    SRD_CAUSES,
};

/* A send request's trailer. */
struct srd_destination {
    uint32_t qpn;
    uint32_t qkey;
    uint32_t port; /* 0 for an address that is no port's */
    uint32_t reserved;
};

struct srd_progress {
    uint32_t sent; /* bytes */
    uint32_t fetched;
    uint32_t unjudged; /* packets that have had no verdict */
    uint8_t cause;
    uint8_t rnr_retries_used;
    bool found_peer;
    bool all_sent;
    bool accepted; /* a read whose response is awaited */
};

/* A request in progress. A copy of its send queue entry follows it. */
struct srd_request {
    struct srd_request *next_free;
    struct link_waiter waiter;
    struct timer timer;
    struct queue_pair *qp; /* NULL while it is free */
    uint64_t first_serial; /* verdicts on earlier packets are about an earlier use of it */
    uint64_t responder;    /* of a read: who had the destination's number when it was sent */
    uint32_t tag;          /* its index, below a count of its uses */
    struct srd_progress progress;
};

struct srd_queue {
    struct srd_request *free;
    uint8_t *requests;
    uint32_t stride;
    uint32_t active;
    uint32_t used;    /* of `requests`, ever */
    bool unsolicited; /* writes with immediate data need no receive */
    bool has_succeeded;
};

/* A read that has been accepted. It outlives its QP, so that the reader hears of that. */
struct srd_answer {
    struct link_waiter waiter;
    struct transport *transport;
    struct srd_answer *next_free;
    uint64_t qp_identity;
    struct packet request;
    uint32_t sent;
};

struct srd_answers {
    struct srd_answer *all; /* NULL until the first */
    struct srd_answer *free;
    uint32_t used;
};

static inline struct srd_destination *request_destination(const struct queue_pair *qp,
                                                          struct send_request *request)
{
    static_assert(sizeof(struct srd_destination) == sizeof(struct atomic_operands), "same room");
    return (struct srd_destination *)request_operands(qp, request);
}

/* The memory that srd_queue_init() needs, for a QP whose send queue has been made. */
size_t srd_queue_size(const struct queue_pair *qp);
void srd_queue_init(struct queue_pair *qp, void *memory, bool unsolicited);
/* With the link gone. */
void srd_answers_forget(struct srd_answers *answers);
