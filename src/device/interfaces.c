/* The host's network interfaces, from which a port takes its GIDs, its MTU and its uplink. */
#include "device/port.h" /* first, since <netpacket/packet.h> has a macro PACKET_MULTICAST */

#include <endian.h>
#include <errno.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/compiler.h"
#include "base/log.h"
#include "base/system.h"

/* IPv6, UDP, the longest transport headers and the ICRC, as Linux allows for them. */
#define ROCE_OVERHEAD 96
#define SMALLEST_MTU 256

static bool has_family(const struct ifaddrs *entry, int family)
{
    return entry->ifa_addr && entry->ifa_addr->sa_family == family && (entry->ifa_flags & IFF_UP);
}

/* An IPv4 address may have a label, as in eth0:1. */
static struct interface_name without_label(const char *interface)
{
    struct interface_name name = {};

    memcpy(name.text, interface, min_u64(strcspn(interface, ":"), sizeof(name.text) - 1));
    return name;
}

static bool is_on(const struct ifaddrs *entry, const char *interface)
{
    return !strcmp(without_label(entry->ifa_name).text, interface);
}

/* NULL for an interface that is down, or a tunnel that has no such address. */
static const struct sockaddr_ll *hardware_address(const struct ifaddrs *list, const char *interface)
{
    for (; list; list = list->ifa_next)
        if (has_family(list, AF_PACKET) && !strcmp(list->ifa_name, interface))
            return (const void *)list->ifa_addr;
    return nullptr;
}

/* Asking the kernel takes a socket each time. */
static uint32_t index_of(const struct ifaddrs *list, const char *interface)
{
    const struct sockaddr_ll *address = hardware_address(list, interface);

    return address ? (uint32_t)address->sll_ifindex : if_nametoindex(interface);
}

static void add_gid(struct port *port, struct gid gid, const struct ifaddrs *list,
                    const char *interface)
{
    struct port_addresses *addresses = &port->addresses;
    uint32_t index = addresses->gid_count;

    if (index == GID_TABLE_SIZE || port_find_gid(addresses, &gid) >= 0)
        return;
    port->interface_names[index] = without_label(interface);
    port->interfaces[index] = index_of(list, port->interface_names[index].text);
    addresses->gids[addresses->gid_count++] = gid;
}

/* `interface` may be NULL, for all. */
static void add_addresses(struct port *port, const struct ifaddrs *list, int family, bool loopback,
                          const char *interface)
{
    for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
        if (has_family(entry, family) && loopback == !!(entry->ifa_flags & IFF_LOOPBACK) &&
            (!interface || is_on(entry, interface)))
            add_gid(port, gid_of_socket_address(entry->ifa_addr), list, entry->ifa_name);
}

static const char *main_interface(const struct ifaddrs *list)
{
    for (; list; list = list->ifa_next)
        if (has_family(list, AF_INET) && !(list->ifa_flags & IFF_LOOPBACK))
            return list->ifa_name;
    return "lo";
}

/* The EUI-64 of the interface's hardware address, as Linux forms its default GID. */
static uint64_t interface_id(const struct ifaddrs *list, const char *interface)
{
    const struct sockaddr_ll *address = hardware_address(list, interface);
    uint8_t mac[6] = {};

    if (address)
        memcpy(mac, address->sll_addr, sizeof(mac));

    const uint8_t bytes[] = {mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]};
    uint64_t id;
    memcpy(&id, bytes, sizeof(id));
    return be64toh(id);
}

/* A socket can send only from an address that the interface has, and many hosts do not form their
 * link-local one from the hardware address. */
static struct gid default_gid(const struct port *port, const struct ifaddrs *list,
                              const char *interface)
{
    for (const struct ifaddrs *entry = list; port->uplink && entry; entry = entry->ifa_next) {
        if (!has_family(entry, AF_INET6) || !is_on(entry, interface))
            continue;

        struct gid gid = gid_of_socket_address(entry->ifa_addr);
        if (gid_is_link_local(&gid))
            return gid;
    }
    return link_local_gid(interface_id(list, interface));
}

