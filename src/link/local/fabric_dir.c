#include "link/local/fabric_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"

static int refuse(const char *action, const char *path)
{
    int error = errno;

    log_line("cannot %s fabric directory %s: %s", action, path, strerror(error));
    return -error;
}

static int check_private(int dir, const char *path)
{
    struct stat status;

    if (fstat(dir, &status))
        return refuse("examine", path);
    if (status.st_uid != geteuid()) {
        log_line("fabric directory %s has the wrong owner: user %u, and this is user %u", path,
                 status.st_uid, geteuid());
        return -EACCES;
    }
    if ((status.st_mode & ACCESSPERMS) != S_IRWXU) {
        log_line("fabric directory %s has mode %04o, and needs 0700 (chmod 700 it)", path,
                 status.st_mode & ALLPERMS);
        return -EACCES;
    }
    return 0;
}

static int open_private(const char *path, int flags)
{
    if (mkdir(path, S_IRWXU) && errno != EEXIST)
        return refuse("create", path);

    /* O_PATH needs no permission, so that another user's directory is reported as such. */
    int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
    if (dir < 0)
        return refuse("open", path);

    int error = check_private(dir, path);
    if (error) {
        close(dir);
        return error;
    }
    return dir;
}

int fabric_dir_open(const char *path)
{
    struct stat network;
    char default_path[64];

    if (path && *path)
        return open_private(path, 0);

    if (stat("/proc/self/ns/net", &network)) {
        int error = errno;

        log_line("cannot read /proc/self/ns/net: %s (is /proc mounted?)", strerror(error));
        return -error;
    }
    (void)snprintf(default_path, sizeof(default_path), "/tmp/softhca-%u-%ju", geteuid(),
                   (uintmax_t)network.st_ino);
    /* Anyone can plant a link in /tmp. */
    return open_private(default_path, O_NOFOLLOW);
}
