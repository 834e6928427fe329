#include "link/local/copy_trial.h"

#include "base/clock.h"
#include "link/local/shared.h"

/* A lap goes once round the ring. A cycle starts with a heat for each way, whose first laps only
 * change what the caches hold, and goes on in the way that won. */
#define WARMING_LAPS 2
#define HEAT (WARMING_LAPS + 2)
#define TRIAL (COPY_WAYS * HEAT)
#define CYCLE 512

/* In sixteenths. Whoever uses the data later pays for its having left the cache. */
static const uint8_t handicaps[COPY_WAYS] = {
    [COPY_BY_LIBC] = 16, [COPY_BY_LINES] = 17, [COPY_PAST_CACHE] = 19};

static enum copy_way fastest(const struct copy_trial *trial)
{
    enum copy_way best = 0;

    for (enum copy_way way = 1; way < COPY_WAYS; way++)
        if (trial->best_laps[way] * handicaps[way] < trial->best_laps[best] * handicaps[best])
            best = way;
    return best;
}

static void end_lap(struct copy_trial *trial)
{
    uint64_t now = clock_now();
    uint64_t time = min_u64(now - trial->lap_began, SECOND) * RING_BULK_BYTES / trial->bytes;
    uint64_t *best = &trial->best_laps[trial->way];

    /* The best, since an interruption can only slow a lap. */
    if (trial->laps < TRIAL)
        *best = trial->laps % HEAT == WARMING_LAPS ? time : min_u64(*best, time);
    trial->laps = (trial->laps + 1) % CYCLE;
    if (trial->laps == TRIAL)
        trial->winner = fastest(trial);
    trial->way = (trial->winner + (trial->laps < TRIAL ? trial->laps / HEAT : 0)) % COPY_WAYS;
    trial->lap_began = now;
    trial->bytes = 0;
}

NOINLINE enum copy_way copy_trial_choose(struct copy_trial *trial, uint32_t length)
{
    if (trial->bytes >= RING_BULK_BYTES)
        end_lap(trial);
    trial->bytes += length;
    return trial->way;
}
