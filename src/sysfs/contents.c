#include "sysfs/contents.h"

#include <limits.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "sysfs/counters.h"
#include "sysfs/layout.h"

/* Each device has a root of its own, and the address that libfabric's users take for "none". MPICH
 * looks up any other in the machine's topology, and crashes if it is not there. */
#define PCI_NAME "0000:00:00.0"
#define OWN_ROOT "devices/" DEVICE_NAME_PREFIX "%u"
#define PCI_ROOT OWN_ROOT "/pci0000:00"
#define PCI_DIR PCI_ROOT "/" PCI_NAME
#define PCI_CLASS_ETHERNET 0x020000
#define PCI_CLASS_INFINIBAND 0x020700
#define DEVICE_DIR PCI_DIR "/infiniband/" DEVICE_NAME_PREFIX "%u"
#define VERBS_DIR PCI_DIR "/infiniband_verbs/" VERBS_NAME_PREFIX "%u"
#define PORT_DIR DEVICE_DIR "/ports/1"

#define KERNEL_VERBS_ABI 6
#define DRIVER_ABI 1
#define CPUS_PER_MASK_WORD 32

struct name {
    char text[32];
};

static struct name numbered(const char *prefix, uint32_t number)
{
    struct name name;

    (void)snprintf(name.text, sizeof(name.text), "%s%u", prefix, number);
    return name;
}

static void describe_gids(struct writer *writer, uint32_t index, const struct port *port)
{
    const struct port_addresses *addresses = &port->addresses;

    writer_enter(writer, PORT_DIR "/gids", index, index);
    for (uint32_t i = 0; i < port_gid_table_size(port); i++)
        writer_file(writer, numbered("", i).text, "%s", gid_text(&addresses->gids[i]).text);

    writer_enter(writer, PORT_DIR "/gid_attrs", index, index);
    writer_enter(writer, PORT_DIR "/gid_attrs/types", index, index);
    for (uint32_t i = 0; i < addresses->gid_count; i++)
        writer_file(writer, numbered("", i).text,
                    port->link_layer == LINK_LAYER_ETHERNET ? "RoCE v2" : "IB/RoCE v1");

    writer_enter(writer, PORT_DIR "/gid_attrs/ndevs", index, index);
    for (uint32_t i = 0; i < addresses->gid_count; i++)
        if (port->interfaces[i])
            writer_file(writer, numbered("", i).text, "%s", port->interface_names[i].text);
}

static void describe_port(struct writer *writer, const struct device *device,
                          const struct port *port)
{
    static const char *const link_layers[] = {
        [LINK_LAYER_UNSPECIFIED] = "Unknown",
        [LINK_LAYER_INFINIBAND] = "InfiniBand",
        [LINK_LAYER_ETHERNET] = "Ethernet",
    };
    struct port_facts facts = port_facts(port, device->model);
    uint32_t index = device->index;

    writer_enter(writer, DEVICE_DIR "/ports", index, index);
    writer_enter(writer, PORT_DIR, index, index);
    writer_file(writer, "state", "4: ACTIVE");
    writer_file(writer, "phys_state", "5: LinkUp");
    writer_file(writer, "rate", "100 Gb/sec (4X EDR)");
    writer_file(writer, "link_layer", "%s", link_layers[port->link_layer]);
    writer_file(writer, "lid", "0x%x", facts.lid);
    writer_file(writer, "lid_mask_count", "%u", facts.lid_mask_bits);
    writer_file(writer, "sm_lid", "0x%x", facts.manager_lid);
    writer_file(writer, "sm_sl", "0");
    writer_file(writer, "cap_mask", "0x%08x", facts.capabilities);

    writer_enter(writer, PORT_DIR "/pkeys", index, index);
    writer_file(writer, "0", "0x%04x", DEFAULT_PKEY);

    writer_enter(writer, PORT_DIR "/counters", index, index);
    for (size_t i = 0; i < sysfs_counter_count; i++)
        writer_file(writer, sysfs_counters[i].name, "%s", "");

    describe_gids(writer, index, port);
}

/* Every CPU is as near as any other. */
static void describe_locality(struct writer *writer)
{
    int cpus = get_nprocs_conf();
    int full_words = (cpus - 1) / CPUS_PER_MASK_WORD;
    char mask[PATH_MAX];
    size_t length = snprintf(mask, sizeof(mask), "%x",
                             UINT32_MAX >> ((full_words + 1) * CPUS_PER_MASK_WORD - cpus));

    for (; full_words && length < sizeof(mask); full_words--)
        length += snprintf(mask + length, sizeof(mask) - length, ",%x", UINT32_MAX);
    writer_file(writer, "numa_node", "-1");
    writer_file(writer, "local_cpus", "%s", mask);
    writer_file(writer, "local_cpulist", cpus > 1 ? "0-%d" : "%d", cpus - 1);
}

