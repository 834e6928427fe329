/* What a device says of itself: its capabilities, its limits and its clock. */
#include <endian.h>
#include <unistd.h>

#include "abi/verbs/ops.h"
#include "base/clock.h"
#include "device/objects/steering.h"

static bool has(const struct context *context, enum service_group services)
{
    return context->device->model->services & services;
}

static uint32_t capabilities(const struct context *context)
{
    uint32_t flags =
        IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_SYS_IMAGE_GUID;

    if (has(context, SERVICES_CONNECTED))
        flags |= IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_XRC |
                 IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
                 IBV_DEVICE_MEM_MGT_EXTENSIONS;
    if (has(context, SERVICES_RAW))
        flags |= IBV_DEVICE_MANAGED_FLOW_STEERING;
    return flags;
}

static struct ibv_device_attr describe_device(const struct context *context)
{
    const struct limits *limits = context->limits;
    const uint32_t *objects = limits->objects;
    int fetches = has(context, SERVICES_CONNECTED) ? MAX_FETCHES : 0;

    return (struct ibv_device_attr){
        .fw_ver = SOFTHCA_VERSION,
        .node_guid = htobe64(context->device->guid),
        .sys_image_guid = htobe64(context->device->guid),
        .max_mr_size = UINT64_MAX,
        .page_size_cap = -(uint64_t)getpagesize(),
        .vendor_id = context->device->model->vendor_id,
        .vendor_part_id = context->device->model->part_id,
        .max_qp = (int)objects[OBJECT_QP],
        .max_qp_wr = (int)limits->send_depth,
        .device_cap_flags = capabilities(context),
        .max_sge = (int)limits->send_sges,
        .max_sge_rd = (int)limits->rdma_sges,
        .max_cq = (int)objects[OBJECT_CQ],
        .max_cqe = (int)limits->cq_depth,
        .max_mr = (int)objects[OBJECT_MR],
        .max_pd = (int)objects[OBJECT_PD],
        .max_qp_rd_atom = fetches,
        .max_res_rd_atom = fetches * (int)objects[OBJECT_QP],
        .max_qp_init_rd_atom = fetches,
        .atomic_cap = fetches ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
        .max_mw = (int)objects[OBJECT_MW],
        .max_mcast_grp = (int)objects[OBJECT_ATTACHMENT],
        .max_mcast_qp_attach = (int)objects[OBJECT_ATTACHMENT],
        .max_total_mcast_qp_attach = (int)objects[OBJECT_ATTACHMENT],
        .max_ah = (int)objects[OBJECT_AH],
        .max_srq = (int)objects[OBJECT_SRQ],
        .max_srq_wr = objects[OBJECT_SRQ] ? (int)limits->recv_depth : 0,
        .max_srq_sge = objects[OBJECT_SRQ] ? (int)limits->recv_sges : 0,
        .max_pkeys = 1,
        .local_ca_ack_delay = 15,
        .phys_port_cnt = 1,
    };
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    *device_attr = describe_device(context_of(context));
    return 0;
}

static void describe_paging(const struct limits *limits, struct ibv_device_attr_ex *attr)
{
    const uint32_t datagram =
        IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
    const uint32_t reliable = datagram | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
                              IBV_ODP_SUPPORT_ATOMIC | NEWER_ODP_FLUSH | NEWER_ODP_ATOMIC_WRITE;

    if (!(limits->access & ACCESS_ON_DEMAND))
        return;
    attr->odp_caps = (struct ibv_odp_caps){
        IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
        {reliable, datagram | IBV_ODP_SUPPORT_WRITE, datagram},
    };
    attr->xrc_odp_caps = reliable;
}

static void describe_steering(const struct limits *limits, struct ibv_device_attr_ex *attr)
{
    attr->max_wq_type_rq = limits->objects[OBJECT_WQ];
    attr->rss_caps = (struct ibv_rss_caps){
        .supported_qpts = 1 << IBV_QPT_RAW_PACKET,
        .max_rwq_indirection_tables = limits->objects[OBJECT_INDIRECTION],
        .max_rwq_indirection_table_size = 1 << MAX_INDIRECTION_LOG2,
        .rx_hash_fields_mask = HASHED_FIELDS,
        .rx_hash_function = IBV_RX_HASH_FUNC_TOEPLITZ,
    };
}

int op_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                       struct ibv_device_attr_ex *attr, size_t size)
{
    const struct context *self = context_of(context);
    struct ibv_device_attr_ex ours = {
        .orig_attr = describe_device(self),
        .max_dm_size = self->limits->dm_bytes,
        .phys_port_cnt_ex = 1,
    };

    if ((input && input->comp_mask) || size < sizeof(ours.orig_attr))
        return as_errno(-EINVAL);
    ours.device_cap_flags_ex = ours.orig_attr.device_cap_flags;
    if (!context_has_quirk(self, QUIRK_FEW_VERBS)) {
        ours.completion_timestamp_mask = UINT64_MAX;
        ours.hca_core_clock = SECOND / 1000;
        ours.cq_mod_caps = (struct ibv_cq_moderation_caps){UINT16_MAX, UINT16_MAX};
    }
    describe_paging(self->limits, &ours);
    if (has(self, SERVICES_RAW))
        describe_steering(self->limits, &ours);
    if (has(self, SERVICES_CONNECTED)) {
        ours.device_cap_flags_ex |=
            NEWER_DEVICE_FLUSH_GLOBAL | NEWER_DEVICE_FLUSH_PERSISTENT | NEWER_DEVICE_ATOMIC_WRITE;
        ours.tm_caps = (struct ibv_tm_caps){TAG_MAX_RENDEZVOUS_BYTES, MAX_TAGS, IBV_TM_CAP_RC,
                                            MAX_TAG_COMMANDS, TAG_MAX_SGES};
    }
    return copy_out(attr, size, &ours, sizeof(ours));
}

int op_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
    if (context_has_quirk(context_of(context), QUIRK_FEW_VERBS))
        return as_errno(-EOPNOTSUPP);
    if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
        return as_errno(-EINVAL);
    /* As with mlx5, the whole count of ticks is in the nanoseconds. */
    if (values->comp_mask)
        values->raw_clock = (struct timespec){0, (long)clock_now()};
    return 0;
}
