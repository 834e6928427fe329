/* The connection manager's messages, from another host or from this one, to identifiers in any
 * state. The agent lasts as long as the process; its channel and identifiers last for one input. */
#include <fcntl.h>
#include <stdlib.h>

#include "base/settings.h"
#include "cm/agent.h"
#include "device/lane/progress.h"
#include "input.h"
#include "targets.h"
#include "wire.h"
#include "world.h"

#define IDS 8
#define PORT 7000

static struct cm_channel *channel;
static struct cm_id *ids[IDS];

static struct lane *lane(void)
{
    return &channel->agent->context->lane;
}

static void drop(struct cm_id **id)
{
    if (*id)
        cm_id_destroy(*id);
    *id = nullptr;
}

static struct cm_address address_of(uint32_t host, sa_family_t family, uint16_t port)
{
    return (struct cm_address){family, port, .gid = gid_of_host(host, family == AF_INET)};
}

static struct cm_terms take_terms(void)
{
    struct cm_terms terms = {.qpn = 0x400, .responder_resources = 1, .initiator_depth = 1};

    terms.data_length = take_seldom() ? take_below(UINT8_MAX + 1) : 0;
    return terms;
}

static void create(struct cm_id **id, bool listens)
{
    static const enum cm_space spaces[] = {CM_SPACE_TCP, CM_SPACE_UDP, CM_SPACE_IB};
    static const enum cm_qp_type types[] = {CM_QP_RC, CM_QP_UC, CM_QP_UD, CM_QP_XRC_SEND,
                                            CM_QP_ANY};
    static const sa_family_t families[] = {AF_INET, AF_INET6, CM_AF_IB};
    enum cm_space space = take_one_of(spaces);
    sa_family_t family = take_one_of(families);
    struct cm_address own = address_of(1, family, listens ? PORT : 0);
    struct cm_address other = address_of(1 + take_flag(), family, PORT);
    struct cm_terms terms = take_terms();

    drop(id);
    require(!cm_id_create(channel, space, take_one_of(types), id));
    cm_id_set_owner(*id, *id);
    if (listens && take_flag())
        own.gid = family == AF_INET ? gid_of_ipv4(0) : (struct gid){};
    if (listens && !cm_bind(*id, &own))
        cm_listen(*id, take_below(4));
    if (!listens && !cm_resolve_address(*id, &own, &other) && !cm_resolve_route(*id, 0))
        cm_connect(*id, &terms);
}

static void act(struct cm_id **id)
{
    struct cm_terms terms = take_terms();
    uint32_t choice = take_below(8);

    if (choice == 0)
        cm_reject(*id, REJ_CONSUMER, &terms);
    else if (choice == 1)
        cm_disconnect(*id);
    else if (choice == 2)
        cm_note_traffic(*id);
    else if (choice == 3)
        drop(id);
    else if (cm_establish(*id))
        cm_accept(*id, &terms);
}

static void take_events(void)
{
    struct cm_event event;
    void *owner;

    while (!cm_take_event(channel, &event, &owner)) {
        cm_acknowledge(owner);
        require(event.terms.data_length <= MAD_MOST_DATA);
        world.successes += event.kind == CM_ESTABLISHED;
        if (!event.request)
            continue;

        const struct cm_facts *facts = &event.request->facts;
        require(facts->device && facts->qp_type && (!facts->has_path || facts->mtu - 1U < 5));
        cm_id_set_owner(event.request, event.request);

        struct cm_id **place = &ids[take_below(IDS)];
        drop(place);
        *place = event.request;
    }
}

static void poll_lane(void)
{
    HOLD_LANE(lane());

    wire_release(UINT32_MAX);
    lane_catch_up(held_lane);
    lane_run_timers(held_lane, clock_now());
}

