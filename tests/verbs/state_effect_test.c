/* What each QP state does to work: holding, draining, flushing and discarding it. */
#include "harness/harness.h"

static const struct qp_type {
    const char *name;
    enum ibv_qp_type type;
} types[] = {{"RC", IBV_QPT_RC}, {"UC", IBV_QPT_UC}, {"UD", IBV_QPT_UD}};

static void rtr_receives_into_what_init_posted(void)
{
    const struct qp_type *row = test_row();
    struct endpoint *self = endpoint_meet(SETUP(.type = row->type));

    endpoint_advance(self, IBV_QPS_INIT);
    post_recv(self, .id = 1, .length = MTU);
    endpoint_advance(self, is_requester() ? IBV_QPS_RTS : IBV_QPS_RTR);
    barrier();
    if (is_requester()) {
        post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = 8);
        expect_send(self, 1, IBV_WC_SUCCESS);
    } else {
        expect_recv(self, 1, IBV_WC_SUCCESS);
    }
    transfer(self, IBV_WR_SEND, 8);
    if (row->type == IBV_QPT_RC)
        transfer(self, IBV_WR_RDMA_READ, 8);
    if (is_responder() && row->type != IBV_QPT_UD)
        expect_event(device(), IBV_EVENT_COMM_EST, self->qp);
    expect_no_event(device());
}

/* SQD holds the sends, whatever the type. */
static void err_flushes_both_queues_in_order(void)
{
    const struct qp_type *row = test_row();
    struct endpoint *self = endpoint_loopback(SETUP(.type = row->type));

    modify(self, IBV_QPS_SQD, 0);
    for (uint64_t id = 0; id < DEFAULT_DEPTH; id++) {
        post_send(self, .opcode = IBV_WR_SEND, .id = id, .length = 8, .unsignaled = id % 2);
        post_recv(self, .id = id, .length = MTU);
    }
    modify(self, IBV_QPS_ERR, 0);
    for (uint64_t id = 0; id < DEFAULT_DEPTH; id++) {
        expect_send(self, id, IBV_WC_WR_FLUSH_ERR);
        expect_recv(self, id, IBV_WC_WR_FLUSH_ERR);
    }
    expect_broken(self);
    expect_no_event(device());
}

static void err_completes_each_request_in_flight_once(void)
{
    struct endpoint *self = endpoint_connect(SETUP());
    enum ibv_wc_status status = IBV_WC_SUCCESS;

    if (is_responder())
        return;
    for (uint64_t id = 0; id < DEFAULT_DEPTH; id++)
        post_send(self, .opcode = id % 3 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, .id = id,
                  .length = MIB);
    modify(self, IBV_QPS_ERR, 0);
    for (uint64_t id = 0; id < DEFAULT_DEPTH; id++) {
        struct ibv_wc wc = next_completion(self->qp->send_cq);

        if (wc.status != IBV_WC_SUCCESS)
            status = IBV_WC_WR_FLUSH_ERR;
        assert_int_equal(wc.wr_id, id);
        assert_int_equal(wc.status, status);
    }
    expect_broken(self);
}

static void reset_discards_work_and_completions(void)
{
    const struct qp_type *row = test_row();
    struct endpoint *self = endpoint_loopback(SETUP(.type = row->type, .depth = 2));

    post_recv(self, .id = 1, .length = MTU);
    post_recv(self, .id = 2, .length = MTU);
    post_send(self, .opcode = IBV_WR_SEND, .id = 1);
    expect_send(self, 1, IBV_WC_SUCCESS);
    modify(self, IBV_QPS_SQD, 0);
    post_send(self, .opcode = IBV_WR_SEND, .id = 2);
    modify(self, IBV_QPS_RESET, 0);
    expect_empty(self->qp->send_cq);
    expect_empty(self->qp->recv_cq);

    endpoint_advance(self, IBV_QPS_RTS);
    for (int i = 0; i < 3; i++)
        expect_traffic(self, self);
}

static void a_broken_connection_can_be_made_again(void)
{
    struct endpoint *self = endpoint_connect(SETUP());

    for (int round = 0; round < 5; round++) {
        transfer(self, IBV_WR_SEND, 100 * KIB);
        if (is_requester()) {
            post_send(self, .opcode = IBV_WR_RDMA_READ, .length = 8, .remote_offset = BUFFER_BYTES);
            expect_send(self, 0, IBV_WC_REM_ACCESS_ERR);
        } else {
            expect_event(device(), IBV_EVENT_QP_ACCESS_ERR, self->qp);
        }
        barrier();
        modify(self, IBV_QPS_RESET, 0);
        endpoint_start(self);
    }
}

