#include "transport/transport.h"

#include <errno.h>

#include "base/pages.h"
#include "base/system.h"
#include "transport/roles.h"

#define QP_TABLE_BYTES (QP_TABLE_SIZE * (sizeof(void *) + sizeof(bool)))
#define PACINGS_BYTES (QP_TABLE_SIZE * sizeof(struct pacing))

static const struct verdict done = {.kind = VERDICT_DONE};
static const struct verdict dropped = {.kind = VERDICT_DROPPED};

static struct queue_pair *find_qp(struct link_sink *sink, uint32_t number)
{
    return transport_find_qp(container_of(sink, struct transport, sink), number);
}

/* For a packet that its QP cannot take. */
static COLD struct verdict divert(struct link_sink *sink, struct queue_pair *qp,
                                  const struct packet *packet, const uint8_t *payload)
{
    struct transport *transport = container_of(sink, struct transport, sink);

    if (packet->op == PACKET_MANAGEMENT)
        return management_receive(transport, packet, payload) ? done : dropped;
    if (packet->op == PACKET_LOST)
        recovery_take_notice(transport, qp, packet);
    else if (packet->op != PACKET_HANDED_OVER)
        incident_not_for(transport, qp, packet, payload);
    else if (transport->network)
        transport->network->take_over(transport->network, payload, packet->length);
    return dropped;
}

static struct verdict receive(struct link_sink *sink, const struct packet *packet,
                              const uint8_t *payload)
{
    struct queue_pair *qp = find_qp(sink, packet->dest_qpn);

    if (unlikely(packet->flags & (PACKET_SRD | PACKET_MULTICAST))) {
        if (packet->flags & PACKET_SRD)
            return srd_receive(container_of(sink, struct transport, sink), qp, packet, payload);
        groups_receive(container_of(sink, struct transport, sink), packet, payload);
        return dropped;
    }
    if (unlikely(!qp || !qp_can_receive(qp) || !(packet->flags & qp->service)))
        return divert(sink, qp, packet, payload);

    if (qp->service == PACKET_UD)
        return datagram_receive(qp, packet, payload) ? done : dropped;
    if (unlikely(packet->source_qpn != qp->settings.dest_qpn ||
                 packet->path != qp->settings.path_in))
        return divert(sink, qp, packet, payload);
    if (packet->op >= PACKET_READ_RESPONSE) {
        completer_receive(qp, packet, payload);
        if (unlikely(qp->pacing))
            recovery_responded(qp, packet->psn);
        return dropped;
    }
    if (likely(!((packet->flags | qp->marks) & (PACKET_XRC | PACKET_RAW))))
        return responder_receive(qp, packet, payload);
    return qp->xrc_domain && (packet->flags & PACKET_XRC) ? xrc_receive(qp, packet, payload)
                                                          : divert(sink, qp, packet, payload);
}

static void judged(struct link_sink *sink, const struct link_receipt *receipt,
                   struct verdict verdict)
{
    struct queue_pair *qp = find_qp(sink, receipt->qpn);

    if (qp && unlikely(qp->srd))
        srd_judged(qp, receipt, verdict);
    else if (qp)
        recovery_judged(qp, receipt, verdict);
    if (unlikely(verdict.kind != VERDICT_DONE))
        sink->heard.cause = CAUSE_UNKNOWN;
}

static void answered(struct link_sink *sink, uint32_t qpn, struct verdict verdict)
{
    struct queue_pair *qp = find_qp(sink, qpn);

    if (qp && qp->pacing)
        recovery_answered_paced(qp, verdict);
    else if (qp && qp->service == PACKET_RC)
        recovery_answered(qp, verdict);
}

static bool owes_responses(struct link_sink *sink, uint32_t qpn)
{
    const struct queue_pair *qp = find_qp(sink, qpn);

    return qp && qp->responder.owed;
}

static void gone(struct link_sink *sink, uint64_t owner)
{
    struct management_client *client = container_of(sink, struct transport, sink)->management;

    if (client)
        client->gone(client, owner);
}

static void resume(struct link_waiter *waiter)
{
    struct queue_pair *qp = container_of(waiter, struct queue_pair, waiter);

    /* Responses go first: their number is bounded, so they cannot starve requests for long. */
    answers_transmit(qp);
    requester_transmit(qp);
}

int transport_init(struct transport *transport, const struct transport_events *events,
                   const struct port_addresses *port)
{
    *transport = (struct transport){
        .serial = random_u64() >> 16, /* unlike that of whoever had our numbers before */
        .events = events,
        .port = port,
        .sink = {.receive = receive,
                 .judged = judged,
                 .answered = answered,
                 .gone = gone,
                 .owes_responses = owes_responses},
        .qps = pages_alloc(QP_TABLE_BYTES),
    };
    timers_init(&transport->timers);
    for (size_t topic = 0; topic < LINK_TOPICS; topic++)
        list_init(&transport->subscriptions.of[topic]);
    if (!transport->qps || keys_init(&transport->keys)) {
        transport_destroy(transport);
        return -ENOMEM;
    }
    transport->numbers_had = (bool *)(transport->qps + QP_TABLE_SIZE);
    return 0;
}

void transport_destroy(struct transport *transport)
{
    srd_answers_forget(&transport->srd_answers);
    guard_close(&transport->guard);
    xrc_destroy_table(transport);
    figures_destroy_table(transport);
    keys_destroy(&transport->keys);
    pages_free(transport->pacings, PACINGS_BYTES);
    pages_free(transport->qps, QP_TABLE_BYTES);
}

int transport_attach(struct transport *transport, struct link *link, struct network *network)
{
    if (network && !transport->pacings && !(transport->pacings = pages_alloc(PACINGS_BYTES)))
        return -ENOMEM;
    transport->link = link;
    transport->network = network;
    link->sink = &transport->sink;
    if (network)
        network->sink = &transport->sink;
    return 0;
}

void transport_add_qp(struct transport *transport, struct queue_pair *qp)
{
    qp->transport = transport;
    link_waiter_init(&qp->waiter, resume);
    list_init(&qp->borrower);
    timer_init(&qp->timer, recovery_expire);
    qp->identity = ++transport->serial;
    qp_enter_state(qp, QP_RESET);
    transport->qps[qp->number % QP_TABLE_SIZE] = qp;
}

void transport_remove_qp(struct queue_pair *qp)
{
    qp_enter_state(qp, QP_RESET);
    qp->transport->qps[qp->number % QP_TABLE_SIZE] = nullptr;
    qp->transport->numbers_had[qp->number % QP_TABLE_SIZE] = true;
}

void transport_revoke_region(struct transport *transport, struct region *region)
{
    if (region->granted && transport->link && transport->link->shortcut)
        transport->link->shortcut->revoke(transport->link, 0, region->rkey);
    region->granted = false;
}

void transport_remove_region(struct transport *transport, struct region *region)
{
    keys_remove(&transport->keys, region);
    window_unbind(region);
    transport_revoke_region(transport, region);
}

COLD bool transport_make_room_for_completion(struct transport *transport,
                                             struct completion_queue *queue)
{
    if (queue->overwrites)
        completions_take(queue);
    else if (!atomic_exchange_explicit(&queue->overrun, true, memory_order_relaxed))
        transport->events->on_overrun(queue);
    return queue->overwrites;
}
