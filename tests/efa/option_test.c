/* What a QP has only if asked: unsolicited and inline writes, hints and counters. */
#include "srd.h"

#ifdef HAVE_VERBS_65
#define UNSOLICITED EFADV_QP_FLAGS_UNSOLICITED_WRITE_RECV

static void expect_arrival(struct endpoint *self, uint64_t id, bool unsolicited, uint32_t length)
{
    struct ibv_cq_ex *cq = start_poll(self->qp->recv_cq);

    assert_int_equal(cq->wr_id, id);
    assert_int_equal(efadv_wc_is_unsolicited(efadv_cq_from_ibv_cq_ex(cq)), unsolicited);
    assert_int_equal(ibv_wc_read_opcode(cq), unsolicited ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
    assert_int_equal(ibv_wc_read_byte_len(cq), length);
    assert_int_equal(ibv_wc_read_imm_data(cq), ~length);
    assert_int_equal(ibv_wc_read_src_qp(cq), self->remote.qpn);
    ibv_end_poll(cq);
    expect_pattern(self->buffer, length, length);
}

static void pass(struct endpoint *self, enum ibv_wr_opcode opcode, uint32_t length, uint64_t id)
{
    if (is_requester())
        fill(self->buffer, length, length);
    expect_outcome(self, WORK(.opcode = opcode, .length = length, .immediate = ~length),
                   IBV_WC_SUCCESS);
    if (is_responder())
        expect_arrival(self, id, !is_send(opcode), length);
}

static void an_unsolicited_write_takes_no_receive(void)
{
    struct endpoint *self =
        efa_connect(EFA(.qp.flags = UNSOLICITED, .wc_flags = EFADV_WC_EX_WITH_IS_UNSOLICITED));

    pass(self, IBV_WR_RDMA_WRITE_WITH_IMM, MIB, 0);
    for (int id = 1; id <= DEFAULT_DEPTH; id++)
        post_recv(self, .id = id, .length = 100);
    pass(self, IBV_WR_RDMA_WRITE_WITH_IMM, 8, 0);
    /* Nor does polling it free a slot. */
    assert_int_equal(try_recv(self, WORK(.length = 100)), ENOMEM);
    pass(self, IBV_WR_SEND_WITH_IMM, 100, 1);
}

/* Each side writes, so the flag is missing once at the sender and once at the target. */
static void both_qps_must_agree_on_unsolicited_writes(void)
{
    struct endpoint *self = efa_connect(EFA(.qp.flags = is_requester() ? UNSOLICITED : 0));

    post_recv(self, .id = 1, .length = 8);
    barrier();
    post_send(self, .opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .length = 8);
    expect_failure(self, 0, FEATURE_MISMATCH);
    post_send(self, .opcode = IBV_WR_SEND, .offset = MIB, .length = 8);
    expect_send(self, 0, IBV_WC_SUCCESS);
    assert_int_equal(expect_recv(self, 1, IBV_WC_SUCCESS).opcode, IBV_WC_RECV);
    expect_usable(self);
}

static void an_inline_write_needs_its_flag(void)
{
    struct endpoint *plain = efa_connect(EFA(.inline_bytes = WIDE_INLINE_BYTES));
    struct endpoint *self = efa_connect(
        EFA(.inline_bytes = WIDE_INLINE_BYTES, .qp.flags = EFADV_QP_FLAGS_INLINE_WRITE));
    const struct work *write =
        WORK(.opcode = IBV_WR_RDMA_WRITE, .flags = IBV_SEND_INLINE, .length = WIDE_INLINE_BYTES);

    assert_int_equal(try_send(plain, write), EINVAL);
    if (is_requester())
        fill(self->buffer, WIDE_INLINE_BYTES, 1);
    deliver(self, write);
    expect_pattern(self->buffer, WIDE_INLINE_BYTES, 1);
}

static void a_hinted_send_arrives(void)
{
    struct endpoint *self = efa_loopback(EFA(.qp.wr_flags = EFADV_WR_EX_WITH_PROCESSING_HINTS));
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(self->qp);

    post_recv(self, .length = 8);
    ibv_wr_start(qp);
    qp->wr_id = 1;
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_send(qp);
    efadv_wr_set_processing_hints(efadv_qp_from_ibv_qp_ex(qp),
                                  EFADV_WR_PROCESSING_HINT_BURST_PPS_SENSITIVE);
    ibv_wr_set_sge(qp, self->mr->lkey, self->local.buffer + MIB, 8);
    ibv_wr_set_ud_addr(qp, self->ah, self->local.qpn, QKEY);
    assert_ok(ibv_wr_complete(qp));
    expect_send(self, 1, IBV_WC_SUCCESS);
    assert_int_equal(expect_recv(self, 0, IBV_WC_SUCCESS).byte_len, 8);
}

/* Calls no verb. A count may lag behind, but may not overshoot. */
static void await_count(const uint64_t *word, uint64_t count)
{
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) < count)
        relax();
    assert_int_equal(*word, count);
}

static void counters_live_in_the_programs_memory(void)
{
    uint64_t *words = new_memory(2 * sizeof(*words));
    struct efadv_comp_cntr_init_attr efa = {
        .flags = EFADV_COMP_CNTR_INIT_WITH_COMP_EXTERNAL_MEM |
                 EFADV_COMP_CNTR_INIT_WITH_ERR_EXTERNAL_MEM,
        .comp_cntr_ext_mem.ptr = (uint8_t *)&words[0],
        .err_cntr_ext_mem.ptr = (uint8_t *)&words[1],
    };
    struct ibv_comp_cntr_init_attr init = {.type = IBV_COMP_CNTR_TYPE_WRS};
    struct ibv_comp_cntr *counter = efadv_create_comp_cntr(device(), &init, &efa, sizeof(efa));
    struct ibv_qp_attach_comp_cntr_attr writes = {.op_mask =
                                                      IBV_QP_ATTACH_COMP_CNTR_OP_RDMA_WRITE |
                                                      IBV_QP_ATTACH_COMP_CNTR_OP_REMOTE_RDMA_WRITE};
    struct endpoint *self = efa_meet(EFA());
    uint64_t value;

    assert_non_null(counter);
    assert_ok(ibv_qp_attach_comp_cntr(self->qp, counter, &writes));
    assert_ok(ibv_set_comp_cntr(counter, 10));
    efa_restart(self, IBV_QPS_RTS, 0);
    transfer(self, IBV_WR_SEND, 8);
    transfer(self, IBV_WR_RDMA_WRITE, 8);
    transfer(self, IBV_WR_RDMA_WRITE, MIB);
    expect_outcome(self, WORK(.opcode = IBV_WR_RDMA_WRITE, .length = BUFFER_BYTES + 1),
                   IBV_WC_LOC_PROT_ERR);
    await_count(&words[0], 12);
    await_count(&words[1], is_requester());
    assert_ok(ibv_read_comp_cntr(counter, &value));
    assert_int_equal(value, 12);
    destroy(self->qp);
    assert_ok(ibv_destroy_comp_cntr(counter));
}

static const struct test tests[] = {
    PAIR(an_unsolicited_write_takes_no_receive), PAIR(both_qps_must_agree_on_unsolicited_writes),
    PAIR(an_inline_write_needs_its_flag),        SOLO(a_hinted_send_arrives),
    PAIR(counters_live_in_the_programs_memory),
};
#else
static void needs_newer_headers(void)
{
    skip_because("these calls need rdma-core 65's headers");
}

static const struct test tests[] = {SOLO(needs_newer_headers)};
#endif

TEST_MAIN(tests)
