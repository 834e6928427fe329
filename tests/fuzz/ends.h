/* Two contexts that talk to each other, with all that a packet can name. */
#pragma once

#include "device/objects/ah.h"
#include "device/objects/mr.h"
#include "device/objects/steering.h"

#define REGION_BYTES (72U * 1024)
#define SMALL_REGION_BYTES 5000U
#define QKEY 0x1234
#define DEPTH 16

enum region_use {
    PLAIN,
    ON_DEMAND,
    IN_ARENA,
    WINDOW,
    NOWHERE,   /* the null region */
    READ_ONLY, /* these two must never change */
    OF_OTHER_DOMAIN,
    REGIONS,
};

enum pairing {
    RC,
    RC_SHARING_RECEIVES,
    RC_MATCHING_TAGS,
    XRC, /* from the first end to the second */
    UC,
    UD,
    RAW,
    SRD,
    SRD_UNSOLICITED,
    PAIRINGS,
};

struct end {
    struct end *peer;
    struct device device;
    struct context *context;
    struct lane *lane;
    struct pd *pd;
    struct cq *cq;
    struct path path; /* to the peer */
    struct ah *ah;
    struct ah *group;            /* NULL if the device has no multicast */
    struct mr *regions[REGIONS]; /* NULL for one that the device lacks, or that is gone */
    struct qp *qps[PAIRINGS];    /* made when they are first chosen */
    struct srq *srqs[PAIRINGS];
};

extern struct end ends[2];

/* The input chooses the model. Ends on one host use rings, even with a network. */
void ends_open(bool on_one_host, bool with_network);
/* Checks that no memory has changed but what was registered for writing, and that no descriptor
 * has leaked. */
void ends_close(void);

struct end *take_end(void);
/* One that both ends now have. */
enum pairing take_pairing(void);
void pairing_connect(enum pairing pairing);
/* One that the end has. */
const struct region *take_region(const struct end *end);
void end_lose_region(struct end *end, enum region_use use);

/* What leads to the QP of the other end. */
struct route route_from(const struct end *end, bool to_group);
