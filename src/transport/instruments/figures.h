/* What each QP has done since it was last reset, for `softhca top`. */
#pragma once

#include <stdint.h>

/* One direction of a QP's data. A read or an atomic counts where its response goes. */
struct volume {
    uint64_t messages;
    uint64_t bytes;
};

enum trouble {
    TROUBLE_RETRY,
    TROUBLE_RNR_WAIT,
    TROUBLE_ERROR,
    TROUBLE_DROP,
    TROUBLES,
};

/* Most QPs have none, so they are kept in a sparse table. */
struct troubles {
    uint64_t of[TROUBLES];
};

/* A transport's. */
struct figures {
    struct traffic *port;   /* its counters, or NULL */
    struct troubles *by_qp; /* like the table of QPs; NULL until there is any */
    struct troubles troubles;
    struct volume former_sent; /* by QPs that have since been reset or destroyed */
    struct volume former_received;
};

struct queue_pair;
struct transport;

static inline void volume_add(struct volume *volume, uint64_t messages, uint64_t bytes)
{
    volume->messages += messages;
    volume->bytes += bytes;
}

/* It also counts for the transport and the port. `qp` may be NULL. */
void figures_note(struct transport *transport, struct queue_pair *qp, enum trouble trouble);
struct troubles figures_troubles(const struct queue_pair *qp);
void figures_clear(struct queue_pair *qp);
void figures_destroy_table(struct transport *transport);
