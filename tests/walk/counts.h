/* What a walk has done. */
#pragma once

#include <stdint.h>

enum count {
    STEPS,
    KILLS,
    STOPS,
    FORKS,
    HEIRS,
    EXECS,
    EXITS,
    CALMS,
    CALMS_WITH_ONE_STOPPED,
    RC_ENDS,
    UC_ENDS,
    UD_ENDS,
    SRQ_ENDS,
    DEVICE_MEMORY_ENDS,
    SENDS,
    WRITES,
    READS,
    ATOMICS,
    BYTES,
    RECEIVES,
    UNRELIABLE_RECEIVES,
    UNRELIABLE_LOSSES,
    FAILED_REQUESTS,
    FLUSHED_REQUESTS,
    COMPLETION_EVENTS,
    ASYNC_EVENTS,
    FLAWED_REQUESTS,
    REFUSED_CALLS,
    DEREGISTRATIONS,
    MODIFICATIONS,
    RESETS,
    DESTRUCTIONS,
    COUNTS,
};

struct counts {
    _Atomic uint64_t of[COUNTS];
};

/* Says where this thread's counts go. */
void count_into(struct counts *counts);
void count(enum count what);
void count_many(enum count what, uint64_t amount);

uint64_t count_total(enum count what);
void counts_print(void);
