/* Times the round trips of a counter, over any way of carrying it. */
#pragma once

#include <stdint.h>

#include "partner.h"

struct carrier {
    void (*send)(void *state, uint64_t number);
    /* Waits for the next number, which should be `expected` unless the game is over. */
    uint64_t (*receive)(void *state, uint64_t expected);
};

/* Sends 1, 2, 3... for at most `duration_ns`, checks each reply, and returns the median in ns. */
double median_round_trip(const struct carrier *carrier, void *state, uint64_t duration_ns);

/* Both sides call this: the leader gets the median round trip, and the other echoes and gets 0. */
double pingpong(const struct partner *partner, const struct carrier *carrier, void *state,
                uint64_t duration_ns);

/* The receiving half of a carrier whose numbers simply appear in memory. */
uint64_t pingpong_watch(const struct partner *partner, const uint64_t *word, uint64_t expected);
