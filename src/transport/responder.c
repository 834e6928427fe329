/* Executes the requests of a connected QP: checks each packet, and gives the verdict on it. */
#include "transport/receives.h"
#include "transport/roles.h"

/* Each step returns VERDICT_DONE to go on, or why the packet is refused. */

static bool opcode_fits(const struct queue_pair *qp, const struct packet *packet)
{
    const struct responder *responder = &qp->responder;
    bool first = packet->flags & PACKET_FIRST;

    if (!first)
        return responder->mid_message && responder->op == packet->op;
    return !responder->mid_message &&
           (packet->op == PACKET_SEND || (packet->flags & PACKET_TARGETED));
}

/* Finds the whole of the target. */
static ALWAYS_INLINE enum verdict_kind check_target(const struct queue_pair *qp,
                                                    const struct packet_target *target,
                                                    uint32_t access, struct span *span)
{
    const struct region *region = qp_find_remote(qp, target->key);

    *span = (struct span){};
    if (unlikely(!(qp->settings.access & access) || target->length > MAX_MESSAGE))
        return VERDICT_INVALID;
    /* An empty operation has no key or address to be wrong. */
    if (!region_allows(region, qp->domain, access, target->address, target->length))
        return target->length ? VERDICT_NO_ACCESS : VERDICT_DONE;
    *span = (struct span){region_memory(region, target->address), target->length, region->backing};
    return VERDICT_DONE;
}

static COLD enum verdict_kind refuse_send(struct queue_pair *qp, const struct recv_request *request,
                                          enum status status, uint64_t needed)
{
    incident_receive_failure(qp, request, status, needed);
    /* On UC, a message that is too long is dropped, and the receive waits for the next. */
    if (status == STATUS_LOCAL_LENGTH && qp->service == PACKET_UC)
        receive_keep(qp, request);
    else
        receive_fail(qp, request, status);
    if (status == STATUS_LOCAL_LENGTH)
        return VERDICT_INVALID;
    return status == STATUS_BIND_FAILED ? VERDICT_NO_ACCESS : VERDICT_FAILED;
}

static ALWAYS_INLINE enum verdict_kind execute_send(struct queue_pair *qp,
                                                    const struct packet *packet,
                                                    const uint8_t *payload, uint32_t skipped)
{
    const struct recv_request *request = receive_claim(qp);
    uint32_t lead = packet->flags & PACKET_FIRST ? skipped : 0;
    uint32_t offset = qp->responder.offset + lead - skipped;
    uint32_t length = packet->length - lead;

    if (unlikely(!request))
        return VERDICT_NOT_READY;

    enum status status = receive_fill(qp, request, offset, payload + lead, length);
    if (unlikely(status != STATUS_SUCCESS))
        return refuse_send(qp, request, status, (uint64_t)offset + length);
    if (!(packet->flags & PACKET_LAST)) {
        receive_keep(qp, request);
        return VERDICT_DONE;
    }
    if (unlikely(packet->flags & PACKET_INVALIDATE) && !window_invalidate(qp, packet->immediate))
        return refuse_send(qp, request, STATUS_BIND_FAILED, 0);
    return receive_deliver(qp, request, packet, offset + length) ? VERDICT_DONE : VERDICT_FAILED;
}

enum verdict_kind responder_fill_receive(struct queue_pair *qp, const struct packet *packet,
                                         const uint8_t *payload, uint32_t skipped)
{
    return execute_send(qp, packet, payload, skipped);
}

/* The key is checked for every packet, since it can be withdrawn in the middle of a message. */
static ALWAYS_INLINE enum verdict_kind place(struct queue_pair *qp,
                                             const struct packet_target *target,
                                             const uint8_t *payload, uint32_t length)
{
    struct span span;
    enum verdict_kind kind = check_target(qp, target, ACCESS_REMOTE_WRITE, &span);

    if (unlikely(kind != VERDICT_DONE || !length))
        return kind;
    span.start += qp->responder.offset;
    span.length = length;
    return likely(span_store(qp->transport, span, payload)) ? VERDICT_DONE : VERDICT_NO_ACCESS;
}

