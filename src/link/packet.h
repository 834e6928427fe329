/* What the transport and a link exchange: packets, and the responder's verdicts on them. */
#pragma once

#include <stdint.h>

/* QP numbers and packet sequence numbers have 24 bits. */
#define QPN_MASK 0xffffffU
#define PSN_MASK 0xffffffU
#define MULTICAST_QPN QPN_MASK
#define MANAGEMENT_QPN 1
/* A lane claims QP numbers in blocks. One lane's numbers differ modulo its most. */
#define BLOCK_NUMBERS 1024U
#define LANE_BLOCKS 128U
#define LANE_NUMBERS (BLOCK_NUMBERS * LANE_BLOCKS)
/* A communication identifier is one of its maker's numbers, above this many further bits. */
#define COMM_ID_SHIFT 8
/* The most reads and atomics that a QP has in progress, in each direction. */
#define MAX_FETCHES 16

/* The transport compares these by order. Those before PACKET_FLUSH carry data to the responder,
 * those from PACKET_READ to PACKET_FETCH_ADD need a response, and no later one is a request. */
enum packet_op {
    PACKET_SEND,
    PACKET_WRITE,
    PACKET_ATOMIC_WRITE,
    PACKET_FLUSH,
    PACKET_UNSOLICITED_WRITE, /* these two are SRD's */
    PACKET_PROBE,
    PACKET_READ,
    PACKET_COMPARE_SWAP,
    PACKET_FETCH_ADD,
    PACKET_READ_RESPONSE,
    PACKET_ATOMIC_RESPONSE,
    PACKET_READ_REFUSAL, /* the key of an accepted read has since been withdrawn */
    PACKET_MANAGEMENT,   /* a datagram for QP 1; `dest_qpn` names only the link that serves it */
    PACKET_HANDED_OVER,  /* a route and a network datagram, which came to another lane's socket */
    PACKET_LOST,         /* in place of one of RC's that an injected fault has taken */
};

enum packet_flag {
    /* The service. Exactly one is set. */
    PACKET_RC = 1 << 0,
    PACKET_UC = 1 << 1,
    PACKET_UD = 1 << 2,
    PACKET_RAW = 1 << 3,
    PACKET_SRD = 1 << 4,

    PACKET_XRC = 1 << 5,       /* with PACKET_RC: the payload starts with a struct xrc_header */
    PACKET_MULTICAST = 1 << 6, /* `dest_qpn` names only a listener */
    PACKET_FIRST = 1 << 7,
    PACKET_LAST = 1 << 8,
    PACKET_IMMEDIATE = 1 << 9,
    PACKET_INVALIDATE = 1 << 10, /* `immediate` is a key */
    PACKET_SOLICITED = 1 << 11,
    PACKET_TARGETED = 1 << 12,      /* `target` is present */
    PACKET_WANTS_VERDICT = 1 << 13, /* the sender must learn what became of it */
    PACKET_WANTS_GRANT = 1 << 14,   /* the sender would rather have placed this write itself */
    PACKET_LINK_FLAG = 1 << 15,     /* the link's own */
    /* Only a hint to reserve(): that it was done may be reported after a later packet is received.
     */
    PACKET_UNHURRIED = 1 << 16,
    PACKET_IN_LONG_RUN = 1 << 17, /* another: LONG_RUN bytes or more of its message are to come */
};

struct packet_target {
    uint64_t address;
    uint32_t key;
    uint32_t length; /* of the whole message */
};

/* One packet stands for a run of MTU-sized wire packets, and uses a PSN for each. */
struct packet {
    struct packet_target target; /* without PACKET_TARGETED, the link may use these bytes */
    uint8_t op;
    union {
        uint8_t mtu_log2;
        uint8_t dest_port; /* SRD */
    };
    uint16_t flags;
    uint32_t dest_qpn;
    uint32_t source_qpn; /* SRD: see srd_source() */
    uint32_t psn;
    uint32_t length; /* of the payload */
    union {
        uint32_t path; /* RC and UC: a digest of the source and destination addresses */
        uint32_t qkey; /* UD and SRD */
    };
    uint32_t immediate;
    uint32_t link_word; /* the link's own */
};

/* SRD's QP numbers have 16 bits, and the sender's port goes above them. */
static inline uint32_t srd_source(uint32_t port, uint32_t qpn)
{
    return port << 16 | (uint16_t)qpn;
}

static inline uint32_t srd_source_port(const struct packet *packet)
{
    return packet->source_qpn >> 16;
}

static inline uint32_t srd_source_qpn(const struct packet *packet)
{
    return (uint16_t)packet->source_qpn;
}

/* In the `immediate` of a flush, beside the access flags that it needs. */
#define FLUSH_WHOLE_REGION 1U
#define FLUSH_ACCESS_SHIFT 8 /* to the first of the two */

struct xrc_header {
    uint32_t srq_number;
    uint32_t reserved;
};

/* The payload of an atomic request. */
struct atomic_operands {
    uint64_t compare_or_add;
    uint64_t swap;
};

enum verdict_kind {
    VERDICT_DONE,      /* `psn` is the last one executed */
    VERDICT_DUPLICATE, /* likewise */
    VERDICT_DROPPED,   /* a wire would carry no answer */
    /* For the rest, `psn` is the one refused or, for VERDICT_SEQUENCE, expected. */
    VERDICT_NOT_READY,
    VERDICT_SEQUENCE,
    VERDICT_INVALID,
    VERDICT_NO_ACCESS,
    VERDICT_FAILED,
};

struct verdict {
    uint16_t kind;
    uint16_t rnr_timer; /* with VERDICT_NOT_READY, in the specification's encoding */
    uint32_t psn;
};
