/* Flow steering: from a list of specifications to one rule. */
#include "abi/verbs/ops.h"
#include "device/objects/steering.h"

/* Its public part does not start with the context, so one goes before it. */
struct flow_view {
    struct ibv_context *context;
    struct ibv_flow public;
    struct flow *flow;
};

/* Each reads a specification's value or its mask. */

static void read_ethernet(struct frame_fields *fields, const struct ibv_flow_eth_filter *filter)
{
    memcpy(fields->dest_mac, filter->dst_mac, sizeof(fields->dest_mac));
    memcpy(fields->source_mac, filter->src_mac, sizeof(fields->source_mac));
    fields->ether_type = filter->ether_type;
    fields->vlan_tag = filter->vlan_tag;
}

static void read_ipv4(struct frame_fields *fields, const struct ibv_flow_ipv4_filter *filter)
{
    memcpy(fields->source_ip, &filter->src_ip, sizeof(filter->src_ip));
    memcpy(fields->dest_ip, &filter->dst_ip, sizeof(filter->dst_ip));
    fields->layers |= LAYER_IPV4;
}

static void read_ipv4_ext(struct frame_fields *fields,
                          const struct ibv_flow_ipv4_ext_filter *filter)
{
    read_ipv4(fields, &(struct ibv_flow_ipv4_filter){filter->src_ip, filter->dst_ip});
    fields->protocol = filter->proto;
    fields->traffic_class = filter->tos;
    fields->hop_limit = filter->ttl;
    fields->ip_flags = filter->flags;
}

static void read_ipv6(struct frame_fields *fields, const struct ibv_flow_ipv6_filter *filter)
{
    memcpy(fields->source_ip, filter->src_ip, sizeof(fields->source_ip));
    memcpy(fields->dest_ip, filter->dst_ip, sizeof(fields->dest_ip));
    fields->flow_label = filter->flow_label;
    fields->protocol = filter->next_hdr;
    fields->traffic_class = filter->traffic_class;
    fields->hop_limit = filter->hop_limit;
    fields->layers |= LAYER_IPV6;
}

static void read_tcp(struct frame_fields *fields, const struct ibv_flow_tcp_udp_filter *filter)
{
    fields->source_port = filter->src_port;
    fields->dest_port = filter->dst_port;
    fields->layers |= LAYER_TCP;
}

static void read_udp(struct frame_fields *fields, const struct ibv_flow_tcp_udp_filter *filter)
{
    fields->source_port = filter->src_port;
    fields->dest_port = filter->dst_port;
    fields->layers |= LAYER_UDP;
}

static int read_spec(struct steering_rule *rule, const struct ibv_flow_spec *spec)
{
#define FITS(member) (spec->hdr.size >= sizeof(spec->member) ? 0 : -EINVAL)
#define READ(reader, member)                                                                       \
    (reader(&rule->value, &spec->member.val), reader(&rule->mask, &spec->member.mask), FITS(member))

    switch (spec->hdr.type) {
    case IBV_FLOW_SPEC_ETH:
        return READ(read_ethernet, eth);
    case IBV_FLOW_SPEC_IPV4:
        return READ(read_ipv4, ipv4);
    case IBV_FLOW_SPEC_IPV4_EXT:
        return READ(read_ipv4_ext, ipv4_ext);
    case IBV_FLOW_SPEC_IPV6:
        return READ(read_ipv6, ipv6);
    case IBV_FLOW_SPEC_TCP:
        return READ(read_tcp, tcp_udp);
    case IBV_FLOW_SPEC_UDP:
        return READ(read_udp, tcp_udp);
    case IBV_FLOW_SPEC_ACTION_TAG:
        rule->flow_tag = spec->flow_tag.tag_id;
        return FITS(flow_tag);
    case IBV_FLOW_SPEC_ACTION_DROP:
        rule->drops = true;
        return FITS(drop);
    default:
        return -EOPNOTSUPP;
    }
#undef READ
#undef FITS
}

/* The specifications follow the attributes, packed. */
static int read_rule(const struct ibv_flow_attr *attr, struct steering_rule *rule)
{
    const uint8_t *next = (const uint8_t *)(attr + 1);
    int error = 0;

    *rule = (struct steering_rule){.shares = attr->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP};
    if (attr->comp_mask || attr->port != PORT_NUMBER || attr->type > IBV_FLOW_ATTR_SNIFFER ||
        (rule->shares && attr->type != IBV_FLOW_ATTR_NORMAL))
        return -EINVAL;
    if (attr->flags & ~IBV_FLOW_ATTR_FLAGS_DONT_TRAP)
        return -EOPNOTSUPP;
    for (unsigned i = 0; i < attr->num_of_specs && !error; i++) {
        struct ibv_flow_spec spec = {};

        memcpy(&spec, next, sizeof(spec.hdr));
        memcpy(&spec, next, min_u64(spec.hdr.size, sizeof(spec)));
        error = read_spec(rule, &spec);
        next += spec.hdr.size;
    }
    return error;
}

struct ibv_flow *op_create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
    static const enum flow_kind kinds[] = {
        [IBV_FLOW_ATTR_NORMAL] = FLOW_NORMAL,
        [IBV_FLOW_ATTR_ALL_DEFAULT] = FLOW_DEFAULT,
        [IBV_FLOW_ATTR_MC_DEFAULT] = FLOW_MULTICAST_DEFAULT,
        [IBV_FLOW_ATTR_SNIFFER] = FLOW_SNIFFER,
    };
    struct qp *found = qp_of(qp);
    struct steering_rule rule;
    int error = found ? read_rule(attr, &rule) : -EINVAL;

    if (error)
        return as_null(error);

    struct flow_view *view = view_create(qp->context, OBJECT_FLOW, sizeof(*view));
    if (!view)
        return nullptr;
    error = flow_create(found, kinds[attr->type], attr->priority, &rule, &view->flow);
    if (error)
        return view_abandon(view, error);
    view->public = (struct ibv_flow){.context = qp->context, .handle = view->flow->object.handle};
    return &view->public;
}

int op_destroy_flow(struct ibv_flow *flow)
{
    struct flow_view *view = container_of(flow, struct flow_view, public);
    struct flow *found = view_is_dead(view)
                             ? nullptr
                             : view_confirm(flow->context, OBJECT_FLOW, flow->handle, &view->flow);

    return view_finish(view, found ? flow_destroy(found) : -ENOENT);
}