static void drain(struct endpoint *self)
{
    self->attr.en_sqd_async_notify = 1;
    modify(self, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
}

static void sqd_holds_new_sends_and_goes_on_receiving(void)
{
    const struct qp_type *row = test_row();
    struct endpoint *self = endpoint_connect(SETUP(.type = row->type));

    if (is_responder()) {
        drain(self);
        expect_event(device(), IBV_EVENT_SQ_DRAINED, self->qp);
        post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = 8);
    } else {
        post_recv(self, .id = 1, .offset = MIB, .length = MTU);
    }
    transfer(self, IBV_WR_SEND, 8);
    expect_empty(self->qp->send_cq);
    expect_empty(self->qp->recv_cq);
    barrier();
    if (is_responder()) {
        modify(self, IBV_QPS_RTS, 0);
        expect_send(self, 1, IBV_WC_SUCCESS);
    } else {
        expect_recv(self, 1, IBV_WC_SUCCESS);
    }
}

static void sqd_finishes_what_has_begun(void)
{
    struct endpoint *self = endpoint_connect(SETUP());
    struct endpoint *marker = endpoint_connect(SETUP());

    if (is_requester())
        post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = MIB);
    transfer(marker, IBV_WR_SEND, 8);
    if (is_requester()) {
        drain(self);
        post_send(self, .opcode = IBV_WR_RDMA_WRITE, .id = 2, .length = 8);
        assert_true(query(self).sq_draining);
        expect_no_event(device());
    }
    barrier();
    if (is_responder()) {
        post_recv(self, .id = 1, .length = MIB);
        expect_recv(self, 1, IBV_WC_SUCCESS);
        return;
    }
    expect_event(device(), IBV_EVENT_SQ_DRAINED, self->qp);
    assert_false(query(self).sq_draining);
    expect_send(self, 1, IBV_WC_SUCCESS);
    expect_empty(self->qp->send_cq);
    modify(self, IBV_QPS_RTS, 0);
    expect_send(self, 2, IBV_WC_SUCCESS);
}

static void bad_lkey(struct endpoint *self)
{
    struct ibv_sge sge = {(uintptr_t)self->buffer, 8, ~self->mr->lkey};

    post_send(self, .opcode = IBV_WR_SEND, .id = 1, .sges = &sge, .sge_count = 1,
              .unsignaled = true);
}

static void longer_than_the_mtu(struct endpoint *self)
{
    post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = MTU + 1, .unsignaled = true);
}

static void ah_of_another_pd(struct endpoint *self)
{
    struct endpoint mistaken = *self;

    mistaken.ah = own(AH, ibv_create_ah(new_pd(), &self->attr.ah_attr));
    post_send(&mistaken, .opcode = IBV_WR_SEND, .id = 1, .unsignaled = true);
}

static const struct send_error {
    const char *name;
    enum ibv_qp_type type;
    void (*post)(struct endpoint *self);
    enum ibv_wc_status status;
} send_errors[] = {
    {"UC, bad lkey", IBV_QPT_UC, bad_lkey, IBV_WC_LOC_PROT_ERR},
    {"UD, bad lkey", IBV_QPT_UD, bad_lkey, IBV_WC_LOC_PROT_ERR},
    {"UD, longer than the MTU", IBV_QPT_UD, longer_than_the_mtu, IBV_WC_LOC_LEN_ERR},
    {"UD, AH of another PD", IBV_QPT_UD, ah_of_another_pd, IBV_WC_LOC_QP_OP_ERR},
};

static void sqe_flushes_sends_and_goes_on_receiving(void)
{
    const struct send_error *row = test_row();
    struct endpoint *self = endpoint_connect(SETUP(.type = row->type));

    if (is_requester())
        post_recv(self, .id = 1, .offset = MIB, .length = 2 * MTU);
    barrier();
    if (is_responder()) {
        row->post(self);
        post_send(self, .opcode = IBV_WR_SEND, .id = 2, .unsignaled = true);
        expect_send(self, 1, row->status);
        expect_send(self, 2, IBV_WC_WR_FLUSH_ERR);
        expect_state(self, IBV_QPS_SQE);
    }
    transfer(self, IBV_WR_SEND, 8);
    if (is_responder()) {
        modify(self, IBV_QPS_RTS, 0);
        post_send(self, .opcode = IBV_WR_SEND, .id = 3, .length = 3);
        expect_send(self, 3, IBV_WC_SUCCESS);
    } else {
        assert_int_equal(expect_recv(self, 1, IBV_WC_SUCCESS).byte_len, self->header + 3);
    }
}

static const struct test tests[] = {
    PAIR_EACH(rtr_receives_into_what_init_posted, types),
    SOLO_EACH(err_flushes_both_queues_in_order, types),
    PAIR(err_completes_each_request_in_flight_once),
    SOLO_EACH(reset_discards_work_and_completions, types),
    PAIR(a_broken_connection_can_be_made_again),
    PAIR_EACH(sqd_holds_new_sends_and_goes_on_receiving, types),
    PAIR(sqd_finishes_what_has_begun),
    PAIR_EACH(sqe_flushes_sends_and_goes_on_receiving, send_errors),
};

TEST_MAIN(tests)
