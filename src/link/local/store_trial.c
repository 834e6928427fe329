#include "link/local/store_trial.h"

#include "base/clock.h"
#include "link/local/shared.h"

/* A lap goes once round the ring. A cycle has a few in the usual way, then the trial, whose first
 * two only change what the caches hold, and then many in the way that won. */
#define TRIAL_START 6
#define TRIAL_END (TRIAL_START + 4)
#define CYCLE 256

static bool is_trying(const struct store_trial *trial)
{
    return trial->laps >= TRIAL_START && trial->laps < TRIAL_END;
}

static NOINLINE void end_lap(struct store_trial *trial)
{
    uint64_t now = clock_now();
    uint64_t time = min_u64(now - trial->lap_began, SECOND) * RING_BULK_BYTES / trial->bytes;
    uint64_t *best = &trial->best_laps[trial->bypasses != is_trying(trial)];

    /* The best, since an interruption can only slow a lap. */
    bool is_first = trial->laps == 0 || trial->laps == TRIAL_START + 2;
    if (trial->laps < TRIAL_END)
        *best = is_first ? time : min_u64(*best, time);
    trial->laps = (trial->laps + 1) % CYCLE;
    if (trial->laps == TRIAL_END)
        trial->bypasses = trial->best_laps[true] < trial->best_laps[false] / 8 * 7;
    trial->lap_began = now;
    trial->bytes = 0;
}

NOINLINE bool store_trial_choose(struct store_trial *trial, uint32_t length)
{
    if (trial->bytes >= RING_BULK_BYTES)
        end_lap(trial);
    trial->bytes += length;
    return trial->bypasses != is_trying(trial);
}
