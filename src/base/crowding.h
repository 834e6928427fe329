/* Whether a thread is queueing for a processor, as 8 ranks on 2 cores do. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

struct thread_sample {
    clockid_t thread;
    uint64_t at;
    uint64_t ran;
};

/* Of one thread at a time. It starts zeroed. */
struct crowding {
    _Atomic clockid_t thread; /* its clock stands for it */
    _Atomic uint64_t until;   /* when its latest finding that it is crowded lapses */
    struct thread_sample sample;
    long ousted; /* how often it has been preempted, less how often it has gone to sleep */
};

/* Makes the caller the thread in question, with no system call. */
void crowding_follow_caller(struct crowding *crowding);
/* Whether it has lately spent much of its time waiting for a processor. Only its own calls look
 * afresh. The caller serialises these two. */
bool crowding_check(struct crowding *crowding, uint64_t now);

/* The rest are for any other thread. */

/* Whether it has had under two thirds of a processor since the call that left `last`. */
bool crowding_has_run_little(const struct crowding *crowding, struct thread_sample *last,
                             uint64_t now);
/* Whether it is running, or waiting for a processor. */
bool crowding_wants_to_run(const struct crowding *crowding);

static inline bool crowding_was_found(const struct crowding *crowding, uint64_t now)
{
    return now < atomic_load_explicit(&crowding->until, memory_order_relaxed);
}
