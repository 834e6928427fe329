/* Atomic write and flush. */
#include "harness/custom_qp.h"
#include "harness/harness.h"

#define MARK UINT64_C(0x0102030405060708)
#define REGION_BYTES (64 * KIB)

struct attempt {
    const char *name;
    unsigned mr_access;
    unsigned qp_access;
    size_t offset;
    enum ibv_wc_status status;
    unsigned flush_type;
    unsigned flush_level;
};

static void allow_operations(struct ibv_qp_init_attr_ex *init)
{
    init->comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    init->send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_ATOMIC_WRITE;
#ifdef HAVE_VERBS_65
    init->send_ops_flags |= IBV_QP_EX_WITH_FLUSH;
#endif
}

static struct endpoint *connect_for(const struct attempt *row)
{
    struct endpoint *self = endpoint_open(SETUP(.extended = true));

    endpoint_customize(self, allow_operations);
    self->attr.qp_access_flags = row->qp_access;
    endpoint_join_peer(self);
    endpoint_expose(self, new_mr(self->pd, self->buffer, REGION_BYTES,
                                 IBV_ACCESS_LOCAL_WRITE | row->mr_access));
    return self;
}

static struct ibv_qp_ex *begin_request(struct endpoint *self)
{
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(self->qp);

    ibv_wr_start(qp);
    qp->wr_id = 1;
    qp->wr_flags = IBV_SEND_SIGNALED;
    return qp;
}

static void end_request(struct endpoint *self, enum ibv_wc_status status, enum ibv_wc_opcode opcode)
{
    assert_ok(ibv_wr_complete(ibv_qp_to_qp_ex(self->qp)));

    struct ibv_wc wc = expect_send(self, 1, status);
    if (status == IBV_WC_SUCCESS)
        assert_int_equal(wc.opcode, opcode);
    expect_state(self, status == IBV_WC_SUCCESS ? IBV_QPS_RTS : IBV_QPS_ERR);
}

#define WRITE IBV_ACCESS_REMOTE_WRITE

static const struct attempt writes[] = {
    {"last word", WRITE, WRITE, REGION_BYTES - 8, .status = IBV_WC_SUCCESS},
    {"unaligned", WRITE, WRITE, 4, .status = IBV_WC_REM_INV_REQ_ERR},
    {"past the end", WRITE, WRITE, REGION_BYTES, .status = IBV_WC_REM_ACCESS_ERR},
    {"no write access", REMOTE_ACCESS & ~WRITE, WRITE, 0, .status = IBV_WC_REM_ACCESS_ERR},
};

static void an_atomic_write_lands_whole_or_not_at_all(void)
{
    const struct attempt *row = test_row();
    struct endpoint *self = connect_for(row);
    uint64_t value = MARK;

    if (is_requester()) {
        ibv_wr_atomic_write(begin_request(self), self->remote.rkey,
                            self->remote.buffer + row->offset, &value);
        end_request(self, row->status, IBV_WC_ATOMIC_WRITE);
    }
    barrier();
    if (is_responder() && row->status == IBV_WC_SUCCESS) {
        assert_memory_equal(self->buffer + row->offset, &value, sizeof(value));
        memset(self->buffer + row->offset, 0, sizeof(value));
    }
    expect_zeros(self->buffer, 2 * REGION_BYTES);
}

static void an_atomic_write_follows_earlier_writes(void)
{
    struct endpoint *self = connect_for(writes);

    if (is_requester()) {
        fill(self->buffer, REGION_BYTES - 8, 1);
        post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = REGION_BYTES - 8, .remote_offset = 8,
                  .unsignaled = true);
        ibv_wr_atomic_write(begin_request(self), self->remote.rkey, self->remote.buffer,
                            &(uint64_t){UINT64_MAX});
        end_request(self, IBV_WC_SUCCESS, IBV_WC_ATOMIC_WRITE);
    } else {
        await_byte(self->buffer, 0xff);
        expect_pattern(self->buffer + 8, REGION_BYTES - 8, 1);
    }
}

#ifdef HAVE_VERBS_65
#define GLOBAL (WRITE | IBV_ACCESS_FLUSH_GLOBAL)
#define BOTH (GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT)

static const struct attempt flushes[] = {
    {"range", GLOBAL, GLOBAL, 0, IBV_WC_SUCCESS, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE},
    {"whole MR", BOTH, BOTH, 0, IBV_WC_SUCCESS, IBV_FLUSH_PERSISTENT, IBV_FLUSH_MR},
    {"past the end", BOTH, BOTH, 1, IBV_WC_REM_ACCESS_ERR, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE},
    {"MR forbids it", WRITE, BOTH, 0, IBV_WC_REM_ACCESS_ERR, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE},
    {"other type", GLOBAL, BOTH, 0, IBV_WC_REM_ACCESS_ERR, IBV_FLUSH_PERSISTENT, IBV_FLUSH_MR},
    {"QP forbids it", BOTH, WRITE, 0, IBV_WC_REM_INV_REQ_ERR, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE},
};

static void a_flush_completes_after_earlier_writes(void)
{
    const struct attempt *row = test_row();
    struct endpoint *self = connect_for(row);

    if (is_requester()) {
        fill(self->buffer, REGION_BYTES, 1);
        post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = REGION_BYTES, .unsignaled = true);
        ibv_wr_flush(begin_request(self), self->remote.rkey, self->remote.buffer + row->offset,
                     REGION_BYTES, row->flush_type, row->flush_level);
        end_request(self, row->status, IBV_WC_FLUSH);
    }
    barrier();
    expect_pattern(self->buffer, REGION_BYTES, 1);
}
#endif

static const struct test tests[] = {
    PAIR_EACH(an_atomic_write_lands_whole_or_not_at_all, writes),
    PAIR(an_atomic_write_follows_earlier_writes),
#ifdef HAVE_VERBS_65
    PAIR_EACH(a_flush_completes_after_earlier_writes, flushes),
#endif
};

TEST_MAIN(tests)