static void add_host_addresses(struct port *port, const struct ifaddrs *list, const char *interface)
{
    add_gid(port, default_gid(port, list, interface), list, interface);
    if (port->uplink) {
        add_addresses(port, list, AF_INET, false, interface);
        add_addresses(port, list, AF_INET6, false, interface);
    }
    add_addresses(port, list, AF_INET, false, nullptr);
    /* Even while loopback is down, so that index 1 is an IPv4 address. */
    add_gid(port, gid_of_ipv4(htobe32(INADDR_LOOPBACK)), list, "lo");
    add_addresses(port, list, AF_INET, true, nullptr);
    add_addresses(port, list, AF_INET6, false, nullptr);
    add_addresses(port, list, AF_INET6, true, nullptr);
}

static int interface_mtu(const char *interface)
{
    struct ifreq request = {};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    (void)snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);

    int mtu = fd < 0 || ioctl(fd, SIOCGIFMTU, &request) ? -errno : request.ifr_mtu;
    close_if_open(fd);
    return mtu;
}

/* IPv4 if it has that, and link-local only if it has nothing else. */
static bool choose_uplink_gid(struct port *port, const struct ifaddrs *list, const char *interface)
{
    int best = 0;

    for (; list; list = list->ifa_next) {
        if ((!has_family(list, AF_INET) && !has_family(list, AF_INET6)) || !is_on(list, interface))
            continue;

        struct gid gid = gid_of_socket_address(list->ifa_addr);
        int rank = 1 + gid_is_ipv4(&gid) + !gid_is_link_local(&gid);
        if (rank > best) {
            best = rank;
            port->uplink_gid = gid;
        }
    }
    return best;
}

static int take_uplink(struct port *port, const struct ifaddrs *list, const char *interface)
{
    int mtu = interface_mtu(interface);

    if (mtu < 0)
        return mtu;
    if (!choose_uplink_gid(port, list, interface)) {
        log_line("--net: interface %s is down, or has no IP address", interface);
        return -ENETDOWN;
    }
    if (mtu < SMALLEST_MTU + ROCE_OVERHEAD) {
        log_line("--net: the MTU of %s is %d, and RoCE needs at least %d", interface, mtu,
                 SMALLEST_MTU + ROCE_OVERHEAD);
        return -EMSGSIZE;
    }
    port->uplink = index_of(list, interface);
    while (port->mtu + ROCE_OVERHEAD > (uint32_t)mtu)
        port->mtu /= 2;
    if (port_is_efa(port))
        port->addresses.gids[0] = port->uplink_gid;
    return 0;
}

int port_init(struct port *port, const struct device *device)
{
    DEFER_CANCELLATION;
    struct ifaddrs *list;

    *port =
        (struct port){.link_layer = device->model->link_layer, .mtu = device->model->limits->mtu};
    if (port->link_layer != LINK_LAYER_ETHERNET) {
        port->addresses.lid = device->index + 1;
        port->addresses.gids[port->addresses.gid_count++] = gid_of_lid(port->addresses.lid);
    }
    if (port_is_efa(port) && !device->interface)
        return 0;
    if (getifaddrs(&list))
        return -errno;

    const char *interface = device->interface ? device->interface : main_interface(list);
    int error = device->interface ? take_uplink(port, list, interface) : 0;
    /* On InfiniBand it has the part of the IPoIB interface. */
    if (!port_is_efa(port)) {
        port->main_interface_name = without_label(interface);
        port->main_interface = index_of(list, port->main_interface_name.text);
    }
    if (port->link_layer == LINK_LAYER_ETHERNET)
        add_host_addresses(port, list, interface);
    freeifaddrs(list);
    return error;
}

bool host_has_address(const struct gid *gid)
{
    DEFER_CANCELLATION;
    struct ifaddrs *list;
    bool found = false;

    if (getifaddrs(&list))
        return false;
    for (const struct ifaddrs *entry = list; entry && !found; entry = entry->ifa_next) {
        if (has_family(entry, AF_INET) || has_family(entry, AF_INET6)) {
            struct gid own = gid_of_socket_address(entry->ifa_addr);

            found = gids_equal(&own, gid);
        }
    }
    freeifaddrs(list);
    return found;
}
