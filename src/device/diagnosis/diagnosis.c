/* Explains what a responder has refused or dropped, and gives each incident to its explainer. */
#include "base/clock.h"
#include "device/diagnosis/words.h"

/* A program that has posted more has a way to replenish them, and may just have fallen behind. */
#define FEW_RECEIVES 64
#define STARVATION_TIME SECOND

static struct phrase name_of_packet(const struct packet *packet)
{
    static const uint8_t works[] = {
        [PACKET_SEND] = WORK_SEND,
        [PACKET_WRITE] = WORK_WRITE,
        [PACKET_ATOMIC_WRITE] = WORK_ATOMIC_WRITE,
        [PACKET_FLUSH] = WORK_FLUSH,
        [PACKET_READ] = WORK_READ,
        [PACKET_COMPARE_SWAP] = WORK_COMPARE_SWAP,
        [PACKET_FETCH_ADD] = WORK_FETCH_ADD,
    };
    const char *name = name_of_work(packet->op < ARRAY_SIZE(works) ? works[packet->op] : WORK_OPS);

    if (packet->flags & PACKET_UD)
        return phrase("datagram of %zu B", packet->length - sizeof(struct route));
    if (packet->op == PACKET_SEND)
        return phrase("%s", name);
    return phrase("%s of %u B at %#jx", name, packet->target.length,
                  (uintmax_t)packet->target.address);
}

static struct phrase fault_of_packet(const struct incident *incident)
{
    const struct packet_target *target = &incident->packet->target;

    return refusal_fault(&incident->finding,
                         &(struct sge){target->address, target->length, target->key}, OUR_SIDE);
}

static void explain_refusal(const struct incident *incident)
{
    struct phrase fault = fault_of_packet(incident);

    explain_as(fault.kind, "QP %#x: now in ERR: the peer's %s %s", incident->qp->number,
               name_of_packet(incident->packet).text, fault.text);
}

static void explain_failed_receive(const struct incident *incident)
{
    const struct queue_pair *qp = incident->qp;
    const struct recv_request *receive = incident->receive;
    struct phrase fault;

    if (incident->status == STATUS_LOCAL_LENGTH)
        fault = phrase("its buffer of %u B is too short for a message of at least %ju B; post a "
                       "longer one",
                       receive->length, (uintmax_t)incident->finding.values[1]);
    else if (incident->status == STATUS_BIND_FAILED)
        fault = phrase("the message would invalidate a key that is no type 2 window of this QP; "
                       "check the sender's invalidate_rkey");
    else
        fault = buffer_fault(qp, qp->recv_queue->domain, ACCESS_LOCAL_WRITE, receive->sges,
                             receive->length);
    explain_as(fault.kind, "QP %#x: receive (wr_id %#jx): %s", qp->number, (uintmax_t)receive->id,
               fault.text);
}

static void end_starvation(struct timer *timer)
{
    struct context *context = container_of(timer, struct context, starvation.timer);
    struct starvation *starvation = &context->starvation;
    const struct queue_pair *qp = transport_find_qp(&context->lane.transport, starvation->number);

    if (qp && qp->identity == starvation->identity &&
        qp->recv_queue->claimed == starvation->claimed)
        explain("QP %#x: dropped %u messages, which found no receive posted, and has had none "
                "since; post receives faster, or more of them",
                qp->number, starvation->dropped);
}

static void note_starvation(const struct incident *incident)
{
    const struct queue_pair *qp = incident->qp;
    struct starvation *starvation = &qp_behind(incident->qp)->object.context->starvation;

    if (!starvation->timer.expire)
        timer_init(&starvation->timer, end_starvation);
    if (starvation->identity != qp->identity || starvation->claimed != qp->recv_queue->claimed) {
        starvation->identity = qp->identity;
        starvation->number = qp->number;
        starvation->claimed = qp->recv_queue->claimed;
        starvation->dropped = 0;
        timer_start(&qp->transport->timers, &starvation->timer, clock_now(), STARVATION_TIME);
    }
    starvation->dropped++;
}

static struct phrase wrong_address(const struct incident *incident)
{
    const struct route *route = incident->route;

