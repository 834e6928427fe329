/* Explains the transport's incidents. These need the lane's lock. */
#pragma once

#include "base/timers.h"
#include "transport/instruments/incidents.h"

/* A QP that has run out of receives, and may well get more. All zeros until there is one. */
struct starvation {
    struct timer timer;
    uint64_t identity;
    uint32_t number;
    uint32_t claimed; /* of its receive queue, at the time */
    uint32_t dropped;
};

void diagnosis_on_incident(const struct incident *incident);
