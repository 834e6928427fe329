/* What a walker does to a QP or its memory while requests are under way. */
#pragma once

#include "walker.h"

/* Something from which the bond may not recover. */
void disrupt(struct walker *walker, struct end *end);
/* Resets the QP, or destroys it. */
void halt(struct walker *walker, struct end *end, bool keep_qp);

/* Changes an attribute, or pauses the send queue in SQD. */
void modify_at_random(struct end *end);
/* Returns to RTS from SQD, or from SQE. */
void resume_sending(struct end *end);
