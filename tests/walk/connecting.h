/* An end's way through its phases. */
#pragma once

#include "end.h"

/* From VACANT: accepts a bond, or makes one. */
void end_open(struct end *end);
/* From MEETING, if the peer is there. Returns whether it was. */
bool end_connect(struct end *end);
/* From MEETING or LIVE: resets the QP, or destroys it. If its SRQ is in doubt, a live QP must
 * first have been put in ERR and drained. */
void end_halt(struct end *end, bool keep_qp);
/* From HALTED. */
void end_close(struct end *end);

/* From any phase: destroys all that it has, and leaves the ledger alone. */
void end_discard(struct end *end);

/* For a QP that touches its memory no more. */
void end_seal(struct end *end);
