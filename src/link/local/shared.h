/* The memory that two lanes share. Each field has one writer, except in the board.
 *
 * The other side may be dead, stopped or wrong at any moment, so nothing here is waited for,
 * and whatever is read is checked on a private copy. */
#pragma once

#include <stdatomic.h>

#include "base/copy.h"
#include "link/finding.h"
#include "link/packet.h"

/* Change it with anything in this file, in link/packet.h, in the hello or in an order. */
#define PROTOCOL_VERSION 9

#define RING_SLOTS 512U
#define RING_BULK_BYTES (512U * 1024)
#define RING_MAX_PAYLOAD (32U * 1024)
#define RING_GRANTS 64
#define LONG_PAYLOAD (LONGEST_VECTOR_COPY + 1)

/* Processors fetch lines in pairs. */
#define APART alignas(2 * CACHE_LINE)

static_assert(ATOMIC_INT_LOCK_FREE == 2 && ATOMIC_LLONG_LOCK_FREE == 2,
              "atomics must work between processes");

/* The sender has a thread that may sleep until it hears that this packet was consumed. */
#define PACKET_WAKE_SENDER PACKET_LINK_FLAG

/* In a stamp: the slot's index plus one, and two hints. */
#define STAMP_COUNT 0x3fffU
#define STAMP_BY_LINES 0x4000U  /* a long payload is best copied so */
#define STAMP_STREAMING 0x8000U /* many earlier packets seem to be unconsumed */

/* One packet. A small payload starts at `head`, and runs on over an absent target. */
union slot {
    struct {
        uint8_t head[CACHE_LINE - sizeof(struct packet)];
        struct packet packet;
    };
    struct {
        uint8_t bytes[CACHE_LINE - sizeof(uint32_t)];
        /* Over `packet.link_word`, and written last. The high half is how many the sender has
         * consumed from the opposite ring. */
        atomic_uint stamp;
    };
};

static_assert(offsetof(union slot, stamp) == offsetof(union slot, packet.link_word), "overlaid");

static inline bool payload_is_inline(uint32_t flags, uint32_t length)
{
    return length <= (flags & PACKET_TARGETED ? offsetof(union slot, packet.target)
                                              : offsetof(union slot, packet.op));
}

/* Both sides place larger payloads by this rule, so no offset is ever read from the ring.
 * Returns where the payload starts, given where the previous one ended. */
static inline uint32_t bulk_start(uint32_t previous_end, uint32_t length)
{
    uint32_t start = align_up(previous_end, CACHE_LINE);

    return start % RING_BULK_BYTES + length <= RING_BULK_BYTES ? start
                                                               : align_up(start, RING_BULK_BYTES);
}

/* A verdict other than VERDICT_DONE. */
struct objection {
    uint32_t index;
    struct verdict verdict;
    struct finding finding;
};

/* A struct link_grant under a sequence lock. */
struct shared_grant {
    atomic_uint version; /* odd while it changes */
    atomic_uint qpn;     /* 0 if it is free */
    atomic_uint source_qpn;
    atomic_uint key;
    atomic_uint longest_write;
    _Atomic uint64_t iova;
    _Atomic uint64_t length;
    _Atomic uint64_t host_address;
    _Atomic uint64_t arena_offset;
};

/* Packets in one direction. */
struct ring {
    /* By the receiver, often. A consumed packet was done unless there is an objection to it. */
    APART atomic_uint consumed;

    /* By the receiver, seldom. */
    APART atomic_uint objection_count;
    atomic_uint quiet; /* it is not looking here: if not 0, set this bit number less 1 in `hints` */
    APART struct shared_grant grants[RING_GRANTS];
    struct objection objections[RING_SLOTS];

    /* By the sender. */
    APART atomic_uint placing; /* odd while it is using a grant */
    APART union slot slots[RING_SLOTS];
    alignas(4096) uint8_t bulk[RING_BULK_BYTES];
};

enum doorbell {
    DOORBELL_WATCHED, /* some thread is polling the rings */
    DOORBELL_ASLEEP,  /* none is: signal the eventfd, and change this to DOORBELL_RUNG */
    DOORBELL_RUNG,
};

/* Above the state is a count of the owner's changes to it. */
#define DOORBELL_STATES 4

#define HINT_BITS 64

/* How any sender gets one lane's attention. */
struct board {
    atomic_uint doorbell;
    _Atomic uint64_t hints;
    _Atomic uint64_t mark; /* by the owner: see local_link_set_mark() */
};
