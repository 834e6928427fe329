#include "base/threads.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/system.h"

bool thread_facts_read(const char *path, struct thread_facts *facts)
{
    char text[64] = "";
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

    syscall(SYS_read, fd, text, sizeof(text) - 1);
    close_if_open(fd);

    /* As in "123 (name) S 1 ...". The name may have brackets of its own. */
    const char *start = strchr(text, '(');
    const char *end = strrchr(text, ')');
    if (!start || !end || !end[1])
        return false;
    (void)snprintf(facts->name, sizeof(facts->name), "%.*s", (int)(end - start - 1), start + 1);
    facts->state = end[2];
    return true;
}

char thread_state(pid_t thread)
{
    struct thread_facts facts = {};
    char path[48];

    (void)snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);
    thread_facts_read(path, &facts);
    return facts.state;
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
