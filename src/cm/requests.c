/* Connection requests: composing one, and making an identifier of one that finds a listener. */
#include <stdlib.h>

#include "cm/agent.h"

/* Linux's: 4.3 seconds, 15 times. */
#define RESPONSE_TIME 20
#define RESENDS 15
#define RATE_100_GBPS 16

static void describe_path(const struct cm_id *id, struct mad *request)
{
    const struct route *route = &id->facts.route;

    request->local_gid = route->source;
    request->remote_gid = route->destination;
    request->local_lid = route->global ? PERMISSIVE_LID : route->source_lid;
    request->remote_lid = route->global ? PERMISSIVE_LID : route->dest_lid;
    request->mtu = id->facts.mtu;
    request->flow_label = route->flow_label;
    request->rate = RATE_100_GBPS;
    request->traffic_class = route->traffic_class;
    request->hop_limit = route->hop_limit;
    request->service_level = route->service_level;
    request->subnet_local = !route->global;
    request->ack_timeout =
        id->options.has_ack_timeout ? id->options.ack_timeout : id->facts.ack_timeout;
}

void request_compose(const struct cm_id *id, struct mad *request)
{
    const struct cm_facts *facts = &id->facts;
    bool xrc = facts->qp_type == CM_QP_XRC_SEND;

    *request = (struct mad){
        .kind = id_is_datagram(id) ? MAD_SIDR_REQ : MAD_REQ,
        .service = cm_service_id(facts->space, facts->remote.port),
        .guid = facts->device->guid,
        .pkey = DEFAULT_PKEY,
        .psn = facts->recv_psn,
        .transport = facts->qp_type == CM_QP_UC ? MAD_UC : MAD_RC,
        .extended_transport = xrc,
        .remote_response_time = RESPONSE_TIME,
        .local_response_time = RESPONSE_TIME,
        .resends = RESENDS,
    };
    if (xrc)
        request->transport = MAD_XRC;
    describe_path(id, request);
    if (id_header_size(id))
        mad_write_ip_header(request, &(struct mad_ip_header){facts->local.gid, facts->remote.gid,
                                                             facts->local.port});
}

static enum cm_qp_type type_for(const struct mad *request)
{
    if (request->kind == MAD_SIDR_REQ)
        return CM_QP_UD;
    if (request->transport == MAD_XRC)
        return request->extended_transport == 1 ? CM_QP_XRC_RECV : CM_QP_ANY;
    if (request->transport > MAD_UC)
        return CM_QP_ANY;
    return request->transport == MAD_UC ? CM_QP_UC : CM_QP_RC;
}

static void take_addresses(struct cm_facts *facts, const struct cm_id *listener,
                           const struct mad *request)
{
    struct mad_ip_header header = {facts->route.destination, facts->route.source, 0};
    sa_family_t family = CM_AF_IB;

    if (id_header_size(listener)) {
        mad_read_ip_header(request, &header);
        family = gid_is_ipv4(&header.destination) ? AF_INET : AF_INET6;
    }
    facts->local = (struct cm_address){family, listener->facts.local.port,
                                       listener->facts.local.scope, header.destination};
    if (facts->route.remote && gid_is_link_local(&header.destination))
        facts->local.scope = listener->agent->context->port.uplink;
    facts->remote =
        (struct cm_address){family, header.source_port, facts->local.scope, header.source};
}

static void take_request(struct cm_id *id, const struct cm_id *listener, const struct route *route,
                         const struct mad *request)
{
    struct cm_facts *facts = &id->facts;

    id->state = STATE_REQ_RECEIVED;
    id->options = listener->options;
    facts->device = address_find_device(id->agent, route);
    facts->route = route_reverse(route);
    take_addresses(facts, listener, request);
    if (request->kind != MAD_REQ)
        return;

    facts->route.flow_label = request->flow_label;
    facts->route.traffic_class = request->traffic_class;
    facts->route.hop_limit = request->hop_limit;
    facts->has_path = true;
    facts->mtu = request->mtu;
    facts->ack_timeout = request->ack_timeout;
    facts->retries = request->retries;
    terms_agree(facts, request);
    id->exchange.response_time = request->local_response_time;
    id->exchange.resends = request->resends;
}

