/* What may have gone wrong with a bond, and what surely has. A failure needs the first as its
 * excuse, and the second rules out a success. */
#pragma once

#include "end.h"

/* The QP may have entered ERR for a reason that no earlier completion has to show. */
bool may_have_broken(const struct end *end);
bool peer_may_be_deaf(const struct end *end);
bool peer_is_deaf(const struct end *end);

/* For a request that is about to be posted. */
bool is_doomed(const struct end *end, const struct request *request);
bool may_complete_with(const struct end *end, const struct request *request,
                       enum ibv_wc_status status);

/* A bit for each type of asynchronous event that the QP may have had. */
uint32_t excused_events(const struct end *end);
