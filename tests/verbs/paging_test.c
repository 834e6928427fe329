/* On-demand paging: traffic follows the current mapping, and a fault is an error completion. */
#include <sys/mman.h>

#include "harness/harness.h"

#define ON_DEMAND (FULL_ACCESS | IBV_ACCESS_ON_DEMAND)
#define GAP (1024 * MIB)
#define ROUNDS 20
#define HOLE (-1) /* in place of a protection */

static uint8_t *map(void *start, size_t size, int protection)
{
    void *memory =
        mmap(start, size, protection,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start ? MAP_FIXED : 0), -1, 0);

    assert_ptr_not_equal(memory, MAP_FAILED);
    return memory;
}

/* New mappings fill the gaps on either side first, so a hole in this buffer stays a hole. */
static uint8_t *map_lonely_buffer(void)
{
    uint8_t *buffer = map(nullptr, 2 * GAP + BUFFER_BYTES, PROT_NONE) + GAP;

    assert_ok(munmap(buffer - GAP, GAP));
    assert_ok(munmap(buffer + BUFFER_BYTES, GAP));
    return map(buffer, BUFFER_BYTES, PROT_READ | PROT_WRITE);
}

static struct endpoint *page_on_demand(struct endpoint *self, bool implicit)
{
    self->buffer = map_lonely_buffer();
    /* A copy, because the harness looks for the buffer at mr->addr. */
    self->mr = new_memory(sizeof(*self->mr));
    *self->mr = *new_mr(self->pd, implicit ? nullptr : self->buffer,
                        implicit ? SIZE_MAX : BUFFER_BYTES, ON_DEMAND);
    self->mr->addr = self->buffer;
    endpoint_expose(self, self->mr);
    return self;
}

static struct endpoint *connect_on_demand(enum ibv_qp_type type, bool implicit)
{
    return page_on_demand(
        endpoint_connect(SETUP(.type = type == IBV_QPT_XRC_SEND ? XRC_BY_SIDE : type)), implicit);
}

static const struct service {
    const char *name;
    enum ibv_qp_type type;
    bool implicit;
} services[] = {
    {"RC", IBV_QPT_RC, false},        {"RC, implicit", IBV_QPT_RC, true},
    {"UC", IBV_QPT_UC, false},        {"UC, implicit", IBV_QPT_UC, true},
    {"UD", IBV_QPT_UD, false},        {"UD, implicit", IBV_QPT_UD, true},
    {"XRC", IBV_QPT_XRC_SEND, false}, {"XRC, implicit", IBV_QPT_XRC_SEND, true},
};

static void try_every_operation(struct endpoint *self, enum ibv_qp_type type)
{
    transfer(self, IBV_WR_SEND, type == IBV_QPT_UD ? MTU : MIB);
    if (type == IBV_QPT_UD)
        return;
    transfer(self, IBV_WR_RDMA_WRITE, 8);
    transfer(self, IBV_WR_RDMA_WRITE, MIB);
    if (type == IBV_QPT_UC)
        return;
    transfer(self, IBV_WR_RDMA_READ, MIB);
    exercise_atomics(self, 8);
    /* Nothing has touched these pages. */
    exercise_atomics(self, BUFFER_BYTES - 8);
}

static void a_shared_receive_may_be_on_demand(void)
{
    static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD};

    for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
        struct ibv_pd *pd = new_pd();
        struct ibv_srq *srq = new_srq(pd, DEFAULT_DEPTH);
        struct endpoint *self = endpoint_connect(SETUP(.type = types[i], .pd = pd, .srq = srq));

        transfer(page_on_demand(self, false), IBV_WR_SEND, KIB);
    }
}

static void traffic_follows_the_mapping(void)
{
    const struct service *row = test_row();
    struct endpoint *self = connect_on_demand(row->type, row->implicit);

    try_every_operation(self, row->type);
    assert_ok(madvise(self->buffer, BUFFER_BYTES, MADV_DONTNEED));
    try_every_operation(self, row->type);
    assert_ok(munmap(self->buffer, BUFFER_BYTES));
    map(self->buffer, BUFFER_BYTES, PROT_READ | PROT_WRITE);
    try_every_operation(self, row->type);
}

