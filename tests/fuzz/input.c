#include "input.h"

#include <string.h>

#define HEADER_BYTES 80

static const uint8_t *next;
static size_t left;

void input_open(const uint8_t *bytes, size_t size)
{
    next = bytes;
    left = size;
}

size_t input_left(void)
{
    return left;
}

void take_bytes(void *to, size_t size)
{
    size_t present = min_u64(size, left);

    memset(to, 0, size);
    if (!present)
        return;
    memcpy(to, next, present);
    next += present;
    left -= present;
}

static uint64_t take_number(size_t size)
{
    uint64_t number = 0;

    take_bytes(&number, size);
    return number;
}

uint32_t take_below(uint32_t limit)
{
    if (limit <= UINT8_MAX + 1)
        return take_number(1) % limit;
    return take_number(limit <= UINT16_MAX + 1 ? 2 : 4) % limit;
}

uint32_t take_u32(void)
{
    return take_number(sizeof(uint32_t));
}

uint64_t take_u64(void)
{
    return take_number(sizeof(uint64_t));
}

uint32_t take_size(uint32_t most)
{
    switch (take_below(4)) {
    case 0:
        return min_u32(most, take_below(HEADER_BYTES));
    case 1:
        return min_u32(most, 1U << take_below(17));
    case 2:
        return most - min_u32(most, take_below(HEADER_BYTES));
    default:
        return take_below(most + 1);
    }
}

uint64_t take_error(void)
{
    uint32_t choice = take_below(32);

    if (choice < 29)
        return 0;
    return choice == 31 ? take_u64() : (uint64_t)(int8_t)take_number(1);
}

void take_head(uint8_t *to, size_t size)
{
    if (take_flag())
        take_bytes(to, min_u64(size, take_below(HEADER_BYTES)));
}

void take_damage(void *bytes, size_t size)
{
    for (uint32_t changes = size ? 1 + take_below(3) : 0; changes; changes--) {
        size_t place = take_below(take_seldom() ? size : min_u64(size, HEADER_BYTES));
        uint8_t *byte = (uint8_t *)bytes + place;

        switch (take_below(4)) {
        case 0:
            *byte ^= 1U << take_below(8);
            break;
        case 1:
            *byte += take_below(9) - 4;
            break;
        case 2:
            take_bytes(byte, 1);
            break;
        default:
            take_bytes(byte, min_u64(size - place, 1 + take_below(8)));
        }
    }
}
