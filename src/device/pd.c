#include "device/pd.h"

#include <errno.h>
#include <stdlib.h>

#include "device/refusals/paths.h"
#include "device/routing.h"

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

void *pd_alloc_queue(const struct pd *pd, enum queue_use use, size_t size, bool *borrowed)
{
    void *memory = pd && pd->allocator
                       ? pd->allocator->alloc(pd->object.owner, size, CACHE_LINE, use)
                       : ALLOCATOR_DECLINES;

    *borrowed = memory && memory != ALLOCATOR_DECLINES;
    return memory == ALLOCATOR_DECLINES ? malloc(size) : memory;
}

void pd_free_queue(const struct pd *pd, enum queue_use use, void *memory, bool borrowed)
{
    if (borrowed)
        pd->allocator->free(pd->object.owner, memory, use);
    else
        free(memory);
}

/* What has arrived was sent to the domain as it was. */
static void count_handle(const struct ah *ah, int change)
{
    struct context *context = ah->object.context;

    if (!port_is_efa(&context->port))
        return;

    HOLD_LANE(&context->lane);
    lane_catch_up(held_lane);
    ah->domain->handles_to[ah->route.dest_lid] += change;
}

int ah_create(struct pd *pd, const struct path *path, struct ah **created)
{
    struct context *context = pd->object.context;
    struct route route;
    int error = refuse(-EINVAL, "ibv_create_ah", path_objection(&context->port, path, "ah_attr"));

    if (!error)
        error = routing_resolve(context, path, &route);
    if (error)
        return error;

    struct ah *ah = *created = object_create(context, OBJECT_AH, sizeof(*ah), nullptr);
    if (!ah)
        return -ENOMEM;
    ah->object.needs[0] = &pd->object;
    ah->domain = pd->domain;
    ah->route = route;
    error = object_publish(&ah->object);
    if (!error)
        count_handle(ah, 1);
    return error;
}

int ah_destroy(struct ah *ah)
{
    count_handle(ah, -1);
    return object_destroy(&ah->object);
}

uint16_t ah_number(const struct ah *ah)
{
    const uint32_t first_other = PORT_NUMBERS;

    if (ah->route.dest_lid)
        return ah->route.dest_lid;
    return first_other + gid_digest(&ah->route.destination) % (UNKNOWN_SENDER - first_other);
}
