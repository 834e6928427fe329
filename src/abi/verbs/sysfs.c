/* Where this process's sysfs tree is, and the reading of its files. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi/verbs/entry_points.h"
#include "abi/verbs/ops.h"
#include "abi/verbs/views.h"
#include "base/system.h"
#include "sysfs/counters.h"
#include "sysfs/lease.h"
#include "sysfs/tree.h"

#define KERNEL_SYSFS "/sys"

/* Set once, without a lock that fork() could copy. */
static const char *_Atomic sysfs_root;

/* Not from SYSFS_PATH: since that was set, the process may have got other devices or addresses. */
int sysfs_prepare(void)
{
    char root[PATH_MAX];

    if (sysfs_root)
        return 0;
    standard_descriptors_fill();

    int error = sysfs_make_tree(root);
    if (is_shortage(-error))
        return error;

    char *copy = strdup(error ? KERNEL_SYSFS : root);
    if (!copy)
        return -ENOMEM;
    if (!atomic_compare_exchange_strong(&sysfs_root, &(const char *){nullptr}, copy))
        free(copy);
    else if (!error)
        lease_hold(root);
    return 0;
}

const char *ibv_get_sysfs_path(void)
{
    return sysfs_prepare() ? KERNEL_SYSFS : sysfs_root;
}

static int open_sysfs_file(const char *path)
{
    const struct sysfs_counter *counter = sysfs_counter_named(path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int error = fd >= 0 && counter ? sysfs_counter_fill(counter, ibv_get_sysfs_path(), fd) : 0;

    if (!error)
        return fd;
    close_if_open(fd);
    return as_minus_one(error);
}

/* Returns the length of the text, without its final newline. */
int ibv_read_sysfs_file(const char *directory, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s/%s", directory, name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }

    int fd = open_sysfs_file(path);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size);
    close_if_open(fd);
    if (length < 0)
        return -1;
    if (length && text[length - 1] == '\n')
        length--;
    if ((size_t)length == size) {
        errno = EOVERFLOW;
        return -1;
    }
    text[length] = '\0';
    return (int)length;
}
