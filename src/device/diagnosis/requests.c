/* Explains a send request that has failed, or that waits. */
#include "device/diagnosis/words.h"
#include "link/port_numbers.h"
#include "transport/operations.h"

static bool has_target(const struct send_request *request)
{
    return operations[request->op].packet_op != PACKET_SEND &&
           operations[request->op].shape != SHAPE_LOCAL;
}

/* `joint` is what comes between the request and its fault. */
static void say(const struct incident *incident, const char *joint, struct phrase fault)
{
    const struct send_request *request = incident->request;
    struct phrase size = {""};

    if (has_target(request) && !request->fault)
        size = phrase(" of %u B at %#jx", request->length, (uintmax_t)request->remote_address);
    else if (request->length)
        size = phrase(" of %u B", request->length);

    struct phrase subject =
        phrase("QP %#x: %s%s%s", incident->qp->number, name_of_work(request->op), size.text, joint);
    /* libfabric posts its first receives late, and its peers send again. */
    if (incident->srd_cause == SRD_NOT_READY)
        explain_at_exit(phrase("%s%s", subject.text, fault.text).text);
    else
        explain_as(fault.kind, "%s%s", subject.text, fault.text);
}

static uint32_t destination_of(const struct incident *incident)
{
    const struct queue_pair *qp = incident->qp;

    if (qp->srd)
        return request_destination(qp, incident->request)->qpn;
    return qp->service == PACKET_UD ? incident->request->dest_qpn : qp->settings.dest_qpn;
}

static bool crosses_network(const struct incident *incident)
{
    const struct queue_pair *qp = incident->qp;

    if (qp->srd)
        return request_destination(qp, incident->request)->port >= FIRST_REMOTE_PORT;
    return qp->service == PACKET_UD ? request_route(qp, incident->request)->remote
                                    : qp_is_remote(qp);
}

static enum whereabouts look_for_peer(const struct incident *incident)
{
    struct link *link = incident->qp->transport->link;

    return crosses_network(incident) ? OWNER_PRESENT
                                     : link->neighbours->look_for(link, destination_of(incident));
}

static struct phrase silence(const struct incident *incident)
{
    const struct qp *qp = qp_behind(incident->qp);
    uint32_t number = destination_of(incident);
    enum whereabouts owner = look_for_peer(incident);
    const char *sabotage = sabotage_cause_of_silence(qp->object.context, &incident->finding);

    if (owner == OWNER_GONE)
        return phrase("the peer is dead: the process with QP %#x has exited, been killed or closed "
                      "its device; it must outlive our requests",
                      number);
    if (owner == OWNER_OUT_OF_REACH)
        return phrase("this process lacks the descriptors or the memory to reach QP %#x; raise "
                      "ulimit -n or -v",
                      number);
    if (owner == OWNER_UNKNOWN)
        return phrase("there is no QP %#x in this fabric; the destination QP number is wrong, or "
                      "the peer has another --fabric",
                      number);
    if (sabotage)
        return phrase("%s, by an injected fault (see softhca fault)", sabotage);
    if (!crosses_network(incident) || incident->finding.cause)
        return deafness(&incident->finding, number, qp);
    if (sabotage_slows_packets(qp->object.context))
        return phrase("QP %#x on the other host does not answer in time, and an injected fault "
                      "slows our packets (see softhca fault); raise timeout, or ease the fault",
                      number);
    return phrase("QP %#x on the other host does not answer; check that it lives and is in RTR, "
                  "its number and GIDs, and that UDP port 4791 is open both ways",
                  number);
}

static struct phrase length_fault(const struct incident *incident)
{
    const struct qp *qp = qp_behind(incident->qp);
    const struct send_request *request = incident->request;

    if (incident->finding.cause == CAUSE_MTU || (!request->fault && !qp->transport.srd))
        return phrase("got a response that does not fit our path MTU of %u; give both QPs the same "
                      "path_mtu",
                      1U << qp->transport.settings.mtu_log2);
    if (is_atomic(request->op))
        return phrase("needs a buffer of exactly 8 B; correct the SGE's length");
    if (qp->transport.service == PACKET_UD)
        return phrase("is longer than the MTU of %u B, which limits a UD message; split it, or use "
                      "RC",
                      qp->rules.sends.bytes);
    return phrase("is longer than the limit of %u B; split it",
                  (has_target(request) ? qp->rules.others : qp->rules.sends).bytes);
}

static struct phrase operation_fault(const struct incident *incident)
{
    const struct queue_pair *qp = incident->qp;

    if (operations[incident->request->op].services & qp->service)
        return phrase(
            "has an address handle of another PD; create it in the QP's protection domain");
    return phrase("is not an operation of a %s QP; use RC", name_of_service(qp->service));
}

static struct phrase window_fault(const struct incident *incident)
{
    const struct queue_pair *qp = incident->qp;
    struct send_request *request = incident->request;
    const struct binding *binding = request_binding(qp, request);

    if (request->op != WORK_BIND)
        return phrase("has key %#x, which is no type 2 window of this QP; only those can be "
                      "invalidated",
                      request->immediate);
    if (request->fault)
        return phrase("has no sound window or MR; check that neither has been destroyed");

