#include "link/fabric_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"

#define SHARED_DIR "/tmp"

typedef typeof(log_line) reporter;

int fabric_dir_visit(int dir, const char *prefix, void (*visit)(void *owner, const char *name),
                     void *owner)
{
    /* Not readdir(), whose malloc() is unsafe under a lane's lock. */
    alignas(struct dirent64) char entries[4096];
    int fd = openat(dir, ".", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd;

    while (fd >= 0 && (size = getdents64(fd, entries, sizeof(entries))) > 0) {
        for (ssize_t offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(entries + offset);

            offset += entry->d_reclen;
            if (!strncmp(entry->d_name, prefix, strlen(prefix)))
                visit(owner, entry->d_name);
        }
    }
    close_if_open(fd);
    /* A directory that has been deleted is empty. */
    return size < 0 && errno != ENOENT ? -errno : 0;
}

static int refuse(reporter *report, const char *action, const char *path)
{
    int error = errno;

    report("cannot %s fabric directory %s: %s%s", action, path, strerror(error),
           error == EROFS ? " (--fabric DIR names another place)" : "");
    return -error;
}

static int check_private(reporter *report, int dir, const char *path)
{
    struct stat status;

    if (fstat(dir, &status))
        return refuse(report, "examine", path);
    if (status.st_uid != geteuid()) {
        report("fabric directory %s has the wrong owner: user %u, and this is user %u", path,
               status.st_uid, geteuid());
        return -EACCES;
    }
    if (status.st_mode & (S_IRWXG | S_IRWXO)) {
        report("fabric directory %s has mode %04o, and needs 0700 (chmod 700 it)", path,
               status.st_mode & ALLPERMS);
        return -EACCES;
    }
    /* Its maker's umask may have taken even the owner's rights. */
    if ((status.st_mode & S_IRWXU) != S_IRWXU && chmod(path, S_IRWXU))
        return refuse(report, "change the mode of", path);
    return 0;
}

static int open_private(reporter *report, const char *path, int flags)
{
    /* O_PATH needs no permission, so that another user's directory is reported as such. */
    int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

    if (dir < 0)
        return refuse(report, "open", path);

    int error = check_private(report, dir, path);
    if (error)
        close(dir);
    return error ? error : dir;
}

static int open_named(reporter *report, const char *path)
{
    struct stat name;

    if (lstat(path, &name)) {
        if (mkdir(path, S_IRWXU) && errno != EEXIST)
            return refuse(report, "create", path);
    } else if (S_ISLNK(name.st_mode) && name.st_uid && name.st_uid != geteuid()) {
        report("fabric directory %s is a symbolic link that belongs to user %u", path, name.st_uid);
        return -EACCES;
    }
    return open_private(report, path, 0);
}

/* Anyone can take the default name first. Then ours is the first of NAME.1, NAME.2 and so on that
 * is free, which processes that start together agree on. */
struct default_place {
    char name[48];
    char path[80];
    uint32_t lowest_of_ours;
};

static const char *candidate(struct default_place *place, uint32_t number)
{
    (void)snprintf(place->path, sizeof(place->path),
                   number ? SHARED_DIR "/%s.%u" : SHARED_DIR "/%s", place->name, number);
    return place->path;
}

static bool is_ours(const char *path)
{
    struct stat status;

    return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static void consider(void *owner, const char *name)
{
    struct default_place *place = owner;
    const char *suffix = name + strlen(place->name);
    uint32_t number = *suffix == '.' ? strtoul(suffix + 1, nullptr, 10) : 0;

    if ((!place->lowest_of_ours || number < place->lowest_of_ours) && number &&
        is_ours(candidate(place, number)))
        place->lowest_of_ours = number;
}

/* The name that was in our way may have gone since, while our processes go on using the other. */
static int look_for_ours(struct default_place *place)
{
    int shared = open(SHARED_DIR, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int error = shared < 0 ? -errno : fabric_dir_visit(shared, place->name, consider, place);

    close_if_open(shared);
    return error == -EACCES ? 0 : error;
}

static int open_default(reporter *report)
{
    struct default_place place = {};
    struct stat network;

    if (stat("/proc/self/ns/net", &network)) {
        int error = errno;

        report("cannot read /proc/self/ns/net: %s (is /proc mounted?)", strerror(error));
        return -error;
    }
    (void)snprintf(place.name, sizeof(place.name), "softhca-%u-%ju", geteuid(),
                   (uintmax_t)network.st_ino);
    if (is_ours(candidate(&place, 0)))
        return open_private(report, place.path, O_NOFOLLOW);
    if ((errno = -look_for_ours(&place)))
        return refuse(report, "look for", candidate(&place, 0));

    for (uint32_t number = place.lowest_of_ours; mkdir(candidate(&place, number), S_IRWXU);
         number++) {
        if (errno != EEXIST)
            return refuse(report, "create", place.path);
        if (is_ours(place.path))
            break;
    }
    return open_private(report, place.path, O_NOFOLLOW);
}

static int open_dir(reporter *report, const char *path)
{
    return path && *path ? open_named(report, path) : open_default(report);
}

int fabric_dir_open(const char *path)
{
    return open_dir(log_line, path);
}

static void keep_silent(const char *format [[maybe_unused]], ...)
{
}

int fabric_dir_try(const char *path)
{
    return open_dir(keep_silent, path);
}

int fabric_file_open_at(int dir, const char *name)
{
    const int flags = O_RDWR | O_CREAT | O_CLOEXEC;
    int fd = openat(dir, name, flags, FABRIC_FILE_MODE);

    /* Its maker's umask again. The maker cannot mend that: others may come before it has. */
    if (fd < 0 && errno == EACCES && !fchmodat(dir, name, FABRIC_FILE_MODE, 0))
        fd = openat(dir, name, flags, FABRIC_FILE_MODE);
    return fd < 0 ? -errno : fd;
}

int fabric_file_open(const char *path, const char *name)
{
    int dir = fabric_dir_open(path);
    int fd = dir < 0 ? dir : fabric_file_open_at(dir, name);

    close_if_open(dir);
    return fd;
}

bool fabric_file_is_deleted(int fd)
{
    struct stat status;

    return !fstat(fd, &status) && !status.st_nlink;
}
