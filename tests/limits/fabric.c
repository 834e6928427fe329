#include "fabric.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "harness/harness.h"

static const char *fabric_path(void)
{
    const char *path = getenv("SOFTHCA_FABRIC");

    if (!path || !*path)
        skip_because("needs --fabric, since it spoils the fabric for others");
    return path;
}

static glob_t find(const char *names)
{
    char pattern[PATH_MAX];
    glob_t found;

    (void)snprintf(pattern, sizeof(pattern), "%s/%s", fabric_path(), names);
    return glob(pattern, GLOB_NOSORT | GLOB_BRACE, nullptr, &found) ? (glob_t){} : found;
}

size_t fabric_count(const char *names)
{
    glob_t found = find(names);
    size_t count = found.gl_pathc;

    globfree(&found);
    return count;
}

/* A directory may stay, if a process has already put something back. */
static int delete_entry(const char *path, const struct stat *status [[maybe_unused]],
                        int type [[maybe_unused]], struct FTW *place [[maybe_unused]])
{
    return remove(path) && errno != ENOTEMPTY && errno != ENOENT;
}

void fabric_delete(const char *names)
{
    glob_t found = find(names);

    for (size_t i = 0; i < found.gl_pathc; i++)
        if (nftw(found.gl_pathv[i], delete_entry, 16, FTW_DEPTH | FTW_PHYS))
            assert_int_equal(errno, ENOENT);
    globfree(&found);
}

int fabric_open(const char *name, int flags)
{
    char path[PATH_MAX];

    (void)snprintf(path, sizeof(path), "%s/%s", fabric_path(), name);
    return open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

int fabric_take_all_numbers(void)
{
    struct flock all = {.l_type = F_WRLCK, .l_len = FABRIC_BLOCKS};
    int numbers = fabric_open("numbers", O_RDWR | O_CREAT);

    assert_ok(fcntl(numbers, F_OFD_SETLK, &all));
    return numbers;
}
