#include "device/device.h"

#include <errno.h>
#include <limits.h>
#include <net/if.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/log.h"
#include "base/settings.h"
#include "device/instruments/taps.h"

static struct device all[MAX_DEVICES];
static int count_or_error;
static char fabric[PATH_MAX];
static char interface[IF_NAMESIZE];

uint64_t device_guid(uint32_t index)
{
    return (uint64_t)SOFTHCA_VENDOR_ID << 40 | (uint32_t)(index + 1);
}

struct device_name device_name(const struct device *device)
{
    struct device_name name;

    (void)snprintf(name.text, sizeof(name.text), DEVICE_NAME_PREFIX "%u", device->index);
    return name;
}

static int read_link_options(struct local_options *options)
{
    const char *shortcut = setting(SETTING_SHORTCUT, "on");

    options->shortcut = !strcasecmp(shortcut, "on");
    if (!options->shortcut && strcasecmp(shortcut, "off")) {
        log_line("%s is '%s', and must be 'on' or 'off'", SETTING_SHORTCUT, shortcut);
        return -EINVAL;
    }
    options->shortcut &= !setting_is_on(SETTING_CHECK);
    options->fabric = fabric;
    return setting_copy_path(SETTING_FABRIC, fabric) ? 0 : -EINVAL;
}

static int give_interface(int count)
{
    const char *name = setting(SETTING_NET, "");
    int users[LINK_LAYER_ETHERNET + 1] = {};

    if (!*name)
        return count;
    if (strlen(name) >= sizeof(interface) || !if_nametoindex(name)) {
        log_line("--net: there is no network interface '%s' (`ip -brief address` lists them)",
                 name);
        return -EINVAL;
    }
    memcpy(interface, name, strlen(name) + 1);
    for (int i = 0; i < count; i++) {
        users[all[i].model->link_layer]++;
        if (all[i].model->link_layer != LINK_LAYER_INFINIBAND)
            all[i].interface = interface;
    }
    if (users[LINK_LAYER_INFINIBAND] == count)
        log_line("--net carries RoCE, and an InfiniBand device cannot use it (use --device roce)");
    else if (users[LINK_LAYER_UNSPECIFIED] > 1)
        log_line("--net takes one efa device at most, since its GID is the interface's address");
    else
        return count;
    return -EINVAL;
}

static void read_settings(void)
{
    const struct model *chosen[MAX_DEVICES];
    struct local_options link;

    count_or_error = read_link_options(&link);
    if (!count_or_error)
        count_or_error = taps_read_settings();
    if (count_or_error)
        return;
    count_or_error = model_parse_list(setting(SETTING_DEVICES, models[0].name), chosen);
    for (int i = 0; i < count_or_error; i++) {
        link.device_index = i;
        link.short_numbers = chosen[i]->quirks & QUIRK_SHORT_NUMBERS;
        all[i] = (struct device){chosen[i], i, device_guid(i), link};
    }
    if (count_or_error > 0)
        count_or_error = give_interface(count_or_error);
}

int devices_list(const struct device **devices)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_settings);
    *devices = all;
    return count_or_error;
}
