/* Taking completions and events, and handing them to the models. */
#pragma once

#include "walker.h"

/* One call. Returns whether it found anything. */
bool poll_some(struct walker *walker);
void poll_all(struct walker *walker);

/* Arms the CQ, and then empties it. */
void arm(struct walker *walker);
/* Both take the event, and return whether it came. One sleeps in ppoll, and one in the verb. */
bool await_event(struct walker *walker, uint32_t microseconds);
bool block_for_event(struct walker *walker, uint32_t microseconds);

void take_async_events(struct ibv_context *context);
