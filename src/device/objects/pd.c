#include "device/objects/pd.h"

#include <errno.h>
#include <stdlib.h>

#include "link/port_numbers.h"

int pd_create(struct context *context, struct pd **created)
{
    size_t counts = port_is_efa(&context->port) ? PORT_NUMBERS : 0;
    struct pd *pd = *created =
        object_create(context, OBJECT_PD, sizeof(*pd) + counts * sizeof(*pd->handles_to), nullptr);

    if (!pd)
        return -ENOMEM;
    pd->domain = pd;
    return object_publish(&pd->object);
}

int pd_create_parent(struct pd *base, struct object *thread_domain,
                     const struct allocator *allocator, void *owner, struct pd **created)
{
    if (base->domain != base)
        return -EINVAL;
    if (allocator && context_has_quirk(base->object.context, QUIRK_FEW_VERBS))
        return -EOPNOTSUPP;

    struct pd *pd = *created = object_create(base->object.context, OBJECT_PD, sizeof(*pd), owner);
    if (!pd)
        return -ENOMEM;
    pd->object.needs[0] = &base->object;
    pd->object.needs[1] = thread_domain;
    pd->domain = base;
    pd->allocator = allocator;
    return object_publish(&pd->object);
}

void *pd_alloc_queue(const struct pd *pd, enum queue_use use, size_t size, bool *from_program)
{
    void *memory = pd && pd->allocator
                       ? pd->allocator->alloc(pd->object.owner, size, CACHE_LINE, use)
                       : ALLOCATOR_DECLINES;

    *from_program = memory && memory != ALLOCATOR_DECLINES;
    return memory == ALLOCATOR_DECLINES ? malloc(size) : memory;
}

void pd_free_queue(const struct pd *pd, enum queue_use use, void *memory, bool from_program)
{
    if (from_program)
        pd->allocator->free(pd->object.owner, memory, use);
    else
        free(memory);
}
