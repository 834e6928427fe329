/* The biased lock admits one thread at a time, and each sees what the one before it stored. The
 * names are those of base/lock.h and lock.c.
 *
 * Two threads take it three times each. Either may become the favourite whenever it enters slowly.
 *
 * FLAW_NO_MEMBARRIER: end_favour() does not call it.
 * FLAW_NO_SECOND_LOOK: the favourite does not look again after it has taken its seat.
 * FLAW_RELAXED_EXIT: lock_release() is a relaxed store, as would do on x86. */

#define THREADS 2
#define ROUNDS 3

#define FAVOURITE 0 /* a thread's number plus one, or 0 */
#define TAKEN 1
#define COUNTER 2
#define SEAT(thread) (3 + thread)
#define WORDS 5
#define BUFFERED 5

byte holders, entries;

#define on_visible(word) skip

#include "memory.inc"

inline end_favour()
{
    store(FAVOURITE, 0);
#ifndef FLAW_NO_MEMBARRIER
    full_fence();
    is_drained(1 - me);
#endif
    do
    :: load(seen, SEAT(favourite - 1));
        if
        :: !seen -> break
        :: else
        fi
    od
}

inline lock_acquire_slowly()
{
    /* An exchange that only acquires: earlier stores to other words may still be waiting. */
    d_step { !memory[TAKEN]; memory[TAKEN] = true };
    load(favourite, FAVOURITE);
    if
    :: favourite -> end_favour()
    :: else
    fi;
    held = TAKEN;
    if
    :: store_release(FAVOURITE, me + 1)
    :: skip
    fi
}

inline lock_acquire()
{
    load(favourite, FAVOURITE);
    if
    :: favourite == me + 1 ->
        store(SEAT(me), true);
#ifndef FLAW_NO_SECOND_LOOK
        load(favourite, FAVOURITE);
#endif
        if
        :: favourite == me + 1 -> held = SEAT(me)
        :: else -> store_release(SEAT(me), false); lock_acquire_slowly()
        fi
    :: else -> lock_acquire_slowly()
    fi
}

active [THREADS] proctype thread()
{
    byte me = _pid - THREADS, round, favourite, held, seen;

    for (round : 1 .. ROUNDS) {
        lock_acquire();
        holders++;
        load(seen, COUNTER);
        assert(holders == 1 && seen == entries);
        store(COUNTER, seen + 1);
        d_step { entries++; holders--; seen = 0; favourite = 0 };
#ifdef FLAW_RELAXED_EXIT
        store(held, false)
#else
        store_release(held, false)
#endif
    }
}
