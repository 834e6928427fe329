#include "base/clock.h"
#include "transport/roles.h"

#define LONG_RNR_WAIT 2000 /* milliseconds */

COLD void incident_report(struct transport *transport, const struct incident *incident)
{
    if (incident->kind == INCIDENT_DROPPED || incident->kind == INCIDENT_NOT_SENT)
        figures_note(transport, incident->qp, TROUBLE_DROP);
    else if (incident->kind != INCIDENT_LONG_RNR_WAIT)
        figures_note(transport, incident->qp, TROUBLE_ERROR);
    if (transport->events->on_incident)
        transport->events->on_incident(incident);
}

static struct finding finding_of_stranger(const struct key_table *keys, bool remote, uint32_t key)
{
    if (remote ? keys_find_local(keys, key) : keys_find_remote(keys, key))
        return (struct finding){CAUSE_KEY_OTHER_KIND};
    key = __builtin_bswap32(key);
    if (remote ? keys_find_remote(keys, key) : keys_find_local(keys, key))
        return (struct finding){CAUSE_KEY_BYTE_ORDER};
    return (struct finding){CAUSE_KEY_UNKNOWN};
}

COLD struct finding finding_of_key(const struct queue_pair *qp, const void *domain, bool remote,
                                   uint32_t access, const struct sge *range)
{
    const struct key_table *keys = &qp->transport->keys;
    const struct region *region =
        remote ? keys_find_remote(keys, range->lkey) : keys_find_local(keys, range->lkey);

    if (!region)
        return finding_of_stranger(keys, remote, range->lkey);
    if (region->domain != domain)
        return (struct finding){CAUSE_KEY_DOMAIN};
    if (region->kind != REGION_MEMORY &&
        (!region->parent || (region->bound_qp && region->bound_qp != qp->identity)))
        return (struct finding){CAUSE_KEY_WINDOW};
    if (access & ~region->access)
        return (struct finding){CAUSE_KEY_ACCESS, {access & ~region->access, region->access}};
    if (!range_contains(region->iova, region->length, range->address, range->length))
        return (struct finding){CAUSE_KEY_RANGE, {region->iova, region->length}};
    return (struct finding){CAUSE_UNMAPPED};
}

static struct finding why_not_for(const struct transport *transport, const struct queue_pair *qp,
                                  const struct packet *packet)
{
    if (!qp)
        return (struct finding){transport_has_had(transport, packet->dest_qpn) ? CAUSE_QP_DESTROYED
                                                                               : CAUSE_NO_SUCH_QP};

    if (!(packet->flags & qp->service) || ((packet->flags ^ qp->marks) & PACKET_XRC))
        return (struct finding){CAUSE_QP_SERVICE, {qp->marks}};
    if (!qp_can_receive(qp))
        return (struct finding){CAUSE_QP_STATE, {qp->state}};
    if (qp->srd && packet->qkey != qp->settings.qkey)
        return (struct finding){CAUSE_QKEY, {qp->settings.qkey}};
    if ((qp->service & CONNECTED_SERVICES) && packet->source_qpn != qp->settings.dest_qpn)
        return (struct finding){CAUSE_OTHER_PEER, {qp->settings.dest_qpn}};
    return (struct finding){CAUSE_OTHER_PATH};
}

COLD void incident_not_for(struct transport *transport, struct queue_pair *qp,
                           const struct packet *packet, const uint8_t *payload)
{
    struct incident incident = {INCIDENT_DROPPED, qp, .packet = packet,
                                .finding = why_not_for(transport, qp, packet)};
    struct route route;

    if ((packet->flags & PACKET_UD) && datagram_read_route(packet, payload, &route))
        incident.route = &route;
    if (packet->flags & PACKET_WANTS_VERDICT)
        transport->sink.found = incident.finding;
    else if (incident.route || (packet->flags & PACKET_UC))
        incident_report(transport, &incident);
}

static uint32_t packet_access(const struct packet *packet)
{
    if (packet->op == PACKET_FLUSH)
        return packet->immediate & ACCESS_ANY_FLUSH;
    if (packet->op > PACKET_READ)
        return ACCESS_REMOTE_ATOMIC;
    return packet->op == PACKET_READ ? ACCESS_REMOTE_READ : ACCESS_REMOTE_WRITE;
}

/* In the order of the responder's checks. */
static struct finding why_refused(const struct queue_pair *qp, const struct packet *packet,
                                  enum verdict_kind kind)
{
    const struct packet_target *target = &packet->target;
    uint32_t access = packet_access(packet);
    bool on_a_word = access == ACCESS_REMOTE_ATOMIC || packet->op == PACKET_ATOMIC_WRITE;

