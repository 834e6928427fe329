/* What each kind of send request means, as data. */
#pragma once

#include "link/packet.h"
#include "transport/queues/completion_queue.h"
#include "transport/queues/counters.h"

enum shape {
    SHAPE_NONE,    /* there is no such operation */
    SHAPE_DATA,    /* its packets carry its buffers */
    SHAPE_FETCH,   /* it completes by a response, which fills its buffers */
    SHAPE_COMMAND, /* one packet that names a range, and carries nothing */
    SHAPE_LOCAL,   /* no packet */
};

struct operation {
    uint8_t shape;
    uint8_t packet_op;
    uint8_t completion_op;
    uint8_t counted_as;
    uint16_t services;     /* those that have it */
    uint16_t packet_flags; /* on all of its packets */
};

#define CONNECTED_SERVICES (PACKET_RC | PACKET_UC)
#define WRITING_SERVICES (CONNECTED_SERVICES | PACKET_SRD)

static const struct operation operations[WORK_OPS] = {
    [WORK_WRITE] = {SHAPE_DATA, PACKET_WRITE, COMPLETED_WRITE, COUNT_WRITES, WRITING_SERVICES},
    [WORK_WRITE_IMMEDIATE] = {SHAPE_DATA, PACKET_WRITE, COMPLETED_WRITE, COUNT_WRITES,
                              WRITING_SERVICES, PACKET_IMMEDIATE},
    [WORK_SEND] = {SHAPE_DATA, PACKET_SEND, COMPLETED_SEND, COUNT_SENDS,
                   WRITING_SERVICES | PACKET_UD | PACKET_RAW},
    [WORK_SEND_IMMEDIATE] = {SHAPE_DATA, PACKET_SEND, COMPLETED_SEND, COUNT_SENDS,
                             WRITING_SERVICES | PACKET_UD, PACKET_IMMEDIATE},
    [WORK_READ] = {SHAPE_FETCH, PACKET_READ, COMPLETED_READ, COUNT_READS, PACKET_RC | PACKET_SRD},
    [WORK_COMPARE_SWAP] = {SHAPE_FETCH, PACKET_COMPARE_SWAP, COMPLETED_COMPARE_SWAP, UNCOUNTED,
                           PACKET_RC},
    [WORK_FETCH_ADD] = {SHAPE_FETCH, PACKET_FETCH_ADD, COMPLETED_FETCH_ADD, UNCOUNTED, PACKET_RC},
    [WORK_INVALIDATE] = {SHAPE_LOCAL, 0, COMPLETED_INVALIDATE, UNCOUNTED, CONNECTED_SERVICES},
    [WORK_BIND] = {SHAPE_LOCAL, 0, COMPLETED_BIND, UNCOUNTED, CONNECTED_SERVICES},
    [WORK_SEND_INVALIDATE] = {SHAPE_DATA, PACKET_SEND, COMPLETED_SEND, COUNT_SENDS,
                              CONNECTED_SERVICES, PACKET_INVALIDATE},
    [WORK_FLUSH] = {SHAPE_COMMAND, PACKET_FLUSH, COMPLETED_FLUSH, UNCOUNTED, PACKET_RC},
    [WORK_ATOMIC_WRITE] = {SHAPE_DATA, PACKET_ATOMIC_WRITE, COMPLETED_ATOMIC_WRITE, UNCOUNTED,
                           PACKET_RC},
};

static inline bool is_atomic(enum work_op op)
{
    return op == WORK_COMPARE_SWAP || op == WORK_FETCH_ADD;
}

static inline bool is_fetch(enum work_op op)
{
    return op == WORK_READ || is_atomic(op);
}
