#include "shim/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/settings.h"
#include "sysfs/layout.h"
#include "sysfs/lease.h"

/* What follows "/WORD" at the start of `path`, or NULL. */
static const char *after(const char *path, const char *word)
{
    if (!path || *path != '/')
        return nullptr;
    while (*path == '/' || (path[0] == '.' && path[1] == '/'))
        path++;
    for (; *word; word++, path++)
        if (*path != *word)
            return nullptr;
    return path;
}

static bool ends_name(const char *text)
{
    return text && (!*text || *text == '/');
}

static bool is_under_dev(const char *path)
{
    return ends_name(after(after(path, "dev"), "infiniband"));
}

static const char *within_tree(const char *path)
{
    const char *in_sys = after(path, "sys");
    const char *suffix = after(after(in_sys, "class"), "infiniband");

    if (ends_name(suffix) || (suffix && *suffix == '_'))
        return in_sys;
    return is_under_dev(path) ? path : nullptr;
}

const char *tree_root(void)
{
    const char *root = secure_getenv(SETTING_SYSFS);

    return root && *root ? root : nullptr;
}

[[gnu::constructor]] static void hold_tree(void)
{
    const char *root = tree_root();

    if (root)
        lease_hold(root);
}

struct redirection redirection_of(const char *path)
{
    const char *rest = within_tree(path);
    const char *root = rest && strlen(path) < PATH_MAX ? tree_root() : nullptr;

    return (struct redirection){root, rest, root ? strlen(root) + strlen(rest) + 1 : 0};
}

/* In the tree a node is a link, since only root could make a real one. */
static bool is_link(const char *path)
{
    int saved_errno = errno;
    char first;
    bool link = syscall(SYS_readlinkat, AT_FDCWD, path, &first, sizeof(first)) > 0;

    errno = saved_errno;
    return link;
}

const char *redirection_path(const struct redirection *redirection, char *buffer)
{
    stpcpy(stpcpy(buffer, redirection->root), redirection->rest);
    return is_under_dev(redirection->rest) && is_link(buffer) ? SYSFS_NODE_TARGET : buffer;
}
