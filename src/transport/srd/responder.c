/* The receiving half of SRD. Each packet stands alone: a write's carries the whole target, and its
 * own offset in `psn`. */
#include "base/pages.h"
#include "transport/receives.h"

/* Reads in progress, from all peers together. Further ones are told to try again. */
#define MAX_ANSWERS 65536

static const struct verdict done = {.kind = VERDICT_DONE};
static const struct verdict not_ready = {.kind = VERDICT_NOT_READY};

static struct verdict refusal(enum srd_cause cause)
{
    return (struct verdict){.kind = VERDICT_FAILED, .psn = cause};
}

static struct verdict name_sender(struct queue_pair *qp, const struct packet *packet,
                                  struct completion *completion)
{
    if (unlikely(!completion))
        return refusal(SRD_NO_SUCH_QP);
    completion->source_qpn = srd_source_qpn(packet);
    receive_name_sender(qp, completion, srd_source_port(packet));
    return done;
}

/* It stands for no receive, so polling it frees no slot. */
static struct completion *report_unsolicited(struct queue_pair *qp, const struct packet *packet)
{
    struct completion *completion = qp_add_completion(qp, qp->recv_completions, false);

    if (completion) {
        completion->queue = &qp->recv_queue->work;
        completion->op = COMPLETED_RECEIVE_WRITE;
        receive_describe(completion, packet, packet->target.length);
    }
    return completion;
}

static struct verdict execute_send(struct queue_pair *qp, const struct packet *packet,
                                   const uint8_t *payload)
{
    const struct recv_request *request = receive_claim(qp);

    if (unlikely(!request))
        return not_ready;

    enum status status = receive_fill(qp, request, 0, payload, packet->length);
    if (likely(status == STATUS_SUCCESS)) {
        volume_add(&qp->received, 1, packet->length);
        return name_sender(qp, packet, receive_deliver(qp, request, packet, packet->length));
    }
    incident_receive_failure(qp, request, status, packet->length);
    receive_complete(qp, request, status, false);
    return refusal(status == STATUS_LOCAL_LENGTH ? SRD_RECEIVE_TOO_SHORT : SRD_BAD_ADDRESS);
}

/* Finds part of the target, if the whole of it is allowed. */
static bool find_target(const struct queue_pair *qp, const struct packet_target *target,
                        uint32_t access, uint32_t offset, uint32_t length, struct span *span)
{
    const struct region *region = qp_find_remote(qp, target->key);

    *span = (struct span){};
    if (!region_allows(region, qp->domain, access, target->address, target->length))
        return !target->length && !length;
    *span = (struct span){region_memory(region, target->address + offset), length, region->backing};
    return range_contains(0, target->length, offset, length);
}

static COLD struct verdict refuse_target(struct queue_pair *qp, const struct packet *packet,
                                         uint32_t access)
{
    const struct packet_target *target = &packet->target;

    qp->transport->sink.found = finding_of_key(
        qp, qp->domain, true, access, &(struct sge){target->address, target->length, target->key});
    return refusal(SRD_BAD_ADDRESS);
}

static struct verdict execute_write(struct queue_pair *qp, const struct packet *packet,
                                    const uint8_t *payload)
{
    bool immediate = packet->flags & PACKET_IMMEDIATE;
    bool unsolicited = packet->op == PACKET_UNSOLICITED_WRITE;
    struct span span;

    if (immediate && unsolicited != qp->srd->unsolicited)
        return refusal(SRD_MISMATCH);
    if (!find_target(qp, &packet->target, ACCESS_REMOTE_WRITE, packet->psn, packet->length, &span))
        return refuse_target(qp, packet, ACCESS_REMOTE_WRITE);
    if (immediate && !unsolicited && !recv_queue_available(qp->recv_queue))
        return not_ready;

    if (span.length && !span_store(qp->transport, span, payload))
        return refusal(SRD_BAD_ADDRESS);
    volume_add(&qp->received, !!(packet->flags & PACKET_LAST), packet->length);
    if (packet->flags & PACKET_LAST)
        tallies_count(qp->tallies, COUNT_REMOTE_WRITES, true, packet->target.length);
    if (!immediate)
        return done;
    return name_sender(qp, packet,
                       unsolicited
                           ? report_unsolicited(qp, packet)
                           : receive_deliver(qp, receive_claim(qp), packet, packet->target.length));
}

