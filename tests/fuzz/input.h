/* The input, read as a series of choices. Any bytes are valid, and zeros follow the last. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

void input_open(const uint8_t *bytes, size_t size);
size_t input_left(void);

void take_bytes(void *to, size_t size);
uint32_t take_below(uint32_t limit);
uint32_t take_u32(void);
uint64_t take_u64(void);
/* From 0 to `most`, and as likely to be small as large. */
uint32_t take_size(uint32_t most);
/* To add to a right value: mostly 0, then small, and sometimes anything. */
uint64_t take_error(void);
/* Writes a few bytes of its choice at the start. */
void take_head(uint8_t *to, size_t size);
/* Changes a few bytes, mostly near the start. */
void take_damage(void *bytes, size_t size);

static inline bool take_flag(void)
{
    return take_below(2);
}

/* True for one byte in eight. */
static inline bool take_seldom(void)
{
    return take_below(8) == 7;
}

#define take_one_of(array) ((array)[take_below(ARRAY_SIZE(array))])
