#include "transport/management/management.h"

#include <stdlib.h>

#include "transport/roles.h"

struct envelope {
    struct route route;
    uint8_t bytes[MAD_SIZE];
};

/* A datagram that waits for room. */
struct parcel {
    struct link_waiter waiter;
    struct link *link;
    uint32_t addressee;
    struct envelope envelope;
};

uint32_t management_services(const struct route *route, const struct mad *request,
                             struct link_service services[2])
{
    struct mad_ip_header ip;
    uint32_t count = 0;

    if (request->service > UINT32_MAX)
        return 0;
    /* From another host, it cannot be for an address that it did not come to. */
    if (mad_read_ip_header(request, &ip) &&
        (!route->remote || gids_equal(&ip.destination, &route->destination)))
        services[count++] = (struct link_service){
            request->service, gid_is_ipv4(&ip.destination) ? LINK_IPV4 : LINK_IPV6,
            gid_digest(&ip.destination)};
    services[count++] =
        (struct link_service){request->service, LINK_GID, gid_digest(&route->destination)};
    return count;
}

uint32_t management_addressee(struct transport *transport, const struct route *route,
                              const struct mad *mad)
{
    struct link *link = transport->link;
    struct link_service services[2];
    uint32_t number = 0;

    if (mad->kind != MAD_REQ && mad->kind != MAD_SIDR_REQ)
        return mad->remote_id >> COMM_ID_SHIFT;

    uint32_t count = management_services(route, mad, services);
    for (uint32_t i = 0; i < count && !number; i++)
        number = link->neighbours->find_listener(link, services[i]);
    return number;
}

static enum link_room try_to_send(struct parcel *parcel)
{
    struct link *link = parcel->link;
    struct link_space space;
    enum link_room room = link->ops.reserve(link, parcel->addressee, sizeof(parcel->envelope),
                                            PACKET_UD, &parcel->waiter, &space);

    if (room == LINK_HAS_ROOM) {
        space.packet->op = PACKET_MANAGEMENT;
        memcpy(space.payload, &parcel->envelope, sizeof(parcel->envelope));
        link->ops.commit(link, 0, 0, 0);
    }
    return room;
}

static void resume(struct link_waiter *waiter)
{
    struct parcel *parcel = container_of(waiter, struct parcel, waiter);

    if (try_to_send(parcel) != LINK_FULL)
        free(parcel);
}

/* Only the connection manager's lane may call malloc() under its lock. What another passes on has
 * come over a network, and will come again. */
static void keep_place(const struct transport *transport, struct parcel *parcel)
{
    struct parcel *kept = transport->management ? malloc(sizeof(*kept)) : nullptr;

    if (kept) {
        *kept = *parcel;
        list_insert_after(&parcel->waiter.node, &kept->waiter.node);
    }
    list_remove(&parcel->waiter.node);
}

static bool post(struct transport *transport, struct link *link, const struct route *route,
                 const struct mad *mad, uint32_t addressee)
{
    struct parcel parcel = {.link = link, .addressee = addressee, .envelope.route = *route};

    link_waiter_init(&parcel.waiter, resume);
    mad_encode(mad, parcel.envelope.bytes);

    enum link_room room = addressee ? try_to_send(&parcel) : LINK_UNREACHABLE;
    if (room == LINK_FULL)
        keep_place(transport, &parcel);
    return room != LINK_UNREACHABLE;
}

static bool send_along(struct transport *transport, const struct route *route,
                       const struct mad *mad, uint32_t addressee)
{
    if (!route->remote)
        return post(transport, transport->link, route, mad, addressee);
    if (transport->network)
        post(transport, transport->network->datagrams, route, mad, MANAGEMENT_QPN);
    return true;
}

void management_send(struct transport *transport, const struct route *route, const struct mad *mad,
                     uint32_t addressee)
{
    if (!send_along(transport, route, mad, addressee))
        management_turn_away(transport, route, mad);
}

void management_turn_away(struct transport *transport, const struct route *route,
                          const struct mad *mad)
{
    static const struct {
        uint8_t kind, subject, reason;
    } answers[MAD_SIDR_REP + 1] = {
        [MAD_REQ] = {MAD_REJ, ABOUT_REQ, REJ_INVALID_SERVICE},
        [MAD_REP] = {MAD_REJ, ABOUT_REP, REJ_INVALID_ID},
        [MAD_DREQ] = {MAD_DREP},
        [MAD_SIDR_REQ] = {MAD_SIDR_REP, 0, SIDR_UNSUPPORTED},
    };
    struct route back = route_reverse(route);
    struct mad answer = {
        .kind = answers[mad->kind].kind,
        .subject = answers[mad->kind].subject,
        .reason = answers[mad->kind].reason,
        .transaction = mad->transaction,
        .local_id = mad->remote_id,
        .remote_id = mad->local_id,
        .service = mad->service,
    };

    if (answer.kind)
        send_along(transport, &back, &answer, management_addressee(transport, &back, &answer));
}

COLD bool management_receive(struct transport *transport, const struct packet *packet,
                             const uint8_t *payload)
{
    struct envelope envelope;
    struct mad mad;

    if (packet->length != sizeof(envelope))
        return false;
    memcpy(&envelope, payload, sizeof(envelope));
    if (!mad_decode(&mad, envelope.bytes))
        return false;

    const struct route *route = &envelope.route;
    bool taken = transport->management && (transport->network || !route->remote);

    /* The network gives it to any lane of the host. */
    if (packet->dest_qpn == MANAGEMENT_QPN)
        taken = post(transport, transport->link, route, &mad,
                     management_addressee(transport, route, &mad));
    else if (taken)
        transport->management->receive(transport->management, route, &mad);
    if (!taken)
        management_turn_away(transport, route, &mad);
    return taken;
}
