/* What `softhca fault` and a lane exchange, in the page of link/local/orders.h. */
#pragma once

#include "link/tap/faults.h"

struct fault_order {
    struct faults changes;
    uint64_t seed;
    uint8_t insists_on_seed; /* otherwise it is only for those that have none */

    enum {
        ORDER_UNREAD,
        ORDER_OBEYED,
        ORDER_NOT_OURS,
        ORDER_FAILED
    } outcome;
    uint32_t device_index;
    struct faults result; /* its times are from now */
    uint64_t losses;
};
