/* Memory that we allocate for the program, in a file that peers can map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The file is sparse, and no offset is used twice. The lane's lock protects it. */
struct arena {
    int fd; /* -1 until it is needed */
    uint32_t generation;
    uint64_t size;
};

struct arena_block {
    uint8_t *start;
    size_t size;
    uint64_t offset;
    uint32_t generation;
};

struct context;

/* The block is zeroed and page-aligned. Both are called without the lane's lock. */
int arena_alloc(struct context *context, size_t size, struct arena_block *block);
void arena_free(struct context *context, const struct arena_block *block);

/* Blocks stay mapped. In a forked child, they remain its parent's to free and to offer. */
void arena_close(struct arena *arena);
/* The offset at which peers find this part of a block, or NOT_IN_ARENA. */
uint64_t arena_offset_of(const struct arena *arena, const struct arena_block *block,
                         const void *part);
