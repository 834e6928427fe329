#include "device/objects/ah.h"

#include <errno.h>

#include "device/refusals/paths.h"
#include "device/routing.h"
#include "link/port_numbers.h"

/* EFA serves a sender's RDMA only if the domain has a handle for it. What has already arrived is
 * executed first, since it was sent to the domain as it was. */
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
