#include "pattern.h"

#include <string.h>

#include "check.h"
#include "thread.h"

#define WORD sizeof(uint64_t)

static uint64_t pattern_word(uint64_t seed, size_t offset)
{
    uint64_t mixed = (offset + 1 + (seed << 32) + seed) * 0x9e3779b97f4a7c15;

    return (mixed ^ mixed >> 29) | 0x0101010101010101;
}

void fill(void *memory, size_t size, uint64_t seed)
{
    uint8_t *bytes = memory;
    size_t offset = 0;
    uint64_t word = pattern_word(seed, offset);

    for (; offset + WORD <= size; offset += WORD, word = pattern_word(seed, offset))
        memcpy(bytes + offset, &word, WORD);
    memcpy(bytes + offset, &word, size - offset);
}

void expect_pattern(const void *memory, size_t size, uint64_t seed)
{
    const uint8_t *bytes = memory;
    size_t offset = 0;
    uint64_t word = pattern_word(seed, offset);

    while (offset + WORD <= size && !memcmp(bytes + offset, &word, WORD)) {
        offset += WORD;
        word = pattern_word(seed, offset);
    }
    if (offset + WORD <= size || memcmp(bytes + offset, &word, size - offset) != 0)
        fail_msg("wrong data in the word at byte %zu of %zu", offset, size);
}

void expect_zeros(const void *memory, size_t size)
{
    const uint8_t *bytes = memory;

    for (size_t offset = 0; offset < size; offset++)
        if (bytes[offset])
            fail_msg("byte %zu of %zu was overwritten", offset, size);
}

void await_byte(const uint8_t *byte, uint8_t value)
{
    while (__atomic_load_n(byte, __ATOMIC_ACQUIRE) != value)
        relax();
}
