/* What the programs at the two ends do, as the input says. All of it is legal, if not all wise. */
#pragma once

#include "ends.h"

/* One step: posts, polls, lets time pass, or changes a QP or a region. */
void program_step(void);
/* Lets all traffic arrive, and polls, for a bounded number of rounds. */
void program_settle(void);
