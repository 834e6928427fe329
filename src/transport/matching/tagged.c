/* Messages to a QP that matches tags. A match lends the responder a receive request; from there on
 * the message is a send like any other, but for what its completion says. */
#include <endian.h>

#include "transport/receives.h"

enum header_op {
    HEADER_NO_TAG,
    HEADER_RENDEZVOUS,
    HEADER_FINISHED,
    HEADER_EAGER,
};

/* Follows the tag header. Big-endian. */
struct rendezvous_header {
    uint64_t address;
    uint32_t rkey;
    uint32_t length;
};

static struct send_request *add_request(struct queue_pair *qp, enum work_op op, uint32_t flags,
                                        uint32_t length)
{
    struct send_request *request = qp_request(qp, qp->send_queue.posted++);

    *request = (struct send_request){.op = op, .flags = flags | WORK_INTERNAL, .length = length};
    return request;
}

/* Reads the data, and then sends the request's headers back to say so. */
static void start_rendezvous(struct queue_pair *qp, const struct recv_request *buffer,
                             const struct rendezvous_header *source, const uint8_t *message,
                             uint32_t length)
{
    struct send_request *read = add_request(qp, WORK_READ, 0, be32toh(source->length));

    read->id = buffer->id;
    read->rkey = be32toh(source->rkey);
    read->remote_address = be64toh(source->address);
    memcpy(read->sges, buffer->sges, buffer->sge_count * sizeof(struct sge));

    uint8_t *reply = (uint8_t *)add_request(qp, WORK_SEND, WORK_INLINE | WORK_FENCE, length)->sges;
    memcpy(reply, message, length);
    reply[offsetof(struct tag_header, op)] = HEADER_FINISHED;
    qp_sends_posted(qp);
}

static bool can_run_rendezvous(const struct queue_pair *qp, const struct tag_entry *entry,
                               const struct packet *packet, const uint8_t *payload,
                               struct rendezvous_header *source)
{
    if (!qp->matcher->runs_rendezvous || !(packet->flags & PACKET_LAST) ||
        packet->length < sizeof(struct tag_header) + sizeof(*source) ||
        packet->length > TAG_MAX_RENDEZVOUS_BYTES)
        return false;
    memcpy(source, payload + sizeof(struct tag_header), sizeof(*source));
    return be32toh(source->length) <= min_u32(entry->receive.length, MAX_MESSAGE);
}

static void claim(struct queue_pair *qp, struct tag_entry *entry, enum tag_outcome outcome)
{
    qp->matcher->outcome = outcome;
    receive_keep(qp, &entry->receive);
    tags_remove(qp->matcher->list, entry);
}

static enum verdict_kind accept_rendezvous(struct queue_pair *qp, struct tag_entry *entry,
                                           const struct packet *packet, const uint8_t *payload)
{
    struct rendezvous_header source;

    if (!can_run_rendezvous(qp, entry, packet, payload, &source)) {
        claim(qp, entry, TAG_MATCHED_TOO_SHORT);
        return responder_fill_receive(qp, packet, payload, 0);
    }
    if (work_queue_held(&qp->send_queue) + 2 > TAG_SEND_DEPTH)
        return VERDICT_NOT_READY;
    claim(qp, entry, TAG_MATCHED);
    if (!receive_deliver(qp, qp->responder.receive, packet, be32toh(source.length)))
        return VERDICT_FAILED;
    start_rendezvous(qp, qp->responder.receive, &source, payload, packet->length);
    return VERDICT_DONE;
}

enum verdict_kind tagged_receive(struct queue_pair *qp, const struct packet *packet,
                                 const uint8_t *payload)
{
    struct tag_matcher *matcher = qp->matcher;
    struct tag_header *header = &matcher->header;

    if (packet->flags & PACKET_FIRST) {
        *header = (struct tag_header){HEADER_NO_TAG};
        if (packet->length >= sizeof(*header))
            memcpy(header, payload, sizeof(*header));

        bool tagged = header->op == HEADER_EAGER || header->op == HEADER_RENDEZVOUS;
        struct tag_entry *entry = tagged ? tags_find(matcher->list, be64toh(header->tag)) : nullptr;
        if (entry && header->op == HEADER_RENDEZVOUS)
            return accept_rendezvous(qp, entry, packet, payload);
        if (entry) {
            claim(qp, entry, TAG_MATCHED);
        } else if (tagged && recv_queue_available(qp->recv_queue)) {
            matcher->outcome = TAG_UNEXPECTED;
            matcher->list->unexpected++;
        }
    }
    return responder_fill_receive(qp, packet, payload,
                                  matcher->outcome == TAG_MATCHED ? sizeof(*header) : 0);
}

void tagged_describe(struct queue_pair *qp, struct completion *completion)
{
    struct tag_matcher *matcher = qp->matcher;
    enum tag_outcome outcome = matcher->outcome;

    matcher->outcome = TAG_NONE;
    completion->op = outcome == TAG_NONE ? COMPLETED_UNTAGGED : COMPLETED_TAGGED;
    if (outcome < TAG_MATCHED)
        return;

    completion->retires = 0;
    completion->tag = be64toh(matcher->header.tag);
    completion->tag_context = be32toh(matcher->header.context);
    completion->flags = COMPLETION_MATCH;
    if (completion->status != STATUS_SUCCESS)
        return;
    if (outcome == TAG_MATCHED_TOO_SHORT)
        completion->status = STATUS_RENDEZVOUS_INCOMPLETE;
    else if (matcher->header.op == HEADER_EAGER)
        completion->flags |= COMPLETION_DATA_VALID;
}

/* The program will never see these unexpected messages, so they must not be waited for. */
void tagged_discard(struct queue_pair *qp)
{
    struct tag_list *list = qp->matcher->list;

    list->unexpected -= qp->matcher->outcome == TAG_UNEXPECTED;
    qp->matcher->outcome = TAG_NONE;
    for (uint32_t i = 0; i < completions_waiting(qp->recv_completions); i++) {
        const struct completion *completion = completions_at(qp->recv_completions, i);

        list->unexpected -= completion->qpn == qp->number && completion->op == COMPLETED_TAGGED &&
                            completion->retires;
    }
    tags_activate(list);
}

void tagged_finish(struct queue_pair *qp, const struct send_request *request, enum status status)
{
    qp->requester.reported = qp->requester.completed;
    work_queue_retire(&qp->send_queue, 1);
    if (request->op != WORK_READ)
        return;

    struct completion *completion = qp_add_completion(qp, qp->recv_completions, true);
    if (!completion)
        return;
    completion->id = request->id;
    completion->queue = &qp->recv_queue->work;
    completion->length = request->length;
    completion->status = status;
    completion->op = COMPLETED_TAGGED;
    completion->flags = status == STATUS_SUCCESS ? COMPLETION_DATA_VALID : 0;
}
