/* The transport's parts, as they know each other. Not for use outside this folder. */
#pragma once

#include "link/port_numbers.h"
#include "transport/operations.h"
#include "transport/pacing.h"
#include "transport/transport.h"

#define HALF_PSN_SPACE (1U << 23)

/* requester.c turns send requests into packets. */
void requester_transmit(struct queue_pair *qp);
/* The same, and quicker for requests that have just been posted. */
void requester_transmit_posted(struct queue_pair *qp);
/* Starts the oldest request that has no PSNs, giving it `packets` of them. */
void requester_start(struct queue_pair *qp, struct send_request *request, uint32_t packets);
/* The next packet has waited long enough for room: see give_up in link.h. */
void requester_give_up(struct queue_pair *qp);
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
void recovery_answered_paced(struct queue_pair *qp, struct verdict verdict);
/* After the completer has had a response. */
void recovery_responded(struct queue_pair *qp, uint32_t psn);
/* Of a PACKET_LOST. `qp` may be NULL. */
void recovery_take_notice(struct transport *transport, struct queue_pair *qp,
                          const struct packet *notice);
void recovery_note_loss(struct queue_pair *qp);
void recovery_note_stall(struct queue_pair *qp);
void recovery_watch(struct queue_pair *qp);
void recovery_expire(struct timer *timer);

/* responder.c and datagrams.c execute requests. */
struct verdict responder_receive(struct queue_pair *qp, const struct packet *packet,
                                 const uint8_t *payload);
struct verdict responder_refuse(struct queue_pair *qp, const struct packet *packet,
                                enum verdict_kind kind);
/* Executes a packet of a send, less the message's first `skipped` bytes. */
enum verdict_kind responder_fill_receive(struct queue_pair *qp, const struct packet *packet,
                                         const uint8_t *payload, uint32_t skipped);
/* These three return whether they took it. */
bool datagram_receive(struct queue_pair *qp, const struct packet *packet, const uint8_t *payload);
bool datagram_read_route(const struct packet *packet, const uint8_t *payload, struct route *route);
bool datagram_deliver(struct queue_pair *qp, const struct packet *packet, const struct route *route,
                      const uint8_t *data);

/* srd/requester.c and srd/responder.c are SRD's own two halves. */
void srd_start_posted(struct queue_pair *qp);
void srd_judged(struct queue_pair *qp, const struct link_receipt *receipt, struct verdict verdict);
void srd_receive_response(struct queue_pair *qp, const struct packet *packet,
                          const uint8_t *payload);
/* Ends the requests in progress, with completions if `flush`. */
void srd_abandon(struct queue_pair *qp, bool flush);
/* `qp` may be NULL. */
struct verdict srd_receive(struct transport *transport, struct queue_pair *qp,
                           const struct packet *packet, const uint8_t *payload);

/* The rest of these are each in the file of their name. */
struct verdict xrc_receive(struct queue_pair *qp, const struct packet *packet,
                           const uint8_t *payload);
void xrc_give_back(struct queue_pair *qp);
void xrc_destroy_table(struct transport *transport);

enum status window_execute(struct queue_pair *qp, struct send_request *request);
bool window_invalidate(struct queue_pair *qp, uint32_t rkey);
void window_unbind(struct region *window);

enum verdict_kind flush_execute(struct queue_pair *qp, const struct packet *packet);

enum verdict_kind tagged_receive(struct queue_pair *qp, const struct packet *packet,
                                 const uint8_t *payload);
void tagged_describe(struct queue_pair *qp, struct completion *completion);
/* Before its completions are purged. */
void tagged_discard(struct queue_pair *qp);
void tagged_finish(struct queue_pair *qp, const struct send_request *request, enum status status);

void groups_receive(struct transport *transport, const struct packet *packet,
                    const uint8_t *payload);
bool management_receive(struct transport *transport, const struct packet *packet,
                        const uint8_t *payload);
void frames_receive(struct transport *transport, const struct packet *packet, const uint8_t *frame);

/* answers.c sends the responses to reads and atomics. */
struct answer *answers_add(struct queue_pair *qp, uint32_t psn);
bool answers_repeat(struct queue_pair *qp, uint32_t psn);
void answers_transmit(struct queue_pair *qp);

