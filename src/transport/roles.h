/* The transport's parts, as they know each other. Not for use outside this folder. */
#pragma once

#include "transport/transport.h"

#define HALF_PSN_SPACE (1U << 23)

/* requester.c turns send requests into packets. */
void requester_transmit(struct queue_pair *qp);
/* Starts the oldest request that has no PSNs, giving it `packets` of them. */
void requester_start(struct queue_pair *qp, struct send_request *request, uint32_t packets);
/* Makes `psn`, which has been given out, the next to transmit. */
void requester_go_back(struct queue_pair *qp, uint32_t psn);

/* shortcut.c places isolated writes with no packet. */
bool shortcut_suits(const struct send_request *request);
void shortcut_try(struct queue_pair *qp);
void shortcut_grant(struct queue_pair *qp, const struct packet *packet);
void shortcut_revoke(struct queue_pair *qp);

/* completer.c finishes send requests, in order. */
void completer_acknowledge(struct queue_pair *qp, uint32_t end_psn);
void completer_receive(struct queue_pair *qp, const struct packet *packet, const uint8_t *payload);
void completer_fail(struct queue_pair *qp, uint32_t index, enum status status);
void completer_advance(struct queue_pair *qp);
void completer_flush(struct queue_pair *qp);

/* recovery.c acts on verdicts and on silence. */
void recovery_judged(struct queue_pair *qp, const struct link_receipt *receipt,
                     struct verdict verdict);
bool recovery_answered(struct queue_pair *qp, struct verdict verdict);
void recovery_note_loss(struct queue_pair *qp);
void recovery_note_stall(struct queue_pair *qp);
void recovery_watch(struct queue_pair *qp);
void recovery_expire(struct queue_pair *qp);

/* responder.c and datagrams.c execute requests. */
struct verdict responder_receive(struct queue_pair *qp, const struct packet *packet,
                                 const uint8_t *payload);
void responder_receive_datagram(struct queue_pair *qp, const struct packet *packet,
                                const uint8_t *payload);

/* answers.c sends the responses to reads and atomics. */
struct answer *answers_add(struct queue_pair *qp, uint32_t psn);
bool answers_repeat(struct queue_pair *qp, uint32_t psn);
void answers_transmit(struct queue_pair *qp);

static inline struct send_request *qp_request(const struct queue_pair *qp, uint32_t index)
{
    return work_queue_at(&qp->send_queue, index);
}

/* For counters that wrap at 32 bits. */
static inline bool precedes(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

/* The 32-bit PSN that a packet's 24 bits stand for, at or after the oldest in use. */
static inline uint32_t requester_widen(const struct requester *requester, uint32_t psn)
{
    return requester->oldest_psn + ((psn - requester->oldest_psn) & PSN_MASK);
}

static inline void qp_raise(struct queue_pair *qp, enum qp_event event)
{
    qp->transport->events->on_qp(qp, event);
}

static inline bool qp_waits_for_room(const struct queue_pair *qp)
{
    return list_linked(&qp->waiter.node);
}

static inline void packet_address(struct packet *packet, const struct queue_pair *qp,
                                  enum packet_op op, uint32_t psn)
{
    packet->op = op;
    packet->mtu_log2 = qp->settings.mtu_log2;
    packet->source_qpn = qp->number;
    packet->psn = psn & PSN_MASK;
    packet->path = qp->settings.path_out;
}

/* The memory that the peer names, or NULL if it may not do this there. */
static inline uint8_t *qp_map_remote(const struct queue_pair *qp, uint32_t access, uint32_t key,
                                     uint64_t address, uint32_t length)
{
    return region_map(keys_find_remote(&qp->transport->keys, key), qp->domain, access, address,
                      length);
}

bool qp_make_room_for_completion(struct queue_pair *qp, struct completion_queue *queue);

/* Returns an entry to fill, or NULL after an overrun, which puts the QP in the error state.
 * Whoever is woken needs our caller's lock to see the entry, so the event can come first. */
static ALWAYS_INLINE struct completion *
qp_add_completion(struct queue_pair *qp, struct completion_queue *queue, bool solicited)
{
    if (unlikely(completions_waiting(queue) == queue->mask ||
                 atomic_load_explicit(&queue->overrun, memory_order_relaxed)) &&
        !qp_make_room_for_completion(qp, queue))
        return NULL;

    if (unlikely(queue->arming >= (solicited ? ARMED_FOR_SOLICITED : ARMED_FOR_ANY))) {
        queue->arming = UNARMED;
        qp->transport->events->on_armed_completion(queue);
    }
    return completions_add(queue);
}
