#include "base/lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/threads.h"

/* Ending a favour takes microseconds; this many cheap entries pay for it. Each favour that ends
 * doubles the price, so that a thread which polls does not keep slowing one which posts. */
#define STREAK_FOR_FAVOUR 1024U
#define MAX_DOUBLINGS 10

static atomic_bool favourites_enabled;

void lock_enable_favourites(void)
{
    favourites_enabled = !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

static bool take(struct lock *lock)
{
    /* Pairs with lock_release(). */
    return !atomic_load_explicit(&lock->taken, memory_order_relaxed) &&
           !atomic_exchange_explicit(&lock->taken, 1, memory_order_acquire);
}

static void end_favour(struct lock *lock, struct lock_seat *seat)
{
    atomic_store_explicit(&lock->favourite, nullptr, memory_order_relaxed);
    lock->doublings = min_u32(lock->doublings + 1, MAX_DOUBLINGS);
    /* Now the favourite either sees that store, or we see that its seat is taken. */
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    /* Pairs with lock_release(). */
    for (unsigned steps = 0; atomic_load_explicit(&seat->taken, memory_order_acquire);)
        wait_step(&steps);
}

static void count_streak(struct lock *lock)
{
    void *thread = __builtin_thread_pointer();

    if (lock->last_thread != thread) {
        lock->last_thread = thread;
        lock->streak = 0;
    }
    if (++lock->streak != STREAK_FOR_FAVOUR << lock->doublings || !favourites_enabled)
        return;

    for (struct lock_seat *seat = lock->seats; seat < lock->seats + LOCK_SEATS; seat++) {
        if (!seat->thread)
            seat->thread = thread;
        if (seat->thread == thread) {
            /* Pairs with the acquire in lock_enter_as_favourite(). */
            atomic_store_explicit(&lock->favourite, seat, memory_order_release);
            return;
        }
    }
}

static void enter(struct lock *lock)
{
    struct lock_seat *seat = atomic_load_explicit(&lock->favourite, memory_order_relaxed);

    if (seat)
        end_favour(lock, seat);
    lock->held = &lock->taken;
    count_streak(lock);
}

NOINLINE void lock_acquire_slowly(struct lock *lock)
{
    if (!take(lock)) {
        atomic_fetch_add_explicit(&lock->waiters, 1, memory_order_relaxed);
        for (unsigned steps = 0; !take(lock);)
            wait_step(&steps);
        atomic_fetch_sub_explicit(&lock->waiters, 1, memory_order_relaxed);
    }
    enter(lock);
}

NOINLINE bool lock_try_slowly(struct lock *lock)
{
    if (lock_is_wanted(lock) || !take(lock))
        return false;
    enter(lock);
    return true;
}
