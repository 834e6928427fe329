/* Stands in for link/udp. What a lane sends stays on the way until the input lets it arrive. */
#pragma once

#include "link/roce/headers.h"
#include "link/roce/wire.h"

/* Puts a datagram on the way, with the right ICRC. */
void wire_forge(const struct route *route, const struct headers *headers, const uint8_t *data);
/* Damages, cuts, loses, repeats or delays one train that is on the way, or jams the senders. */
void wire_meddle(void);
/* Lets the oldest arrive, for the next look of their receivers. Returns whether there were any. */
bool wire_release(uint32_t count);
void wire_clear(void);
