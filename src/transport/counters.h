/* Completion counters. */
#pragma once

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
    uint64_t done;
    uint64_t failed;
    bool of_bytes; /* `done` is not of requests */
};

/* One QP's. Any may be NULL, and the last always is. */
struct tallies {
    struct tally *of[UNCOUNTED + 1];
};

static inline void tallies_count(const struct tallies *tallies, enum counted what, bool done,
                                 uint32_t bytes)
{
    struct tally *tally = unlikely(tallies) ? tallies->of[what] : NULL;

    if (tally && done)
        tally->done += tally->of_bytes ? bytes : 1;
    else if (tally)
        tally->failed++;
}
