/* How to copy long payloads through a ring. Each way is the fastest on some processor, or for some
 * placement of the two cores, by up to three times. A virtual machine cannot tell which it has, and
 * its cores move, so a sender now and then times them all. */
#pragma once

#include "base/copy.h"

/* It starts zeroed. */
struct copy_trial {
    enum copy_way winner;
    enum copy_way way; /* of this lap */
    uint32_t laps;
    uint32_t bytes; /* in this lap */
    uint64_t lap_began;
    uint64_t best_laps[COPY_WAYS];
};

/* For each long payload. */
enum copy_way copy_trial_choose(struct copy_trial *trial, uint32_t length);
