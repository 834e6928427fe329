#include "device/mr.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mappings.h"

static int check(const struct mr_request *request)
{
    uintptr_t start = (uintptr_t)request->start;
    uint32_t access = request->access;

    if ((access & (ACCESS_REMOTE_WRITE | ACCESS_REMOTE_ATOMIC)) && !(access & ACCESS_LOCAL_WRITE))
        return -EINVAL;
    if ((start - request->iova) % (size_t)getpagesize() || start + request->length < start)
        return -EINVAL;
    return mappings_check(start, request->length, access & ACCESS_LOCAL_WRITE);
}

static int add(struct mr *mr)
{
    struct lane *lane = &mr->object.context->lane;
    HOLD_LANE(lane);
    int error = object_add(&mr->object);

    if (!error && (error = keys_add(&lane->transport.keys, &mr->region)))
        object_remove(&mr->object);
    return error;
}

int mr_register(struct pd *pd, const struct mr_request *request, struct mr **registered)
{
    int error = check(request);

    if (error)
        return error;

    struct mr *mr = *registered = object_create(pd->object.context, OBJECT_MR, sizeof(*mr), NULL);
    if (!mr)
        return -ENOMEM;
    mr->object.needs[0] = &pd->object;
    mr->region = (struct region){
        .access = request->access,
        .domain = pd,
        .iova = request->iova,
        .length = request->length,
        .host = request->start,
    };
    error = add(mr);
    if (error)
        free(mr);
    return error;
}

int mr_deregister(struct mr *mr)
{
    struct lane *lane = &mr->object.context->lane;

    lane_lock(lane);
    lane_catch_up(lane);
    int error = object_remove(&mr->object);
    if (!error)
        transport_remove_region(&lane->transport, &mr->region);
    lane_unlock(lane);
    if (!error)
        free(mr);
    return error;
}
