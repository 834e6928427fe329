#include "device/model.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/compiler.h"
#include "base/log.h"
#include "link/port_numbers.h"
#include "transport/srd/srd.h"

static const struct limits generic_limits = {
    .objects =
        {
            [OBJECT_PD] = 1 << 18,
            [OBJECT_MR] = 1 << 20,
            [OBJECT_AH] = 1 << 20,
            [OBJECT_CHANNEL] = 1 << 18,
            [OBJECT_CQ] = 1 << 18,
            [OBJECT_SRQ] = 1 << 17,
            [OBJECT_QP] = 1 << 17,
            [OBJECT_MW] = 1 << 18,
            [OBJECT_DM] = 1 << 15,
            [OBJECT_BUFFER] = 1 << 15,
            [OBJECT_DMA_HANDLE] = 1 << 12,
            [OBJECT_THREAD_DOMAIN] = 1 << 12,
            [OBJECT_XRCD] = 1 << 12,
            [OBJECT_COUNTER] = 1 << 17,
            [OBJECT_ATTACHMENT] = 1 << 13,
            [OBJECT_WQ] = 1 << 13,
            [OBJECT_INDIRECTION] = 1 << 12,
            [OBJECT_FLOW] = 1 << 13,
        },
    .access = UINT32_MAX,
    .dm_bytes = 32 << 20,
    .send_depth = 1 << 15,
    .recv_depth = 1 << 15,
    .cq_depth = (1 << 22) - 1,
    .send_sges = 30,
    .recv_sges = 30,
    .rdma_sges = 30,
    .inline_bytes = 1024,
    .inline_bytes_per_sge = 16,
    .message_bytes = 1U << 31,
    .rdma_bytes = 1U << 31,
    .datagram_bytes = 4096,
    .mtu = 4096,
    .completion_vectors = 16,
};

static const struct limits efa_limits = {
    .objects =
        {
            [OBJECT_PD] = 256,
            [OBJECT_MR] = 1 << 18,
            [OBJECT_AH] = 1 << 10,
            [OBJECT_CHANNEL] = 1 << 11,
            [OBJECT_CQ] = 1 << 11,
            [OBJECT_QP] = 1 << 10,
            [OBJECT_BUFFER] = 1 << 15,
            [OBJECT_THREAD_DOMAIN] = 1 << 10,
            [OBJECT_COUNTER] = 1 << 11,
        },
    .access = ACCESS_LOCAL_WRITE | ACCESS_REMOTE_WRITE | ACCESS_REMOTE_READ,
    .send_depth = 1 << 12,
    .recv_depth = 1 << 15,
    .cq_depth = (1 << 20) - 1,
    .send_sges = 2,
    .recv_sges = 3,
    .rdma_sges = 1,
    .inline_bytes = 80,
    .narrow_inline_bytes = 32,
    .message_bytes = 8928,
    .rdma_bytes = 1U << 30,
    .datagram_bytes = 8928,
    .mtu = 4096,
    .completion_vectors = 16,
};

/* The one code of mlx5's that users know by sight. */
static const uint8_t generic_errors[STATUSES] = {[STATUS_RETRY_EXCEEDED] = 0x81};

/* An SRD request's completion brings its own. */
static const uint8_t efa_errors[STATUSES] = {
    [STATUS_FLUSHED] = SRD_FLUSHED,
    [STATUS_LOCAL_OPERATION] = SRD_BAD_HANDLE,
    [STATUS_LOCAL_PROTECTION] = SRD_BAD_LKEY,
    [STATUS_LOCAL_LENGTH] = SRD_TOO_LONG,
};

static_assert(MAX_DEVICES <= LOCAL_PORTS, "each device is a port");

const struct model models[] = {
    {
        .name = "roce",
        .summary = "Ethernet, with a RoCEv2 GID for each local address",
        .driver = "softhca",
        .vendor_id = SOFTHCA_VENDOR_ID,
        .part_id = 1,
        .link_layer = LINK_LAYER_ETHERNET,
        .services = SERVICES_CONNECTED | SERVICES_DATAGRAM | SERVICES_RAW,
        .limits = &generic_limits,
        .vendor_errors = generic_errors,
    },
    {
        .name = "ib",
        .summary = "InfiniBand, with LIDs",
        .driver = "softhca",
        .vendor_id = SOFTHCA_VENDOR_ID,
        .part_id = 2,
        .link_layer = LINK_LAYER_INFINIBAND,
        .services = SERVICES_CONNECTED | SERVICES_DATAGRAM,
        .limits = &generic_limits,
        .vendor_errors = generic_errors,
    },
    {
        .name = "efa",
        .summary = "AWS's Elastic Fabric Adapter, with SRD",
        .driver = "efa",
        .vendor_id = 0x1d0f,
        .part_id = 0xefa1,
        .link_layer = LINK_LAYER_UNSPECIFIED,
        .services = SERVICES_DATAGRAM | SERVICES_SRD,
        .quirks = QUIRK_STRICT_POSTS | QUIRK_FEW_VERBS | QUIRK_SHORT_NUMBERS,
        .vendor_api = VENDOR_API_EFA,
        .limits = &efa_limits,
        .vendor_errors = efa_errors,
    },
    {
        .name = "hns",
        .summary = "HiSilicon's RoCE, with dynamic context attachment",
        .driver = "hns3",
        .vendor_id = 0x19e5,
        .part_id = 0xa222,
        .link_layer = LINK_LAYER_ETHERNET,
        .services = SERVICES_CONNECTED | SERVICES_DATAGRAM | SERVICES_RAW,
        .vendor_api = VENDOR_API_HNS,
        .limits = &generic_limits,
        .vendor_errors = generic_errors,
    },
};
const size_t model_count = ARRAY_SIZE(models);

static const struct model *find_model(const char *name, size_t length)
{
    char known[128] = "";

    for (; length && isspace((unsigned char)*name); length--)
        name++;
    while (length && isspace((unsigned char)name[length - 1]))
        length--;

    for (size_t i = 0; i < model_count; i++) {
        size_t used = strlen(known);

        if (strlen(models[i].name) == length && !strncasecmp(models[i].name, name, length))
            return &models[i];
        (void)snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "", models[i].name);
    }
    log_line("unknown device '%.*s' (the devices are %s)", (int)length, name, known);
    return nullptr;
}

int model_parse_list(const char *text, const struct model *list[MAX_DEVICES])
{
    for (int count = 0; count < MAX_DEVICES;) {
        size_t length = strcspn(text, ",");

        list[count] = find_model(text, length);
        if (!list[count++])
            return -EINVAL;
        if (!text[length])
            return count;
        text += length + 1;
    }
    log_line("too many devices (the limit is %d)", MAX_DEVICES);
    return -EINVAL;
}
