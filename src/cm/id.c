/* An identifier's life, up to the point where it connects. */
#include <stdlib.h>

#include "base/system.h"
#include "cm/agent.h"

#define MAX_BACKLOG 1024
#define MAX_TIMEOUT 31
/* Twice the packet lifetime that Linux assumes for RoCE: half a second. */
#define DEFAULT_ACK_TIMEOUT 17

struct cm_id *id_allocate(struct agent *agent, enum cm_space space, enum cm_qp_type qp_type)
{
    struct cm_id *id = calloc(1, sizeof(*id));

    if (!id)
        return nullptr;
    id->agent = agent;
    id->facts.space = space;
    id->facts.qp_type = qp_type;
    id->facts.ack_timeout = DEFAULT_ACK_TIMEOUT;
    id->facts.recv_psn = random_u64() & PSN_MASK;
    list_init(&id->channel_node);
    list_init(&id->events);
    list_init(&id->reserved_events);
    list_init(&id->port_node);
    exchange_init(&id->exchange);
    return id;
}

int cm_id_create(struct cm_channel *channel, enum cm_space space, enum cm_qp_type qp_type,
                 struct cm_id **created)
{
    ENTER_AGENT(channel->agent);

    if (space == CM_SPACE_TCP)
        qp_type = CM_QP_RC;
    else if (space == CM_SPACE_UDP || space == CM_SPACE_IPOIB)
        qp_type = CM_QP_UD;
    else if (space != CM_SPACE_IB)
        return -EINVAL;

    *created = id_allocate(channel->agent, space, qp_type);
    if (!*created)
        return -ENOMEM;
    channel_adopt(channel, *created);
    return 0;
}

void cm_id_set_owner(struct cm_id *id, void *owner)
{
    HOLD_LANE(&id->agent->context->lane);

    id->object.owner = owner;
}

void id_end(struct cm_id *id)
{
    if (!id->agent->context->inherited)
        connection_abandon(id);
    exchange_close(id);
    binding_release(id);
    channel_disown(id);
    id->state = STATE_CLOSED;
}

void cm_id_destroy(struct cm_id *id)
{
    struct context *context = id->agent->context;

    lane_lock(&context->lane);
    if (!context->inherited)
        channel_await_poller(id);
    id_end(id);
    lane_unlock(&context->lane);
    if (!context->inherited)
        events_await_acknowledgement(&id->object, "rdma_destroy_id", "rdma_ack_cm_event");
    free(id);
}

static int move(struct cm_id *id, struct cm_channel *channel)
{
    ENTER_AGENT(id->agent);

    if (channel->agent != id->agent)
        return -EACCES;
    if (!id->channel)
        return -EINVAL;
    channel_adopt(channel, id);
    return 0;
}

int cm_id_migrate(struct cm_id *id, struct cm_channel *channel)
{
    int error = move(id, channel);

    if (!error)
        events_await_acknowledgement(&id->object, "rdma_migrate_id", "rdma_ack_cm_event");
    return error;
}

int cm_id_set_option(struct cm_id *id, enum cm_option option, uint32_t value)
{
    ENTER_AGENT(id->agent);
    struct cm_options *options = &id->options;

    if (option == CM_TYPE_OF_SERVICE) {
        options->type_of_service = value;
    } else if (option == CM_REUSE_ADDRESS) {
        if (value ? id->state == STATE_LISTENING : id->state != STATE_IDLE)
            return -EINVAL;
        options->reuses_address = value;
    } else if (option == CM_ONE_FAMILY) {
        if (id->state > STATE_BOUND)
            return -EINVAL;
        options->one_family = value;
        options->has_one_family = true;
    } else {
        if (id->facts.qp_type != CM_QP_RC && id->facts.qp_type != CM_QP_XRC_SEND)
            return -EINVAL;
        options->ack_timeout = min_u32(value, MAX_TIMEOUT);
        options->has_ack_timeout = true;
    }
    return 0;
}

int cm_id_describe(struct cm_id *id, struct cm_facts *facts)
{
    ENTER_AGENT(id->agent);

    *facts = id->facts;
    if (id->options.has_ack_timeout)
        facts->ack_timeout = id->options.ack_timeout;
    return 0;
}

static int bind_to(struct cm_id *id, const struct cm_address *address)
{
    struct cm_facts before = id->facts;

    if (id->state != STATE_IDLE || address_lacks_scope(address))
        return -EINVAL;
    id->facts.local = *address;

    int error = address_is_any(address) ? 0 : address_attach(id->agent, &id->facts);
    if (!error)
        error = binding_take(id);
    if (error)
        id->facts = before;
    else
        id->state = STATE_BOUND;
    return error;
}

static int bind_to_any(struct cm_id *id, sa_family_t family)
{
    struct cm_address any = {.family = family};

    if (family == AF_INET)
        any.gid = gid_of_ipv4(0);
    return bind_to(id, &any);
}

int cm_bind(struct cm_id *id, const struct cm_address *address)
{
    ENTER_AGENT(id->agent);

    return bind_to(id, address);
}

int cm_listen(struct cm_id *id, int backlog)
{
    int error = agent_join_fabric(id->agent);
    ENTER_AGENT(id->agent);

    if (!error && id->state == STATE_IDLE)
        error = bind_to_any(id, AF_INET);
    if (!error)
        error = id->state == STATE_BOUND ? binding_listen(id) : -EINVAL;
    if (error)
        return error;
    id->backlog = backlog > 0 && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
    id->state = STATE_LISTENING;
    return 0;
}

int cm_resolve_address(struct cm_id *id, const struct cm_address *source,
                       const struct cm_address *destination)
{
    ENTER_AGENT(id->agent);
    int error = 0;

    if (id->state == STATE_IDLE)
        error = source->family ? bind_to(id, source) : bind_to_any(id, destination->family);
    if (error || id->state != STATE_BOUND || id->facts.local.family != destination->family)
        return error ? error : -EINVAL;

    struct cm_facts facts = id->facts;
    facts.remote = *destination;

    int status = address_resolve(id->agent, &facts);
    struct cm_event event = {.kind = status ? CM_ADDRESS_ERROR : CM_ADDRESS_RESOLVED,
                             .status = status};
    if (!channel_report(id, &event))
        return -ENOMEM;
    if (!status) {
        id->facts = facts;
        id->state = STATE_ADDRESS_RESOLVED;
    }
    return 0;
}

int cm_resolve_route(struct cm_id *id, uint8_t mtu)
{
    ENTER_AGENT(id->agent);
    struct cm_facts *facts = &id->facts;

    if (id->state != STATE_ADDRESS_RESOLVED || mtu > address_path_mtu(id))
        return -EINVAL;
    if (!channel_report(id, &(struct cm_event){.kind = CM_ROUTE_RESOLVED}))
        return -ENOMEM;
    facts->mtu = mtu ? mtu : address_path_mtu(id);
    facts->route.traffic_class = id->options.type_of_service;
    if (facts->route.global)
        facts->route.flow_label =
            (uint32_t)facts->local.port * facts->remote.port & FLOW_LABEL_MASK;
    facts->has_path = true;
    id->state = STATE_ROUTE_RESOLVED;
    return 0;
}
