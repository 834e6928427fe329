/* Keys, bounds and rights: the status at each end, the event, and memory left untouched. */
#include "harness/harness.h"

#define REGION (3 * (size_t)MTU)

enum flaw {
    WRONG_KEY,
    BYTE_SWAPPED_KEY,
    OTHER_KIND_OF_KEY,
    DEREGISTERED,
    OTHER_PD,
    STARTS_TOO_EARLY,
    ENDS_TOO_LATE,
    WRAPS_AROUND,
    LACKS_THE_RIGHT,
};

struct violation {
    const char *name;
    enum ibv_wr_opcode opcode;
    enum flaw flaw;
};

// clang-format off
#define VIOLATION(opcode, flaw) {#opcode ", " #flaw, IBV_WR_##opcode, flaw}
#define KEY_AND_BOUNDS(opcode) \
    VIOLATION(opcode, WRONG_KEY), VIOLATION(opcode, OTHER_KIND_OF_KEY), \
    VIOLATION(opcode, DEREGISTERED), VIOLATION(opcode, OTHER_PD), \
    VIOLATION(opcode, STARTS_TOO_EARLY), VIOLATION(opcode, ENDS_TOO_LATE), \
    VIOLATION(opcode, WRAPS_AROUND)
// clang-format on

static const struct violation remote_violations[] = {
    KEY_AND_BOUNDS(RDMA_WRITE),
    KEY_AND_BOUNDS(RDMA_READ),
    KEY_AND_BOUNDS(ATOMIC_FETCH_AND_ADD),
    VIOLATION(RDMA_READ, BYTE_SWAPPED_KEY),
    VIOLATION(RDMA_WRITE, LACKS_THE_RIGHT),
    VIOLATION(RDMA_READ, LACKS_THE_RIGHT),
    VIOLATION(ATOMIC_FETCH_AND_ADD, LACKS_THE_RIGHT),
    VIOLATION(ATOMIC_CMP_AND_SWP, LACKS_THE_RIGHT),
};

static const struct violation local_violations[] = {
    KEY_AND_BOUNDS(SEND),
    KEY_AND_BOUNDS(RDMA_WRITE),
    KEY_AND_BOUNDS(RDMA_READ),
    VIOLATION(RDMA_READ, LACKS_THE_RIGHT),
    VIOLATION(ATOMIC_FETCH_AND_ADD, WRONG_KEY),
    VIOLATION(ATOMIC_CMP_AND_SWP, LACKS_THE_RIGHT),
};

static const struct violation receive_violations[] = {
    KEY_AND_BOUNDS(SEND),
    VIOLATION(SEND, LACKS_THE_RIGHT),
};

static unsigned remote_right(enum ibv_wr_opcode opcode)
{
    if (is_atomic(opcode))
        return IBV_ACCESS_REMOTE_ATOMIC;
    return opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
}

/* Returns 8 bytes of the buffer, to be used locally or by the peer, that have only this flaw. */
static struct ibv_sge flawed_access(struct endpoint *self, const struct violation *row, bool remote)
{
    unsigned without_right = remote ? FULL_ACCESS & ~remote_right(row->opcode) : 0;
    size_t size = row->flaw == ENDS_TOO_LATE ? REGION - 1 : REGION;
    struct ibv_mr *mr = new_mr(row->flaw == OTHER_PD ? new_pd() : self->pd, self->buffer + MTU,
                               size, row->flaw == LACKS_THE_RIGHT ? without_right : FULL_ACCESS);
    struct ibv_sge sge = sge_in(mr, REGION - 8, 8);

    sge.lkey = remote != (row->flaw == OTHER_KIND_OF_KEY) ? mr->rkey : mr->lkey;
    if (row->flaw == BYTE_SWAPPED_KEY && __builtin_bswap32(sge.lkey) != sge.lkey)
        sge.lkey = __builtin_bswap32(sge.lkey);
    else if (row->flaw == WRONG_KEY || row->flaw == BYTE_SWAPPED_KEY)
        sge.lkey ^= 0x40;
    if (row->flaw == STARTS_TOO_EARLY)
        sge.addr = (uintptr_t)mr->addr - 8;
    if (row->flaw == WRAPS_AROUND)
        sge.addr = UINT64_MAX - 7;
    if (row->flaw == DEREGISTERED)
        destroy(mr);
    return sge;
}

