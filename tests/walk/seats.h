/* The supervisor's hold on its processes. It signals only children that it has not yet reaped. */
#pragma once

#include "ledger.h"

void seats_fill(int ledger_descriptor);
/* Reaps those that have ended, checks how they did, and refills their seats until the walk is over.
 * Returns whether any process is left. */
bool seats_tend(void);

void seat_kill(struct seat *seat);
/* To be repeated until the seat is `stopped`, since an exec can swallow the signal. */
void seat_stop(struct seat *seat);
void seat_continue(struct seat *seat);
/* Makes the desk's thread print its stack, and end its process. */
void seat_abort(const struct seat *seat, const struct desk *desk);
