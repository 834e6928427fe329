/* What a context tells `softhca stat` and `softhca top`, in the page of link/local/orders.h.
 *
 * It answers under the lane's lock, so one page tells of only a few hundred QPs, and the program
 * gets on between pages. */
#pragma once

#include "device/qp/dca.h"
#include "device/qp/rules.h"
#include "link/local/orders.h"

#define PROGRAM_NAME_SIZE 16

struct fill {
    uint32_t used;
    uint32_t size; /* 0 if there is no such queue */
};

enum census_flag {
    CENSUS_CONNECTED = 1 << 0, /* to `peer_number` */
    CENSUS_REMOTE = 1 << 1,    /* which is at `peer_address` */
    CENSUS_SHARED_RECEIVES = 1 << 2,
    CENSUS_DCA = 1 << 3,
    CENSUS_ATTACHED = 1 << 4,
    CENSUS_GRANTED = 1 << 5, /* its peer may place writes, and it does not count those */
    CENSUS_AWAITS_RECEIVE = 1 << 6,
    CENSUS_AWAITS_ROOM = 1 << 7,
};

struct qp_census {
    uint64_t identity;
    uint32_t number;
    uint32_t peer_number;
    uint32_t type;
    uint16_t state;
    uint16_t flags;
    struct gid peer_address;
    struct fill sends;    /* posted, and not yet polled for */
    struct fill receives; /* posted, and not yet used */
    struct fill send_completions;
    struct fill recv_completions;
    struct volume sent;
    struct volume received;
    struct troubles troubles;
};

struct context_census {
    char program[PROGRAM_NAME_SIZE];
    uint32_t device_index;
    uint32_t model_index;
    struct volume former_sent;
    struct volume former_received;
    struct troubles troubles;
    struct dca_limits pool_limits;
    struct dca_figures pool;
};

struct census {
    uint32_t cursor; /* the order: 0 to begin. The answer leaves the next one, or 0 at the end. */
    uint32_t count;
    uint64_t taken_at; /* 0 if there is no answer */
    struct context_census context;
    struct qp_census qps[];
};

#define CENSUS_QPS ((ORDER_SIZE - sizeof(struct census)) / sizeof(struct qp_census))

struct context;

/* With the lane's lock, once it has its link. */
void census_start(struct context *context);
