#include "cli/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/log.h"
#include "base/settings.h"
#include "cli/exec.h"
#include "cli/product.h"
#include "device/lane/uplink.h"
#include "link/fabric_dir.h"
#include "link/tap/pcap.h"
#include "sysfs/tree.h"

#define PRELOAD "LD_PRELOAD"
#define LIBRARY_PATH "LD_LIBRARY_PATH"
#define NCCL_LIBRARY "NCCL_IBVERBS_LIB"
#define ASAN_OPTIONS "ASAN_OPTIONS"
#define PROGRAM_PATH "PATH"
#define PYTHON_PATH "PYTHONPATH"
#define EXIT_LIBRARY "libsofthca-exit.so"

static const char *const variables[] = {
    SETTING_DEVICES, SETTING_FABRIC, SETTING_NET,        SETTING_QUIET, SETTING_SHORTCUT,
    SETTING_SYSFS,   PRELOAD,        LIBRARY_PATH,       NCCL_LIBRARY,  ASAN_OPTIONS,
    PROGRAM_PATH,    SETTING_CHECK,  SETTING_LEAKS,      SETTING_FAULT, SETTING_SEED,
    SETTING_PCAP,    SETTING_TRACE,  SETTING_TRACE_FILE,
};

/* All of them: one of rdma-core's would fail to load beside the rest of ours. */
static const char *const libraries[] = {
    "libibverbs.so.1", "librdmacm.so.1", "libefa.so.1",
    "libhns.so.1",     "libmlx5.so.1",   "libsofthca-shim.so",
};

/* An empty variable counts as unset. */
static const char *get(const char *variable)
{
    const char *value = getenv(variable);

    return value ? value : "";
}

static bool cannot_set(const char *variable)
{
    log_line("cannot set %s: %s", variable, strerror(errno));
    return false;
}

static bool set(const char *variable, const char *value)
{
    return !setenv(variable, value, true) || cannot_set(variable);
}

/* Either part may be empty, or the variable's present value. */
static bool set_joined(const char *variable, const char *head, const char *separator,
                       const char *tail)
{
    char *value;

    if (asprintf(&value, "%s%s%s", head, *head && *tail ? separator : "", tail) < 0)
        return cannot_set(variable);

    bool done = set(variable, value);
    free(value);
    return done;
}

/* Makes `item` the first in a list separated by colons. */
static bool put_first(const char *variable, const char *item)
{
    const char *list = get(variable);
    size_t first_length = strcspn(list, ":");

    if (first_length == strlen(item) && !strncmp(list, item, first_length))
        return true;
    return set_joined(variable, item, ":", list);
}

static bool apply_devices(const struct options *options)
{
    const struct model *inherited[MAX_DEVICES];
    bool done = true;

    if (!options->device_count)
        return !*get(SETTING_DEVICES) || model_parse_list(get(SETTING_DEVICES), inherited) > 0;

    for (int i = 0; done && i < options->device_count; i++)
        done = set_joined(SETTING_DEVICES, i ? get(SETTING_DEVICES) : "", ",",
                          options->devices[i]->name);
    return done;
}

/* The libraries would refuse a bad directory too, but the program might then bury the cause. */
static bool apply_fabric(const struct options *options)
{
    const char *path = options_fabric(options);
    char absolute[PATH_MAX];
    int dir = fabric_dir_open(path);

    if (dir < 0)
        return false;
    close(dir);

    if (!*path)
        return true;
    return realpath(path, absolute) ? set(SETTING_FABRIC, absolute) : cannot_set(SETTING_FABRIC);
}

static bool is_replaced(const char *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
        if (!strcmp(basename(path), libraries[i]))
            return true;
    return !strcmp(basename(path), EXIT_LIBRARY);
}

/* Drops other builds of our libraries, such as those of an enclosing `softhca run`. */
static bool keep_foreign_preloads(void)
{
    char *list = strdup(get(PRELOAD));
    bool done = list ? set(PRELOAD, "") : cannot_set(PRELOAD);

    for (char *rest = list; done && rest;) {
        const char *path = strsep(&rest, ": ");

        if (!is_replaced(path))
            done = set_joined(PRELOAD, get(PRELOAD), ":", path);
    }
    free(list);
    return done;
}

