/* The checks, as they know each other. Not for use outside this folder. */
#pragma once

#include "abi/check/ledger.h"

struct digest {
    uint32_t checksum; /* of all but the last byte */
    uint8_t last_byte;
};

/* What is remembered of a send request until it is done. */
struct shadow {
    struct site *site;
    /* For delay.c. */
    uint64_t posted_at;
    pthread_t poster;
    pid_t poster_id;
    clockid_t poster_clock;
    uint32_t polls;
    /* For contents.c. */
    struct digest digest;
    uint64_t stores; /* how many the device had made */
    bool summed;
    bool read;
};

/* delay.c holds send requests back. Those marked need the lane's lock, and the rest take it. */
int delay_adopt(struct ibv_qp *qp);
void delay_forget(struct record *qp);
void delay_note_posts(struct ibv_qp *qp, struct site *site);
void delay_note_poll(struct ibv_context *context);
void delay_end_all(struct ibv_context *context);
/* Safe in a signal handler. */
void delay_await_all(void);
void delay_start_afresh(void);
bool delay_admits(const struct queue_pair *qp, uint32_t index);           /* locked */
struct shadow *delay_shadow(const struct queue_pair *qp, uint32_t index); /* locked */

/* contents.c notices changes to send buffers. All need the lane's lock. */
void contents_note(const struct queue_pair *qp, const struct send_request *request,
                   struct shadow *shadow);
void contents_compare(const struct queue_pair *qp, const struct send_request *request,
                      struct shadow *shadow);
void contents_before_read(const struct queue_pair *qp, const struct send_request *request,
                          uint32_t offset, uint32_t length);
void contents_begin_store(void);
void contents_end_store(const struct span *span);

/* regions.c notices memory that has gone. */
void regions_forget(struct record *mr);
void regions_start_afresh(void);
bool regions_still_map(const struct span *span);
/* `posted` is NULL unless a send request is known to be why. */
void regions_report(const struct transport *transport, const struct span *span, bool storing,
                    struct site *posted);

/* keys.c notices the keys of regions that have been deregistered. Both need the lane's lock. */
void keys_check_send(const struct queue_pair *qp, const struct send_request *request,
                     struct site *site);
void keys_check_list(const struct context *context, const struct ibv_sge *sges, int count,
                     struct site *site);

/* capacity.c compares a CQ's size with the completions that are due to it. */
void capacity_adopt(struct qp *qp);
void capacity_note_polled(struct ibv_cq *cq, uint32_t successes);
void capacity_note_overrun(struct ibv_cq *cq);
/* These two need the lane's lock. `cq` may be NULL. */
void capacity_add(struct cq *cq, uint32_t completions, struct site *posted);
/* NULL unless all of its receives complete on one CQ. */
struct cq *capacity_cq_of(const struct srq *srq);

/* wrappers.c */
void wrap_batches(struct ibv_qp_ex *qp);
/* Those of a buried view that would reach its object. */
void disable_operations(enum object_kind kind, void *view);

/* leaks.c */
void leaks_start(void);
void leaks_report(void);
