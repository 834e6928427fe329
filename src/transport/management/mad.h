/* The management datagrams of InfiniBand's connection manager (volume 1, chapter 12). */
#pragma once

#include "link/address.h"

#define MAD_SIZE 256
#define MAD_MOST_DATA 224

/* The values are the attribute identifiers. */
enum mad_kind {
    MAD_REQ = 0x10,
    MAD_MRA,
    MAD_REJ,
    MAD_REP,
    MAD_RTU,
    MAD_DREQ,
    MAD_DREP,
    MAD_SIDR_REQ,
    MAD_SIDR_REP,
};

/* Which message an MRA or a REJ is about. */
enum mad_subject {
    ABOUT_REQ,
    ABOUT_REP,
    ABOUT_OTHER,
};

enum mad_reason {
    SIDR_UNSUPPORTED = 1,
    SIDR_REJECTED = 2,
    SIDR_NO_QP = 3,
    SIDR_REDIRECT = 4,
    REJ_NO_RESOURCES = 3,
    REJ_TIMEOUT = 4,
    REJ_INVALID_ID = 6,
    REJ_INVALID_SERVICE = 8,
    REJ_INVALID_GID = 12,
    REJ_INVALID_MTU = 26,
    REJ_CONSUMER = 28,
    REJ_VENDOR_OPTION = 35,
};

enum mad_transport {
    MAD_RC,
    MAD_UC,
    MAD_XRC = 3, /* with `extended_transport` */
};

/* Any of them, in host byte order. "Local" is the sender. Times are 4.096 us times two to the
 * given power. Fields that a kind lacks are zero. */
struct mad {
    uint64_t kind;
    uint64_t transaction;
    uint64_t local_id;
    uint64_t remote_id;
    uint64_t service;
    uint64_t guid;
    uint64_t vendor_id;
    uint64_t vendor_options;
    uint64_t subject;
    uint64_t reason;
    uint64_t info_length; /* a REJ's additional information is the `guid` */

    uint64_t qpn;
    uint64_t qkey;
    uint64_t pkey;
    uint64_t psn; /* that the sender expects first */
    uint64_t transport;
    uint64_t extended_transport;
    uint64_t responder_resources;
    uint64_t initiator_depth;
    uint64_t flow_control;
    uint64_t retries;
    uint64_t rnr_retries; /* for the receiver to use */
    uint64_t srq;

    uint64_t remote_response_time;
    uint64_t local_response_time;
    uint64_t resends;

    struct gid local_gid;
    struct gid remote_gid;
    uint64_t local_lid;
    uint64_t remote_lid;
    uint64_t mtu;
    uint64_t flow_label;
    uint64_t rate;
    uint64_t traffic_class;
    uint64_t hop_limit;
    uint64_t service_level;
    uint64_t subnet_local;
    uint64_t ack_timeout;

    uint8_t data[MAD_MOST_DATA];
};

/* How much private data a kind carries. */
uint32_t mad_data_size(enum mad_kind kind);
void mad_encode(const struct mad *mad, uint8_t bytes[MAD_SIZE]);
/* False if it is none of these. */
bool mad_decode(struct mad *mad, const uint8_t bytes[MAD_SIZE]);

/* Between IP addresses, a request's private data starts with them (annex A11). */
#define MAD_IP_HEADER_SIZE 36

struct mad_ip_header {
    struct gid source;
    struct gid destination;
    uint16_t source_port;
};

void mad_write_ip_header(struct mad *mad, const struct mad_ip_header *header);
bool mad_read_ip_header(const struct mad *mad, struct mad_ip_header *header);

/* The status of the SIDR_REP that stands for a REJ. */
enum mad_reason mad_lookup_status(enum mad_reason reason);
/* Whether it is a REJ with that reason, or a SIDR_REP that stands for one. */
bool mad_refuses_for(const struct mad *mad, enum mad_reason reason);
