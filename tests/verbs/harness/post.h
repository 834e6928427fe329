/* Posting work, described by designated initializers:
 *     post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = 8); */
#pragma once

#include "check.h"
#include "endpoint.h"

#define MAX_SGES 30

struct work {
    uint64_t id;
    /* Local memory: a piece of the endpoint's buffer, unless `sges` is set. */
    size_t offset;
    uint32_t length;
    struct ibv_sge *sges;
    int sge_count;
    /* The rest is for sends. They go to endpoint.remote. */
    enum ibv_wr_opcode opcode;
    unsigned flags;
    bool unsignaled;
    size_t remote_offset;
    uint32_t immediate;
    uint64_t compare_add;
    uint64_t swap;
    uint32_t key; /* to invalidate, or to give to `window` */
    struct ibv_mw *window;
    struct ibv_mw_bind_info binding;
};

#define WORK(...) (&(const struct work){__VA_ARGS__})
#define post_send(self, ...) assert_ok(try_send(self, WORK(__VA_ARGS__)))
#define post_recv(self, ...) assert_ok(try_recv(self, WORK(__VA_ARGS__)))

int try_send(struct endpoint *self, const struct work *work);
/* To the SRQ, if the endpoint has one. */
int try_recv(struct endpoint *self, const struct work *work);

struct ibv_sge sge_in(const struct ibv_mr *mr, size_t offset, uint32_t length);

bool is_atomic(enum ibv_wr_opcode opcode);
bool is_send(enum ibv_wr_opcode opcode);
bool has_immediate(enum ibv_wr_opcode opcode);
