/* Registered regions and memory windows, found by key. */
#pragma once

#include "base/compiler.h"

/* The values are those of verbs. */
enum access {
    ACCESS_LOCAL_WRITE = 1 << 0,
    ACCESS_REMOTE_WRITE = 1 << 1,
    ACCESS_REMOTE_READ = 1 << 2,
    ACCESS_REMOTE_ATOMIC = 1 << 3,
    ACCESS_BIND = 1 << 4,
    ACCESS_ZERO_BASED = 1 << 5,
    ACCESS_ON_DEMAND = 1 << 6,
    ACCESS_HUGE_PAGES = 1 << 7, /* only a hint */
    ACCESS_FLUSH_GLOBAL = 1 << 8,
    ACCESS_FLUSH_PERSISTENT = 1 << 9,
};

#define ACCESS_REMOTE_CHANGE (ACCESS_REMOTE_WRITE | ACCESS_REMOTE_ATOMIC)
#define ACCESS_ANY_FLUSH (ACCESS_FLUSH_GLOBAL | ACCESS_FLUSH_PERSISTENT)

/* Anything but plain memory is reached through guard.h. */
enum backing {
    BACKING_PLAIN,
    BACKING_ON_DEMAND, /* it may be unmapped at any moment */
    BACKING_NONE,      /* it reads as zeros, and ignores writes */
    BACKING_WATCHED,   /* ordinary, but the inspector sees each access */
    BACKING_MARKED,    /* the same, and it can tell the pages from any that replace them */
};

enum region_kind {
    REGION_MEMORY,
    REGION_WINDOW_1,
    REGION_WINDOW_2,
};

/* The bits of a key that the owner of a window chooses. They pick no slot. */
#define KEY_TAG_MASK 0xffU
#define NOT_IN_ARENA UINT64_MAX

struct region {
    uint32_t lkey; /* where it has no lkey or no rkey, that one leads to another slot */
    uint32_t rkey;
    uint32_t access;
    uint8_t backing;
    uint8_t kind;
    bool granted;       /* the link may hold grants on it */
    const void *domain; /* the protection domain; only compared */
    uint64_t iova;
    uint64_t length;
    uintptr_t host;    /* the memory at `iova` */
    uint64_t bound_qp; /* the identity of the one QP that may use it; 0 for any */

    uint64_t arena_offset; /* of `host`, in memory that peers can map */
    struct region *parent; /* of a window that is bound */
    uint32_t windows;      /* that are bound to it */
    uint32_t place;        /* the upper bits of its keys */
};

/* Keys are drawn at random until one falls on a free slot, so that a look-up never probes. */
struct key_table {
    struct region **slots;
    uint32_t mask;
    uint32_t count;
};

int keys_init(struct key_table *keys);
void keys_destroy(struct key_table *keys);
/* Gives the region its keys. A window has no lkey, and a region without backing no rkey. */
int keys_add(struct key_table *keys, struct region *region);
void keys_remove(struct key_table *keys, struct region *region);

static inline struct region **keys_slot(const struct key_table *keys, uint32_t key)
{
    return &keys->slots[key >> 8 & keys->mask];
}

static inline struct region *keys_find_local(const struct key_table *keys, uint32_t lkey)
{
    struct region *region = *keys_slot(keys, lkey);

    return likely(region && region->lkey == lkey) ? region : nullptr;
}

static inline struct region *keys_find_remote(const struct key_table *keys, uint32_t rkey)
{
    struct region *region = *keys_slot(keys, rkey);

    return likely(region && region->rkey == rkey) ? region : nullptr;
}

/* Whether there is a region, and it allows all of this. */
static inline bool region_allows(const struct region *region, const void *domain, uint32_t access,
                                 uint64_t address, uint64_t length)
{
    return likely(region && region->domain == domain && !(access & ~region->access) &&
                  range_contains(region->iova, region->length, address, length));
}

static inline uint8_t *region_memory(const struct region *region, uint64_t address)
{
    return (uint8_t *)(region->host + (uintptr_t)(address - region->iova));
}
