#include "device/objects/counter.h"

#include <stdlib.h>

int counter_create(struct context *context, struct tally tally, struct counter **created)
{
    if (tally.of_bytes && context_has_quirk(context, QUIRK_FEW_VERBS))
        return -EOPNOTSUPP;
    *created = object_create(context, OBJECT_COUNTER, sizeof(**created), nullptr);
    if (!*created)
        return -ENOMEM;
    if (!tally.done)
        tally.done = &(*created)->own[0];
    if (!tally.failed)
        tally.failed = &(*created)->own[1];
    (*created)->tally = tally;

    int error = object_publish(&(*created)->object);
    if (!error)
        *tally.done = *tally.failed = 0;
    return error;
}

/* Takes `*spare` if the QP has no counters yet. */
static int attach(struct counter *counter, struct qp *qp, uint32_t which, struct tallies **spare)
{
    struct queue_pair *transport = &qp->transport;
    HOLD_LANE(qp->lane);

    if (transport->state > QP_INIT)
        return -EINVAL;
    if (!transport->tallies) {
        transport->tallies = *spare;
        *spare = nullptr;
    }
    for (uint32_t i = 0; i < UNCOUNTED; i++)
        if ((which & 1U << i) && transport->tallies->of[i])
            return -EBUSY;
    for (uint32_t i = 0; i < UNCOUNTED; i++)
        if (which & 1U << i)
            transport->tallies->of[i] = &counter->tally;
    counter->object.users += __builtin_popcount(which);
    return 0;
}

int counter_attach(struct counter *counter, struct qp *qp, uint32_t which)
{
    if (!which || (which & ~COUNTED_OPERATIONS))
        return which ? -EOPNOTSUPP : -EINVAL;

    struct tallies *spare = calloc(1, sizeof(*spare));
    int error = spare ? attach(counter, qp, which, &spare) : -ENOMEM;
    free(spare);
    return error;
}

void counters_detach(struct qp *qp)
{
    const struct tallies *tallies = qp->transport.tallies;

    for (uint32_t i = 0; tallies && i < UNCOUNTED; i++)
        if (tallies->of[i])
            container_of(tallies->of[i], struct counter, tally)->object.users--;
}

uint64_t counter_read(struct counter *counter, const _Atomic uint64_t *value)
{
    HOLD_LANE(&counter->object.context->lane);

    lane_poll(held_lane);
    return *value;
}

void counter_change(struct counter *counter, _Atomic uint64_t *value, bool keep, uint64_t addend)
{
    HOLD_LANE(&counter->object.context->lane);

    *value = (keep ? *value : 0) + addend;
}
