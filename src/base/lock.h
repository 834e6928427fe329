/* A lock that costs its habitual user no atomic instruction.
 *
 * An atomic instruction waits for all earlier stores, and ours go to cache lines that another
 * core holds. So a thread that takes the lock many times in a row becomes its favourite, and
 * from then on enters with plain stores. Any other thread ends that with membarrier(), which
 * supplies the fence that the favourite left out.
 *
 * All zeros is an unlocked lock. */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"

#define LOCK_SEATS 4

/* A seat never changes hands, so a former favourite's late store harms no one. */
struct lock_seat {
    void *thread;
    atomic_uint taken;
};

struct lock {
    struct lock_seat *_Atomic favourite;
    atomic_uint *held; /* what the holder clears to leave: `taken`, or its seat's */
    atomic_uint taken;
    atomic_uint waiters;
    void *last_thread;
    unsigned streak;
    unsigned doublings;
    struct lock_seat seats[LOCK_SEATS];
};

/* In a forked child, where the one thread may yet release what it held. */
static inline void lock_reset(struct lock *lock)
{
    *lock = (struct lock){.held = &lock->taken};
}

/* Lets locks have favourites, if the kernel offers membarrier(). */
void lock_enable_favourites(void);

void lock_acquire_slowly(struct lock *lock);
bool lock_try_slowly(struct lock *lock);

static ALWAYS_INLINE bool lock_enter_as_favourite(struct lock *lock)
{
    /* Pairs with the release in count_streak(). */
    struct lock_seat *seat = atomic_load_explicit(&lock->favourite, memory_order_acquire);

    if (unlikely(!seat || seat->thread != __builtin_thread_pointer()))
        return false;

    atomic_store_explicit(&seat->taken, 1, memory_order_relaxed);
    /* Made a full fence by the membarrier() in end_favour(). */
    atomic_signal_fence(memory_order_seq_cst);
    /* Pairs, as above, with count_streak(): the favour may have ended and come back. */
    if (unlikely(atomic_load_explicit(&lock->favourite, memory_order_acquire) != seat)) {
        /* Pairs with the acquire in end_favour(). */
        atomic_store_explicit(&seat->taken, 0, memory_order_release);
        return false;
    }
    lock->held = &seat->taken;
    return true;
}

static ALWAYS_INLINE void lock_acquire(struct lock *lock)
{
    if (!lock_enter_as_favourite(lock))
        lock_acquire_slowly(lock);
}

/* Fails if the lock is held or wanted, so that a polling loop starves nobody. */
static ALWAYS_INLINE bool lock_try(struct lock *lock)
{
    return lock_enter_as_favourite(lock) || lock_try_slowly(lock);
}

static inline bool lock_is_wanted(const struct lock *lock)
{
    return atomic_load_explicit(&lock->waiters, memory_order_relaxed);
}

/* For an occasional holder that should neither become the favourite nor make that harder. */
static inline void lock_decline_favour(struct lock *lock)
{
    lock->streak = lock->doublings = 0;
}

static ALWAYS_INLINE void lock_release(struct lock *lock)
{
    /* Pairs with the acquire in take(), or for a seat in end_favour(). */
    atomic_store_explicit(lock->held, 0, memory_order_release);
}