/* A write has succeeded on the connection, so any faster way for later ones is open. Then each
 * buffer gets a pattern of its own, which expect_untouched() checks. */
static struct endpoint *connect_and_warm_up(enum ibv_qp_type type)
{
    struct endpoint *self = endpoint_connect(SETUP(.type = type, .sges = 2));

    transfer(self, IBV_WR_RDMA_WRITE, 8);
    fill(self->buffer, 2 * REGION, is_requester());
    barrier();
    return self;
}

static void expect_untouched(const struct endpoint *self)
{
    barrier();
    expect_pattern(self->buffer, 2 * REGION, is_requester());
}

/* An error completes even if it is unsignaled, and what follows it is flushed. */
static void expect_failure(struct endpoint *self, struct work work, enum ibv_wc_status status)
{
    work.id = 1;
    work.unsignaled = true;
    assert_ok(try_send(self, &work));
    post_send(self, .opcode = IBV_WR_RDMA_WRITE, .id = 2, .length = 8, .unsignaled = true);
    expect_send(self, 1, status);
    expect_send(self, 2, IBV_WC_WR_FLUSH_ERR);
    expect_broken(self);
}

static void expect_refusal(struct endpoint *self, const struct work *work,
                           enum ibv_wc_status status)
{
    if (is_responder())
        post_recv(self, .id = 1);
    barrier();
    if (is_requester()) {
        expect_failure(self, *work, status);
    } else {
        expect_event(device(),
                     status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR
                                                     : IBV_EVENT_QP_REQ_ERR,
                     self->qp);
        expect_recv(self, 1, IBV_WC_WR_FLUSH_ERR);
        expect_broken(self);
    }
    expect_untouched(self);
    expect_no_event(device());
}

static void a_remote_violation_fails_both_ends(void)
{
    const struct violation *row = test_row();
    struct endpoint *self = connect_and_warm_up(IBV_QPT_RC);
    struct ibv_sge target = flawed_access(self, row, true);

    exchange(&target, &target, sizeof(target));
    self->remote.buffer = target.addr;
    self->remote.rkey = target.lkey;
    expect_refusal(self, WORK(.opcode = row->opcode, .length = 8, .compare_add = 1),
                   IBV_WC_REM_ACCESS_ERR);
}

static void a_long_write_is_checked_before_its_first_byte_lands(void)
{
    struct endpoint *self = connect_and_warm_up(IBV_QPT_RC);

    endpoint_expose(self, new_mr(self->pd, self->buffer, MIB - 1, FULL_ACCESS));
    expect_refusal(self, WORK(.opcode = IBV_WR_RDMA_WRITE, .length = MIB), IBV_WC_REM_ACCESS_ERR);
}

static const struct operation {
    const char *name;
    enum ibv_wr_opcode opcode;
    enum ibv_wc_status with_both_keys_wrong;
} operations[] = {
    {"write", IBV_WR_RDMA_WRITE, IBV_WC_LOC_PROT_ERR},
    {"read", IBV_WR_RDMA_READ, IBV_WC_REM_ACCESS_ERR},
    {"fetch-and-add", IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_REM_ACCESS_ERR},
    {"compare-and-swap", IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WC_REM_ACCESS_ERR},
};

static void what_the_qp_forbids_is_an_invalid_request(void)
{
    const struct operation *row = test_row();
    struct endpoint *self = connect_and_warm_up(IBV_QPT_RC);

    self->attr.qp_access_flags &= ~remote_right(row->opcode);
    modify(self, IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS);
    expect_refusal(self, WORK(.opcode = row->opcode, .length = 8, .compare_add = 1),
                   IBV_WC_REM_INV_REQ_ERR);
}