static inline struct send_request *qp_request(const struct queue_pair *qp, uint32_t index)
{
    return work_queue_at(&qp->send_queue, index);
}

/* The 32-bit PSN that a packet's 24 bits stand for, at or after the oldest in use. */
static inline uint32_t requester_widen(const struct requester *requester, uint32_t psn)
{
    return requester->oldest_psn + ((psn - requester->oldest_psn) & PSN_MASK);
}

static inline bool requester_has_used(const struct queue_pair *qp, uint32_t psn)
{
    return precedes(psn, unlikely(qp->pacing) ? qp->pacing->unsent_psn : qp->requester.fresh_psn);
}

/* The first that has been neither acknowledged nor, if it needs that, responded to. */
static inline uint32_t requester_missing_psn(const struct queue_pair *qp)
{
    const struct requester *requester = &qp->requester;

    if (requester->fetches && is_fetch(qp_request(qp, requester->completed)->op))
        return requester->oldest_psn + (requester->fetched >> qp->settings.mtu_log2);
    return requester->acked_psn;
}

/* How much one packet may ask for, `offset` bytes into a fetch. A link that limits it has a read
 * cut into several at fixed places, so that asking again never crosses from one into the next. */
static inline uint32_t fetch_piece(const struct queue_pair *qp, const struct send_request *request,
                                   uint32_t offset)
{
    uint32_t most = qp->link->max_fetch;

    return min_u32(request->length - offset, most - (offset & (most - 1)));
}

static inline struct link *transport_link_to_port(const struct transport *transport, uint32_t port)
{
    return likely(port < FIRST_REMOTE_PORT) ? transport->link
                                            : transport->network->to_port(transport->network, port);
}

/* For a datagram. */
static inline struct link *transport_link_along(const struct transport *transport,
                                                const struct route *route)
{
    if (likely(!route->remote))
        return transport->link;
    return route->dest_lid ? transport_link_to_port(transport, route->dest_lid)
                           : transport->network->datagrams;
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

/* A Q_Key with the top bit asks for the QP's own. */
static inline uint32_t qp_outgoing_qkey(const struct queue_pair *qp, uint32_t qkey)
{
    return qkey >> 31 ? qp->settings.qkey : qkey;
}

static inline bool qp_can_receive(const struct queue_pair *qp)
{
    return qp->state >= QP_RTR && qp->state != QP_ERROR;
}

/* NULL unless the key is one that this QP's peer may present. */
static inline struct region *qp_find_remote(const struct queue_pair *qp, uint32_t key)
{
    struct region *region = keys_find_remote(&qp->transport->keys, key);

    return likely(region && (!region->bound_qp || region->bound_qp == qp->identity)) ? region
                                                                                     : nullptr;
}

bool transport_make_room_for_completion(struct transport *transport,
                                        struct completion_queue *queue);

/* Returns an entry with nothing but its time and `wakes`, or NULL after an overrun.
 * Whoever is woken needs our caller's lock to see the entry, so the event can come first. */
static ALWAYS_INLINE struct completion *transport_add_completion(struct transport *transport,
                                                                 struct completion_queue *queue,
                                                                 bool solicited)
{
    if (unlikely(completions_waiting(queue) == queue->mask ||
                 atomic_load_explicit(&queue->overrun, memory_order_relaxed)) &&
        !transport_make_room_for_completion(transport, queue))
        return nullptr;

    enum arming wakes = solicited ? ARMED_FOR_SOLICITED : ARMED_FOR_ANY;
    if (unlikely(queue->arming >= wakes)) {
        queue->arming = wakes = UNARMED;
        transport->events->on_armed_completion(queue);
    }

    struct completion *completion = completions_add(queue);
    *completion = (struct completion){.wakes = wakes};
    if (unlikely(queue->stamps) && transport->link)
        completion->timestamp = transport_now(transport);
    return completion;
}

void qp_overran(struct queue_pair *qp);

/* The same, with the QP's number. An overrun puts the QP in the error state. */
static ALWAYS_INLINE struct completion *
qp_add_completion(struct queue_pair *qp, struct completion_queue *queue, bool solicited)
{
    struct completion *completion = transport_add_completion(qp->transport, queue, solicited);

    if (likely(completion))
        completion->qpn = qp->number;
    else
        qp_overran(qp);
    return completion;
}
