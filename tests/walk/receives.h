/* The model of what a QP receives: its peer's messages, once each and in order. On RC none is
 * missing, and on UC and UD any may be. */
#pragma once

#include "end.h"

void receives_complete(struct end *end, const struct ibv_wc *wc);

/* The number of the first message that the peer has logged and we have not had; or, if there is
 * none, of the next request that it will log. */
uint32_t receives_next_message(const struct end *end);
