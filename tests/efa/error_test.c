/* Each error fails one request, and leaves both QPs usable. */
#include "srd.h"

/* Both sides run a spoiler, on a copy of their endpoint. */

static void foreign_ah(struct endpoint *self)
{
    self->ah = own(AH, ibv_create_ah(new_pd(), &self->attr.ah_attr));
}

static void foreign_region(struct endpoint *self)
{
    self->mr = new_mr(new_pd(), self->buffer, BUFFER_BYTES, EFA_ACCESS);
}

static void read_only_region(struct endpoint *self)
{
    self->mr = new_mr(self->pd, self->buffer, BUFFER_BYTES, 0);
}

static void huge_region(struct endpoint *self)
{
    self->mr = new_mr(self->pd, new_memory(MAX_RDMA_BYTES + 1), MAX_RDMA_BYTES + 1, EFA_ACCESS);
    endpoint_expose(self, self->mr);
}

static void wrong_rkey(struct endpoint *self)
{
    self->remote.rkey ^= 1;
}

static void past_the_end(struct endpoint *self)
{
    self->remote.buffer += BUFFER_BYTES - 4;
}

static void no_remote_access(struct endpoint *self)
{
    endpoint_expose(self, new_mr(self->pd, self->buffer, BUFFER_BYTES, IBV_ACCESS_LOCAL_WRITE));
}

static void destroyed_qp(struct endpoint *self)
{
    struct endpoint *other = efa_connect(EFA());

    self->remote = other->remote;
    destroy(other->qp);
}

static void qp_in_init(struct endpoint *self)
{
    if (is_responder())
        efa_restart(self, IBV_QPS_INIT, 0);
}

static void qp_in_error(struct endpoint *self)
{
    if (is_responder())
        modify(self, IBV_QPS_ERR, 0);
}

static void wrong_qkey(struct endpoint *self)
{
    self->remote.qkey ^= 1;
}

static void another_device(struct endpoint *self)
{
    self->remote.gid.raw[15]++;
    efa_aim(self, &self->remote);
}

static void no_device(struct endpoint *self)
{
    self->remote.gid.raw[15] = 0x11;
    efa_aim(self, &self->remote);
}

static void no_retries(struct endpoint *self)
{
    efa_restart(self, IBV_QPS_RTS, IBV_QP_RNR_RETRY);
}

static void most_retries(struct endpoint *self)
{
    self->attr.rnr_retry = RNR_RETRY_FOREVER - 1;
    efa_restart(self, IBV_QPS_RTS, IBV_QP_RNR_RETRY);
}

static const struct error {
    const char *name;
    void (*spoil)(struct endpoint *);
    enum ibv_wr_opcode opcode;
    uint32_t length;
    enum cause cause;
} errors[] = {
    {"AH of another PD", foreign_ah, IBV_WR_SEND, 8, BAD_AH},
    {"lkey of another PD", foreign_region, IBV_WR_SEND, 8, BAD_LKEY},
    {"local range", nullptr, IBV_WR_RDMA_WRITE, BUFFER_BYTES + 1, BAD_LKEY},
    {"read into read-only memory", read_only_region, IBV_WR_RDMA_READ, 8, BAD_LKEY},
    {"long send", nullptr, IBV_WR_SEND, MAX_SEND_BYTES + 1, TOO_LONG},
    {"long write", huge_region, IBV_WR_RDMA_WRITE, MAX_RDMA_BYTES + 1, TOO_LONG},
    {"rkey of a write", wrong_rkey, IBV_WR_RDMA_WRITE, MIB, BAD_REMOTE_ADDRESS},
    {"rkey of a read", wrong_rkey, IBV_WR_RDMA_READ, MIB, BAD_REMOTE_ADDRESS},
    {"range of a write", past_the_end, IBV_WR_RDMA_WRITE, 8, BAD_REMOTE_ADDRESS},
    {"range of a read", past_the_end, IBV_WR_RDMA_READ, 8, BAD_REMOTE_ADDRESS},
    {"no right to write", no_remote_access, IBV_WR_RDMA_WRITE, 8, BAD_REMOTE_ADDRESS},
    {"no right to read", no_remote_access, IBV_WR_RDMA_READ, 8, BAD_REMOTE_ADDRESS},
    {"destroyed QP", destroyed_qp, IBV_WR_SEND, 8, BAD_DESTINATION_QP},
    {"QP in INIT", qp_in_init, IBV_WR_RDMA_READ, 8, BAD_DESTINATION_QP},
    {"QP in ERR", qp_in_error, IBV_WR_RDMA_WRITE, MIB, BAD_DESTINATION_QP},
    {"Q_Key of a send", wrong_qkey, IBV_WR_SEND, 8, BAD_DESTINATION_QP},
    {"Q_Key of a write", wrong_qkey, IBV_WR_RDMA_WRITE, 8, BAD_DESTINATION_QP},
    {"QP on another device", another_device, IBV_WR_SEND, 8, BAD_DESTINATION_QP},
    {"no receive, no retry", no_retries, IBV_WR_SEND, MAX_SEND_BYTES, NO_RECEIVE},
    {"no receive, six retries", most_retries, IBV_WR_SEND, 8, NO_RECEIVE},
    {"no receive for a write", most_retries, IBV_WR_RDMA_WRITE_WITH_IMM, 0, NO_RECEIVE},
    {"GID of no device", no_device, IBV_WR_SEND, 8, UNREACHABLE},
};

