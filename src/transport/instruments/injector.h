/* The faults that need to know QPs: RNR, a QP's error, and what a port that is down receives. */
#pragma once

#include "link/tap/faults.h"
#include "transport/transport.h"

/* Takes the place of the sink's `receive`, and does no harm yet. Harmless if it is there. */
int injector_open(struct transport *transport);
/* Harmless if it is not. */
void injector_close(struct transport *transport);

/* Starts the decisions afresh. */
void injector_reseed(struct transport *transport, uint64_t seed);
/* Another limit starts the counts of operations afresh. */
void injector_configure(struct transport *transport, const struct faults *faults);
void injector_set_down(struct transport *transport, bool down);

/* These two are for the transport's own use. The first may give a request the failure
 * STATUS_FLUSHED, and the second is for when its turn has come. */
void injector_note_posted(struct queue_pair *qp);
void injector_fail(struct queue_pair *qp);
