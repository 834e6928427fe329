/* The model of the memory that a peer writes. To audit a request is to check its slot and wipe it;
 * only then may the peer use that slot, or its place in the log, again. */
#pragma once

#include "end.h"

/* For a request that has surely been executed. */
void target_check_executed(struct end *end, uint32_t number);

/* Audits up to `limit`. The peer saw these succeed, before the CQ was last emptied. */
void target_audit_succeeded(struct end *end, uint32_t limit);
/* The same for requests that may have been executed wholly, in part or not at all. */
void target_audit_unknown(struct end *end, uint32_t limit);

/* A write's last byte lands last. This calls no verb that could make it land. */
void target_watch(struct end *end);

/* When the QP has halted: audits the rest, after which the whole target must be zeros. */
void target_audit_all(struct end *end);
