/* Moving bytes to and from the application's memory. */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "transport/keys.h"

#define MAX_SGES 32

struct sge {
    uint64_t address;
    uint32_t length;
    uint32_t lkey;
};

/* Part of a scatter/gather list whose keys have been checked. */
struct spans {
    uint32_t count;
    struct {
        uint8_t *start;
        uint32_t length;
    } each[MAX_SGES];
};

/* Checks and finds bytes `offset` to `offset + length` of a list that is at least that long.
 * Like hardware, it ignores the keys of entries that it does not reach. */
static ALWAYS_INLINE bool spans_map(struct spans *spans, const struct key_table *keys,
                                    const void *domain, uint32_t access, const struct sge *sge,
                                    uint32_t offset, uint32_t length)
{
    uint32_t count = 0;

    for (; length; sge++) {
        if (offset >= sge->length) {
            offset -= sge->length;
            continue;
        }
        uint32_t part = min_u32(length, sge->length - offset);
        uint8_t *start = region_map(keys_find_local(keys, sge->lkey), domain, access,
                                    sge->address + offset, part);
        if (unlikely(!start))
            return false;
        spans->each[count].start = start;
        spans->each[count++].length = part;
        length -= part;
        offset = 0;
    }
    spans->count = count;
    return true;
}

/* memcpy(), without the call for the smallest messages. */
static ALWAYS_INLINE void copy_bytes(uint8_t *to, const uint8_t *from, size_t length)
{
    const size_t word = sizeof(uint64_t);

    if (length - word <= word) {
        memcpy(to, from, word);
        memcpy(to + length - word, from + length - word, word);
    } else if (length) {
        memcpy(to, from, length);
    }
}

static ALWAYS_INLINE void spans_gather(const struct spans *spans, uint8_t *to)
{
    for (uint32_t i = 0; i < spans->count; to += spans->each[i++].length)
        copy_bytes(to, spans->each[i].start, spans->each[i].length);
}

/* Stores the widest aligned word that fits, whole and after all earlier stores. Its partner is
 * the acquire with which the application watches its memory. */
static ALWAYS_INLINE size_t store_word(uint8_t *to, const uint8_t *from, size_t length)
{
#define STORE_IF_IT_FITS(type)                                                                     \
    if (length >= sizeof(type) && (uintptr_t)to % sizeof(type) == 0) {                             \
        type word;                                                                                 \
        memcpy(&word, from, sizeof(word));                                                         \
        atomic_store_explicit((_Atomic(type) *)to, word, memory_order_release);                    \
        return sizeof(word);                                                                       \
    }
    STORE_IF_IT_FITS(uint64_t)
    STORE_IF_IT_FITS(uint32_t)
    STORE_IF_IT_FITS(uint16_t)
#undef STORE_IF_IT_FITS
    atomic_store_explicit((_Atomic uint8_t *)to, *from, memory_order_release);
    return 1;
}

/* Programs watch the end of a message to learn that all of it has come, and memcpy() stores in
 * any order. So the last cache line's worth goes last, in rising order. */
static ALWAYS_INLINE void copy_tail_last(uint8_t *to, const uint8_t *from, size_t length)
{
    size_t done = 0;

    if (length > CACHE_LINE) {
        done = length - CACHE_LINE;
        done += -(uintptr_t)(to + done) % sizeof(uint64_t);
        /* After the previous message; the partner is as for store_word(). */
        atomic_thread_fence(memory_order_release);
        memcpy(to, from, done);
    }
    while (done < length)
        done += store_word(to + done, from + done, length - done);
}

static ALWAYS_INLINE void spans_scatter(const struct spans *spans, const uint8_t *from)
{
    for (uint32_t i = 0; i < spans->count; from += spans->each[i++].length)
        copy_tail_last(spans->each[i].start, from, spans->each[i].length);
}
