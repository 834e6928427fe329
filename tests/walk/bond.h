/* A bond is what two connected QPs tell each other, by way of the ledger and not of the device.
 * Each side writes only its own half, and never waits for the other, which may die at any time. */
#pragma once

#include "history.h"
#include "request.h"

#define LOG_ENTRIES 256

struct terms {
    enum ibv_qp_type type;
    enum ibv_mtu mtu;
    uint32_t longest;  /* request, in bytes */
    uint32_t depth;    /* of the queues */
    uint32_t requests; /* at most, before an end disrupts it */
};

/* What a side does that excuses a failure. */
enum trouble {
    HALTS = 1 << 0, /* its QP goes to ERR, is reset or is destroyed */
    WITHDRAWS_OUTBOX = 1 << 1,
    WITHDRAWS_INBOX = 1 << 2,
    WITHDRAWS_TARGET = 1 << 3,
    RISKS_ITS_QP = 1 << 4, /* by a request that may fail */
    RISKS_BOTH_QPS = 1 << 5,
};

enum stage {
    ABSENT,
    ADDRESSED, /* the members up to `stage` are set */
    READY,     /* its QP has reached RTS */
};

struct side {
    uint32_t life;
    struct address address; /* with the target as its buffer */
    uint64_t library;
    uint32_t library_rkey;
    uint32_t longest_receive;
    bool uses_srq;
    _Atomic enum stage stage;

    /* A trouble is `begun` before the call that causes it, and `done` after. */
    _Atomic unsigned begun;
    _Atomic unsigned done;

    /* Requests are numbered from 0, and logged before they are posted. */
    _Atomic uint32_t posted;
    _Atomic uint32_t succeeded; /* RC: so many have completed without an error */
    _Atomic uint32_t audited;   /* so many of the other side's are checked and forgotten */
    _Atomic uint32_t receives;  /* posted to the QP's own queue */
};

struct bond {
    uint32_t serial;
    struct terms terms;
    struct side sides[2];
    struct request logs[2][LOG_ENTRIES];
    struct history history;
};

/* The one who makes a bond is side 0, and offers it when it has filled that in. */
struct bond *bond_make(const struct terms *terms);
void bond_offer(struct bond *bond);
/* Becomes side 1 of a bond that is on offer. NULL if none is. */
struct bond *bond_accept(void);
/* A bond is used again when both sides have left it or died. */
void bond_leave(struct bond *bond, unsigned side);

void bond_print(const struct bond *bond);
