/* Loses, delays, reorders and slows what one lane sends.
 *
 * It takes the places of a link's and a wire's calls, so it costs nothing until it is there. The
 * caller serialises these calls with those of both. */
#pragma once

#include "base/timers.h"
#include "link/link.h"
#include "link/roce/wire.h"
#include "link/tap/faults.h"

struct saboteur_options {
    struct link *link;
    struct wire *wire; /* or NULL */
    struct timers *timers;
    bool has_srd;
};

/* It does no harm yet. NULL if there is no memory. */
struct saboteur *saboteur_open(const struct saboteur_options *options);
/* Drops what it holds. It sends nothing, so a forked child may call it. Harmless on NULL. */
void saboteur_close(struct saboteur *saboteur);

/* Starts the decisions afresh. */
void saboteur_reseed(struct saboteur *saboteur, uint64_t seed);
void saboteur_configure(struct saboteur *saboteur, const struct faults *faults);
/* All is lost that goes out, and that comes over the wire. */
void saboteur_set_down(struct saboteur *saboteur, bool down);
/* The lane is ending: nothing is delayed any more. */
void saboteur_hurry(struct saboteur *saboteur);

/* Packets that it holds, if only because their link is full. */
uint32_t saboteur_holding(const struct saboteur *saboteur);
uint64_t saboteur_losses(const struct saboteur *saboteur);
