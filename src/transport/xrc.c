/* XRC is RC in which each request names a shared receive queue. For the length of a message, the
 * responder borrows that queue, with its CQ and its protection domain. */
#include <errno.h>

#include "base/pages.h"
#include "transport/roles.h"

#define TABLE_BYTES (QP_TABLE_SIZE * sizeof(void *))

int transport_add_target(struct transport *transport, struct xrc_target *target)
{
    if (!transport->targets && !(transport->targets = pages_alloc(TABLE_BYTES)))
        return -ENOMEM;
    transport->targets[target->number % QP_TABLE_SIZE] = target;
    list_init(&target->borrowers);
    return 0;
}

void transport_remove_target(struct transport *transport, struct xrc_target *target)
{
    list_for_each (node, &target->borrowers) {
        struct queue_pair *qp = container_of(node, struct queue_pair, borrower);

        incident_report(transport, &(struct incident){INCIDENT_SRQ_DESTROYED, qp});
        qp_raise(qp, QP_EVENT_FATAL);
        qp_fail(qp);
    }
    completions_purge_queue(target->completions, &target->queue->work);
    transport->targets[target->number % QP_TABLE_SIZE] = nullptr;
}

void xrc_destroy_table(struct transport *transport)
{
    pages_free(transport->targets, TABLE_BYTES);
}

static bool borrow(struct queue_pair *qp, uint32_t number)
{
    struct xrc_target **targets = qp->transport->targets;
    struct xrc_target *target = targets ? targets[number % QP_TABLE_SIZE] : nullptr;

    if (!target || target->number != number || target->xrc_domain != qp->xrc_domain)
        return false;
    qp->recv_queue = target->queue;
    qp->recv_completions = target->completions;
    qp->domain = target->queue->domain;
    list_append(&target->borrowers, &qp->borrower);
    return true;
}

void xrc_give_back(struct queue_pair *qp)
{
    if (!list_linked(&qp->borrower))
        return;
    list_remove(&qp->borrower);
    qp->recv_queue = &qp->own_recv_queue;
    qp->recv_completions = nullptr;
    qp->domain = nullptr;
}

struct verdict xrc_receive(struct queue_pair *qp, const struct packet *packet,
                           const uint8_t *payload)
{
    struct responder *responder = &qp->responder;
    struct packet inner = *packet;
    struct xrc_header header;

    if (packet->length < sizeof(header))
        return (struct verdict){.kind = VERDICT_DROPPED};
    memcpy(&header, payload, sizeof(header));
    inner.length -= sizeof(header);

    if (packet->psn == responder->psn && !list_linked(&qp->borrower) &&
        !borrow(qp, header.srq_number & QPN_MASK)) {
        qp->transport->sink.found = (struct finding){CAUSE_NO_SUCH_SRQ, {header.srq_number}};
        return responder_refuse(qp, &inner, VERDICT_INVALID);
    }

    struct verdict verdict = responder_receive(qp, &inner, payload + sizeof(header));
    if (!responder->mid_message && !responder->has_receive)
        xrc_give_back(qp);
    return verdict;
}
