#include "transport/instruments/injector.h"

#include <errno.h>

#include "base/pages.h"
#include "transport/roles.h"

/* One QP's operations: the requests that it is given, and the messages that it takes. */
struct usage {
    uint64_t identity;
    uint32_t round;
    uint32_t operations;
    uint32_t counted; /* an index in the send queue */
};

struct injector {
    typeof(((struct link_sink *)0)->receive) real_receive;
    struct faults faults;
    uint64_t seed;
    uint64_t claims; /* packets that have come for a receive */
    uint32_t round;  /* of counting operations */
    bool down;
    struct usage usages[QP_TABLE_SIZE];
};

static uint32_t limit_of(const struct queue_pair *qp)
{
    return qp->transport->injector->faults.values[FAULT_QP_ERROR];
}

static struct usage *usage_of(const struct queue_pair *qp)
{
    struct injector *injector = qp->transport->injector;
    struct usage *usage = &injector->usages[qp->number % QP_TABLE_SIZE];

    if (usage->identity != qp->identity || usage->round != injector->round)
        *usage = (struct usage){qp->identity, injector->round, 0, qp->requester.completed - 1};
    return usage;
}

COLD void injector_fail(struct queue_pair *qp)
{
    usage_of(qp)->operations = 0;
    incident_report(qp->transport, &(struct incident){INCIDENT_INJECTED_ERROR, qp});
    qp_raise(qp, QP_EVENT_FATAL);
    qp_fail(qp);
}

NOINLINE void injector_note_posted(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;

    if (!limit_of(qp) || qp->state >= QP_SQE || requester->failure)
        return;

    struct usage *usage = usage_of(qp);
    uint32_t waiting = qp->send_queue.posted - (qp->srd ? requester->next : requester->started);
    uint32_t fresh = min_u32(qp->send_queue.posted - usage->counted, waiting);
    uint32_t allowed = min_u32(fresh, limit_of(qp) - usage->operations);

    usage->counted = qp->send_queue.posted;
    usage->operations += allowed;
    if (allowed == fresh)
        return;
    if (qp->srd) {
        injector_fail(qp);
        return;
    }
    requester->failure = STATUS_FLUSHED;
    requester->failed_index = qp->send_queue.posted - fresh + allowed;
    completer_advance(qp);
}

/* Whether it is a request that the QP has every reason to execute now. */
static bool is_expected(const struct queue_pair *qp, const struct packet *packet)
{
    if (!qp || !qp_can_receive(qp) || !(packet->flags & qp->service) ||
        (packet->flags & PACKET_MULTICAST) || packet->op == PACKET_PROBE ||
        packet->op >= PACKET_READ_RESPONSE)
        return false;
    return qp->service != PACKET_RC ||
           (packet->source_qpn == qp->settings.dest_qpn && packet->path == qp->settings.path_in &&
            packet->psn == qp->responder.psn);
}

static bool claims_a_receive(const struct packet *packet)
{
    const uint32_t last_with_immediate = PACKET_LAST | PACKET_IMMEDIATE;

    if (packet->op == PACKET_SEND)
        return packet->flags & (PACKET_FIRST | PACKET_SRD);
    return packet->op == PACKET_WRITE &&
           (packet->flags & last_with_immediate) == last_with_immediate;
}

static struct verdict injected(struct link_sink *sink, const struct packet *packet,
                               enum verdict_kind kind)
{
    if (packet->flags & PACKET_WANTS_VERDICT)
        sink->found = (struct finding){CAUSE_INJECTED, {kind == VERDICT_DROPPED}};
    return (struct verdict){.kind = kind};
}

static struct verdict receive(struct link_sink *sink, const struct packet *packet,
                              const uint8_t *payload)
{
    struct transport *transport = container_of(sink, struct transport, sink);
    struct injector *injector = transport->injector;
    struct queue_pair *qp = transport_find_qp(transport, packet->dest_qpn);

    /* Nothing would send an SRD response again. */
    if (injector->down && !((packet->flags & PACKET_SRD) && packet->op >= PACKET_READ_RESPONSE))
        return injected(sink, packet, VERDICT_DROPPED);
    if (!is_expected(qp, packet))
        return injector->real_receive(sink, packet, payload);

    if ((qp->service & (PACKET_RC | PACKET_SRD)) && claims_a_receive(packet) &&
        fault_strikes(&injector->faults, FAULT_RNR, injector->seed, injector->claims++)) {
        struct verdict verdict = injected(sink, packet, VERDICT_NOT_READY);

        return qp->srd ? verdict : responder_refuse(qp, packet, VERDICT_NOT_READY);
    }
    if (limit_of(qp) && usage_of(qp)->operations >= limit_of(qp))
        injector_fail(qp);

    struct verdict verdict = injector->real_receive(sink, packet, payload);
    if (limit_of(qp) && verdict.kind == VERDICT_DONE && (packet->flags & PACKET_LAST) &&
        usage_of(qp)->operations < limit_of(qp))
        usage_of(qp)->operations++;
    return verdict;
}

int injector_open(struct transport *transport)
{
    if (transport->injector)
        return 0;
    transport->injector = pages_alloc(sizeof(*transport->injector));
    if (!transport->injector)
        return -ENOMEM;
    transport->injector->real_receive = transport->sink.receive;
    transport->sink.receive = receive;
    return 0;
}

void injector_close(struct transport *transport)
{
    if (!transport->injector)
        return;
    transport->sink.receive = transport->injector->real_receive;
    pages_free(transport->injector, sizeof(*transport->injector));
    transport->injector = nullptr;
}

void injector_reseed(struct transport *transport, uint64_t seed)
{
    transport->injector->seed = seed;
    transport->injector->claims = 0;
}

void injector_configure(struct transport *transport, const struct faults *faults)
{
    struct injector *injector = transport->injector;

    injector->round += faults->values[FAULT_QP_ERROR] != injector->faults.values[FAULT_QP_ERROR];
    injector->faults = *faults;
}

void injector_set_down(struct transport *transport, bool down)
{
    transport->injector->down = down;
}
