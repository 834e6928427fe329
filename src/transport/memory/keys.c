#include "transport/memory/keys.h"

#include <errno.h>

#include "base/pages.h"
#include "base/system.h"

#define FIRST_SLOTS 512

static size_t table_bytes(uint32_t mask)
{
    return ((size_t)mask + 1) * sizeof(void *);
}

int keys_init(struct key_table *keys)
{
    *keys = (struct key_table){.mask = FIRST_SLOTS - 1};
    keys->slots = pages_alloc(table_bytes(keys->mask));
    return keys->slots ? 0 : -ENOMEM;
}

void keys_destroy(struct key_table *keys)
{
    pages_free(keys->slots, table_bytes(keys->mask));
}

/* Keys that had different slots still do when one more of their bits counts. */
static int grow(struct key_table *keys)
{
    struct key_table grown = {.mask = keys->mask * 2 + 1, .count = keys->count};

    grown.slots = pages_alloc(table_bytes(grown.mask));
    if (!grown.slots)
        return -ENOMEM;
    for (uint32_t i = 0; i <= keys->mask; i++)
        if (keys->slots[i])
            *keys_slot(&grown, keys->slots[i]->place) = keys->slots[i];
    keys_destroy(keys);
    *keys = grown;
    return 0;
}

/* Programs use 0 and all ones for "no key". */
static bool looks_like_a_key(uint32_t key)
{
    return key >> 8 != 0 && key >> 8 != UINT32_MAX >> 8;
}

int keys_add(struct key_table *keys, struct region *region)
{
    if (keys->count > keys->mask / 2 && grow(keys))
        return -ENOMEM;

    uint64_t bits;
    do
        bits = random_u64();
    while (!looks_like_a_key((uint32_t)bits) || *keys_slot(keys, (uint32_t)bits));

    uint32_t key = (uint32_t)bits;
    region->place = key & ~KEY_TAG_MASK;
    region->lkey = region->kind == REGION_MEMORY ? key : ~key;
    /* The top bit of the tag keeps an off-by-one in either key from finding the other. */
    region->rkey =
        region->backing == BACKING_NONE ? ~key : key ^ (0x80 | (uint32_t)(bits >> 32 & 0x3f));
    *keys_slot(keys, key) = region;
    keys->count++;
    return 0;
}

void keys_remove(struct key_table *keys, struct region *region)
{
    *keys_slot(keys, region->place) = nullptr;
    keys->count--;
}
