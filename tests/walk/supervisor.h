/* The first process calls no verb. It disturbs the others, calls the calms, and finds hangs. */
#pragma once

#include "options.h"

/* Returns whether the walk passed. */
bool supervise(const struct options *options);