/* Returns whether to go on. */
static bool respond(struct srd_answer *answer)
{
    const struct packet *request = &answer->request;
    struct link *link = transport_link_to_port(answer->transport, srd_source_port(request));
    struct queue_pair *qp = transport_find_qp(answer->transport, request->dest_qpn);
    uint32_t length = min_u32(request->target.length - answer->sent, link->max_payload);
    enum srd_cause cause = SRD_SUCCESS;
    struct link_space space;
    const uint8_t *memory = nullptr;
    struct span span;

    if (!qp || qp->identity != answer->qp_identity || !qp_can_receive(qp))
        cause = SRD_RESET_BY_PEER;
    else if (!find_target(qp, &request->target, ACCESS_REMOTE_READ, answer->sent, length, &span) ||
             (length && !(memory = span_load(&answer->transport->guard, &span))))
        cause = SRD_BAD_ADDRESS;
    if (cause)
        length = 0;
    if (link->ops.reserve(link, srd_source_qpn(request), length, PACKET_SRD, &answer->waiter,
                          &space) != LINK_HAS_ROOM)
        return false;

    space.packet->op = cause ? PACKET_READ_REFUSAL : PACKET_READ_RESPONSE;
    space.packet->dest_port = srd_source_port(request);
    space.packet->source_qpn = srd_source(request->dest_port, request->dest_qpn);
    space.packet->psn = request->psn;
    space.packet->qkey = request->immediate;
    space.packet->immediate = cause ? cause : answer->sent;
    if (memory)
        copy_payload(space.payload, memory, length, link->filling);
    link->ops.commit(link, 0, 0, 0);
    answer->sent += length;
    if (!cause && answer->sent == request->target.length) {
        volume_add(&qp->sent, 1, answer->sent);
        tallies_count(qp->tallies, COUNT_REMOTE_READS, true, answer->sent);
    }
    return !cause && answer->sent != request->target.length;
}

static void resume(struct link_waiter *waiter)
{
    struct srd_answer *answer = container_of(waiter, struct srd_answer, waiter);
    struct srd_answers *answers = &answer->transport->srd_answers;

    while (respond(answer))
        continue;
    if (!list_linked(&waiter->node)) {
        answer->next_free = answers->free;
        answers->free = answer;
    }
}

static struct srd_answer *take_answer(struct srd_answers *answers)
{
    struct srd_answer *answer = answers->free;

    if (answer) {
        answers->free = answer->next_free;
        return answer;
    }
    if (!answers->all)
        answers->all = pages_alloc(MAX_ANSWERS * sizeof(*answers->all));
    return answers->all && answers->used < MAX_ANSWERS ? &answers->all[answers->used++] : nullptr;
}

void srd_answers_forget(struct srd_answers *answers)
{
    pages_free(answers->all, MAX_ANSWERS * sizeof(*answers->all));
    *answers = (struct srd_answers){};
}

static struct verdict execute_read(struct queue_pair *qp, const struct packet *packet)
{
    if (!find_target(qp, &packet->target, ACCESS_REMOTE_READ, 0, 0, &(struct span){}))
        return refuse_target(qp, packet, ACCESS_REMOTE_READ);

    struct srd_answer *answer = take_answer(&qp->transport->srd_answers);
    if (!answer)
        return not_ready;
    *answer = (struct srd_answer){
        .transport = qp->transport,
        .qp_identity = qp->identity,
        .request = *packet,
    };
    link_waiter_init(&answer->waiter, resume);
    resume(&answer->waiter);
    return done;
}

static COLD struct verdict turn_away(struct transport *transport, struct queue_pair *qp,
                                     const struct packet *packet, const uint8_t *payload)
{
    incident_not_for(transport, qp, packet, payload);
    return refusal(SRD_NO_SUCH_QP);
}

struct verdict srd_receive(struct transport *transport, struct queue_pair *qp,
                           const struct packet *packet, const uint8_t *payload)
{
    /* A probe asks only whether this process is alive. */
    if (unlikely(packet->op == PACKET_PROBE))
        return done;
    if (unlikely(!qp || !qp->srd || !qp_can_receive(qp)))
        return turn_away(transport, qp, packet, payload);
    if (packet->op >= PACKET_READ_RESPONSE) {
        srd_receive_response(qp, packet, payload);
        return done;
    }
    if (unlikely(packet->qkey != qp->settings.qkey ||
                 packet->dest_port != qp->transport->port->lid)) {
        transport->qkey_violations += packet->qkey != qp->settings.qkey;
        return turn_away(transport, qp, packet, payload);
    }
    if (packet->op == PACKET_SEND)
        return execute_send(qp, packet, payload);

    if (!qp_has_handle_to(qp, srd_source_port(packet)))
        return refusal(SRD_UNKNOWN_SENDER);
    if (packet->op == PACKET_WRITE || packet->op == PACKET_UNSOLICITED_WRITE)
        return execute_write(qp, packet, payload);
    return packet->op == PACKET_READ ? execute_read(qp, packet) : refusal(SRD_BAD_RESPONSE);
}