static ALWAYS_INLINE enum verdict_kind
execute_write(struct queue_pair *qp, const struct packet *packet, const uint8_t *payload)
{
    struct responder *responder = &qp->responder;
    const struct packet_target *target =
        packet->flags & PACKET_FIRST ? &packet->target : &responder->target;
    uint32_t missing = target->length - responder->offset;
    bool last = packet->flags & PACKET_LAST;
    const struct recv_request *request = nullptr;

    if (unlikely(last ? packet->length != missing : packet->length >= missing))
        return VERDICT_INVALID;
    if ((packet->flags & PACKET_IMMEDIATE) && !(request = receive_claim(qp)))
        return VERDICT_NOT_READY;

    enum verdict_kind kind = place(qp, target, payload, packet->length);
    if (last || kind != VERDICT_DONE)
        tallies_count(qp->tallies, COUNT_REMOTE_WRITES, kind == VERDICT_DONE, target->length);
    if (unlikely(kind != VERDICT_DONE)) {
        if (request && qp->service == PACKET_RC && kind == VERDICT_NO_ACCESS)
            receive_complete(qp, request, STATUS_LOCAL_ACCESS, false);
        else if (request)
            receive_keep(qp, request);
        return kind;
    }

    if (!last) {
        responder->target = *target;
        if (request)
            receive_keep(qp, request);
    } else if (request) {
        if (!receive_deliver(qp, request, packet, target->length))
            return VERDICT_FAILED;
    } else if (unlikely(packet->flags & PACKET_WANTS_GRANT)) {
        shortcut_grant(qp, packet);
    }
    return VERDICT_DONE;
}

static enum verdict_kind check_fetch(const struct queue_pair *qp, const struct packet *packet,
                                     uint32_t access, struct span *span)
{
    const struct responder *responder = &qp->responder;
    /* The requester may have had a repeated answer the first time, and moved on. */
    uint32_t unanswered = responder->owed & ~responder->repeated;

    if (qp->service != PACKET_RC || !(packet->flags & PACKET_LAST) ||
        (unanswered ? __builtin_popcount(unanswered) : 0) >= qp->settings.max_fetches_in)
        return VERDICT_INVALID;
    return check_target(qp, &packet->target, access, span);
}

static enum verdict_kind execute_read(struct queue_pair *qp, const struct packet *packet)
{
    struct span span;
    enum verdict_kind kind = check_fetch(qp, packet, ACCESS_REMOTE_READ, &span);

    if (unlikely(kind != VERDICT_DONE)) {
        tallies_count(qp->tallies, COUNT_REMOTE_READS, false, 0);
        return kind;
    }

    struct answer *answer = answers_add(qp, packet->psn);
    answer->address = packet->target.address;
    answer->key = packet->target.key;
    answer->length = packet->target.length;
    return VERDICT_DONE;
}

static bool targets_a_word(const struct packet *packet)
{
    return packet->target.length == sizeof(uint64_t) &&
           packet->target.address % sizeof(uint64_t) == 0;
}

static enum verdict_kind execute_atomic(struct queue_pair *qp, const struct packet *packet,
                                        const uint8_t *payload)
{
    struct atomic_operands operands;
    struct span span;

    if (packet->length != sizeof(operands) || !targets_a_word(packet))
        return VERDICT_INVALID;

    enum verdict_kind kind = check_fetch(qp, packet, ACCESS_REMOTE_ATOMIC, &span);
    if (unlikely(kind != VERDICT_DONE))
        return kind;
    /* Where addresses start from zero, they need not be aligned as the memory is. */
    if (unlikely((uintptr_t)span.start % sizeof(uint64_t)))
        return VERDICT_INVALID;

    uint64_t original;
    memcpy(&operands, payload, sizeof(operands));
    if (unlikely(!guard_atomic(&qp->transport->guard, &span, packet->op, operands, &original)))
        return VERDICT_NO_ACCESS;

    struct answer *answer = answers_add(qp, packet->psn);
    answer->atomic = true;
    answer->original_value = original;
    answer->length = sizeof(original);
    return VERDICT_DONE;
}

/* An aligned word is always stored whole. */
static NOINLINE enum verdict_kind
execute_atomic_write(struct queue_pair *qp, const struct packet *packet, const uint8_t *payload)
{
    if (packet->length != sizeof(uint64_t) || !targets_a_word(packet) ||
        !(packet->flags & PACKET_LAST))
        return VERDICT_INVALID;
    return place(qp, &packet->target, payload, packet->length);
}

