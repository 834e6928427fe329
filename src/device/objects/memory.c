#include "device/objects/memory.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_DM_ALIGNMENT_LOG2 12
#define DM_COPY_UNIT 4

static int add(struct memory *memory)
{
    struct context *context = memory->object.context;
    uint64_t charge = memory->object.kind == OBJECT_DM ? memory->length : 0;
    HOLD_LANE(&context->lane);

    if (charge > context->limits->dm_bytes - context->dm_bytes)
        return -ENOMEM;

    int error = object_add(&memory->object);
    if (!error)
        context->dm_bytes += charge;
    return error;
}

static int create(struct context *context, enum object_kind kind, size_t length,
                  struct memory **created)
{
    struct memory *memory = *created = object_create(context, kind, sizeof(*memory), nullptr);

    if (!memory)
        return -ENOMEM;
    memory->length = length;
    memory->holders = 1;

    int error = arena_alloc(context, length, &memory->block);
    if (!error && (error = add(memory)))
        arena_free(context, &memory->block);
    if (error)
        free(memory);
    return error;
}

int dm_create(struct context *context, size_t length, uint32_t alignment_log2,
              struct memory **created)
{
    if (!context->limits->dm_bytes)
        return -EOPNOTSUPP;
    if (length > context->limits->dm_bytes || alignment_log2 > MAX_DM_ALIGNMENT_LOG2)
        return -EINVAL;
    return create(context, OBJECT_DM, length, created);
}

int buffer_create(struct pd *pd, size_t length, struct memory **created)
{
    return create(pd->object.context, OBJECT_BUFFER, length, created);
}

int memory_destroy(struct memory *memory)
{
    struct context *context = memory->object.context;

    lane_lock(&context->lane);
    int error = memory->holders > 1 ? refuse_busy(&memory->object, "destroyed")
                                    : object_remove(&memory->object);
    if (!error && memory->object.kind == OBJECT_DM)
        context->dm_bytes -= memory->length;
    lane_unlock(&context->lane);
    if (error)
        return error;

    arena_free(context, &memory->block);
    free(memory);
    return 0;
}

void memory_release(struct memory *memory)
{
    if (!--memory->holders)
        memory_destroy(memory);
}

int dm_locate(const struct memory *dm, uint64_t offset, size_t length, uint8_t **start)
{
    if (unlikely(!range_contains(0, dm->length, offset, length)))
        return -EFAULT;
    *start = dm->block.start + offset;
    return (offset | length) % DM_COPY_UNIT ? -EINVAL : 0;
}