/* Within a host, a peer without --net may use more than the interface allows. */
static uint8_t longest_mtu(const struct cm_id *id)
{
    return id->facts.route.remote ? address_path_mtu(id)
                                  : mtu_code(id->facts.device->model->limits->mtu);
}

static bool is_full(const struct cm_id *listener)
{
    return listener->requests_waiting >= listener->backlog;
}

/* 0 if there is none. */
static enum mad_reason objection_to(const struct cm_id *id, const struct cm_id *listener)
{
    const struct cm_facts *facts = &id->facts;

    if (!facts->device)
        return REJ_INVALID_GID;
    if (!facts->qp_type || (listener->facts.qp_type && listener->facts.qp_type != facts->qp_type))
        return REJ_CONSUMER;
    if (facts->has_path && (!facts->mtu || facts->mtu > longest_mtu(id)))
        return REJ_INVALID_MTU;
    return is_full(listener) ? REJ_NO_RESOURCES : 0;
}

static bool offer(struct cm_id *id, struct cm_id *listener, const struct mad *request)
{
    struct cm_event event = {.kind = CM_CONNECT_REQUEST, .request = id};

    if (exchange_open(id) || !exchange_answer_to(id, request))
        return false;

    enum mad_reason objection = objection_to(id, listener);
    if (objection) {
        connection_refuse(id, objection, &(struct cm_terms){});
        return false;
    }
    terms_read(&event.terms, id_header_size(id), request);
    return channel_report(listener, &event);
}

static struct cm_id *find_listener(struct agent *agent, const struct route *route,
                                   const struct mad *request)
{
    struct link_service services[2];
    uint32_t count = management_services(route, request, services);

    for (uint32_t i = 0; i < count; i++) {
        struct cm_id *listener = binding_find_listener(agent, services[i]);

        /* One that takes every family still needs the IP addresses. */
        if (listener && (services[i].family != LINK_GID || !id_header_size(listener)))
            return listener;
    }
    return nullptr;
}

/* An agent of this host then tries again soon. Another host does so after its timeout. */
static void put_off(struct agent *agent, const struct route *route, const struct mad *request)
{
    struct route back = route_reverse(route);
    bool lookup = request->kind == MAD_SIDR_REQ;
    struct mad refusal = {
        .kind = lookup ? MAD_SIDR_REP : MAD_REJ,
        .subject = ABOUT_REQ,
        .reason = lookup ? mad_lookup_status(REJ_NO_RESOURCES) : REJ_NO_RESOURCES,
        .transaction = request->transaction,
        .remote_id = request->local_id,
        .service = request->service,
    };

    if (!route->remote)
        management_send(agent_transport(agent), &back, &refusal,
                        request->local_id >> COMM_ID_SHIFT);
}

void request_receive(struct agent *agent, const struct route *route, const struct mad *request)
{
    struct cm_id *listener = find_listener(agent, route, request);

    if (!listener) {
        management_turn_away(agent_transport(agent), route, request);
        return;
    }
    /* As on Linux, a request that finds no room gets no answer, and is sent again. An agent of
     * this host is told, and tries sooner: its requests come far faster than hardware's. */
    if (route->remote && is_full(listener))
        return;

    struct cm_id *id = id_allocate(agent, listener->facts.space, type_for(request));
    if (id)
        take_request(id, listener, route, request);
    if (id && offer(id, listener, request)) {
        listener->requests_waiting++;
        return;
    }
    if (!id || id->state != STATE_CLOSED)
        put_off(agent, route, request);
    if (id)
        exchange_close(id);
    free(id);
}