static ALWAYS_INLINE enum verdict_kind execute(struct queue_pair *qp, const struct packet *packet,
                                               const uint8_t *payload)
{
    if (unlikely(!opcode_fits(qp, packet) || !qp_mtu_agrees(qp, packet)))
        return VERDICT_INVALID;
    if (packet->op == PACKET_SEND)
        return unlikely(qp->matcher) ? tagged_receive(qp, packet, payload)
                                     : execute_send(qp, packet, payload, 0);
    if (packet->op == PACKET_WRITE)
        return execute_write(qp, packet, payload);
    if (packet->op == PACKET_READ)
        return execute_read(qp, packet);
    if (packet->op == PACKET_ATOMIC_WRITE)
        return execute_atomic_write(qp, packet, payload);
    if (packet->op > PACKET_READ)
        return execute_atomic(qp, packet, payload);
    return packet->op == PACKET_FLUSH ? flush_execute(qp, packet) : VERDICT_INVALID;
}

static COLD struct verdict out_of_sequence(struct queue_pair *qp, const struct packet *packet)
{
    struct responder *responder = &qp->responder;
    struct verdict verdict = {.kind = VERDICT_DROPPED, .psn = responder->psn};

    if (((responder->psn - packet->psn) & PSN_MASK) <= HALF_PSN_SPACE) {
        /* Nothing runs twice, except that a read looks at memory again. */
        if (packet->op < PACKET_READ || answers_repeat(qp, packet->psn))
            verdict.kind = VERDICT_DUPLICATE;
        verdict.psn = (responder->psn - 1) & PSN_MASK;
    } else if (!responder->refused) {
        responder->refused = true;
        verdict.kind = VERDICT_SEQUENCE;
    }
    return verdict;
}

static void abandon_message(struct responder *responder)
{
    responder->mid_message = false;
    responder->offset = 0;
}

/* The one place that decides what a refusal does to the QP. */
COLD struct verdict responder_refuse(struct queue_pair *qp, const struct packet *packet,
                                     enum verdict_kind kind)
{
    struct responder *responder = &qp->responder;

    incident_refusal(qp, packet, kind);
    if (qp->service == PACKET_UC) {
        abandon_message(responder);
        return (struct verdict){.kind = VERDICT_DROPPED};
    }
    if (kind == VERDICT_NOT_READY) {
        responder->refused = true;
    } else if (qp->state != QP_ERROR) {
        qp_raise(qp,
                 kind == VERDICT_NO_ACCESS ? QP_EVENT_ACCESS_VIOLATION : QP_EVENT_INVALID_REQUEST);
        qp_fail(qp);
    }
    return (struct verdict){kind, qp->settings.rnr_timer, responder->psn};
}

struct verdict responder_receive(struct queue_pair *qp, const struct packet *packet,
                                 const uint8_t *payload)
{
    struct responder *responder = &qp->responder;

    if (unlikely(qp->state == QP_RTR) && !responder->established) {
        responder->established = true;
        qp_raise(qp, QP_EVENT_ESTABLISHED);
    }
    if (qp->service == PACKET_UC) {
        /* A gap costs the message that it is in, and no other. */
        if (packet->psn != responder->psn || (packet->flags & PACKET_FIRST))
            abandon_message(responder);
    } else if (unlikely(packet->psn != responder->psn)) {
        return out_of_sequence(qp, packet);
    }

    enum verdict_kind kind = execute(qp, packet, payload);
    if (unlikely(kind != VERDICT_DONE))
        return responder_refuse(qp, packet, kind);

    uint32_t covered = packet->op == PACKET_READ ? packet->target.length : packet->length;
    uint32_t last_psn = (packet->psn + qp_packets(qp, covered) - 1) & PSN_MASK;
    responder->psn = (last_psn + 1) & PSN_MASK;
    responder->refused = false;
    responder->op = packet->op;
    responder->mid_message = !(packet->flags & PACKET_LAST);
    responder->offset = responder->mid_message ? responder->offset + packet->length : 0;
    if (packet->op < PACKET_FLUSH)
        volume_add(&qp->received, !responder->mid_message, packet->length);
    else if (packet->op >= PACKET_READ)
        answers_transmit(qp);
    return (struct verdict){.kind = VERDICT_DONE, .psn = last_psn};
}
