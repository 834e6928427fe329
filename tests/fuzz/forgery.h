/* Packets that no requester made. Each field is the one that the receiver expects, unless the input
 * gives it an error. */
#pragma once

#include "ends.h"

/* For the peer's QP. It is at most `longest` bytes long. */
struct packet take_packet(const struct end *from, enum pairing pairing, uint32_t longest);
