#include "device/numbers.h"

#include <errno.h>

#include "base/system.h"
#include "link/local/local.h"

#define MAX_NUMBERS (LOCAL_BLOCK_NUMBERS * LOCAL_MAX_BLOCKS)

int numbers_take(struct number_pool *pool, struct link *link)
{
    if (!pool->returned && !(pool->returned = pages_alloc(MAX_NUMBERS * sizeof(uint32_t))))
        return -ENOMEM;
    if (pool->fresh % LOCAL_BLOCK_NUMBERS)
        return (int)pool->fresh++;
    if (pool->count) {
        pool->count--;
        return (int)pool->returned[pool->first++ % MAX_NUMBERS];
    }

    int number = local_link_claim_numbers(link);
    if (number >= 0)
        pool->fresh = number + 1;
    return number;
}

void numbers_return(struct number_pool *pool, uint32_t number)
{
    pool->returned[(pool->first + pool->count++) % MAX_NUMBERS] = number;
}

void numbers_forget(struct number_pool *pool)
{
    pages_free(pool->returned, MAX_NUMBERS * sizeof(uint32_t));
    *pool = (struct number_pool){0};
}
