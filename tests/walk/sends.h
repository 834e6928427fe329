/* The model of a send queue: each request completes once, in order, with a status that has an
 * excuse, and with the right data. */
#pragma once

#include "end.h"

void sends_complete(struct end *end, const struct ibv_wc *wc);
