#include "link/traffic.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/pages.h"
#include "base/system.h"
#include "link/fabric_dir.h"

#define FILE_NAME "traffic-%u"
#define FIRST_SLOTS 16

static_assert(TRAFFIC_COUNTERS <= ARRAY_SIZE(((struct traffic *)0)->counts), "they fit a slot");

struct file_name {
    char text[32];
};

static struct file_name name_of_file(uint32_t device_index)
{
    struct file_name name;

    (void)snprintf(name.text, sizeof(name.text), FILE_NAME, device_index);
    return name;
}

static int open_file(const char *fabric, uint32_t device_index)
{
    return fabric_file_open(fabric, name_of_file(device_index).text);
}

uint64_t traffic_inode(int fabric, uint32_t device_index)
{
    struct stat file;

    return fstatat(fabric, name_of_file(device_index).text, &file, 0) ? 0 : file.st_ino;
}

/* Takes one of the slots at `first` and each `stride` bytes after it. Each miss widens the search,
 * so the file stays small and so does the number of tries. */
static off_t lock_slot(int fd, size_t first, size_t stride)
{
    for (uint64_t slots = FIRST_SLOTS;; slots += slots / 2) {
        struct flock lock = {.l_type = F_WRLCK,
                             .l_start = (off_t)(first + random_u64() % slots * stride),
                             .l_len = 1};

        if (!fcntl(fd, F_OFD_SETLK, &lock))
            return lock.l_start;
        if (errno != EAGAIN)
            return -1;
    }
}

/* Takes `fd`, which may be a negative errno. The mapping keeps the open file, and so its lock. */
static struct traffic *map_slot(int fd, size_t first, size_t stride)
{
    if (fd < 0) {
        errno = -fd;
        return nullptr;
    }

    off_t offset = lock_slot(fd, first, stride);
    size_t lead = offset % getpagesize();
    uint8_t *page = nullptr;

    /* On a full disk, a hole would raise SIGBUS in us or in a reader. */
    if (offset >= 0 && !(errno = posix_fallocate(fd, 0, offset + (off_t)sizeof(struct traffic))))
        page = pages_share_at(fd, offset - lead, getpagesize());
    close_if_open(fd);
    return page ? (struct traffic *)(page + lead) : nullptr;
}

static uintptr_t page_of(const struct traffic *traffic)
{
    return (uintptr_t)traffic & -(uintptr_t)getpagesize();
}

struct traffic *traffic_open(const char *fabric, uint32_t device_index)
{
    return map_slot(open_file(fabric, device_index), 0, sizeof(struct traffic));
}

void traffic_close(struct traffic *traffic)
{
    pages_free((void *)page_of(traffic), getpagesize());
}

int traffic_move(struct traffic *traffic, const char *fabric, uint32_t device_index)
{
    size_t size = getpagesize();
    struct traffic *fresh =
        map_slot(open_file(fabric, device_index), (uintptr_t)traffic % size, size);

    if (!fresh)
        return -errno;
    if (syscall(SYS_mremap, page_of(fresh), size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                page_of(traffic)) != -1)
        return 0;
    traffic_close(fresh);
    return -ENOMEM;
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
