/* Completion counters. */
#include "harness/harness.h"

#ifdef HAVE_VERBS_65
#define OP(name) IBV_QP_ATTACH_COMP_CNTR_OP_##name
#define OPERATIONS 6
#define ALL_OPERATIONS ((1 << OPERATIONS) - 1)

static struct ibv_comp_cntr *new_counter(enum ibv_comp_cntr_type type)
{
    struct ibv_comp_cntr *counter =
        ibv_create_comp_cntr(device(), &(struct ibv_comp_cntr_init_attr){.type = type});

    assert_non_null(counter);
    return counter;
}

static int attach(struct endpoint *self, struct ibv_comp_cntr *counter, uint32_t operations)
{
    return ibv_qp_attach_comp_cntr(self->qp, counter,
                                   &(struct ibv_qp_attach_comp_cntr_attr){.op_mask = operations});
}

/* A count may lag behind, but may not overshoot. */
static void expect_counts(struct ibv_comp_cntr *counter, uint64_t successes, uint64_t errors)
{
    uint64_t seen[2];

    note("waiting for %ju successes and %ju errors", (uintmax_t)successes, (uintmax_t)errors);
    do {
        relax();
        assert_ok(ibv_read_comp_cntr(counter, &seen[0]));
        assert_ok(ibv_read_err_comp_cntr(counter, &seen[1]));
        assert_in_range(seen[0], 0, successes);
        assert_in_range(seen[1], 0, errors);
    } while (seen[0] < successes || seen[1] < errors);
}

static const struct operation {
    const char *name;
    enum ibv_wr_opcode opcode;
    uint32_t counted_here;
    uint32_t counted_there;
} operations[] = {
    {"send", IBV_WR_SEND, OP(SEND), OP(RECV)},
    {"write", IBV_WR_RDMA_WRITE, OP(RDMA_WRITE), OP(REMOTE_RDMA_WRITE)},
    {"read", IBV_WR_RDMA_READ, OP(RDMA_READ), OP(REMOTE_RDMA_READ)},
};

static void count_traffic(enum ibv_comp_cntr_type type, uint64_t expected)
{
    const struct operation *row = test_row();
    uint32_t mask = is_requester() ? row->counted_here : row->counted_there;
    struct ibv_comp_cntr *counter = new_counter(type);
    struct ibv_comp_cntr *others = new_counter(type);
    struct endpoint *self = endpoint_meet(SETUP());

    assert_ok(attach(self, counter, mask));
    assert_ok(attach(self, others, ALL_OPERATIONS & ~mask));
    endpoint_start(self);
    transfer(self, row->opcode, MIB);
    /* As writes, these are fit for the shortcut, which the target does not see. */
    for (int i = 0; i < 3; i++)
        transfer(self, row->opcode, 8);
    expect_counts(counter, expected, 0);
    expect_counts(others, 0, 0);
    barrier();
    destroy(self->qp);
    assert_ok(ibv_destroy_comp_cntr(counter));
    assert_ok(ibv_destroy_comp_cntr(others));
}

static void each_side_counts_requests(void)
{
    count_traffic(IBV_COMP_CNTR_TYPE_WRS, 4);
}

static void each_side_counts_bytes(void)
{
    count_traffic(IBV_COMP_CNTR_TYPE_BYTES, MIB + 3 * 8);
}

static void unsignaled_and_failed_requests_count(void)
{
    struct ibv_comp_cntr *counter = new_counter(IBV_COMP_CNTR_TYPE_WRS);
    struct endpoint *self = endpoint_meet(SETUP());

    assert_ok(attach(self, counter, OP(RDMA_WRITE)));
    endpoint_start(self);
    if (is_requester()) {
        post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .unsignaled = true);
        expect_counts(counter, 1, 0);
        post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .remote_offset = BUFFER_BYTES);
        expect_send(self, 0, IBV_WC_REM_ACCESS_ERR);
        expect_counts(counter, 1, 1);
    }
    barrier();
    destroy(self->qp);
    assert_ok(ibv_destroy_comp_cntr(counter));
}

static void a_counter_can_be_set_and_wraps(void)
{
    struct ibv_comp_cntr *counter = new_counter(IBV_COMP_CNTR_TYPE_WRS);
    struct ibv_comp_cntr_caps caps;

    assert_ok(ibv_query_comp_cntr_caps(device(), &caps));
    assert_int_equal(caps.supported_qp_attach_ops, ALL_OPERATIONS);
    assert_ok(ibv_set_comp_cntr(counter, caps.max_value));
    assert_ok(ibv_set_err_comp_cntr(counter, 5));
    expect_counts(counter, caps.max_value, 5);
    assert_ok(ibv_inc_comp_cntr(counter, 1));
    assert_ok(ibv_inc_err_comp_cntr(counter, 2));
    expect_counts(counter, 0, 7);
    assert_ok(ibv_destroy_comp_cntr(counter));
}

static void bad_attachments_change_nothing(void)
{
    struct ibv_comp_cntr *counter = new_counter(IBV_COMP_CNTR_TYPE_WRS);
    struct ibv_comp_cntr *refused = new_counter(IBV_COMP_CNTR_TYPE_WRS);
    struct endpoint *self = endpoint_open(SETUP());

    assert_null(ibv_create_comp_cntr(device(), &(struct ibv_comp_cntr_init_attr){.type = 2}));
    assert_null(ibv_create_comp_cntr(device(), &(struct ibv_comp_cntr_init_attr){.flags = 1}));
    assert_ok(attach(self, counter, OP(RECV)));
    assert_int_equal(attach(self, refused, OP(SEND) | OP(RECV)), EBUSY);
    assert_int_equal(attach(self, refused, 1 << OPERATIONS), ENOTSUP);
    endpoint_advance(self, IBV_QPS_RTS);
    assert_int_equal(attach(self, refused, OP(SEND)), EINVAL);
    assert_int_equal(ibv_destroy_comp_cntr(counter), EBUSY);
    expect_traffic(self, self);
    expect_counts(counter, 1, 0);
    expect_counts(refused, 0, 0);
    assert_ok(ibv_destroy_comp_cntr(refused));
    destroy(self->qp);
    assert_ok(ibv_destroy_comp_cntr(counter));
}

static const struct test tests[] = {
    PAIR_EACH(each_side_counts_requests, operations),
    PAIR_EACH(each_side_counts_bytes, operations),
    PAIR(unsignaled_and_failed_requests_count),
    SOLO(a_counter_can_be_set_and_wraps),
    SOLO(bad_attachments_change_nothing),
};
#else
static void needs_newer_headers(void)
{
    skip_because("these calls need rdma-core 65's headers");
}

static const struct test tests[] = {SOLO(needs_newer_headers)};
#endif

TEST_MAIN(tests)
