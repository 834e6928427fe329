/* InfiniBand's connection protocol (volume 1, 12.9), with the events that Linux makes of it. A
 * datagram identifier's SIDR_REQ and SIDR_REP use the states of a REQ. */
#include "base/system.h"
#include "cm/agent.h"

/* As in struct mad: Linux's 69 seconds for a program to answer, and half a second. */
#define PROGRAM_TIME 24
#define TIMEWAIT_TIME 17

static void enter(struct cm_id *id, enum cm_state state)
{
    id->state = state;
    timer_stop(&id->exchange.timer);
    if (state == STATE_TIMEWAIT)
        exchange_wait(id, TIMEWAIT_TIME);
    else if (state == STATE_CLOSED)
        exchange_close(id);
}

static void tell(struct cm_id *id, enum mad_kind kind)
{
    exchange_send(id, &(struct mad){.kind = kind, .qpn = id->facts.remote_qpn});
}

/* Sends a message that needs an answer. */
static void ask(struct cm_id *id, struct mad *mad, enum cm_state state)
{
    struct exchange *exchange = &id->exchange;

    enter(id, state);
    if (mad->kind != MAD_REP)
        exchange->transaction = random_u64();
    exchange->resends_left = exchange->resends;
    exchange_wait(id, exchange->response_time);
    exchange_send(id, mad);
}

/* `mad` may be NULL. */
static void report(struct cm_id *id, enum cm_event_kind kind, int status, const struct mad *mad)
{
    struct cm_event event = {.kind = kind, .status = status};

    if (mad)
        terms_read(&event.terms, 0, mad);
    channel_report_reserved(id, &event);
}

int cm_connect(struct cm_id *id, const struct cm_terms *terms)
{
    int error = agent_join_fabric(id->agent);
    ENTER_AGENT(id->agent);
    struct mad request;

    if (error || id->state != STATE_ROUTE_RESOLVED || !id->facts.qp_type ||
        id->facts.qp_type == CM_QP_XRC_RECV)
        return error ? error : -EINVAL;
    request_compose(id, &request);
    error = terms_write(terms, id_header_size(id), &request);
    if (!error)
        error = exchange_open(id);
    if (error)
        return error;
    id->facts.retries = request.retries;
    id->facts.responder_resources = terms->responder_resources;
    id->exchange.qpn = request.qpn;
    id->exchange.response_time = request.remote_response_time;
    id->exchange.resends = request.resends;
    ask(id, &request, STATE_REQ_SENT);
    return 0;
}

static struct mad reply_of_kind(const struct cm_id *id, enum mad_kind kind)
{
    return (struct mad){
        .kind = id_is_datagram(id) ? MAD_SIDR_REP : kind,
        .service = cm_service_id(id->facts.space, id->facts.local.port),
        .guid = id->facts.device ? id->facts.device->guid : 0,
        .qkey = CM_DATAGRAM_QKEY,
        .psn = id->facts.recv_psn,
    };
}

int cm_accept(struct cm_id *id, const struct cm_terms *terms)
{
    ENTER_AGENT(id->agent);
    struct mad reply = reply_of_kind(id, MAD_REP);

    if (id->state != STATE_REQ_RECEIVED)
        return -EINVAL;
    /* As on Linux, the client is not left waiting for a reply that cannot be sent. */
    if (terms_write(terms, 0, &reply)) {
        connection_refuse(id, REJ_CONSUMER, &(struct cm_terms){});
        return -EINVAL;
    }
    if (id_is_datagram(id)) {
        exchange_send(id, &reply);
        enter(id, STATE_CLOSED);
        return 0;
    }
    id->facts.responder_resources = terms->responder_resources;
    id->facts.initiator_depth = terms->initiator_depth;
    id->exchange.qpn = reply.qpn;
    ask(id, &reply, STATE_REP_SENT);
    return 0;
}