    if (kind == VERDICT_NOT_READY)
        return (struct finding){CAUSE_NO_RECEIVE};
    if (kind == VERDICT_NO_ACCESS)
        return finding_of_key(qp, qp->domain, true, access,
                              &(struct sge){target->address, target->length, target->key});
    if (!qp_mtu_agrees(qp, packet))
        return (struct finding){CAUSE_MTU, {1U << qp->settings.mtu_log2}};
    if (packet->op == PACKET_SEND || qp->responder.mid_message || !(packet->flags & PACKET_FIRST))
        return (struct finding){kind == VERDICT_INVALID ? CAUSE_OUT_OF_STEP : CAUSE_UNKNOWN};
    if (on_a_word && target->address % sizeof(uint64_t))
        return (struct finding){CAUSE_MISALIGNED};
    if (access & ~qp->settings.access)
        return (struct finding){CAUSE_QP_ACCESS, {access & ~qp->settings.access}};
    if (packet->op >= PACKET_READ && qp->responder.owed)
        return (struct finding){CAUSE_FETCH_LIMIT, {qp->settings.max_fetches_in}};
    return (struct finding){on_a_word ? CAUSE_MISALIGNED : CAUSE_UNKNOWN};
}

COLD void incident_refusal(struct queue_pair *qp, const struct packet *packet,
                           enum verdict_kind kind)
{
    struct finding *found = &qp->transport->sink.found;
    struct packet whole = *packet;

    if (packet->op == PACKET_WRITE && !(packet->flags & PACKET_FIRST))
        whole.target = qp->responder.target;
    if (!found->cause)
        *found = why_refused(qp, &whole, kind);
    /* A failed receive has had its own report. */
    if (qp->state != QP_ERROR && (qp->service == PACKET_UC || kind != VERDICT_NOT_READY))
        incident_report(
            qp->transport,
            &(struct incident){qp->service == PACKET_UC ? INCIDENT_DROPPED : INCIDENT_REFUSED, qp,
                               .packet = &whole, .finding = *found});
    if (qp->service == PACKET_UC)
        found->cause = CAUSE_UNKNOWN;
}

COLD void incident_receive_failure(struct queue_pair *qp, const struct recv_request *receive,
                                   enum status status, uint64_t needed)
{
    struct finding finding = {CAUSE_BAD_RECEIVE, {receive->id}};

    if (status == STATUS_LOCAL_LENGTH)
        finding = (struct finding){CAUSE_SHORT_RECEIVE, {receive->length, needed}};
    else if (status == STATUS_BIND_FAILED)
        finding.cause = CAUSE_NOT_A_WINDOW;
    if (qp->service & (CONNECTED_SERVICES | PACKET_SRD))
        qp->transport->sink.found = finding;
    if (qp->service != PACKET_UC || status != STATUS_LOCAL_LENGTH)
        incident_report(qp->transport,
                        &(struct incident){INCIDENT_RECEIVE_FAILED, qp, .receive = receive,
                                           .status = status, .finding = finding});
}

COLD void incident_keep_heard(struct queue_pair *qp)
{
    struct finding *heard = &qp->transport->sink.heard;

    if (heard->cause && heard->cause != CAUSE_NO_RECEIVE) {
        qp->requester.cause = heard->cause;
        qp->requester.cause_value = heard->values[0];
    }
    heard->cause = CAUSE_UNKNOWN;
}

COLD void incident_request_failure(struct queue_pair *qp, struct send_request *request,
                                   enum status status, uint32_t srd_cause)
{
    struct finding *heard = &qp->transport->sink.heard;
    struct incident incident = {
        INCIDENT_REQUEST_FAILED, qp, request, .status = status, .srd_cause = srd_cause,
        .finding = *heard};

    if (status == STATUS_RETRY_EXCEEDED)
        incident.finding = (struct finding){qp->requester.cause, {qp->requester.cause_value}};
    heard->cause = CAUSE_UNKNOWN;
    incident_report(qp->transport, &incident);
}

COLD void incident_rnr_wait(struct queue_pair *qp)
{
    struct requester *requester = &qp->requester;
    uint32_t now = transport_now(qp->transport) / MILLISECOND;

    if (requester->cause != CAUSE_NO_RECEIVE) {
        requester->cause = CAUSE_NO_RECEIVE;
        requester->cause_value = now;
    }
    if (requester->told_of_rnr || now - requester->cause_value < LONG_RNR_WAIT)
        return;
    requester->told_of_rnr = true;
    incident_report(qp->transport, &(struct incident){INCIDENT_LONG_RNR_WAIT, qp,
                                                      qp_request(qp, requester->next)});
}
