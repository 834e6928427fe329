/* The next disruption would hide a request that is stuck. So now and then all walkers stop posting
 * and disrupting, until every signaled request has completed. */
#pragma once

#include "walker.h"

/* Returns when this calm is over. */
void sit_out_calm(struct walker *walker, uint32_t calm);
