/* Random bonds and requests. */
#pragma once

#include "end.h"

/* An SRQ's receives have this many bytes: more than one packet of the link. */
#define SRQ_LONGEST (40 * KIB)

struct terms choose_terms(void);

/* The end's next request. */
struct request choose_request(const struct end *end);
struct request choose_flawed_request(const struct end *end);
/* Its next request has to read what the last one wrote. */
bool owes_read_back(const struct end *end);
