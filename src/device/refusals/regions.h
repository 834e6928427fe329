/* Which memory may be registered, and how. */
#pragma once

#include "device/objects/mr.h"

/* Returns 0, or explains the fault and returns a negative errno. Needs no lock. */
int region_check(const struct context *context, const struct mr_request *request, const char *verb);