static void a_misaligned_atomic_is_an_invalid_request(void)
{
    expect_refusal(connect_and_warm_up(IBV_QPT_RC),
                   WORK(.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .length = 8, .remote_offset = 4,
                        .compare_add = 1),
                   IBV_WC_REM_INV_REQ_ERR);
}

static void the_first_key_to_be_used_is_the_one_reported(void)
{
    const struct operation *row = test_row();
    struct endpoint *self = connect_and_warm_up(IBV_QPT_RC);
    struct ibv_sge sge = {(uintptr_t)self->buffer, 8, ~self->mr->lkey};

    self->remote.rkey ^= 0x40;
    if (is_requester())
        expect_failure(self, *WORK(.opcode = row->opcode, .sges = &sge, .sge_count = 1),
                       row->with_both_keys_wrong);
    expect_untouched(self);
}

static void a_local_violation_fails_the_requester_alone(void)
{
    const struct violation *row = test_row();
    struct endpoint *self = connect_and_warm_up(IBV_QPT_RC);
    struct endpoint *marker = endpoint_connect(SETUP());
    bool outbound = row->opcode == IBV_WR_SEND || row->opcode == IBV_WR_RDMA_WRITE;
    /* Nothing may leave, even though the flaw is far into the message. */
    struct ibv_sge sges[] = {sge_in(self->mr, 0, MIB), flawed_access(self, row, false)};

    if (is_responder())
        post_recv(self, .length = BUFFER_BYTES);
    barrier();
    if (is_requester()) {
        post_send(self, .opcode = row->opcode, .id = 1, .sges = sges + !outbound,
                  .sge_count = 1 + outbound, .unsignaled = true);
        expect_send(self, 1, IBV_WC_LOC_PROT_ERR);
        expect_broken(self);
    }
    transfer(marker, IBV_WR_SEND, 8);
    expect_untouched(self);
    expect_empty(self->qp->recv_cq);
    expect_no_event(device());
    if (is_responder())
        expect_state(self, IBV_QPS_RTS);
}

static void a_flawed_receive_fails_both_ends(void)
{
    struct endpoint *self = connect_and_warm_up(IBV_QPT_RC);
    struct ibv_sge sge = flawed_access(self, test_row(), false);

    if (is_responder()) {
        post_recv(self, .id = 1, .sges = &sge, .sge_count = 1);
        post_recv(self, .id = 2, .length = 8);
    }
    barrier();
    if (is_requester()) {
        expect_failure(self, *WORK(.opcode = IBV_WR_SEND, .length = 8), IBV_WC_REM_OP_ERR);
    } else {
        expect_recv(self, 1, IBV_WC_LOC_PROT_ERR);
        expect_recv(self, 2, IBV_WC_WR_FLUSH_ERR);
        expect_broken(self);
    }
    expect_untouched(self);
}

static void uc_drops_a_write_with_a_wrong_key(void)
{
    struct endpoint *self = connect_and_warm_up(IBV_QPT_UC);

    self->remote.rkey ^= 0x40;
    deliver(self, WORK(.opcode = IBV_WR_RDMA_WRITE, .length = 8));
    expect_untouched(self);
    expect_state(self, IBV_QPS_RTS);
}

static const struct test tests[] = {
    PAIR_EACH(a_remote_violation_fails_both_ends, remote_violations),
    PAIR(a_long_write_is_checked_before_its_first_byte_lands),
    PAIR_EACH(what_the_qp_forbids_is_an_invalid_request, operations),
    PAIR(a_misaligned_atomic_is_an_invalid_request),
    PAIR_EACH(the_first_key_to_be_used_is_the_one_reported, operations),
    TEST_EACH(a_local_violation_fails_the_requester_alone, PEER_PROCESS, local_violations),
    TEST_EACH(a_flawed_receive_fails_both_ends, PEER_PROCESS, receive_violations),
    PAIR(uc_drops_a_write_with_a_wrong_key),
};

TEST_MAIN(tests)
