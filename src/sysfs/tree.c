#include "sysfs/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/pages.h"
#include "base/system.h"
#include "link/fabric_dir.h"
#include "sysfs/contents.h"
#include "sysfs/layout.h"
#include "sysfs/lease.h"

static int write_tree(int fabric, const char *name, struct writer *writer,
                      const struct device *devices, const struct port *ports, int count)
{
    if ((mkdirat(fabric, name, S_IRWXU) && errno != EEXIST) || fchmodat(fabric, name, S_IRWXU, 0))
        return -errno;
    writer->tree = openat(fabric, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (writer->tree < 0)
        return -errno;
    sysfs_describe(writer, devices, ports, count);
    close_if_open(writer->tree);
    return writer->error ? writer->error : lease_renew(fabric, name);
}

/* `root` comes as the fabric directory's path. That is a part of the digest, as links hold it. */
static int make_in_fabric(int fabric, char root[PATH_MAX], const struct device *devices,
                          const struct port *ports, int count)
{
    struct writer writer = {.tree = -1, .root = root};
    size_t length = strlen(root);
    const char *name = root + length + 1;

    sysfs_describe(&writer, devices, ports, count);
    if (snprintf(root + length, PATH_MAX - length, "/" SYSFS_TREE_PREFIX "%0*" PRIx64,
                 SYSFS_DIGEST_DIGITS, writer.digest) >= (int)(PATH_MAX - length))
        return -ENAMETOOLONG;
    if (lease_is_fresh(fabric, name))
        return 0;

    int guard = lease_guard(fabric, name);
    lease_delete_expired(fabric);

    int error = write_tree(fabric, name, &writer, devices, ports, count);
    close_if_open(guard);
    return error;
}

static int make_with_ports(int fabric, char root[PATH_MAX], const struct device *devices, int count)
{
    size_t size = count * sizeof(struct port);
    struct port *ports = pages_alloc(size);
    int error = ports ? 0 : -ENOMEM;

    for (int i = 0; !error && i < count; i++)
        error = port_init(&ports[i], &devices[i]);
    if (!error)
        error = make_in_fabric(fabric, root, devices, ports, count);
    pages_free(ports, size);
    return error;
}

int sysfs_make_tree(char root[PATH_MAX])
{
    DEFER_CANCELLATION;
    const struct device *devices;
    int count = devices_list(&devices);
    int fabric = count < 0 ? count : fabric_dir_open(devices->link.fabric);

    if (fabric < 0)
        return fabric;

    int error = path_of_descriptor(fabric, root);
    if (!error)
        error = make_with_ports(fabric, root, devices, count);
    close_if_open(fabric);
    if (error)
        log_line("cannot make the sysfs tree in the fabric directory: %s%s", strerror(-error),
                 error == -ENOENT && access("/proc/self", F_OK) ? " (is /proc mounted?)" : "");
    return error;
}
