/* Moving bytes to and from the application's memory. */
#pragma once

#include "link/link.h"
#include "transport/memory/keys.h"

#define MAX_SGES 32

struct sge {
    uint64_t address;
    uint32_t length;
    uint32_t lkey;
};

/* `from` has the layout of struct sge, under another type. Returns the sum of the lengths. Field
 * by field, since the program has just stored them so, and a wider load would have to wait. */
static ALWAYS_INLINE uint64_t sges_copy_each(struct sge *to, const void *from, uint32_t count)
{
    const struct __attribute__((may_alias)) {
        uint64_t address;
        uint32_t length;
        uint32_t lkey;
    } *sges = from;
    uint64_t length = 0;

    for (uint32_t i = 0; i < count; i++) {
        to[i].address = sges[i].address;
        length += to[i].length = sges[i].length;
        to[i].lkey = sges[i].lkey;
    }
    return length;
}

/* Here and below, the usual count is a constant to the compiler, which then needs no loop. */
static ALWAYS_INLINE uint64_t sges_copy(struct sge *to, const void *from, uint32_t count)
{
    return likely(count == 1) ? sges_copy_each(to, from, 1) : sges_copy_each(to, from, count);
}

/* Memory whose key has been checked. */
struct span {
    uint8_t *start;
    uint32_t length;
    uint32_t backing;
};

/* Part of a scatter/gather list. */
struct spans {
    uint32_t count;
    uint32_t backings; /* not zero if any is not plain */
    struct span each[MAX_SGES];
};

static ALWAYS_INLINE void spans_set_plain(struct spans *spans, const void *start, uint32_t length)
{
    spans->count = 1;
    spans->backings = BACKING_PLAIN;
    spans->each[0] = (struct span){(uint8_t *)start, length, BACKING_PLAIN};
}

static ALWAYS_INLINE bool span_map(struct span *span, const struct key_table *keys,
                                   const void *domain, uint32_t access, const struct sge *sge,
                                   uint32_t offset, uint32_t length)
{
    const struct region *region = keys_find_local(keys, sge->lkey);

    if (!region_allows(region, domain, access, sge->address + offset, length))
        return false;
    *span = (struct span){region_memory(region, sge->address + offset), length, region->backing};
    return true;
}

bool spans_map_list(struct spans *spans, const struct key_table *keys, const void *domain,
                    uint32_t access, const struct sge *sge, uint32_t offset, uint32_t length);

/* Checks and finds bytes `offset` to `offset + length` of a list that is at least that long.
 * Like hardware, it ignores the keys of entries that it does not reach. */
static ALWAYS_INLINE bool spans_map(struct spans *spans, const struct key_table *keys,
                                    const void *domain, uint32_t access, const struct sge *sge,
                                    uint32_t offset, uint32_t length)
{
    if (unlikely(!length || offset + length > sge->length))
        return spans_map_list(spans, keys, domain, access, sge, offset, length);
    if (!span_map(&spans->each[0], keys, domain, access, sge, offset, length))
        return false;
    spans->count = 1;
    spans->backings = spans->each[0].backing;
    return true;
}

/* They are all plain. */
static ALWAYS_INLINE void spans_gather(const struct spans *spans, struct link *link, uint8_t *to)
{
    if (likely(spans->count == 1)) {
        link_store(link, to, spans->each[0].start, spans->each[0].length);
        return;
    }
    for (uint32_t i = 0; i < spans->count; to += spans->each[i++].length)
        link_store(link, to, spans->each[i].start, spans->each[i].length);
}
