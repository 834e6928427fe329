#include "sysfs/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"
#include "link/fabric_dir.h"
#include "sysfs/layout.h"

#define STAMP "stamp" /* empty until the tree is whole */
#define PIN "pinned"
#define DOOMED ".doomed" /* ends the name of a tree that is being deleted */

/* In seconds. The second covers those who use a tree without holding it, such as a static program
 * that starts others. */
#define FRESH_FOR (60L * 60)
#define KEPT_FOR (24 * FRESH_FOR)

#define OPEN_DIRECTORIES 16

struct path {
    char text[PATH_MAX + NAME_MAX + 1];
};

static const char *join(struct path *path, const char *directory, const char *name)
{
    (void)snprintf(path->text, sizeof(path->text), "%s/%s", directory, name);
    return path->text;
}

static int lock(int stamp, int command, short type)
{
    return fcntl(stamp, command, &(struct flock){.l_type = type});
}

bool lease_is_fresh(int fabric, const char *tree)
{
    struct stat stamp;
    struct path path;

    return !fstatat(fabric, join(&path, tree, STAMP), &stamp, 0) && stamp.st_size &&
           imaxabs(time(nullptr) - stamp.st_mtime) < FRESH_FOR;
}

int lease_guard(int fabric, const char *tree)
{
    struct path path;
    int stamp = fabric_file_open_at(fabric, join(&path, tree, STAMP));

    while (stamp >= 0 && lock(stamp, F_OFD_SETLKW, F_RDLCK) && errno == EINTR)
        continue;
    return stamp;
}

int lease_renew(int fabric, const char *tree)
{
    struct path path;
    int stamp = fabric_file_open_at(fabric, join(&path, tree, STAMP));

    if (stamp < 0)
        return stamp;

    int error = fchmod(stamp, FABRIC_FILE_MODE) || write(stamp, "\n", 1) < 0 ? -errno : 0;
    close(stamp);
    return error;
}

static int delete_entry(const char *path, const struct stat *status [[maybe_unused]],
                        int type [[maybe_unused]], struct FTW *place [[maybe_unused]])
{
    (void)remove(path);
    return 0;
}

static void delete_doomed(int fabric, const char *name)
{
    char directory[PATH_MAX];
    struct path path;

    if (!path_of_descriptor(fabric, directory))
        nftw(join(&path, directory, name), delete_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

static bool has_expired(int stamp)
{
    struct stat status;

    return !fstat(stamp, &status) && time(nullptr) - status.st_mtime > KEPT_FOR;
}

/* By a new name, so that whoever wants the tree again need not wait for the deletion. One that has
 * no stamp gets it now, and expires in its turn. */
static bool doom(int fabric, const char *tree, const char *doomed)
{
    struct path path;
    int stamp = fabric_file_open_at(fabric, join(&path, tree, STAMP));
    /* Before the lock too, which would turn away a holder of a tree that stays. */
    bool done = stamp >= 0 && has_expired(stamp) && !lock(stamp, F_OFD_SETLK, F_WRLCK) &&
                has_expired(stamp) && faccessat(fabric, join(&path, tree, PIN), F_OK, 0) &&
                errno == ENOENT && !renameat(fabric, tree, fabric, doomed);

    close_if_open(stamp);
    return done;
}

static void delete_if_expired(void *owner, const char *name)
{
    int fabric = *(const int *)owner;
    const char *digest = name + strlen(SYSFS_TREE_PREFIX);
    char doomed[NAME_MAX];

    /* The directory may hold the user's own files too. */
    if (strspn(digest, "0123456789abcdef") != SYSFS_DIGEST_DIGITS)
        return;
    (void)snprintf(doomed, sizeof(doomed), SYSFS_TREE_PREFIX "%.*s" DOOMED, SYSFS_DIGEST_DIGITS,
                   digest);
    if (!strcmp(name, doomed) || (!digest[SYSFS_DIGEST_DIGITS] && doom(fabric, name, doomed)))
        delete_doomed(fabric, doomed);
}

void lease_delete_expired(int fabric)
{
    fabric_dir_visit(fabric, SYSFS_TREE_PREFIX, delete_if_expired, &fabric);
}

/* The mapping keeps the open file, and so its lock. Not by libc's calls: the shim comes here before
 * a sanitizer or a hook on them is ready. */
void lease_hold(const char *root)
{
    int saved_errno = errno;
    char path[PATH_MAX + sizeof(STAMP)];

    if (strlen(root) >= PATH_MAX)
        return;
    stpcpy(stpcpy(path, root), "/" STAMP);

    int stamp = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (stamp >= 0 && !syscall(SYS_fcntl, stamp, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}))
        syscall(SYS_mmap, nullptr, 1L, PROT_NONE, MAP_PRIVATE, stamp, 0L);
    close_if_open(stamp);
    errno = saved_errno;
}

int lease_pin(const char *root)
{
    struct path path;
    int pin = fabric_file_open_at(AT_FDCWD, join(&path, root, PIN));

    close_if_open(pin);
    return pin < 0 ? pin : 0;
}
