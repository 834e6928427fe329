/* Addresses and paths, in their public forms. */
#include "abi/rdmacm/views.h"

/* The selector of a path record that stands for no range of values. */
#define EXACTLY 2

static_assert(CM_AF_IB == AF_IB, "the same number");

/* The service's upper part names the port space, where the mask covers it. */
static int take_service(const struct sockaddr_ib *ib, enum rdma_port_space space,
                        struct cm_address *address)
{
    uint64_t mask = be64toh(ib->sib_sid_mask);
    uint64_t service = be64toh(ib->sib_sid);

    address->port = (uint16_t)service;
    return service >> 16 && ((service ^ (uint64_t)space << 16) & mask & RDMA_IB_IP_PS_MASK) &&
                   space != RDMA_PS_IB
               ? -EINVAL
               : 0;
}

int address_from_public(const struct sockaddr *public, enum rdma_port_space space,
                        struct cm_address *address)
{
    const void *any = public;

    *address = (struct cm_address){.family = public ? public->sa_family : AF_UNSPEC};
    if (address->family == AF_INET) {
        const struct sockaddr_in *ipv4 = any;

        address->port = ntohs(ipv4->sin_port);
        address->gid = gid_of_ipv4(ipv4->sin_addr.s_addr);
    } else if (address->family == AF_INET6) {
        const struct sockaddr_in6 *ipv6 = any;

        address->port = ntohs(ipv6->sin6_port);
        address->scope = ipv6->sin6_scope_id;
        memcpy(&address->gid, &ipv6->sin6_addr, sizeof(address->gid));
    } else if (address->family == AF_IB) {
        memcpy(&address->gid, &((const struct sockaddr_ib *)any)->sib_addr, sizeof(address->gid));
        return take_service(any, space, address);
    } else {
        return -EINVAL;
    }
    return 0;
}

void address_to_public(const struct cm_address *address, enum cm_space space,
                       struct sockaddr_storage *public)
{
    if (address->family == AF_INET) {
        struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(address->port)};

        memcpy(&ipv4.sin_addr, address->gid.bytes + IPV4_OFFSET_IN_GID, sizeof(ipv4.sin_addr));
        memcpy(public, &ipv4, sizeof(ipv4));
    } else if (address->family == AF_INET6) {
        struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6,
                                    .sin6_port = htons(address->port),
                                    .sin6_scope_id = address->scope};

        memcpy(&ipv6.sin6_addr, &address->gid, sizeof(ipv6.sin6_addr));
        memcpy(public, &ipv6, sizeof(ipv6));
    } else if (address->family == AF_IB) {
        struct sockaddr_ib ib = {.sib_family = AF_IB,
                                 .sib_pkey = DEFAULT_PKEY,
                                 .sib_sid = htobe64(cm_service_id(space, address->port)),
                                 .sib_sid_mask = UINT64_MAX};

        memcpy(&ib.sib_addr, &address->gid, sizeof(ib.sib_addr));
        memcpy(public, &ib, sizeof(ib));
    }
}

/* The context has a table of its own, from the time when it was opened. */
static uint8_t index_of_gid(struct ibv_context *verbs, const struct gid *wanted)
{
    union ibv_gid gid;
    int index = 0;

    while (!ibv_query_gid(verbs, PORT_NUMBER, index, &gid) &&
           memcmp(&gid, wanted, sizeof(gid)) != 0)
        index++;
    return index;
}

struct ibv_ah_attr route_to_public(const struct route *route, struct ibv_context *verbs)
{
    struct ibv_ah_attr attr = {
        .dlid = route->dest_lid,
        .sl = route->service_level,
        .is_global = route->global,
        .port_num = PORT_NUMBER,
    };

    if (route->global) {
        memcpy(&attr.grh.dgid, &route->destination, sizeof(attr.grh.dgid));
        attr.grh.flow_label = route->flow_label;
        attr.grh.sgid_index = index_of_gid(verbs, &route->source);
        attr.grh.hop_limit = route->hop_limit;
        attr.grh.traffic_class = route->traffic_class;
    }
    return attr;
}

static void show_path(struct id_view *view, const struct cm_facts *facts)
{
    const struct rdma_ib_addr *ends = &view->public.route.addr.addr.ibaddr;

    view->path = (struct ibv_sa_path_rec){
        .dgid = ends->dgid,
        .sgid = ends->sgid,
        .dlid = htobe16(facts->route.dest_lid),
        .slid = htobe16(facts->route.source_lid),
        .flow_label = htobe32(facts->route.flow_label),
        .hop_limit = facts->route.hop_limit,
        .traffic_class = facts->route.traffic_class,
        .reversible = 1,
        .numb_path = 1,
        .pkey = DEFAULT_PKEY,
        .mtu_selector = EXACTLY,
        .mtu = facts->mtu,
        .rate_selector = EXACTLY,
        .rate = IBV_RATE_100_GBPS,
        .packet_life_time_selector = EXACTLY,
        .packet_life_time = facts->ack_timeout - !!facts->ack_timeout,
    };
    view->public.route.path_rec = &view->path;
    view->public.route.num_paths = 1;
}

int id_view_refresh(struct id_view *view)
{
    struct rdma_cm_id *public = &view->public;
    struct rdma_addr *addresses = &public->route.addr;
    struct cm_facts facts;
    int error = cm_id_describe(view->id, &facts);

    if (!error && facts.device && !view->device) {
        error = shared_device_open(facts.device, &view->device);
        if (!error && !view->public.pd)
            view->public.pd = view->device->pd;
    }
    if (error)
        return error;
    public->qp_type = (enum ibv_qp_type)facts.qp_type;
    address_to_public(&facts.local, facts.space, &addresses->src_storage);
    address_to_public(&facts.remote, facts.space, &addresses->dst_storage);
    if (!view->device)
        return 0;

    public->verbs = view->device->verbs;
    public->port_num = PORT_NUMBER;
    addresses->addr.ibaddr.pkey = DEFAULT_PKEY;
    memcpy(&addresses->addr.ibaddr.sgid, &facts.route.source, sizeof(union ibv_gid));
    memcpy(&addresses->addr.ibaddr.dgid, &facts.route.destination, sizeof(union ibv_gid));
    if (facts.has_path)
        show_path(view, &facts);
    return 0;
}

static __be16 port_of(const struct sockaddr *public)
{
    struct cm_address address;

    address_from_public(public, RDMA_PS_IB, &address);
    return htons(address.port);
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return port_of(rdma_get_local_addr(id));
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
    return port_of(rdma_get_peer_addr(id));
}
