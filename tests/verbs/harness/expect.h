/* Waiting for what the device should do next. The watchdog ends a wait that is in vain. */
#pragma once

#include "endpoint.h"

struct ibv_wc next_completion(struct ibv_cq *cq);

/* The next entry of the endpoint's send or receive CQ must be its own, with this id and status. */
struct ibv_wc expect_send(struct endpoint *self, uint64_t id, enum ibv_wc_status status);
struct ibv_wc expect_recv(struct endpoint *self, uint64_t id, enum ibv_wc_status status);
void expect_empty(struct ibv_cq *cq);

/* The next asynchronous event must be of this type, and about `object`: a QP, CQ or SRQ. */
void expect_event(struct ibv_context *context, enum ibv_event_type type, const void *object);
void expect_no_event(struct ibv_context *context);

void expect_state(const struct endpoint *self, enum ibv_qp_state state);
/* The QP must be in ERR, and flush new work on both queues. */
void expect_broken(struct endpoint *self);

bool is_readable(int descriptor);
void make_nonblocking(int descriptor);
