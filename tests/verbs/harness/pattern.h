/* Test data. A pattern depends on its seed and on the position, and holds no zero byte. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void fill(void *memory, size_t size, uint64_t seed);
void expect_pattern(const void *memory, size_t size, uint64_t seed);
void expect_zeros(const void *memory, size_t size);

/* Spins, calling no verb, until the byte has this value. */
void await_byte(const uint8_t *byte, uint8_t value);
