/* Completion counters. */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"

/* In the order of the flags of verbs. */
enum counted {
    COUNT_SENDS,
    COUNT_RECEIVES,
    COUNT_READS,
    COUNT_REMOTE_READS,
    COUNT_WRITES,
    COUNT_REMOTE_WRITES,
    UNCOUNTED,
};

struct tally {
    _Atomic uint64_t *done; /* the program may be watching these */
    _Atomic uint64_t *failed;
    bool of_bytes; /* `done` is not of requests */
};

/* One QP's. Any may be NULL, and the last always is. */
struct tallies {
    struct tally *of[UNCOUNTED + 1];
};

static inline void tally_add(_Atomic uint64_t *value, uint64_t addend)
{
    /* After the data. Its partner is the acquire with which the program watches the value. */
    atomic_store_explicit(value, atomic_load_explicit(value, memory_order_relaxed) + addend,
                          memory_order_release);
}

static inline void tallies_count(const struct tallies *tallies, enum counted what, bool done,
                                 uint32_t bytes)
{
    struct tally *tally = unlikely(tallies) ? tallies->of[what] : nullptr;

    if (tally && done)
        tally_add(tally->done, tally->of_bytes ? bytes : 1);
    else if (tally)
        tally_add(tally->failed, 1);
}