    struct sge range = {request->remote_address, min_u64(binding->length, UINT32_MAX),
                        binding->lkey};
    struct finding finding = finding_of_key(qp, qp->domain, false, binding_needs(binding), &range);
    if (range.length && finding.cause != CAUSE_UNMAPPED)
        return key_fault(&finding, &range, false, OUR_SIDE);
    return phrase("does not suit its window; a type 2 window must be unbound and in the QP's PD, "
                  "and only it can be zero-based");
}

static struct phrase remote_fault(const struct incident *incident)
{
    const struct send_request *request = incident->request;
    struct sge range = {request->remote_address, request->length, request->rkey};

    if (incident->srd_cause == SRD_UNKNOWN_SENDER)
        return phrase("was refused, since the peer has no address handle for us; EFA needs one on "
                      "both sides for RDMA");
    if (incident->srd_cause == SRD_RESET_BY_PEER)
        return phrase("was cut short, since the peer has reset or destroyed its QP; it must "
                      "outlive our requests");
    if (incident->srd_cause == SRD_MISMATCH)
        return phrase("was refused, since only one of the two QPs has unsolicited write receives; "
                      "create both alike");
    if (incident->finding.cause || incident->status == STATUS_REMOTE_ACCESS)
        return refusal_fault(&incident->finding, &range, PEERS_SIDE);
    if (incident->status == STATUS_REMOTE_INVALID && range.address % sizeof(uint64_t) &&
        (is_atomic(request->op) || request->op == WORK_ATOMIC_WRITE))
        return refusal_fault(&(struct finding){CAUSE_MISALIGNED}, &range, PEERS_SIDE);
    if (incident->status == STATUS_REMOTE_INVALID)
        return phrase("was refused by the peer as invalid; check its receive buffer's length, "
                      "path_mtu, qp_access_flags and max_dest_rd_atomic");
    return phrase("failed at the peer (status %u); see what it reports", incident->status);
}

static struct phrase rnr_fault(const struct incident *incident)
{
    uint32_t retries = incident->qp->settings.rnr_retries;

    if (incident->finding.cause == CAUSE_INJECTED)
        return phrase("was refused by the peer's QP %#x for an injected fault (RNR, %u retries); "
                      "rnr_retry 7 outlasts that",
                      destination_of(incident), retries);
    return phrase("found no receive posted on the peer's QP %#x (RNR, %u retries); post receives "
                  "first, or set rnr_retry to 7",
                  destination_of(incident), retries);
}

/* Software for EFA takes these for back pressure, or for the end of a job. */
static bool is_routine(const struct incident *incident)
{
    uint32_t cause = incident->srd_cause;
    bool peer_left =
        (cause == SRD_NO_SUCH_QP || cause == SRD_PEER_SILENT) &&
        (incident->finding.cause == CAUSE_QP_DESTROYED || look_for_peer(incident) == OWNER_GONE);

    return cause && incident->qp->srd->has_succeeded && incident->request->op != WORK_READ &&
           (cause == SRD_NOT_READY || peer_left);
}

void explain_failed_request(const struct incident *incident)
{
    const struct queue_pair *qp = incident->qp;
    struct send_request *request = incident->request;

    if (is_routine(incident) || (request->flags & WORK_INTERNAL))
        return;
    if (incident->srd_cause == SRD_UNREACHABLE) {
        say(incident, " ", phrase("has an address that is no EFA port's; check the GID"));
        return;
    }
    switch (incident->status) {
    case STATUS_LOCAL_LENGTH:
        say(incident, " ", length_fault(incident));
        break;
    case STATUS_LOCAL_OPERATION:
        say(incident, " ", operation_fault(incident));
        break;
    case STATUS_LOCAL_PROTECTION:
        say(incident, ": ",
            buffer_fault(qp, qp->domain, is_fetch(request->op) ? ACCESS_LOCAL_WRITE : 0,
                         request->sges, request->length));
        break;
    case STATUS_BIND_FAILED:
        say(incident, " ", window_fault(incident));
        break;
    case STATUS_RETRY_EXCEEDED:
        say(incident, ": retry exceeded: ", silence(incident));
        break;
    case STATUS_RESPONSE_TIMEOUT:
    case STATUS_REMOTE_INVALID_DATAGRAM:
        say(incident, " failed: ", silence(incident));
        break;
    case STATUS_RNR_RETRY_EXCEEDED:
        say(incident, " ", rnr_fault(incident));
        break;
    default:
        say(incident, " ", remote_fault(incident));
    }
}

void explain_rnr_wait(const struct incident *incident)
{
    say(incident, " ",
        phrase("is waiting for the peer's QP %#x to post a receive (RNR), and has been for "
               "seconds; with rnr_retry 7 it waits for ever",
               destination_of(incident)));
}

/* A datagram to a peer that has left is part of ordinary teardown. */
void explain_unsent(const struct incident *incident)
{
    if (look_for_peer(incident) == OWNER_UNKNOWN)
        say(incident, " was dropped: ", silence(incident));
}
