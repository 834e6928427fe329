/* IP addresses belong to the first device that makes connections. On Ethernet they are its GIDs,
 * and on InfiniBand they all stand for its one port. */
#include <netinet/in.h>
#include <string.h>

#include "base/system.h"
#include "cm/agent.h"
#include "device/routing.h"

#define HOP_LIMIT 64
#define FIRST_IPV4_GID 1
#define MULTICAST_LIDS (PERMISSIVE_LID - FIRST_MULTICAST_LID)

static const struct gid ipv6_loopback = {{[15] = 1}};

static struct gid ipv4_loopback(void)
{
    return gid_of_ipv4(htonl(INADDR_LOOPBACK));
}

bool address_is_any(const struct cm_address *address)
{
    struct gid ipv4_any = gid_of_ipv4(0);

    return gids_equal(&address->gid, &(struct gid){}) || gids_equal(&address->gid, &ipv4_any);
}

bool address_lacks_scope(const struct cm_address *address)
{
    return address->family == AF_INET6 && gid_is_link_local(&address->gid) && !address->scope;
}

/* Has the kernel bind or connect a socket to the address, which sends nothing, and learns the
 * socket's own address. Returns 0 or a negative errno. */
static int ask_kernel(const struct cm_address *address, bool connects, struct gid *own)
{
    DEFER_CANCELLATION;
    union socket_address name = socket_address_of(&address->gid, connects ? ROCE_PORT : 0);
    socklen_t size = sizeof(name);
    int fd = socket(name.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    name.ipv6.sin6_scope_id = address->scope;

    bool failed = fd < 0 || (connects ? connect(fd, &name.any, size) : bind(fd, &name.any, size)) ||
                  getsockname(fd, &name.any, &size);
    close_if_open(fd);
    *own = gid_of_socket_address(&name.any);
    return failed ? -errno : 0;
}

/* For an address that is in no GID table. Binding is the quicker test, but a broadcast address
 * passes it, and with ip_nonlocal_bind so does any other. */
static bool is_on_interface(const struct cm_address *address)
{
    return !ask_kernel(address, false, &(struct gid){}) && host_has_address(&address->gid);
}

static const struct device *device_at(uint32_t index)
{
    const struct device *devices;

    devices_list(&devices);
    return &devices[index];
}

static bool is_ours(const struct port *port, const struct cm_address *address)
{
    if (port_find_gid(&port->addresses, &address->gid) >= 0 || gid_is_loopback(&address->gid))
        return true;
    return address->family != CM_AF_IB && is_on_interface(address);
}

static int find_owner(const struct agent *agent, const struct cm_address *address)
{
    int error = -ENODEV;

    for (int i = 0; i < MAX_DEVICES; i++) {
        if (!agent->ports[i].addresses.gid_count)
            continue;
        if (is_ours(&agent->ports[i], address))
            return i;
        error = -EADDRNOTAVAIL;
    }
    return error;
}

/* A local address that is not among the GIDs is as good as loopback. */
static struct gid gid_for(const struct port *port, const struct cm_address *address)
{
    if (port_find_gid(&port->addresses, &address->gid) >= 0)
        return address->gid;
    return port->link_layer == LINK_LAYER_ETHERNET ? ipv4_loopback() : port->addresses.gids[0];
}

int address_attach(const struct agent *agent, struct cm_facts *facts)
{
    int index = find_owner(agent, &facts->local);

    if (index < 0)
        return index;

    const struct port *port = &agent->ports[index];
    bool global = port->link_layer == LINK_LAYER_ETHERNET;
    facts->device = device_at(index);
    facts->route = (struct route){
        .source = gid_for(port, &facts->local),
        .source_lid = port->addresses.lid,
        .hop_limit = global ? HOP_LIMIT : 0,
        .global = global,
    };
    return 0;
}

/* Any port will do, and on Ethernet its first address of the group's family. */
static int resolve_group(const struct agent *agent, struct cm_facts *facts)
{
    struct cm_address *local = &facts->local;
    bool unbound = address_is_any(local);

    if (unbound)
        local->gid = gid_is_ipv4(&facts->remote.gid) ? ipv4_loopback() : ipv6_loopback;

    int error = address_attach(agent, facts);
    if (error)
        return error;
    if (unbound && facts->route.global) {
        const struct gid *gids = agent->ports[facts->device->index].addresses.gids;

        local->gid = facts->route.source = gids[gid_is_ipv4(&local->gid) ? FIRST_IPV4_GID : 0];
    }
    facts->route.destination = facts->remote.gid;
    return 0;
}

static int resolve_other_host(const struct agent *agent, struct cm_facts *facts)
{
    const struct device *device = agent->context->device;
    const struct port *port = &agent->ports[device->index];
    struct cm_address *local = &facts->local;

    if (port->link_layer != LINK_LAYER_ETHERNET)
        return -ENETUNREACH;

    int error = 0;
    if (port->uplink && address_is_any(local)) {
        local->scope = facts->remote.scope;
        error = ask_kernel(&facts->remote, true, &local->gid);
    }
    facts->device = device;
    facts->route =
        (struct route){local->gid, facts->remote.gid, .hop_limit = HOP_LIMIT, .global = true};
    return error ? error : routing_leave_host(device, port, &facts->route);
}

int address_resolve(const struct agent *agent, struct cm_facts *facts)
{
    struct cm_address *local = &facts->local;
    struct cm_address *remote = &facts->remote;
    struct route *route = &facts->route;

    if (gid_is_multicast(&remote->gid))
        return resolve_group(agent, facts);
    if (address_is_any(remote) && !address_is_any(local))
        remote->gid = local->gid;
    else if (address_is_any(remote))
        remote->gid = gid_is_ipv4(&remote->gid) ? ipv4_loopback() : ipv6_loopback;

    int index = find_owner(agent, remote);
    if (index < 0)
        return index == -ENODEV ? index : resolve_other_host(agent, facts);

    const struct port *port = &agent->ports[index];
    if (remote->family == CM_AF_IB)
        remote->gid = gid_for(port, remote);
    if (address_is_any(local)) {
        local->gid = remote->gid;
        local->scope = remote->scope;
    }

    int error = address_attach(agent, facts);
    if (error || facts->device->model->link_layer != port->link_layer)
        return error ? error : -ENETUNREACH;
    route->destination = gid_for(port, remote);
    route->dest_lid = port->addresses.lid;
    if (gid_is_ipv4(&route->source) != gid_is_ipv4(&route->destination))
        route->source = route->destination;
    return 0;
}

bool address_fall_back(struct cm_facts *facts)
{
    struct route *route = &facts->route;
    struct gid loopback = ipv4_loopback();

    if (!route->global || facts->local.family == CM_AF_IB ||
        gids_equal(&route->destination, &loopback))
        return false;
    route->source = route->destination = loopback;
    return true;
}

const struct device *address_find_device(const struct agent *agent, const struct route *route)
{
    for (uint32_t i = 0; i < MAX_DEVICES; i++)
        if (route_leads_to(route, &agent->ports[i].addresses))
            return device_at(i);
    return nullptr;
}

uint8_t address_path_mtu(const struct cm_id *id)
{
    return mtu_code(id->agent->ports[id->facts.device->index].mtu);
}

/* As IP over InfiniBand maps it (RFC 4391). For a wildcard, we choose as a subnet would. */
static struct gid infiniband_group(const struct cm_address *address, enum cm_space space)
{
    bool ipv4 = gid_is_ipv4(&address->gid);
    struct gid group = {{0xff, 0x12, ipv4 ? 0x40 : 0x60, 0x1b, 0xff, 0xff}};
    size_t kept = ipv4 ? IPV4_OFFSET_IN_GID : 6;

    if (address_is_any(address)) {
        uint64_t choice = random_u64();

        group.bytes[2] = 0xa0;
        memcpy(group.bytes + sizeof(group) - sizeof(choice), &choice, sizeof(choice));
        return group;
    }
    if (address->family == CM_AF_IB || (!ipv4 && address->gid.bytes[2] == 0xa0))
        return address->gid;
    memcpy(group.bytes + kept, address->gid.bytes + kept, sizeof(group) - kept);
    if (ipv4)
        group.bytes[IPV4_OFFSET_IN_GID] &= 0x0f;
    if (space == CM_SPACE_UDP)
        group.bytes[7] = 1;
    return group;
}

int cm_find_group(struct cm_id *id, const struct cm_address *address, struct route *route)
{
    ENTER_AGENT(id->agent);

    if (!id->facts.device || !id_is_datagram(id) ||
        (id->state != STATE_BOUND && id->state != STATE_ADDRESS_RESOLVED))
        return -EINVAL;
    *route = id->facts.route;
    route->destination = route->global ? address->gid : infiniband_group(address, id->facts.space);
    if (!route->global)
        route->dest_lid = FIRST_MULTICAST_LID + gid_digest(&route->destination) % MULTICAST_LIDS;
    route->global = true;
    route->hop_limit = HOP_LIMIT;
    route->traffic_class = id->options.type_of_service;
    return gid_is_multicast(&route->destination) ? 0 : -EINVAL;
}
