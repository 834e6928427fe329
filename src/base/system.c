#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

void close_if_open(int fd)
{
    int saved_errno = errno;

    if (fd >= 0 && THROUGH_LIBC) {
        DEFER_CANCELLATION;

        close(fd);
    } else if (fd >= 0) {
        syscall(SYS_close, fd);
    }
    errno = saved_errno;
}

void standard_descriptors_fill(void)
{
    int fd;

    do
        fd = (int)syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close_if_open(fd);
}

int path_of_descriptor(int fd, char path[PATH_MAX])
{
    char link[48];

    (void)snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    if (length < 0)
        return -errno;
    path[length] = '\0';
    return 0;
}

void eventfd_signal(int fd)
{
    uint64_t one = 1;

    syscall(SYS_write, fd, &one, sizeof(one));
}

bool eventfd_take(int fd)
{
    uint64_t count;
    struct iovec into = {&count, sizeof(count)};

    return syscall(SYS_preadv2, fd, &into, 1L, -1L, -1L, RWF_NOWAIT) > 0;
}

uint64_t random_u64(void)
{
    uint64_t value = 0;

    /* So short a read fails only by a signal, while the kernel is still gathering entropy. */
    while (syscall(SYS_getrandom, &value, sizeof(value), 0) != sizeof(value))
        continue;
    return value;
}
