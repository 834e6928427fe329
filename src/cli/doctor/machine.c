#include "cli/doctor/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/settings.h"
#include "base/system.h"
#include "cli/doctor/capture.h"
#include "cli/doctor/finding.h"
#include "cli/environment.h"
#include "device/registry.h"
#include "link/local/shared.h"

#define KIB 1024
#define STANDARD_DESCRIPTORS 3
#define CONTEXT_DESCRIPTORS 10
#define PEER_DESCRIPTORS 5
#define FEW_PEERS 64

static bool check_set_up(const struct options *options)
{
    struct capture capture = capture_begin();
    bool done = environment_apply(options);
    char *cause = capture_end(&capture);
    const char *tree = done ? getenv(SETTING_SYSFS) : nullptr;

    cause[strcspn(cause, "\n")] = '\0';
    if (tree)
        finding(FINDING_OK, "fabric", "%.*s is private to this user, and can be written",
                (int)(basename(tree) - 1 - tree), tree);
    else
        finding(FINDING_FAIL, "set-up", "%s", cause + (*cause ? strlen(LOG_PREFIX) : 0));
    free(cause);
    return done;
}

/* Joining needs the locks, links and sockets that some file systems and sandboxes lack. */
static bool check_device(const struct device *device)
{
    struct context *context;
    int error = context_open(device, &context);

    if (!error) {
        error = context_start(context);
        context_close(context);
        context_release(context);
    }
    if (error)
        finding(FINDING_FAIL, "device", "%s (%s) cannot join the fabric: %s",
                device_name(device).text, device->model->name, strerror(-error));
    else
        finding(FINDING_OK, "device", "%s (%s) opens, and joins the fabric",
                device_name(device).text, device->model->name);
    return !error;
}

static void report_gid(const struct device *device, const struct port *port, uint32_t index)
{
    char place[32] = "";

    if (port->interfaces[index])
        (void)snprintf(place, sizeof(place), " on %s", port->interface_names[index].text);
    else if (port->link_layer == LINK_LAYER_INFINIBAND)
        (void)snprintf(place, sizeof(place), ", LID %u", port->addresses.lid);
    finding(FINDING_OK, "address", "%s GID %u is %s%s", device_name(device).text, index,
            gid_ip_text(&port->addresses.gids[index]).text, place);
}

static bool check_addresses(const struct device *device)
{
    struct port port;
    int error = port_init(&port, device);

    if (error) {
        finding(FINDING_FAIL, "address", "cannot list the interfaces: %s", strerror(-error));
        return false;
    }
    for (uint32_t i = 0; i < port.addresses.gid_count; i++)
        report_gid(device, &port, i);
    if (port.addresses.gid_count == GID_TABLE_SIZE)
        finding(FINDING_NOTE, "address", "the GID table is full, so any other address has no GID");
    return true;
}

/* Returns 0 or an errno. Our /proc may know another process by the number, so as in the link, a
 * nonce is read first. */
static int clear_in_parent(const uint64_t *nonce)
{
    uint64_t value = 0;
    char path[32];

    (void)snprintf(path, sizeof(path), "/proc/%d/mem", getppid());
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || pread(fd, &value, sizeof(value), (off_t)nonce) < 0)
        return errno;
    if (value != *nonce)
        return ESRCH;
    return pwrite(fd, &(uint64_t){}, sizeof(value), (off_t)nonce) < 0 ? errno : 0;
}

/* From child to parent, since Yama allows the other direction even where it forbids peers. */
static int try_shortcut(void)
{
    uint64_t nonce = random_u64();
    pid_t child = fork();
    int status;

    if (!child)
        _exit(clear_in_parent(&nonce));
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static void check_shortcut(const struct device *device)
{
    if (!device->link.shortcut) {
        finding(FINDING_NOTE, "shortcut", "turned off: a small write waits for its target to wake");
        return;
    }

    int error = try_shortcut();
    if (error)
        finding(FINDING_NOTE, "shortcut",
                "a process cannot write to another's /proc/PID/mem (%s), as with "
                "kernel.yama.ptrace_scope above 0: a small write waits for its target to wake",
                strerror(error));
    else
        finding(FINDING_OK, "shortcut", "a small write can go straight into its target's memory");
}

static rlim_t limit_of(int resource)
{
    struct rlimit limit = {RLIM_INFINITY};

    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

static void check_descriptors(void)
{
    uintmax_t limit = limit_of(RLIMIT_NOFILE);
    uintmax_t spare = limit - min_u64(limit, STANDARD_DESCRIPTORS + CONTEXT_DESCRIPTORS);
    uintmax_t peers = spare / PEER_DESCRIPTORS;

    finding(peers < FEW_PEERS ? FINDING_NOTE : FINDING_OK, "limits",
            "%ju open files (ulimit -n) are enough for %ju peers", limit, peers);
}

/* Shared memory is made of files, to which the limit applies. */
static bool check_file_size(void)
{
    uintmax_t limit = limit_of(RLIMIT_FSIZE);
    bool enough = limit >= sizeof(struct ring);

    if (limit != RLIM_INFINITY)
        finding(enough ? FINDING_NOTE : FINDING_FAIL, "limits",
                "files are limited to %ju KiB (ulimit -f): a ring takes %zu KiB, and "
                "ibv_alloc_buf and device memory need room for all that they ever allocate",
                limit / KIB, align_up(sizeof(struct ring), KIB) / KIB);
    return enough;
}

/* The most that the kernel grants, which it reports doubled. */
static int largest_buffer(int socket, int option)
{
    int bytes = INT_MAX;
    socklen_t size = sizeof(bytes);

    if (setsockopt(socket, SOL_SOCKET, option, &bytes, size) ||
        getsockopt(socket, SOL_SOCKET, option, &bytes, &size))
        return 0;
    return bytes / 2;
}

static void check_buffers(void)
{
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    finding(FINDING_OK, "limits",
            "registered memory is not locked, so ulimit -l does not limit it");
    finding(FINDING_OK, "limits",
            "socket buffers reach %d KiB in and %d KiB out; data within the fabric needs none",
            largest_buffer(probe, SO_RCVBUF) / KIB, largest_buffer(probe, SO_SNDBUF) / KIB);
    close_if_open(probe);
}

bool machine_examine(const struct options *options)
{
    const struct device *devices;
    bool works = check_file_size();

    if (!works || !check_set_up(options))
        return false;

    int count = devices_list(&devices);
    for (int i = 0; i < count; i++)
        works = check_device(&devices[i]) && check_addresses(&devices[i]) && works;
    check_shortcut(devices);
    check_descriptors();
    check_buffers();
    return works;
}
