#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"

/* Only libc's wrappers tell ThreadSanitizer that an address or a descriptor is being reused. */
#define THROUGH_LIBC __has_feature(thread_sanitizer)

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

char thread_state(pid_t thread)
{
    char path[48];
    char text[64] = "";

    (void)snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);

    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    syscall(SYS_read, fd, text, sizeof(text) - 1);
    close_if_open(fd);

    const char *name_end = strrchr(text, ')');
    if (!name_end || name_end[1] != ' ')
        return 0;
    return name_end[2];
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

void futex_wait(atomic_uint *word, unsigned value, uint64_t timeout)
{
    struct timespec limit = clock_timespec(timeout);

    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, timeout == NEVER ? nullptr : &limit);
}

void futex_wake_all(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void thread_prefer_short_turns(void)
{
    /* Linux's struct sched_attr, whose header clashes with libc's. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes;

    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = 100 * MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void signals_defer(sigset_t *saved)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, saved);
}

static bool interrupts(int number)
{
    struct sigaction action;

    return !sigaction(number, nullptr, &action) && action.sa_handler != SIG_DFL &&
           action.sa_handler != SIG_IGN && !(action.sa_flags & SA_RESTART);
}

bool signals_resume(const sigset_t *saved, bool look)
{
    bool interrupted = false;
    sigset_t pending;

    if (look && !sigpending(&pending))
        for (int number = 1; number < NSIG; number++)
            interrupted |= sigismember(&pending, number) == 1 && !sigismember(saved, number) &&
                           interrupts(number);
    pthread_sigmask(SIG_SETMASK, saved, nullptr);
    return interrupted;
}

uint64_t random_u64(void)
{
    uint64_t value = 0;

    /* So short a read fails only by a signal, while the kernel is still gathering entropy. */
    while (syscall(SYS_getrandom, &value, sizeof(value), 0) != sizeof(value))
        continue;
    return value;
}

/* Naps grow with the wait. Or hundreds of waiters would keep the processors from those that they
 * wait for, as when that many processes join a fabric at once. */
void wait_step(unsigned *steps)
{
    enum {
        SPINS = 100,
        YIELDS = 100,
        NAPS_PER_DOUBLING = 16,
        LAST_STEP = SPINS + YIELDS + 10 * NAPS_PER_DOUBLING
    };
    static_assert(STEPS_OF_A_SHORT_WAIT == SPINS + YIELDS + 7 * NAPS_PER_DOUBLING);
    unsigned step = *steps;

    *steps += step < LAST_STEP;
    if (step >= SPINS + YIELDS) {
        struct timespec nap =
            clock_timespec(50 * MICROSECOND << (step - SPINS - YIELDS) / NAPS_PER_DOUBLING);

        syscall(SYS_nanosleep, &nap, nullptr);
    } else if (step >= SPINS) {
        sched_yield();
    } else {
        cpu_relax();
    }
}
