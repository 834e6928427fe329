/* Queues of events behind a descriptor, for completion channels and asynchronous events alike. */
#pragma once

#include "device/lane/lane.h"
#include "device/objects/object.h"

/* The values are those of verbs. */
enum event_type {
    EVENT_CQ_ERROR = 0,
    EVENT_QP_FATAL = 1,
    EVENT_QP_INVALID_REQUEST = 2,
    EVENT_QP_ACCESS_VIOLATION = 3,
    EVENT_QP_ESTABLISHED = 4,
    EVENT_QP_DRAINED = 5,
    EVENT_PORT_ACTIVE = 9,
    EVENT_PORT_ERROR = 10,
    EVENT_SRQ_LIMIT = 15,
    EVENT_QP_LAST_RECEIVE = 16,
    EVENT_WQ_FATAL = 19,
    EVENT_COMPLETION = -1, /* on a channel */
};

/* Part of the object that it is about, so that raising it needs no memory. */
struct event {
    struct list node;
    struct object *object;
    enum event_type type;
    uint32_t pending;
};

struct taken_event {
    struct event *event;
    void *owner; /* of its object, at that moment */
    enum event_type type;
};

struct event_queue {
    int fd; /* a semaphore that counts the pending events; the program may make it non-blocking */
    struct list events;
    uint32_t void_counts; /* of withdrawn events, which a reader had already taken from `fd` */
};

int event_queue_open(struct event_queue *queue);
/* In a forked child: empties it, and gives it a semaphore of its own under the same number. */
void event_queue_renew(struct event_queue *queue);
/* Without the lock. Blocks, and fails, as a read of the descriptor does. */
int event_queue_take(struct event_queue *queue, struct lane *lane, struct taken_event *taken);
/* The same, after doing the lane's work for a moment. That spares waking the lane's thread, which
 * would then have to wake the caller. */
int event_queue_work_for(struct event_queue *queue, struct lane *lane, struct taken_event *taken);

void event_init(struct event *event, struct object *object, enum event_type type);
/* These two need the lane's lock. */
void event_raise(struct event_queue *queue, struct event *event);
void event_withdraw(struct event_queue *queue, struct event *event);

/* These two go without it. */
void events_acknowledge(struct object *object, uint32_t count);
/* If that takes long, it explains that `verb` waits, and that the program must call `remedy`. An
 * object that has no handle is an identifier of the connection manager. */
void events_await_acknowledgement(struct object *object, const char *verb, const char *remedy);
