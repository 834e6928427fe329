/* What each kind of send request means, as data. */
#pragma once

#include "link/packet.h"
#include "transport/completion_queue.h"

struct operation {
    uint8_t packet_op;
    uint8_t completion_op;
    uint8_t services;      /* of PACKET_RC, PACKET_UC and PACKET_UD, those that have it */
    bool fetches;          /* it completes by a response, which fills its buffers */
    uint16_t packet_flags; /* on all of its packets */
};

#define CONNECTED (PACKET_RC | PACKET_UC)
#define ANY_SERVICE (CONNECTED | PACKET_UD)

static const struct operation operations[WORK_OPS] = {
    [WORK_WRITE] = {PACKET_WRITE, COMPLETED_WRITE, CONNECTED, false, 0},
    [WORK_WRITE_IMMEDIATE] = {PACKET_WRITE, COMPLETED_WRITE, CONNECTED, false, PACKET_IMMEDIATE},
    [WORK_SEND] = {PACKET_SEND, COMPLETED_SEND, ANY_SERVICE, false, 0},
    [WORK_SEND_IMMEDIATE] = {PACKET_SEND, COMPLETED_SEND, ANY_SERVICE, false, PACKET_IMMEDIATE},
    [WORK_READ] = {PACKET_READ, COMPLETED_READ, PACKET_RC, true, 0},
    [WORK_COMPARE_SWAP] = {PACKET_COMPARE_SWAP, COMPLETED_COMPARE_SWAP, PACKET_RC, true, 0},
    [WORK_FETCH_ADD] = {PACKET_FETCH_ADD, COMPLETED_FETCH_ADD, PACKET_RC, true, 0},
};

static inline bool is_atomic(enum work_op op)
{
    return op == WORK_COMPARE_SWAP || op == WORK_FETCH_ADD;
}
