/* Ending a context's traffic while its objects remain, and can still be destroyed. */
#pragma once

#include "device/context.h"

/* With the lane locked. */
void context_retire_queues(struct context *context);
/* In a forked child. Nothing that it does may reach its parent's peers, descriptors or shared
 * memory. */
void context_disinherit(struct context *context);
