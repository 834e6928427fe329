#include "device/lane/numbers.h"

#include <errno.h>

#include "base/pages.h"

int numbers_take(struct number_pool *pool, struct lane *lane)
{
    if (!pool->returned && !(pool->returned = pages_alloc(LANE_NUMBERS * sizeof(uint32_t))))
        return -ENOMEM;
    if (pool->fresh % BLOCK_NUMBERS)
        return (int)pool->fresh++;
    if (pool->count) {
        pool->count--;
        return (int)pool->returned[pool->first++ % LANE_NUMBERS];
    }

    int number = lane_claim_numbers(lane);
    if (number >= 0)
        pool->fresh = number + 1;
    return number;
}

void numbers_return(struct number_pool *pool, uint32_t number)
{
    pool->returned[(pool->first + pool->count++) % LANE_NUMBERS] = number;
}

void numbers_forget(struct number_pool *pool)
{
    pages_free(pool->returned, LANE_NUMBERS * sizeof(uint32_t));
    *pool = (struct number_pool){};
}