/* Preloading outranks a program's DT_RPATH, which the library path does not. Ours go last, so that
 * the user's sanitizer or tracer stays ahead of them. */
static bool apply_preload(void)
{
    char path[PATH_MAX];
    bool done = keep_foreign_preloads();

    for (size_t i = 0; done && i < ARRAY_SIZE(libraries); i++)
        done =
            product_find_file(libraries[i], path) && set_joined(PRELOAD, get(PRELOAD), ":", path);

    /* AddressSanitizer refuses to start after a preloaded library, which might hide a function
     * that it intercepts. The shim passes on each call. The user's options come later, and so
     * prevail. */
    return done && put_first(ASAN_OPTIONS, "verify_asan_link_order=0");
}

static bool apply_check(const struct options *options)
{
    return (!options->check || set(SETTING_CHECK, "on")) &&
           (!options->leaks || set(SETTING_LEAKS, options->leaks));
}

/* After apply_preload(), apply_check() and apply_network(). */
static bool apply_exit_library(void)
{
    char path[PATH_MAX];

    return (!setting_is_on(SETTING_CHECK) && !*get(SETTING_NET)) ||
           (product_find_file(EXIT_LIBRARY, path) && set_joined(PRELOAD, get(PRELOAD), ":", path));
}

/* For programs that dlopen an unversioned name, which no preloaded library answers to. */
static bool apply_library_path(void)
{
    char path[PATH_MAX];

    return product_find_dir(path) && put_first(LIBRARY_PATH, path) &&
           product_find_file(libraries[0], path) && set(NCCL_LIBRARY, path);
}

/* The directory holds only our `rdma`. */
static bool apply_program_path(void)
{
    char path[PATH_MAX];

    return product_find_file("bin", path) && set(PROGRAM_PATH, exec_search_path()) &&
           put_first(PROGRAM_PATH, path);
}

/* Only after apply_devices(), which has then checked the list. */
static bool has_hns_device(void)
{
    const struct model *devices[MAX_DEVICES];
    int count = *get(SETTING_DEVICES) ? model_parse_list(get(SETTING_DEVICES), devices) : 0;

    for (int i = 0; i < count; i++)
        if (devices[i]->vendor_api == VENDOR_API_HNS)
            return true;
    return false;
}

/* Adds pyverbs.providers.hns to the user's pyverbs: see python/pyverbs/__init__.py. */
static bool apply_python_path(void)
{
    char path[PATH_MAX];

    return !has_hns_device() || (product_find_file("python", path) && put_first(PYTHON_PATH, path));
}

static bool suits_a_run(const struct faults *faults)
{
    const struct model *devices[MAX_DEVICES];
    int count = model_parse_list(setting(SETTING_DEVICES, models[0].name), devices);

    if (faults_give(faults, FAULT_PID))
        log_line("--fault: pid picks among running processes, and is only for `softhca fault`");
    else if (faults->values[FAULT_DEVICE] >= (uint64_t)count)
        log_line("--fault: there is no device " DEVICE_NAME_PREFIX "%ju (--device adds one)",
                 (uintmax_t)faults->values[FAULT_DEVICE]);
    else
        return true;
    return false;
}

/* Only after apply_devices(). What is inherited has been announced, and the libraries check it. */
static bool apply_faults(const struct options *options)
{
    struct faults_text faults = faults_text(&options->faults);
    char seed[24];

    (void)snprintf(seed, sizeof(seed), "%ju",
                   (uintmax_t)(options->has_seed ? options->seed : seed_draw()));
    if ((options->has_seed || (options->faults.given && !*get(SETTING_SEED))) &&
        !set(SETTING_SEED, seed))
        return false;
    if (!options->faults.given)
        return true;
    if (!suits_a_run(&options->faults))
        return false;
    if (strcmp(faults.text, "none") != 0)
        log_line("injecting faults: --fault %s --seed %s", faults.text, get(SETTING_SEED));
    return set(SETTING_FAULT, faults.text);
}

