/* A walker is a thread that takes random steps with its own ends. */
#pragma once

#include "end.h"

struct walker {
    struct kit kit;
    struct end ends[ENDS];
    bool event_due; /* its CQ has been empty while armed, so a completion raises an event */
};

void walker_open(struct walker *walker, struct desk *desk, struct ibv_context *context);
void walker_step(struct walker *walker);
/* Leaves every bond. Its kit ends with its thread. */
void walker_close(struct walker *walker);

/* In a forked child: checks what it has inherited, and keeps only the kit. */
void walker_disinherit(struct walker *walker);
