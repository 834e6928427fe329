#include "link/traffic.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/system.h"
#include "link/local/fabric_dir.h"

#define FILE_NAME "traffic-%u"
#define FIRST_SLOTS 16

static_assert(TRAFFIC_COUNTERS <= ARRAY_SIZE(((struct traffic *)0)->counts), "they fit a slot");

static int open_file(const char *fabric, uint32_t device_index)
{
    char name[32];

    (void)snprintf(name, sizeof(name), FILE_NAME, device_index);
    return fabric_file_open(fabric, name);
}

/* Each miss widens the search, so the file stays small and so does the number of tries. */
static off_t lock_slot(int fd)
{
    for (uint64_t slots = FIRST_SLOTS;; slots += slots / 2) {
        struct flock lock = {.l_type = F_WRLCK,
                             .l_start = (off_t)(random_u64() % slots * sizeof(struct traffic)),
                             .l_len = 1};

        if (!fcntl(fd, F_OFD_SETLK, &lock))
            return lock.l_start;
        if (errno != EAGAIN)
            return -1;
    }
}

static struct traffic *map_slot(int fd)
{
    uint8_t contents[sizeof(struct traffic)] = {};
    off_t offset = lock_slot(fd);

    /* Writing gives it its page, so that a full disk raises no SIGBUS later. */
    if (offset < 0 || pread(fd, contents, sizeof(contents), offset) < 0 ||
        pwrite(fd, contents, sizeof(contents), offset) < 0)
        return nullptr;

    size_t lead = offset % getpagesize();
    uint8_t *page = pages_share_at(fd, offset - lead, getpagesize());
    return page ? (struct traffic *)(page + lead) : nullptr;
}

struct traffic *traffic_open(const char *fabric, uint32_t device_index)
{
    int fd = open_file(fabric, device_index);

    if (fd < 0) {
        errno = -fd;
        return nullptr;
    }

    /* The mapping keeps the open file, and so its lock. */
    struct traffic *traffic = map_slot(fd);
    close_if_open(fd);
    return traffic;
}

void traffic_close(struct traffic *traffic)
{
    pages_free((void *)((uintptr_t)traffic & -(uintptr_t)getpagesize()), getpagesize());
}

bool traffic_exists(const char *fabric, uint32_t device_index)
{
    char path[PATH_MAX];

    return snprintf(path, sizeof(path), "%s/" FILE_NAME, fabric, device_index) < PATH_MAX &&
           !access(path, F_OK);
}

int traffic_read(const char *fabric, uint32_t device_index, uint64_t totals[TRAFFIC_COUNTERS])
{
    int fd = open_file(fabric, device_index);
    struct stat file;

    if (fd < 0)
        return fd;

    /* Mapped, since a read() could tear a count that is changing. */
    int error = fstat(fd, &file) ? -errno : 0;
    size_t size = error ? 0 : file.st_size;
    struct traffic *slots = size ? pages_share(fd, size) : nullptr;
    if (size && !slots)
        error = -errno;
    close_if_open(fd);

    memset(totals, 0, TRAFFIC_COUNTERS * sizeof(*totals));
    for (size_t slot = 0; slots && slot < size / sizeof(*slots); slot++)
        for (size_t i = 0; i < TRAFFIC_COUNTERS; i++)
            totals[i] += atomic_load_explicit(&slots[slot].counts[i], memory_order_relaxed);
    pages_free(slots, size);
    return error;
}
