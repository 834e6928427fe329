/* The fabric-wide numbers that a context has claimed, and not given to a QP. */
#pragma once

#include "device/lane/lane.h"

/* All zeros is an empty pool. The lane's lock protects it. */
struct number_pool {
    uint32_t *returned; /* a ring: the longest unused goes first, so stale packets find nobody */
    uint32_t first;
    uint32_t count;
    uint32_t fresh; /* the next of the latest block */
};

/* Returns a number or a negative errno. */
int numbers_take(struct number_pool *pool, struct lane *lane);
void numbers_return(struct number_pool *pool, uint32_t number);
/* Empties it. */
void numbers_forget(struct number_pool *pool);
