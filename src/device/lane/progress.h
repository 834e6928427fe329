/* The lane's thread, and what it shares with the application's pollers. */
#pragma once

#include "base/clock.h"
#include "device/lane/lane.h"

/* About twice what it costs to be woken. */
#define SPIN_TIME (50 * MICROSECOND)

/* The thread's body; `argument` is the lane. */
void *progress_run(void *argument);

/* These need the lock. */
void lane_claim(struct lane *lane);
void lane_stop_watching(struct lane *lane);
void lane_run_timers(struct lane *lane, uint64_t now);

/* Receives are better left to the application, which can post more as it goes. */
static inline bool lane_polls_for_receives(struct lane *lane)
{
    bool received = lane->transport.received;

    lane->transport.received = false;
    return received && !lane->may_sleep;
}

static inline bool spin_is_due(struct spin_record *record)
{
    if (!record->skips)
        return true;
    record->skips--;
    return false;
}

static inline void spin_note(struct spin_record *record, bool paid)
{
    const uint32_t max_penalty = 255;

    record->skips = paid ? 0 : record->penalty;
    record->penalty = paid ? 0 : min_u32(record->penalty * 2 + 1, max_penalty);
}
