/* Whole exchanges, with every check made. */
#pragma once

#include "post.h"

/* Both sides call these four. */

/* Carries out one send, write or read of work->length bytes, and checks the completions. On each
 * side `work` names that side's memory; a UD receive starts GRH_BYTES before work->offset. */
void deliver(struct endpoint *self, const struct work *work);
/* Also supplies the data, and checks it and the bytes around it. */
void transfer(struct endpoint *self, enum ibv_wr_opcode opcode, uint32_t length);
/* Tries both atomics on the peer's word at `remote_offset`, and checks what they return. The
 * word ends as it began. They overwrite the first bytes of the requester's buffer. */
void exercise_atomics(struct endpoint *self, size_t remote_offset);
/* The requester posts `work`, which must complete with `status`. Barriers surround it. */
void expect_outcome(struct endpoint *self, const struct work *work, enum ibv_wc_status status);

/* Whether this side's memory is read by the operation, and not written. */
bool is_source(enum ibv_wr_opcode opcode);

/* Passes a message between two endpoints of this thread, which may be the same one. */
void expect_traffic(struct endpoint *from, struct endpoint *to);
