#include "dice.h"

static thread_local uint64_t state;

void dice_seed(uint64_t seed, uint64_t stream)
{
    state = seed;
    state = roll_word() ^ stream;
    state = roll_word();
}

/* SplitMix64. */
uint64_t roll_word(void)
{
    uint64_t mixed = state += 0x9e3779b97f4a7c15;

    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint32_t roll(uint32_t limit)
{
    return (roll_word() >> 32) * limit >> 32;
}

uint32_t roll_size(uint32_t most)
{
    uint32_t scale = most >> roll(32 - __builtin_clz(most | 1));

    return one_in(8) ? scale : roll(scale + 1);
}

bool one_in(uint32_t chances)
{
    return !roll(chances);
}

static uint32_t weight_of(const void *rows, uint32_t index, uint32_t row_size)
{
    return *(const uint32_t *)((const char *)rows + index * row_size);
}

uint32_t roll_weighted(const void *rows, uint32_t count, uint32_t row_size)
{
    uint32_t total = 0;
    uint32_t index = 0;

    for (uint32_t i = 0; i < count; i++)
        total += weight_of(rows, i, row_size);
    for (uint32_t left = roll(total); left >= weight_of(rows, index, row_size); index++)
        left -= weight_of(rows, index, row_size);
    return index;
}
