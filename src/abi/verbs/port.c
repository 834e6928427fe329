/* What a port says of itself, and its tables of GIDs and P_Keys. */
#include <endian.h>

#include "abi/verbs/entry_points.h"
#include "abi/verbs/ops.h"

#undef ibv_query_port

SAME_VALUE(LINK_LAYER_INFINIBAND, IBV_LINK_LAYER_INFINIBAND);
SAME_VALUE(LINK_LAYER_ETHERNET, IBV_LINK_LAYER_ETHERNET);
SAME_VALUE(PORT_CONNECTION_MANAGER, IBV_PORT_CM_SUP);
SAME_VALUE(PORT_IP_BASED_GIDS, IBV_PORT_IP_BASED_GIDS);

/* The port calls itself 4X EDR. */
#define WIDTH_4X 2
#define SPEED_EDR 32
#define SPEED_IN_100_MBITS 1000
#define PHYSICAL_POLLING 2
#define PHYSICAL_LINK_UP 5

static bool is_ethernet(const struct context *context)
{
    return context->port.link_layer == LINK_LAYER_ETHERNET;
}

static uint32_t qkey_violations(struct context *context)
{
    HOLD_LANE(&context->lane);

    lane_catch_up(&context->lane);
    return context->lane.transport.qkey_violations;
}

static bool port_is_down(struct context *context)
{
    HOLD_LANE(&context->lane);

    return sabotage_port_is_down(context);
}

int op_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
                  size_t size)
{
    struct context *self = context_of(context);
    struct port_facts facts = port_facts(&self->port, self->device->model);

    if (port != PORT_NUMBER)
        return as_errno(-EINVAL);

    bool down = port_is_down(self);
    struct ibv_port_attr ours = {
        .state = down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .max_mtu = mtu_code(self->limits->mtu),
        .active_mtu = mtu_code(self->port.mtu),
        .gid_tbl_len = (int)port_gid_table_size(&self->port),
        .port_cap_flags = facts.capabilities,
        .max_msg_sz = self->limits->message_bytes,
        .qkey_viol_cntr = qkey_violations(self),
        .pkey_tbl_len = 1,
        .lid = facts.lid,
        .lmc = facts.lid_mask_bits,
        .sm_lid = facts.manager_lid,
        .max_vl_num = 1,
        .active_width = WIDTH_4X,
        .active_speed = SPEED_EDR,
        .phys_state = down ? PHYSICAL_POLLING : PHYSICAL_LINK_UP,
        .link_layer = self->port.link_layer,
        .flags = is_ethernet(self) ? IBV_QPF_GRH_REQUIRED : 0,
    };
    /* Newer members may lie in what is padding to us. */
    return copy_out(attr, size, &ours, offsetof(struct ibv_port_attr, port_cap_flags2));
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    return op_query_port(context, port_num, (struct ibv_port_attr *)port_attr,
                         OLDEST_PORT_ATTR_SIZE);
}

int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed)
{
    (void)context;
    if (port_num != PORT_NUMBER)
        return as_errno(-EINVAL);
    *port_speed = SPEED_IN_100_MBITS;
    return 0;
}

/* Fills in even an empty entry. */
static int find_gid(struct ibv_context *context, uint32_t port, uint32_t index,
                    struct ibv_gid_entry *entry)
{
    const struct context *self = context_of(context);

    if (port != PORT_NUMBER || index >= port_gid_table_size(&self->port))
        return -EINVAL;
    *entry = (struct ibv_gid_entry){.gid_index = index, .port_num = port};
    if (index >= self->port.addresses.gid_count)
        return -ENODATA;
    memcpy(&entry->gid, &self->port.addresses.gids[index], sizeof(entry->gid));
    entry->gid_type = is_ethernet(self) ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB;
    entry->ndev_ifindex = self->port.interfaces[index];
    return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    struct ibv_gid_entry entry;

    if (find_gid(context, port_num, index, &entry) == -EINVAL)
        return as_minus_one(-EINVAL);
    *gid = entry.gid;
    return 0;
}

int _ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, unsigned *type)
{
    struct ibv_gid_entry entry;

    if (find_gid(context, port, index, &entry) == -EINVAL)
        return as_minus_one(-EINVAL);
    *type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    struct ibv_gid_entry ours;
    int error = flags || entry_size < sizeof(ours) ? -EINVAL
                                                   : find_gid(context, port_num, gid_index, &ours);

    return error ? as_errno(error) : copy_out(entry, entry_size, &ours, sizeof(ours));
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t max_entries, uint32_t flags, size_t entry_size)
{
    uint32_t count = context_of(context)->port.addresses.gid_count;

    if (max_entries < count)
        return -as_errno(-EINVAL);
    for (uint32_t i = 0; i < count; i++) {
        void *entry = (char *)entries + i * entry_size;
        int error = _ibv_query_gid_ex(context, PORT_NUMBER, i, entry, flags, entry_size);

        if (error)
            return -error;
    }
    return count;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    (void)context;
    if (port_num != PORT_NUMBER || index)
        return as_minus_one(-EINVAL);
    *pkey = htobe16(DEFAULT_PKEY);
    return 0;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
    __be16 only;

    if (ibv_query_pkey(context, port_num, 0, &only))
        return -1;
    return as_minus_one(pkey == only ? 0 : -ENOENT);
}
