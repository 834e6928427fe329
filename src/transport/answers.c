/* Sends the responses to reads and atomics, oldest first, as the link has room for them. */
#include "transport/roles.h"

static_assert(MAX_FETCHES == 16, "`owed` has a bit for each answer");

struct answer *answers_add(struct queue_pair *qp, uint32_t psn)
{
    struct responder *responder = &qp->responder;
    uint32_t slot = responder->accepted++ % MAX_FETCHES;

    responder->owed |= 1U << slot;
    responder->repeated &= ~(1U << slot);
    responder->answers[slot] = (struct answer){.psn = psn};
    return &responder->answers[slot];
}

/* Sends an answer again from `psn` on. Returns false if it is not remembered. */
COLD bool answers_repeat(struct queue_pair *qp, uint32_t psn)
{
    struct responder *responder = &qp->responder;

    /* Newest first, since an old answer's PSNs may have come round again. */
    for (uint32_t age = 1; age <= min_u32(responder->accepted, MAX_FETCHES); age++) {
        uint32_t slot = (responder->accepted - age) % MAX_FETCHES;
        struct answer *answer = &responder->answers[slot];
        uint32_t packets_in = (psn - answer->psn) & PSN_MASK;

        if (packets_in < qp_packets(qp, answer->length)) {
            answer->sent = packets_in << qp->settings.mtu_log2;
            answer->begun = false;
            responder->repeated |= ~responder->owed & 1U << slot;
            responder->owed |= 1U << slot;
            answers_transmit(qp);
            return true;
        }
    }
    return false;
}

static uint32_t oldest_owed(const struct responder *responder)
{
    uint32_t oldest = responder->accepted % MAX_FETCHES;
    uint32_t twice = (uint32_t)responder->owed << MAX_FETCHES | responder->owed;

    return (oldest + __builtin_ctz(twice >> oldest)) % MAX_FETCHES;
}

static enum link_room send_response(struct queue_pair *qp, const struct answer *answer,
                                    enum packet_op op, const void *data, uint32_t length)
{
    struct link *link = qp->link;
    uint32_t flags = PACKET_RC | PACKET_UNHURRIED | (answer->begun ? 0 : PACKET_FIRST) |
                     (answer->sent + length == answer->length ? PACKET_LAST : 0) |
                     (answer->length - answer->sent >= LONG_RUN ? PACKET_IN_LONG_RUN : 0);
    struct link_space space;
    enum link_room room =
        link->ops.reserve(link, qp->settings.dest_qpn, length, flags, &qp->waiter, &space);

    if (room == LINK_HAS_ROOM) {
        packet_address(space.packet, qp, op, answer->psn + (answer->sent >> qp->settings.mtu_log2));
        link_store(link, space.payload, data, length);
        link->ops.commit(link, 0, 0, 0);
    }
    return room;
}

static COLD void refuse_read(struct queue_pair *qp, uint32_t slot)
{
    struct responder *responder = &qp->responder;

    if (send_response(qp, &responder->answers[slot], PACKET_READ_REFUSAL, nullptr, 0) == LINK_FULL)
        return;
    /* The read may have finished, and then the owner was free to withdraw the key. */
    if (responder->repeated & 1U << slot) {
        responder->owed &= ~(1U << slot);
        return;
    }
    responder->owed = 0;

    const struct answer *answer = &responder->answers[slot];
    incident_refusal(qp,
                     &(struct packet){{answer->address, answer->key, answer->length}, PACKET_READ},
                     VERDICT_NO_ACCESS);
    qp->transport->sink.found.cause = CAUSE_UNKNOWN;
    if (qp->state != QP_ERROR)
        qp_raise(qp, QP_EVENT_ACCESS_VIOLATION);
    qp_fail(qp);
}

/* NULL if the key has been withdrawn, or the memory has gone. An XRC responder is no longer in
 * the domain that it checked at the start. */
static const void *read_on(struct queue_pair *qp, const struct answer *answer, uint32_t length)
{
    const struct region *region = qp_find_remote(qp, answer->key);
    uint64_t address = answer->address + answer->sent;

    if (!region || !region_allows(region, qp->xrc_domain ? region->domain : qp->domain,
                                  ACCESS_REMOTE_READ, address, length))
        return nullptr;

    struct span span = {region_memory(region, address), length, region->backing};
    return span_load(&qp->transport->guard, &span);
}

void answers_transmit(struct queue_pair *qp)
{
    struct responder *responder = &qp->responder;

    while (responder->owed && !qp_waits_for_room(qp)) {
        uint32_t slot = oldest_owed(responder);
        struct answer *answer = &responder->answers[slot];
        uint32_t length = min_u32(answer->length - answer->sent, qp->link->max_payload);
        const void *data = answer->atomic ? &answer->original_value : read_on(qp, answer, length);

        if (unlikely(!data && length)) {
            refuse_read(qp, slot);
            continue;
        }

        enum link_room room = send_response(
            qp, answer, answer->atomic ? PACKET_ATOMIC_RESPONSE : PACKET_READ_RESPONSE, data,
            length);
        if (room == LINK_FULL)
            return;
        answer->sent += length;
        answer->begun = true;
        if (answer->sent == answer->length && !(responder->repeated & 1U << slot)) {
            volume_add(&qp->sent, 1, answer->length);
            if (!answer->atomic)
                tallies_count(qp->tallies, COUNT_REMOTE_READS, true, answer->length);
        }
        if (answer->sent == answer->length || room == LINK_UNREACHABLE)
            responder->owed &= ~(1U << slot);
    }
}