    if (!route)
        return phrase("does not come along our path; each side's dgid or dlid must be the other's");
    if (route->dest_lid != incident->qp->transport->port->lid)
        return phrase("is for LID %u, which is not our port's; check the sender's address handle",
                      route->dest_lid);
    return phrase("is for GID %s, which is not our port's; check the sender's address handle",
                  gid_ip_text(&route->destination).text);
}

/* No text if it is part of ordinary teardown, or of the loss that the service allows. */
static struct phrase why_dropped(const struct incident *incident)
{
    uint32_t value = incident->finding.values[0];

    switch (incident->finding.cause) {
    case CAUSE_NO_SUCH_QP:
        return incident->route && incident->route->remote
                   ? (struct phrase){""}
                   : phrase("is for a QP that does not exist; the destination QP number is wrong");
    case CAUSE_QP_STATE:
        return value == QP_INIT || (value == QP_RESET && !incident->qp->recv_queue->work.posted)
                   ? phrase("came while we are in %s, not yet in RTR; go there before the sender "
                            "starts",
                            name_of_state(value))
                   : (struct phrase){""};
    case CAUSE_QP_DESTROYED:
    case CAUSE_OUT_OF_STEP:
        return (struct phrase){""};
    case CAUSE_QP_SERVICE:
        return phrase("is %s, and we are %s; check the destination QP number",
                      name_of_service(incident->packet->flags), name_of_service(value));
    case CAUSE_OTHER_PEER:
        return phrase("is not from our peer, QP %#x; one side's dest_qp_num is wrong", value);
    case CAUSE_OTHER_PATH:
        return wrong_address(incident);
    case CAUSE_QKEY:
        return phrase("has Q_Key %#x, and ours is %#x; the sender's remote_qkey must be our qkey",
                      incident->packet->qkey, value);
    case CAUSE_SHORT_RECEIVE:
        if (!incident->route)
            break;
        return phrase("needs %ju B with the %d B of the GRH, and our receive buffer has %u; post a "
                      "longer one",
                      (uintmax_t)incident->finding.values[1], GRH_SIZE, value);
    default:
        break;
    }
    return fault_of_packet(incident);
}

static bool is_own_multicast(const struct incident *incident)
{
    return incident->qp && incident->route && gid_is_multicast(&incident->route->destination) &&
           (incident->packet->source_qpn & QPN_MASK) == incident->qp->number;
}

static void explain_drop(const struct incident *incident)
{
    const struct packet *packet = incident->packet;

    if (incident->finding.cause == CAUSE_NO_RECEIVE && is_own_multicast(incident))
        return;
    if (incident->finding.cause == CAUSE_NO_RECEIVE &&
        incident->qp->recv_queue->work.posted > FEW_RECEIVES) {
        note_starvation(incident);
        return;
    }

    struct phrase fault = why_dropped(incident);
    if (*fault.text)
        explain_as(fault.kind, "QP %#x: dropped: %s from QP %#x %s",
                   incident->qp ? incident->qp->number : packet->dest_qpn,
                   name_of_packet(packet).text, packet->source_qpn & QPN_MASK, fault.text);
}

static void explain_lost_srq(const struct incident *incident)
{
    explain("QP %#x: now in ERR: an XRC SRQ was destroyed in the middle of a message to it; stop "
            "the sender first",
            incident->qp->number);
}

static void explain_injected_error(const struct incident *incident)
{
    explain("QP %#x: now in ERR: it has had the operations that the injected fault qp-error allows",
            incident->qp->number);
}

void diagnosis_on_incident(const struct incident *incident)
{
    static void (*const explainers[])(const struct incident *incident) = {
        [INCIDENT_REQUEST_FAILED] = explain_failed_request,
        [INCIDENT_LONG_RNR_WAIT] = explain_rnr_wait,
        [INCIDENT_NOT_SENT] = explain_unsent,
        [INCIDENT_RECEIVE_FAILED] = explain_failed_receive,
        [INCIDENT_REFUSED] = explain_refusal,
        [INCIDENT_DROPPED] = explain_drop,
        [INCIDENT_SRQ_DESTROYED] = explain_lost_srq,
        [INCIDENT_INJECTED_ERROR] = explain_injected_error,
    };

    explainers[incident->kind](incident);
}
