/* Each thread's own sequence of random choices. */
#pragma once

#include <stdint.h>

/* `stream` tells apart the threads that share a seed. */
void dice_seed(uint64_t seed, uint64_t stream);

uint64_t roll_word(void);
/* From 0 up to, but not including, `limit`. */
uint32_t roll(uint32_t limit);
/* From 0 to `most`, with every order of magnitude as likely as another. */
uint32_t roll_size(uint32_t most);
bool one_in(uint32_t chances);

/* A row of a table, by the `weight` that is the first member of each. */
#define ROLL_ROW(table)                                                                            \
    (&(table)[roll_weighted(table, sizeof(table) / sizeof((table)[0]), sizeof((table)[0]))])
uint32_t roll_weighted(const void *rows, uint32_t count, uint32_t row_size);