/* What the peer of this identifier could send, or a request for it if it listens. */
static struct mad take_message(const struct cm_id *id, struct route *route)
{
    bool ipv4 = take_flag();
    uint32_t host = 1 + take_flag();
    struct mad mad = {.kind = MAD_REQ + take_below(MAD_SIDR_REP - MAD_REQ + 1),
                      .transaction = id->exchange.transaction,
                      .local_id = id->exchange.remote_id,
                      .remote_id = id->exchange.local_id,
                      .service = (uint32_t)id->facts.space << 16 | PORT,
                      .qpn = id->exchange.qpn,
                      .pkey = DEFAULT_PKEY,
                      .mtu = 1};

    *route = route_reverse(&id->facts.route);
    if (!id->facts.connecting) {
        *route = (struct route){gid_of_host(host, ipv4), gid_of_host(1, ipv4), .global = true,
                                .remote = host != 1};
        mad.kind = id_is_datagram(id) ? MAD_SIDR_REQ : MAD_REQ;
        mad_write_ip_header(&mad, &(struct mad_ip_header){route->source, route->destination, 1});
    }
    if (!mad.local_id)
        mad.local_id = (id->agent->number << COMM_ID_SHIFT) + take_below(4);
    if (take_seldom())
        mad.remote_id = 0;
    mad.subject = take_below(4);
    mad.reason = take_seldom() ? take_below(REJ_VENDOR_OPTION + 1) : 0;
    mad.local_response_time = take_below(32);
    return mad;
}

static void send_locally(const struct route *route, const uint8_t bytes[MAD_SIZE])
{
    struct link_sink *sink = &lane()->transport.sink;
    uint8_t payload[sizeof(*route) + MAD_SIZE];
    struct packet packet = {.op = PACKET_MANAGEMENT,
                            .flags = PACKET_UD,
                            .dest_qpn = channel->agent->number,
                            .length = sizeof(payload)};
    HOLD_LANE(lane());

    memcpy(payload, route, sizeof(*route));
    memcpy(payload + sizeof(*route), bytes, MAD_SIZE);
    if (take_seldom())
        take_damage(payload, sizeof(*route));
    sink->receive(sink, &packet, payload);
}

static void forge(const struct cm_id *id)
{
    struct route route;
    struct mad mad = take_message(id, &route);
    struct headers headers = {
        .packet = {.flags = PACKET_UD | PACKET_FIRST | PACKET_LAST, .length = MAD_SIZE}};
    uint8_t bytes[MAD_SIZE];

    mad_encode(&mad, bytes);
    while (take_below(3) == 2) {
        uint32_t from = take_below(MAD_SIZE);

        take_damage(bytes + from, MAD_SIZE - from);
    }
    headers_address_management(&headers, 0);
    if (route.remote)
        wire_forge(&route, &headers, bytes);
    else
        send_locally(&route, bytes);
    if (take_seldom())
        wire_meddle();
}

static void open_channel(void)
{
    require(!setenv(SETTING_DEVICES, "roce,ib", true) && !setenv(SETTING_NET, INTERFACE, true) &&
            !setenv(SETTING_FABRIC, fabric_of_host(1), true));
    require(!cm_channel_create(nullptr, &channel) && !agent_join_fabric(channel->agent));
    require(!fcntl(cm_channel_descriptor(channel), F_SETFL, O_NONBLOCK));
    channel->agent->ids_made = channel->agent->next_port = 0;
    world_reset();
}

static void close_channel(void)
{
    for (size_t i = 0; i < IDS; i++)
        drop(&ids[i]);
    wire_clear();
    world.now += SECOND;
    poll_lane();
    wire_clear();
    require(!channel->agent->connections);
    cm_channel_destroy(channel);
}

void fuzz_cm(void)
{
    open_channel();
    while (input_left()) {
        struct cm_id **id = &ids[take_below(IDS)];
        uint32_t choice = take_below(16);

        if (!*id || choice == 0)
            create(id, take_flag());
        else if (choice == 1)
            world_wait();
        else if (choice < 8)
            act(id);
        else
            forge(*id);
        if (!take_seldom())
            poll_lane();
        if (!take_seldom())
            take_events();
    }
    close_channel();
}
