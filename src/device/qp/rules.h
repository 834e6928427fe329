/* The kinds of QP, their attributes, and which changes to them are legal. */
#pragma once

#include "base/explain.h"
#include "device/port.h"
#include "transport/queue_pair.h"

/* The values of these two are those of verbs. */
enum qp_type {
    QP_TYPE_RC = 2,
    QP_TYPE_UC = 3,
    QP_TYPE_UD = 4,
    QP_TYPE_RAW = 8,
    QP_TYPE_XRC_SEND = 9,
    QP_TYPE_XRC_RECV = 10,
    /* Ours alone. */
    QP_TYPE_WORK_QUEUE = 1 << 16,
    QP_TYPE_SPREADING,
    QP_TYPE_SRD,
};

enum qp_attribute {
    QP_STATE = 1 << 0,
    QP_ASSUMED_STATE = 1 << 1,
    QP_REPORT_DRAINED = 1 << 2,
    QP_ACCESS = 1 << 3,
    QP_PKEY_INDEX = 1 << 4,
    QP_PORT = 1 << 5,
    QP_QKEY = 1 << 6,
    QP_PATH = 1 << 7,
    QP_MTU = 1 << 8,
    QP_TIMEOUT = 1 << 9,
    QP_RETRIES = 1 << 10,
    QP_RNR_RETRIES = 1 << 11,
    QP_RECV_PSN = 1 << 12,
    QP_FETCHES_OUT = 1 << 13,
    QP_ALTERNATE_PATH = 1 << 14,
    QP_RNR_TIMER = 1 << 15,
    QP_SEND_PSN = 1 << 16,
    QP_FETCHES_IN = 1 << 17,
    QP_MIGRATION = 1 << 18,
    QP_DEST_QPN = 1 << 20,
};

struct alternate_path {
    struct path path;
    uint16_t pkey_index;
    uint8_t port;
    uint8_t timeout;
};

/* Each is as wide as in verbs, so that a value out of range stays so. */
struct qp_attributes {
    uint32_t state;
    uint32_t assumed_state;
    uint32_t access;
    uint32_t qkey;
    uint32_t mtu; /* 1 for 256 bytes, up to 5 for 4096 */
    uint32_t recv_psn;
    uint32_t send_psn;
    uint32_t migration;
    uint32_t dest_qpn;
    uint16_t pkey_index;
    uint8_t report_drained;
    uint8_t port;
    uint8_t timeout;
    uint8_t retries;
    uint8_t rnr_retries;
    uint8_t fetches_out;
    uint8_t rnr_timer;
    uint8_t fetches_in;
    uint8_t draining; /* only reported */
    struct path path;
    struct alternate_path alternate;
};

enum qp_part {
    PART_SEND_QUEUE = 1 << 0,
    PART_RECV_QUEUE = 1 << 1,
    PART_XRCD = 1 << 2, /* in place of a PD */
};

struct qp_kind {
    enum qp_type type;
    enum service_group group;
    uint32_t service;
    uint32_t marks; /* on its packets, beside the service */
    uint32_t parts;
    uint32_t attributes; /* those that it has */
    uint32_t permanent;  /* of those, the ones that not even a drained QP may change */
    uint32_t spared;     /* of those, the ones that it need never be given */
    uint32_t ignored;    /* those that it lacks, and lets pass */
};

/* NULL for a type that the device does not have. */
const struct qp_kind *qp_kind_of(const struct model *model, uint32_t type);

/* Why a QP in `state` may not take the attributes that `mask` selects from `wanted`. */
struct phrase qp_change_objection(const struct qp_kind *kind, enum qp_state state,
                                  const struct port *port, const struct qp_attributes *wanted,
                                  uint32_t mask);
void qp_merge_attributes(struct qp_attributes *attributes, const struct qp_attributes *wanted,
                         uint32_t mask);
