#include "base/pages.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system.h"

static void *map(size_t size, int flags, int fd, uint64_t offset)
{
    const int protection = PROT_READ | PROT_WRITE;
    void *pages = THROUGH_LIBC
                      ? mmap(nullptr, size, protection, flags, fd, (off_t)offset)
                      : (void *)syscall(SYS_mmap, nullptr, size, protection, flags, fd, offset);

    return pages == MAP_FAILED ? nullptr : pages;
}

void *pages_alloc(size_t size)
{
    void *pages = map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    /* Our large tables are sparse, and a huge page would make one entry cost 2 MiB. */
    if (pages)
        syscall(SYS_madvise, pages, size, MADV_NOHUGEPAGE);
    return pages;
}

void *pages_grow(void *pages, size_t size, size_t new_size)
{
    void *grown = pages_alloc(new_size);

    if (grown && pages) {
        memcpy(grown, pages, size);
        pages_free(pages, size);
    }
    return grown;
}

void *pages_share(int fd, size_t size)
{
    return pages_share_at(fd, 0, size);
}

void *pages_share_at(int fd, uint64_t offset, size_t size)
{
    void *pages = map(size, MAP_SHARED, fd, offset);

    if (pages)
        syscall(SYS_madvise, pages, size, MADV_DONTFORK);
    return pages;
}

void pages_free(void *pages, size_t size)
{
    if (pages && THROUGH_LIBC)
        munmap(pages, size);
    else if (pages)
        syscall(SYS_munmap, pages, size);
}

void *sealed_memory_create(const char *name, size_t size, int *fd)
{
    *fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0 || ftruncate(*fd, (off_t)size) ||
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        return nullptr;
    return pages_share(*fd, size);
}

void *sealed_memory_map(int fd, size_t size)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat status;

    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) ||
        (size_t)status.st_size != size) {
        errno = EBADMSG;
        return nullptr;
    }
    return pages_share(fd, size);
}
