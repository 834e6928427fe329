/* Device memory, and buffers whose memory the device chooses. Both are blocks of the arena. */
#pragma once

#include "device/objects/pd.h"

struct memory {
    struct object object; /* OBJECT_DM or OBJECT_BUFFER */
    struct arena_block block;
    size_t length;
    atomic_uint holders; /* its owner, and its regions */
};

int dm_create(struct context *context, size_t length, uint32_t alignment_log2,
              struct memory **created);
int buffer_create(struct pd *pd, size_t length, struct memory **created);
int memory_destroy(struct memory *memory);
/* Drops a holder, and destroys it with the last. So a buffer outlives its regions. */
void memory_release(struct memory *memory);

/* Where a copy to or from device memory takes place. */
int dm_locate(const struct memory *dm, uint64_t offset, size_t length, uint8_t **start);
