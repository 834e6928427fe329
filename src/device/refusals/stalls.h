/* Posts that found no room. A correct program may post until that happens, poll, and go on, so the
 * explanation waits to see what the program does next. All of these need the lane's lock. */
#pragma once

#include "base/timers.h"
#include "device/objects/object.h"
#include "transport/queues/work_queue.h"

/* How many queues a context watches at once. The lines about more would only be counted. */
#define STALLS 8

struct stall {
    struct object *object; /* a QP, WQ or SRQ; NULL if this is free */
    const struct work_queue *queue;
    const char *verb;
    bool lacks_pool; /* the queue has room, and the DCA pool has none */
    bool told;
    uint8_t strikes;   /* looks in a row that found the program at fault */
    uint32_t progress; /* changes when room is made or taken */
    unsigned polls;    /* their count, at the latest refusal */
    uint32_t refusals; /* since the latest poll */
    uint64_t refused_since;
    struct timer timer;
};

/* `staged` requests of the same batch came before the one that was refused. */
void stall_note(struct object *object, const char *verb, const struct work_queue *queue,
                bool lacks_pool, uint32_t staged);
/* The program has had its last chance: with one object, or with NULL all. */
void stalls_conclude(struct context *context, const struct object *object);
void stalls_forget(struct context *context);
