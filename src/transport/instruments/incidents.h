/* What the transport tells its owner about failures, so that they can be explained. All of this
 * runs only after something has gone wrong. */
#pragma once

#include "transport/queue_pair.h"

enum incident_kind {
    INCIDENT_REQUEST_FAILED, /* with `request` and `status` */
    INCIDENT_LONG_RNR_WAIT,  /* with `request` */
    INCIDENT_NOT_SENT,       /* an unreliable `request` leads to no lane */
    INCIDENT_RECEIVE_FAILED, /* with `receive` and `status` */
    INCIDENT_REFUSED,        /* a reliable `packet`, which ends the QP */
    INCIDENT_DROPPED,        /* an unreliable `packet`; `qp` may be NULL */
    INCIDENT_SRQ_DESTROYED,  /* in the middle of a message, which ends the QP */
    INCIDENT_INJECTED_ERROR,
};

struct incident {
    enum incident_kind kind;
    struct queue_pair *qp;
    struct send_request *request;
    const struct recv_request *receive;
    const struct packet *packet;
    const struct route *route; /* of a datagram */
    enum status status;
    uint32_t srd_cause;
    struct finding finding;
};

struct transport;

void incident_report(struct transport *transport, const struct incident *incident);

/* What is wrong with a key for this access. If nothing is, its memory must have gone. */
struct finding finding_of_key(const struct queue_pair *qp, const void *domain, bool remote,
                              uint32_t access, const struct sge *range);

/* The rest are for the transport's own use. */

/* Each of these also leaves a finding for the link. `qp` may be NULL for the first. */
void incident_not_for(struct transport *transport, struct queue_pair *qp,
                      const struct packet *packet, const uint8_t *payload);
void incident_refusal(struct queue_pair *qp, const struct packet *packet, enum verdict_kind kind);
void incident_receive_failure(struct queue_pair *qp, const struct recv_request *receive,
                              enum status status, uint64_t needed);

void incident_request_failure(struct queue_pair *qp, struct send_request *request,
                              enum status status, uint32_t srd_cause);
void incident_rnr_wait(struct queue_pair *qp);
/* Keeps what the link has heard until the retries run out. */
void incident_keep_heard(struct queue_pair *qp);
