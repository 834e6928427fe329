/* Invalid calls. Each must fail with its documented error, and change nothing. */
#pragma once

#include "end.h"

/* Makes one of them, on a live end. */
void be_refused(struct end *end);
