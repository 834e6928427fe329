/* The seam between RoCE and whatever carries its UDP datagrams: a socket, or a simulation. */
#pragma once

#include "link/address.h"

#define ROCE_PORT 4791
/* The kernel's limits on one call. */
#define TRAIN_BYTES 65507U
#define TRAIN_DATAGRAMS 64U
#define WIRE_TRAINS 8
/* A received train has this much room before it. */
#define WIRE_HEADROOM 64
/* Places for trains that are lent to the wire. */
#define LOAN_SLOTS 32
#define SLOT_BYTES 65536

/* Datagrams that travel together, all `step` bytes long but the last. Over IPv4 their
 * identification fields count from 0. */
struct train {
    struct route route;
    uint8_t *bytes;
    uint32_t length;
    uint32_t step;
    bool lent; /* it starts a slot, and stays as it is until it has arrived */
};

struct wire {
    /* Returns how many have left or been lost. There is no room for the rest yet. */
    uint32_t (*send)(struct wire *wire, const struct train *trains, uint32_t count);
    /* Returns how many. The caller may write over them until its next call. */
    uint32_t (*receive)(struct wire *wire, struct train trains[WIRE_TRAINS]);
    /* What has just been received was for another lane. */
    void (*note_stray)(struct wire *wire);
    uint64_t (*now)(struct wire *wire);
    uint32_t longest_train; /* in datagrams */
    /* Returns all the slots, in fresh memory, or NULL. The earlier ones are gone. */
    uint8_t *(*renew_slots)(struct wire *wire);
    /* As in struct link. */
    struct saboteur *saboteur;
    struct recorder *recorder;
};
