/* The parts of the diagnosis, as they know each other. */
#pragma once

#include "device/diagnosis/diagnosis.h"
#include "device/names.h"
#include "device/qp/qp.h"

/* causes.c puts findings into words, each with its fix. Whose QP and memory they are about: */
enum side {
    OUR_SIDE,
    PEERS_SIDE
};

/* Continues "a write of 16 B at 0x1000". `range` has the key. */
struct phrase key_fault(const struct finding *finding, const struct sge *range, bool remote,
                        enum side side);
/* Likewise, for any reason to refuse a request. */
struct phrase refusal_fault(const struct finding *finding, const struct sge *range, enum side side);
/* A sentence on why QP `number` does not take our packets. */
struct phrase deafness(const struct finding *finding, uint32_t number, const struct qp *sender);
/* Finds the faulty one among buffers that are to hold `length` bytes. */
struct phrase buffer_fault(const struct queue_pair *qp, const void *domain, uint32_t access,
                           const struct sge *sges, uint64_t length);

/* requests.c is the requester's side. */
void explain_failed_request(const struct incident *incident);
void explain_rnr_wait(const struct incident *incident);
void explain_unsent(const struct incident *incident);