int connection_refuse(struct cm_id *id, enum mad_reason reason, const struct cm_terms *terms)
{
    struct mad refusal = reply_of_kind(id, MAD_REJ);

    if (id->state < STATE_REQ_SENT || id->state > STATE_REP_RECEIVED ||
        (id_is_datagram(id) && id->state != STATE_REQ_RECEIVED) || terms_write(terms, 0, &refusal))
        return -EINVAL;
    refusal.reason = id_is_datagram(id) ? mad_lookup_status(reason) : reason;
    refusal.subject = id->state == STATE_REP_RECEIVED ? ABOUT_REP : ABOUT_OTHER;
    if (id->state == STATE_REQ_RECEIVED)
        refusal.subject = ABOUT_REQ;
    /* By the GUID, a peer that has not yet replied finds the request. */
    if (reason == REJ_TIMEOUT)
        refusal.info_length = sizeof(refusal.guid);
    else
        refusal.guid = 0;
    exchange_send(id, &refusal);
    enter(id, STATE_CLOSED);
    return 0;
}

int cm_reject(struct cm_id *id, enum mad_reason reason, const struct cm_terms *terms)
{
    ENTER_AGENT(id->agent);

    return connection_refuse(id, reason, terms);
}

int cm_establish(struct cm_id *id)
{
    ENTER_AGENT(id->agent);

    if (id->state != STATE_REP_RECEIVED)
        return -EINVAL;
    enter(id, STATE_ESTABLISHED);
    tell(id, MAD_RTU);
    return 0;
}

static void become_established(struct cm_id *id)
{
    enter(id, STATE_ESTABLISHED);
    report(id, CM_ESTABLISHED, 0, nullptr);
}

int cm_note_traffic(struct cm_id *id)
{
    ENTER_AGENT(id->agent);

    if (id->state != STATE_REP_SENT)
        return id->state == STATE_ESTABLISHED ? -EISCONN : -EINVAL;
    become_established(id);
    return 0;
}

int cm_disconnect(struct cm_id *id)
{
    ENTER_AGENT(id->agent);

    /* What has come may be the RTU that the program has seen data overtake. */
    lane_catch_up(held_lane);
    if (id->state == STATE_ESTABLISHED) {
        ask(id, &(struct mad){.kind = MAD_DREQ, .qpn = id->facts.remote_qpn}, STATE_DREQ_SENT);
    } else if (id->state == STATE_DREQ_RECEIVED) {
        enter(id, STATE_TIMEWAIT);
        tell(id, MAD_DREP);
    }
    return id->facts.connecting || id->state == STATE_LISTENING ? 0 : -EINVAL;
}

void connection_abandon(struct cm_id *id)
{
    if (id->state == STATE_ESTABLISHED)
        tell(id, MAD_DREQ);
    else if (id->state == STATE_DREQ_RECEIVED)
        tell(id, MAD_DREP);
    else
        connection_refuse(id, id->state == STATE_REQ_SENT ? REJ_TIMEOUT : REJ_CONSUMER,
                          &(struct cm_terms){});
}

/* Tells a peer that has asked again that the program has yet to answer. */
static void ask_for_time(struct cm_id *id, enum mad_subject subject)
{
    exchange_send(
        id,
        &(struct mad){.kind = MAD_MRA, .subject = subject, .local_response_time = PROGRAM_TIME});
}

static void receive_req(struct cm_id *id)
{
    if (id->state == STATE_REQ_RECEIVED)
        ask_for_time(id, ABOUT_REQ);
    else if (id->state == STATE_REP_SENT)
        exchange_resend(id);
}

static void receive_mra(struct cm_id *id, const struct mad *mad)
{
    if (id->state == (mad->subject == ABOUT_REQ ? STATE_REQ_SENT : STATE_REP_SENT))
        exchange_wait(id, mad->local_response_time > id->exchange.response_time
                              ? mad->local_response_time
                              : id->exchange.response_time);
}

static void receive_rej(struct cm_id *id, const struct mad *mad)
{
    /* As on Linux, a request that has not been accepted has no events: accepting it fails. */
    if (id->state != STATE_REQ_RECEIVED && id->state <= STATE_DREQ_SENT)
        report(id, CM_REJECTED, (int)mad->reason, mad);
    if (id->state <= STATE_DREQ_SENT)
        enter(id, STATE_CLOSED);
}

