/* A send request, as its sender logs it for both ends' models. */
#pragma once

#include "harness/post.h"

/* What is wrong with it on purpose. The post succeeds all the same. */
enum flaw {
    SOUND,
    BAD_LKEY,
    BAD_OPCODE,
    OVER_THE_MTU,
    /* From here on, it is the responder that finds it. */
    BAD_RKEY,
    OUT_OF_RANGE,
    READ_ONLY_TARGET,
    MISALIGNED,
    TOO_LONG,
    BAD_QKEY,
    FLAWS,
};

struct request {
    enum ibv_wr_opcode opcode;
    enum flaw flaw;
    unsigned flags;
    uint32_t length;
    uint32_t source;   /* where its data is in the library */
    uint32_t lead;     /* where it starts in its slots */
    bool from_library; /* and not from a copy in the outbox */
    bool read_back;    /* a write that the next request reads */
    bool reads_back;
    bool doomed;       /* by something that had happened before it was posted */
    bool may_meet_rnr; /* too often */
    /* The word that atomics work on. */
    uint64_t word_before;
    uint64_t word_after;
};

extern const char *const flaw_names[FLAWS];

const char *opcode_name(enum ibv_wr_opcode opcode);
/* What the flaw makes of the request's completion. */
enum ibv_wc_status flaw_status(enum flaw flaw, enum ibv_qp_type type);

bool is_write(const struct request *request);
bool is_fetch(const struct request *request);
/* It consumes a receive. */
bool is_message(const struct request *request);
bool uses_outbox(const struct request *request);
bool uses_target(const struct request *request);
