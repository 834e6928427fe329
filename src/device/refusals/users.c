#include "device/refusals/users.h"

#include "base/packages.h"
#include "device/objects/counter.h"
#include "device/objects/mr.h"
#include "device/objects/steering.h"
#include "device/qp/qp.h"
#include "device/refusals/refusal.h"

static bool counts_with(const struct qp *qp, const struct counter *counter)
{
    for (uint32_t i = 0; qp->transport.tallies && i < UNCOUNTED; i++)
        if (qp->transport.tallies->of[i] == &counter->tally)
            return true;
    return false;
}

static bool spreads_to(const struct indirection *table, const struct qp *wq)
{
    for (uint32_t i = 0; i < table->size; i++)
        if (table->queues[i] == &wq->transport)
            return true;
    return false;
}

static bool uses(const struct object *user, const struct object *object)
{
    const void *used = object;
    const void *candidate = user;

    for (size_t i = 0; i < MAX_DEPENDENCIES; i++)
        if (user->needs[i] == object)
            return true;
    switch (object->kind) {
    case OBJECT_MR:
        return user->kind == OBJECT_MW &&
               ((const struct mr *)user)->region.parent == &((const struct mr *)object)->region;
    case OBJECT_DM:
        return user->kind == OBJECT_MR && ((const struct mr *)user)->memory == used;
    case OBJECT_COUNTER:
        return user->kind == OBJECT_QP && counts_with(candidate, used);
    case OBJECT_WQ:
        return user->kind == OBJECT_INDIRECTION && spreads_to(candidate, used);
    default:
        return false;
    }
}

int refuse_busy(const struct object *object, const char *action)
{
    const struct object *firsts[OBJECT_KINDS] = {};
    uint32_t counts[OBJECT_KINDS] = {};
    struct phrase list = {""};

    if (program_is_packaged())
        return -EBUSY;
    for_each_object (user, &object->context->objects)
        if (uses(user, object) && !counts[user->kind]++)
            firsts[user->kind] = user;
    for (size_t kind = 0; kind < OBJECT_KINDS; kind++) {
        if (firsts[kind])
            list = phrase("%s%s%s", list.text, *list.text ? ", " : "",
                          name_of_object(firsts[kind]).text);
        if (counts[kind] > 1)
            list = phrase("%s and %u more", list.text, counts[kind] - 1);
    }
    explain("%s cannot be %s while in use by %s; %s", name_of_object(object).text, action,
            list.text,
            counts[OBJECT_ATTACHMENT] ? "call ibv_detach_mcast first" : "destroy that first");
    return -EBUSY;
}