static const struct fault {
    const char *name;
    enum ibv_wr_opcode opcode;
    bool local;
    int protection;
    enum ibv_wc_status status;
} faults[] = {
    {"write from a hole", IBV_WR_RDMA_WRITE, true, HOLE, IBV_WC_LOC_PROT_ERR},
    {"write from no access", IBV_WR_RDMA_WRITE, true, PROT_NONE, IBV_WC_LOC_PROT_ERR},
    {"read into a hole", IBV_WR_RDMA_READ, true, HOLE, IBV_WC_LOC_PROT_ERR},
    {"read into read-only", IBV_WR_RDMA_READ, true, PROT_READ, IBV_WC_LOC_PROT_ERR},
    {"atomic into a hole", IBV_WR_ATOMIC_FETCH_AND_ADD, true, HOLE, IBV_WC_LOC_PROT_ERR},
    {"write to a hole", IBV_WR_RDMA_WRITE, false, HOLE, IBV_WC_REM_ACCESS_ERR},
    {"write to read-only", IBV_WR_RDMA_WRITE, false, PROT_READ, IBV_WC_REM_ACCESS_ERR},
    {"read of a hole", IBV_WR_RDMA_READ, false, HOLE, IBV_WC_REM_ACCESS_ERR},
    {"read of no access", IBV_WR_RDMA_READ, false, PROT_NONE, IBV_WC_REM_ACCESS_ERR},
    {"atomic on a hole", IBV_WR_ATOMIC_CMP_AND_SWP, false, HOLE, IBV_WC_REM_ACCESS_ERR},
    {"atomic on read-only", IBV_WR_ATOMIC_FETCH_AND_ADD, false, PROT_READ, IBV_WC_REM_ACCESS_ERR},
    {"send to a hole", IBV_WR_SEND, false, HOLE, IBV_WC_REM_OP_ERR},
    {"send to read-only", IBV_WR_SEND, false, PROT_READ, IBV_WC_REM_OP_ERR},
};

static void spoil_second_half(const struct endpoint *self, int protection)
{
    assert_ok(protection == HOLE ? munmap(self->buffer + MIB, MIB)
                                 : mprotect(self->buffer + MIB, MIB, protection));
}

/* A request whose last 8 bytes lie in the second half of each buffer. */
static struct work straddling(enum ibv_wr_opcode opcode, uint32_t length)
{
    length = is_atomic(opcode) ? 8 : length;
    return (struct work){.opcode = opcode,
                         .offset = MIB + 8 - length,
                         .length = length,
                         .remote_offset = MIB + 8 - length,
                         .compare_add = 1};
}

static void a_fault_is_an_error_completion(void)
{
    const struct fault *row = test_row();

    for (uint32_t length = 8; length <= MIB; length *= 16) {
        struct endpoint *self = connect_on_demand(IBV_QPT_RC, false);
        struct work work = straddling(row->opcode, length);

        note("%u bytes", length);
        transfer(self, IBV_WR_RDMA_WRITE, 8);
        assert_ok(try_recv(self, &work));
        if (row->local == is_requester())
            spoil_second_half(self, row->protection);
        expect_outcome(self, &work, row->status);
        if (is_responder() && row->status == IBV_WC_REM_OP_ERR)
            expect_recv(self, 0, IBV_WC_LOC_PROT_ERR);
        if (is_requester() || !row->local)
            expect_state(self, IBV_QPS_ERR);
    }
}

static void a_send_from_a_hole_fails_on_every_service(void)
{
    const struct service *row = test_row();
    struct endpoint *self = connect_on_demand(row->type, row->implicit);
    struct work work = straddling(IBV_WR_SEND, 64);

    spoil_second_half(self, HOLE);
    if (is_responder())
        post_recv(self, .length = MTU);
    expect_outcome(self, &work, IBV_WC_LOC_PROT_ERR);
    if (is_responder())
        expect_empty(self->xrc_cq ? self->xrc_cq : self->qp->recv_cq);
}

static void a_receive_in_a_hole_fails_on_every_service(void)
{
    const struct service *row = test_row();
    struct endpoint *self = connect_on_demand(row->type, row->implicit);
    bool reliable = row->type == IBV_QPT_RC || row->type == IBV_QPT_XRC_SEND;

    spoil_second_half(self, HOLE);
    if (is_responder())
        post_recv(self, .id = 1, .offset = MIB, .length = MTU);
    expect_outcome(self, WORK(.opcode = IBV_WR_SEND, .length = 8),
                   reliable ? IBV_WC_REM_OP_ERR : IBV_WC_SUCCESS);
    if (is_responder())
        expect_recv(self, 1, IBV_WC_LOC_PROT_ERR);
}

/* Keeps the send queue full for `count` completions, or up to the first failure. */
static enum ibv_wc_status keep_posting(struct endpoint *self, const struct work *work, size_t count)
{
    enum ibv_wc_status status = IBV_WC_SUCCESS;

