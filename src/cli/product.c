#include "cli/product.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

bool product_find_dir(char path[PATH_MAX])
{
    static char executable[PATH_MAX];

    if (!*executable && readlink("/proc/self/exe", executable, sizeof(executable) - 1) < 0) {
        log_line("cannot read /proc/self/exe: %s (is /proc mounted?)", strerror(errno));
        return false;
    }
    memcpy(path, executable, strlen(executable) + 1);
    *strrchr(path, '/') = '\0';

    /* The dynamic loader splits or expands its lists at these, and has no way to quote them. */
    const char *special = strpbrk(path, " :;$");
    if (special)
        log_line("cannot preload libraries from a path that contains '%c': move %s", *special,
                 path);
    return !special;
}

bool product_find_file(const char *name, char path[PATH_MAX])
{
    if (!product_find_dir(path))
        return false;

    size_t length = strlen(path);
    (void)snprintf(path + length, PATH_MAX - length, "/%s", name);
    if (access(path, R_OK)) {
        log_line("incomplete installation: %s: %s", path, strerror(errno));
        return false;
    }
    return true;
}