static bool apply_capture(const struct options *options)
{
    /* Clear of the numbers that shell scripts use. */
    const int lowest_number = 10;
    const char *path = options->capture ? options->capture : get(SETTING_PCAP);
    char absolute[PATH_MAX];

    if (!*path)
        return true;

    int fd = pcap_open(path, options->capture);
    if (fd < 0)
        return false;
    /* The program inherits this copy, so that the file is in use between its children too. */
    fcntl(fd, F_DUPFD, lowest_number);
    close(fd);
    return realpath(path, absolute) ? set(SETTING_PCAP, absolute) : cannot_set(SETTING_PCAP);
}

/* It gives IP addresses to the first device that makes connections. */
static void warn_of_connection_manager(const struct device *devices, int count)
{
    for (const struct device *device = devices; device < devices + count; device++) {
        if (!(device->model->services & SERVICES_CONNECTED))
            continue;
        if (!device->interface)
            log_line("the connection manager will reach no other host, since it uses %s, which is "
                     "InfiniBand (put roce before ib in --device)",
                     device_name(device).text);
        return;
    }
}

/* The libraries open the file for each line, which would end a pipe's reader. */
static bool apply_trace_file(const char *path)
{
    char absolute[PATH_MAX];
    struct stat status;

    if (!stat(path, &status) && S_ISFIFO(status.st_mode)) {
        log_line("--trace: %s is a pipe; name a file, or use --trace alone for stderr", path);
        return false;
    }

    int fd = open(path, TRACE_FILE_FLAGS, TRACE_FILE_MODE);
    if (fd < 0 || close(fd) || !realpath(path, absolute)) {
        log_line("--trace: cannot write to %s: %s", path, strerror(errno));
        return false;
    }
    return set(SETTING_TRACE_FILE, absolute);
}

static bool apply_trace(const struct options *options)
{
    if (options->trace &&
        !(set(SETTING_TRACE, "on") && set(SETTING_TRACE_FILE, options->trace_file ?: "")))
        return false;
    return !setting_is_on(SETTING_TRACE) || !*get(SETTING_TRACE_FILE) ||
           apply_trace_file(get(SETTING_TRACE_FILE));
}

/* A program would say only that it cannot open the device, or create a QP. */
static bool apply_network(const struct options *options)
{
    const struct device *devices;
    struct port port;

    if (options->interface && !set(SETTING_NET, options->interface))
        return false;
    if (!*get(SETTING_NET))
        return true;

    int count = devices_list(&devices);
    if (count < 0)
        return false;
    warn_of_connection_manager(devices, count);
    while (!devices->interface)
        devices++;
    if (port_init(&port, devices))
        return false;

    struct udp_options socket = uplink_options(devices, &port);
    return !udp_check(&socket);
}

/* Last, since the tree follows the settings. */
static bool apply_sysfs(void)
{
    char root[PATH_MAX];

    return !sysfs_make_tree(root) && set(SETTING_SYSFS, root);
}

bool environment_apply(const struct options *options)
{
    return apply_preload() && apply_check(options) && apply_library_path() &&
           apply_program_path() && apply_devices(options) && apply_python_path() &&
           apply_fabric(options) && apply_faults(options) &&
           (!options->no_shortcut || set(SETTING_SHORTCUT, "off")) &&
           (!options->quiet || set(SETTING_QUIET, "on")) && apply_network(options) &&
           apply_exit_library() && apply_capture(options) && apply_trace(options) && apply_sysfs();
}

static void print_export(const char *variable, const char *value)
{
    printf("export %s='", variable);
    for (; *value; value++) {
        if (*value == '\'')
            printf("'\\''");
        else
            putchar(*value);
    }
    printf("'\n");
}

void environment_print(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        if (*get(variables[i]))
            print_export(variables[i], get(variables[i]));
    if (has_hns_device())
        print_export(PYTHON_PATH, get(PYTHON_PATH));
}