    while (count-- && status == IBV_WC_SUCCESS) {
        while (!try_send(self, work))
            continue;
        status = next_completion(self->qp->send_cq).status;
    }
    return status;
}

static void spoil(void *self)
{
    const struct fault *row = test_row();

    spoil_second_half(self, row->protection);
}

static void a_fault_may_appear_in_the_midst_of_traffic(void)
{
    const struct fault *row = test_row();

    for (int round = 0; round < ROUNDS; round++) {
        size_t scope = scope_begin();
        struct endpoint *self = connect_on_demand(IBV_QPT_RC, round % 2);
        struct work work = straddling(row->opcode, 8U << (round % 16));

        note("round %d", round);
        while (is_responder() && !try_recv(self, &work))
            continue;
        if (is_requester())
            assert_int_equal(keep_posting(self, &work, 1), IBV_WC_SUCCESS);
        barrier();

        struct thread *spoiler = row->local == is_requester() ? thread_start(spoil, self) : nullptr;
        if (is_requester())
            assert_int_equal(keep_posting(self, &work, SIZE_MAX), row->status);
        while (is_responder() && row->status == IBV_WC_REM_OP_ERR &&
               next_completion(self->qp->recv_cq).status == IBV_WC_SUCCESS)
            assert_ok(try_recv(self, &work));
        if (spoiler)
            thread_join(spoiler);
        barrier();
        scope_end(scope);
    }
}

static bool is_resident(void *page)
{
    unsigned char state;

    assert_ok(mincore(page, 1, &state));
    return state & 1;
}

static void only_a_prefetch_brings_pages_in(void)
{
    uint8_t *memory = new_memory(GAP);
    struct ibv_mr *mr = new_mr(new_pd(), memory, GAP, ON_DEMAND);
    struct ibv_sge range = sge_in(mr, GAP / 2, MIB);

    assert_ok(ibv_advise_mr(mr->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT,
                            IBV_ADVISE_MR_FLAG_FLUSH, &range, 1));
    for (size_t offset = 0; offset < GAP; offset += MIB)
        assert_false(is_resident(memory + offset));
    assert_ok(ibv_advise_mr(mr->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
                            &range, 1));
    assert_true(is_resident(memory + GAP / 2));
    assert_true(is_resident(memory + GAP / 2 + MIB - getpagesize()));
    expect_zeros(memory + GAP / 2, MIB);
}

static int prefetch(struct ibv_pd *pd, struct ibv_sge range)
{
    return ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH, &range,
                         1);
}

static void bad_advice_is_refused(void)
{
    struct ibv_pd *pd = new_pd();
    uint8_t *buffer = map_lonely_buffer();
    struct ibv_mr *ordinary = new_mr(pd, buffer, MIB, FULL_ACCESS);
    struct ibv_mr *read_only = new_mr(pd, buffer, MIB, IBV_ACCESS_ON_DEMAND);

    assert_ok(munmap(buffer + MIB, MIB));

    struct ibv_mr *half_hole = new_mr(pd, buffer, BUFFER_BYTES, ON_DEMAND);
    struct ibv_sge good = sge_in(half_hole, 0, MIB);
    assert_ok(prefetch(pd, good));
    assert_int_equal(ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 2, &good, 1), EINVAL);
    assert_int_equal(ibv_advise_mr(pd, 99, 0, &good, 1), EOPNOTSUPP);
    assert_int_equal(prefetch(pd, (struct ibv_sge){good.addr, 8, ~good.lkey}), ENOENT);
    assert_int_equal(prefetch(pd, sge_in(ordinary, 0, 8)), EINVAL);
    assert_int_equal(prefetch(new_pd(), good), EPERM);
    assert_int_equal(prefetch(pd, sge_in(read_only, 0, 8)), EPERM);
    assert_int_equal(prefetch(pd, sge_in(new_mr(pd, buffer, 8, ON_DEMAND), 0, 9)), EFAULT);
    assert_int_equal(prefetch(pd, sge_in(half_hole, 0, MIB + 1)), EFAULT);
}

static const struct test tests[] = {
    PAIR(a_shared_receive_may_be_on_demand),
    PAIR_EACH(traffic_follows_the_mapping, services),
    PAIR_EACH(a_fault_is_an_error_completion, faults),
    PAIR_EACH(a_send_from_a_hole_fails_on_every_service, services),
    PAIR_EACH(a_receive_in_a_hole_fails_on_every_service, services),
    PAIR_EACH(a_fault_may_appear_in_the_midst_of_traffic, faults),
    SOLO(only_a_prefetch_brings_pages_in),
    SOLO(bad_advice_is_refused),
};

TEST_MAIN(tests)
