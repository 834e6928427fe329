/* A lane's socket, and the parts that tend it as they know each other. */
#pragma once

#include "base/compiler.h"
#include "link/packet.h"
#include "link/udp/udp.h"

#define RECEIVE_BYTES 65536

struct steering {
    int roll; /* a file; holding a lock on it is membership */
    uint32_t index;
    bool knows_index;
    uint64_t called_at;
    uint32_t block_count;
    uint16_t blocks[LANE_BLOCKS];
};

struct detour {
    int fd; /* negative unless a spare socket is sending */
    uint16_t port;
    uint64_t full_since; /* 0 if the latest train found room */
};

struct splicer {
    uint8_t *slots;
    int pipe[2]; /* negative until it is needed; empty between trains */
    uint32_t trains_to_skip;
};

/* Room for all that we say or hear about a train. */
union control {
    size_t alignment;
    uint8_t bytes[CMSG_SPACE(sizeof(struct in6_pktinfo)) + 4 * CMSG_SPACE(sizeof(int))];
};

struct udp {
    struct wire wire;
    struct udp_options options;
    int fd;
    bool errors_reported[UINT8_MAX + 1]; /* by errno */
    bool flowing;                        /* the latest look found something */
    struct steering steering;
    struct detour detour;
    struct splicer splicer;

    struct mmsghdr messages[WIRE_TRAINS];
    struct iovec vectors[WIRE_TRAINS];
    union socket_address senders[WIRE_TRAINS];
    union control controls[WIRE_TRAINS];
    uint8_t buffers[WIRE_TRAINS][WIRE_HEADROOM + RECEIVE_BYTES];
};

static inline struct udp *udp_of(const struct wire *wire)
{
    return container_of(wire, struct udp, wire);
}

/* A socket only to send from, on a port of the kernel's choice; or a negative errno. */
int udp_open_spare(const struct udp_options *options, uint16_t *port);

/* detour.c gets past datagrams that are stuck in the socket. */
void detour_note_full(struct udp *udp);
/* While there is a spare socket. Closes it if not. */
bool detour_is_needed(struct udp *udp);
/* Rewrites the ICRCs, which cover the source port. */
void detour_stamp(const struct train *train, uint16_t port);
void detour_close(struct detour *detour);

/* splicer.c sends a lent train without a copy. */
uint8_t *splicer_renew_slots(struct wire *wire);
bool splicer_suits(const struct train *train);
/* If it returns false, the caller sends the same message next. */
bool splicer_send(struct splicer *splicer, int fd, const struct msghdr *message);
void splicer_close(struct splicer *splicer);

/* trains.c moves trains through the socket. */
void trains_prepare(struct udp *udp);
uint32_t trains_send(struct wire *wire, const struct train *trains, uint32_t count);
uint32_t trains_receive(struct wire *wire, struct train trains[WIRE_TRAINS]);

/* steering.c has each datagram go to the socket of the lane that it is for. */
/* Returns a descriptor or a negative errno. */
int steering_open_roll(const struct udp_options *options);
/* Makes us a member, until the descriptor is closed. */
int steering_enrol(int roll);
bool steering_has_others(int roll);
/* Has all members find their places anew. */
void steering_call_roll(struct udp *udp);
void steering_note_stray(struct wire *wire);
/* Returns whether the train was part of a roll call. */
bool steering_hear(struct udp *udp, const struct train *train);