static void describe_pci_function(struct writer *writer, const struct device *device,
                                  const struct port *port)
{
    const struct model *model = device->model;
    const char *interface = port->main_interface_name.text;

    writer_enter(writer, "bus/pci/drivers/%s", model->driver);
    writer_enter(writer, OWN_ROOT, device->index);
    writer_enter(writer, PCI_ROOT, device->index);
    writer_enter(writer, PCI_DIR, device->index);
    writer_file(writer, "vendor", "0x%04x", (uint16_t)model->vendor_id);
    writer_file(writer, "device", "0x%04x", model->part_id);
    writer_file(writer, "class", "0x%06x",
                model->link_layer == LINK_LAYER_INFINIBAND ? PCI_CLASS_INFINIBAND
                                                           : PCI_CLASS_ETHERNET);
    writer_link(writer, "driver", "../../../../bus/pci/drivers/%s", model->driver);
    writer_link(writer, "subsystem", "../../../../bus/pci");
    describe_locality(writer);

    if (port->main_interface) {
        writer_enter(writer, PCI_DIR "/net", device->index);
        writer_link(writer, interface, "/sys/class/net/%s", interface);
    }
}

static void describe_node(struct writer *writer, const struct device *device)
{
    uint32_t index = device->index;

    writer_enter(writer, PCI_DIR "/infiniband", index);
    writer_enter(writer, DEVICE_DIR, index, index);
    writer_link(writer, "device", "../../../" PCI_NAME);
    writer_file(writer, "node_type", device->model->link_layer ? "1: CA" : "7: unspecified");
    writer_file(writer, "node_guid", "%s", guid_text(device->guid).text);
    writer_file(writer, "sys_image_guid", "%s", guid_text(device->guid).text);
    writer_file(writer, "node_desc", "%s", device_name(device).text);
    writer_file(writer, "fw_ver", SOFTHCA_VERSION);
    writer_file(writer, "hw_rev", "0");
    writer_file(writer, "hca_type", "softhca");
    writer_file(writer, "board_id", "softhca-%s", device->model->name);

    writer_enter(writer, PCI_DIR "/infiniband_verbs", index);
    writer_enter(writer, VERBS_DIR, index, index);
    writer_link(writer, "device", "../../../" PCI_NAME);
    writer_file(writer, "ibdev", "%s", device_name(device).text);
    writer_file(writer, "abi_version", "%d", DRIVER_ABI);
}

/* The kernel's links are relative. Ours would then lead a program that resolves them by itself,
 * from /sys/class, into the machine's /sys/devices. */
static void describe_names(struct writer *writer, const struct device *device)
{
    uint32_t index = device->index;

    writer_enter(writer, SYSFS_DEVICE_CLASS);
    writer_link(writer, device_name(device).text, "%s/" DEVICE_DIR, writer->root, index, index);
    writer_enter(writer, SYSFS_VERBS_CLASS);
    writer_link(writer, numbered(VERBS_NAME_PREFIX, index).text, "%s/" VERBS_DIR, writer->root,
                index, index);
    writer_enter(writer, SYSFS_NODES);
    writer_link(writer, numbered(VERBS_NAME_PREFIX, index).text, SYSFS_NODE_TARGET);
}

void sysfs_describe(struct writer *writer, const struct device *devices, const struct port *ports,
                    int count)
{
    static const char *const directories[] = {
        "bus", "bus/pci", "bus/pci/drivers", "class", "dev", "devices", nullptr,
    };

    for (const char *const *directory = directories; *directory; directory++)
        writer_enter(writer, "%s", *directory);
    writer_enter(writer, SYSFS_VERBS_CLASS);
    writer_file(writer, "abi_version", "%d", KERNEL_VERBS_ABI);
    writer_enter(writer, SYSFS_NODES);
    writer_link(writer, "rdma_cm", SYSFS_NODE_TARGET);

    for (int i = 0; i < count; i++) {
        describe_pci_function(writer, &devices[i], &ports[i]);
        describe_node(writer, &devices[i]);
        describe_port(writer, &devices[i], &ports[i]);
        describe_names(writer, &devices[i]);
    }
}