/* Both sides call it. No byte may reach the buffer of the side that would have been written. */
static void provoke(struct endpoint *self, enum ibv_wr_opcode opcode, uint32_t length,
                    enum cause cause)
{
    memset(self->buffer, is_source(opcode), BUFFER_BYTES);
    barrier();
    if (is_requester()) {
        post_send(self, .opcode = opcode, .id = 7, .length = length);
        expect_failure(self, 7, cause);
    }
    barrier();
    if (!is_source(opcode))
        expect_zeros(self->buffer, BUFFER_BYTES);
}

static void a_request_fails_alone(void)
{
    const struct error *row = test_row();
    struct endpoint *self = efa_connect(EFA());
    struct endpoint spoiled = *self;

    if (row->spoil)
        row->spoil(&spoiled);
    provoke(&spoiled, row->opcode, row->length, row->cause);
    if (is_responder())
        assert_int_equal(port_attr(device()).qkey_viol_cntr, row->spoil == wrong_qkey);
    if (row->spoil == qp_in_init || row->spoil == qp_in_error)
        if (is_responder())
            efa_restart(self, IBV_QPS_RTS, 0);
    expect_usable(self);
}

static void a_bad_receive_fails_on_both_sides(void)
{
    struct endpoint *self = efa_connect(EFA());
    struct ibv_sge unregistered = sge_in(self->mr, BUFFER_BYTES, 8);

    if (is_responder()) {
        post_recv(self, .id = 1, .length = 7);
        post_recv(self, .id = 2, .sges = &unregistered, .sge_count = 1);
    }
    provoke(self, IBV_WR_SEND, 8, RECEIVE_TOO_SHORT);
    provoke(self, IBV_WR_SEND, 8, BAD_REMOTE_ADDRESS);
    if (is_responder()) {
        expect_recv(self, 1, IBV_WC_LOC_LEN_ERR);
        expect_recv(self, 2, IBV_WC_LOC_PROT_ERR);
    }
    expect_usable(self);
}

static void rdma_needs_an_ah_at_the_target(void)
{
    struct endpoint *self = efa_connect(EFA());

    if (is_responder())
        destroy(self->ah);
    provoke(self, IBV_WR_RDMA_READ, 8, UNKNOWN_SENDER);
    provoke(self, IBV_WR_RDMA_WRITE, 8, UNKNOWN_SENDER);
    efa_aim(self, &self->remote);
    expect_usable(self);
}

static void the_error_state_flushes_both_queues(void)
{
    struct endpoint *self = efa_connect(EFA());

    if (is_requester()) {
        post_recv(self, .id = 1, .length = 8);
        post_send(self, .opcode = IBV_WR_SEND, .id = 2, .length = 8);
        modify(self, IBV_QPS_ERR, 0);
        assert_int_equal(expect_recv(self, 1, IBV_WC_WR_FLUSH_ERR).vendor_err, FLUSHED);
        expect_failure(self, 2, FLUSHED);
        efa_restart(self, IBV_QPS_RTS, 0);
    }
    /* The flushed send may still be on its way, so the next requests go to another QP. */
    self->remote = efa_connect(EFA())->remote;
    expect_outcome(self, WORK(.opcode = IBV_WR_RDMA_WRITE, .length = 8), IBV_WC_SUCCESS);
}

static const struct interruption {
    const char *name;
    bool destroys;
} interruptions[] = {{"reset", false}, {"destroyed", true}};

/* The read may finish first, so this returns whether it was cut short. */
static bool interrupt_a_read(struct endpoint *self, struct ibv_mr *mr)
{
    const struct interruption *row = test_row();
    size_t scope = scope_begin();
    struct endpoint *target = efa_connect(EFA());
    struct endpoint reader = *self;
    struct ibv_wc wc = {};
    struct ibv_wc theirs;

    endpoint_expose(target, new_mr(target->pd, mr->addr, mr->length, EFA_ACCESS));
    *(uint8_t *)mr->addr = is_responder();
    barrier();
    if (is_requester()) {
        reader.remote = target->remote;
        reader.mr = mr;
        post_send(&reader, .opcode = IBV_WR_RDMA_READ, .length = mr->length);
        await_byte(mr->addr, 1);
    }
    barrier();
    if (is_requester())
        wc = next_completion(self->qp->send_cq);
    else if (row->destroys)
        destroy(target->qp);
    else
        modify(target, IBV_QPS_RESET, 0);
    exchange(&wc, &theirs, sizeof(wc));
    scope_end(scope);
    wc = is_requester() ? wc : theirs;
    if (wc.status == IBV_WC_SUCCESS)
        return false;
    assert_int_equal(wc.status, IBV_WC_REM_ABORT_ERR);
    assert_int_equal(wc.vendor_err, ABORTED);
    return true;
}

static void a_read_is_aborted_when_its_target_is(void)
{
    struct endpoint *self = efa_connect(EFA());
    struct ibv_mr *mr = new_mr(self->pd, new_memory(256 * MIB), 256 * MIB, EFA_ACCESS);

    while (!interrupt_a_read(self, mr))
        continue;
    expect_usable(self);
}

static const struct test tests[] = {
    PAIR_EACH(a_request_fails_alone, errors),
    PAIR(a_bad_receive_fails_on_both_sides),
    PAIR(rdma_needs_an_ah_at_the_target),
    PAIR(the_error_state_flushes_both_queues),
    TEST_EACH(a_read_is_aborted_when_its_target_is, PEER_PROCESS, interruptions),
};

TEST_MAIN(tests)
