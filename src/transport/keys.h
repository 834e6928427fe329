/* Registered regions, found by key. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"

enum access {
    ACCESS_LOCAL_WRITE = 1 << 0,
    ACCESS_REMOTE_WRITE = 1 << 1,
    ACCESS_REMOTE_READ = 1 << 2,
    ACCESS_REMOTE_ATOMIC = 1 << 3,
};

struct region {
    uint32_t lkey;
    uint32_t rkey;
    uint32_t access;
    bool granted;       /* the link may hold grants on it */
    const void *domain; /* the protection domain; only compared */
    uint64_t iova;
    uint64_t length;
    uint8_t *host; /* the memory at `iova` */
};

/* Keys are drawn at random until one falls on a free slot, so that a look-up never probes. */
struct key_table {
    struct region **slots;
    uint32_t mask;
    uint32_t count;
};

int keys_init(struct key_table *keys);
void keys_destroy(struct key_table *keys);
/* Gives the region its keys. */
int keys_add(struct key_table *keys, struct region *region);
void keys_remove(struct key_table *keys, struct region *region);

/* A region's two keys differ in their low byte, which picks no slot. */
static inline struct region **keys_slot(const struct key_table *keys, uint32_t key)
{
    return &keys->slots[key >> 8 & keys->mask];
}

static inline struct region *keys_find_local(const struct key_table *keys, uint32_t lkey)
{
    struct region *region = *keys_slot(keys, lkey);

    return likely(region && region->lkey == lkey) ? region : NULL;
}

static inline struct region *keys_find_remote(const struct key_table *keys, uint32_t rkey)
{
    struct region *region = *keys_slot(keys, rkey);

    return likely(region && region->rkey == rkey) ? region : NULL;
}

/* The memory at `address`, or NULL unless there is a region and it allows all of this. */
static inline uint8_t *region_map(const struct region *region, const void *domain, uint32_t access,
                                  uint64_t address, uint64_t length)
{
    if (unlikely(!region || region->domain != domain || (access & ~region->access) ||
                 !range_contains(region->iova, region->length, address, length)))
        return NULL;
    return region->host + (address - region->iova);
}
