/* Completion counters. */
#pragma once

#include "device/qp/qp.h"

#define COUNTED_OPERATIONS ((1U << UNCOUNTED) - 1)

struct counter {
    struct object object;
    struct tally tally;
    _Atomic uint64_t own[2];
};

/* A value that `tally` gives no place for gets one of ours. object_destroy() undoes it. */
int counter_create(struct context *context, struct tally tally, struct counter **created);
/* `which` has a bit for each enum counted. */
int counter_attach(struct counter *counter, struct qp *qp, uint32_t which);
/* Needs the lock. */
void counters_detach(struct qp *qp);

/* `value` is one of the tally's. A program may read in place of polling a CQ. */
uint64_t counter_read(struct counter *counter, const _Atomic uint64_t *value);
void counter_change(struct counter *counter, _Atomic uint64_t *value, bool keep, uint64_t addend);
