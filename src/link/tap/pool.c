#include "link/tap/pool.h"

#include "base/compiler.h"
#include "base/pages.h"

#define CHUNK_SIZE (1U << 20)

struct pool_piece {
    struct pool_piece *next;
};

static uint32_t rounded(uint32_t size)
{
    return next_power_of_two(max_u32(size, CACHE_LINE));
}

static void push(struct pool_piece **stack, struct pool_piece *piece)
{
    piece->next = *stack;
    *stack = piece;
}

void *pool_take(struct pool *pool, uint32_t size)
{
    struct pool_piece **stack = &pool->free[__builtin_ctz(rounded(size))];
    struct pool_piece *piece = *stack;

    if (piece) {
        *stack = piece->next;
        return piece;
    }
    if (!pool->chunks || pool->used + rounded(size) > CHUNK_SIZE) {
        struct pool_piece *chunk = pages_alloc(CHUNK_SIZE);

        if (!chunk)
            return nullptr;
        push(&pool->chunks, chunk);
        pool->used = CACHE_LINE;
    }
    pool->used += rounded(size);
    return (uint8_t *)pool->chunks + pool->used - rounded(size);
}

void pool_return(struct pool *pool, void *piece, uint32_t size)
{
    push(&pool->free[__builtin_ctz(rounded(size))], piece);
}

void pool_destroy(struct pool *pool)
{
    while (pool->chunks) {
        struct pool_piece *chunk = pool->chunks;

        pool->chunks = chunk->next;
        pages_free(chunk, CHUNK_SIZE);
    }
}