static void receive_rep(struct cm_id *id, const struct mad *mad)
{
    if (id->state == STATE_REQ_SENT) {
        id->exchange.remote_id = mad->local_id;
        terms_agree(&id->facts, mad);
        enter(id, STATE_REP_RECEIVED);
        report(id, CM_CONNECT_RESPONSE, 0, mad);
    } else if (id->state == STATE_REP_RECEIVED) {
        ask_for_time(id, ABOUT_REP);
    } else if (id->state == STATE_ESTABLISHED) {
        tell(id, MAD_RTU);
    }
}

static void receive_dreq(struct cm_id *id, const struct mad *mad)
{
    if (mad->qpn != id->exchange.qpn)
        return;
    id->exchange.transaction = mad->transaction;
    if (id->state == STATE_TIMEWAIT) {
        tell(id, MAD_DREP);
    } else if (id->state == STATE_REP_SENT || id->state == STATE_ESTABLISHED ||
               id->state == STATE_DREQ_SENT) {
        enter(id, STATE_DREQ_RECEIVED);
        report(id, CM_DISCONNECTED, 0, nullptr);
    }
}

static void receive_drep(struct cm_id *id)
{
    if (id->state == STATE_DREQ_SENT)
        report(id, CM_DISCONNECTED, 0, nullptr);
    if (id->state == STATE_DREQ_SENT || id->state == STATE_DREQ_RECEIVED)
        enter(id, STATE_TIMEWAIT);
}

static void receive_sidr_rep(struct cm_id *id, const struct mad *mad)
{
    if (id->state != STATE_REQ_SENT)
        return;
    report(id, mad->reason ? CM_UNREACHABLE : CM_ESTABLISHED, (int)mad->reason, mad);
    enter(id, STATE_CLOSED);
}

void connection_receive(struct cm_id *id, const struct mad *mad)
{
    if (id_is_datagram(id)) {
        if (mad->kind == MAD_SIDR_REP)
            receive_sidr_rep(id, mad);
    } else if (mad->kind == MAD_REQ) {
        receive_req(id);
    } else if (mad->kind == MAD_MRA) {
        receive_mra(id, mad);
    } else if (mad->kind == MAD_REJ) {
        receive_rej(id, mad);
    } else if (mad->kind == MAD_REP) {
        receive_rep(id, mad);
    } else if (mad->kind == MAD_RTU && id->state == STATE_REP_SENT) {
        become_established(id);
    } else if (mad->kind == MAD_DREQ) {
        receive_dreq(id, mad);
    } else if (mad->kind == MAD_DREP) {
        receive_drep(id);
    }
}

void connection_time_out(struct cm_id *id)
{
    if (id->state == STATE_DREQ_SENT) {
        report(id, CM_DISCONNECTED, -ETIMEDOUT, nullptr);
        enter(id, STATE_TIMEWAIT);
        return;
    }
    if (id->state == STATE_TIMEWAIT)
        report(id, CM_TIMEWAIT_EXIT, 0, nullptr);
    else
        report(id, CM_UNREACHABLE, -ETIMEDOUT, nullptr);
    enter(id, STATE_CLOSED);
}

/* Receives what a kernel would have sent for the process that has died. */
void connection_lose_peer(struct cm_id *id)
{
    struct mad last_word = {.kind = MAD_REJ, .reason = REJ_CONSUMER, .qpn = id->exchange.qpn};

    if (id_is_datagram(id))
        last_word = (struct mad){.kind = MAD_SIDR_REP, .reason = SIDR_REJECTED};
    else if (id->state == STATE_ESTABLISHED)
        last_word.kind = MAD_DREQ;
    else if (id->state == STATE_DREQ_SENT)
        last_word.kind = MAD_DREP;
    id->exchange.addressee = 0;
    connection_receive(id, &last_word);
}
