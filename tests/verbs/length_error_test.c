/* Messages that do not fit their receive or their path. */
#include "harness/harness.h"

struct overflow {
    const char *name;
    enum ibv_qp_type type;
    uint32_t length;
};

static const struct overflow reliable_overflows[] = {
    {"no room at all", IBV_QPT_RC, 1},
    {"short", IBV_QPT_RC, 100},
    {"long", IBV_QPT_RC, MIB},
};

static const struct overflow unreliable_overflows[] = {
    {"UC, short", IBV_QPT_UC, 100},
    {"UC, long", IBV_QPT_UC, 100 * KIB},
    {"UD", IBV_QPT_UD, 100},
};

/* Receive 1 is one byte too short for the row's message. Receive 2 is ample. */
static struct endpoint *connect_with_a_short_receive(const struct overflow *row)
{
    struct endpoint *self = endpoint_connect(SETUP(.type = row->type));

    if (is_responder()) {
        post_recv(self, .id = 1, .length = self->header + row->length - 1);
        post_recv(self, .id = 2, .offset = MIB, .length = MIB);
    } else {
        fill(self->buffer, row->length, 1);
    }
    barrier();
    return self;
}

static void a_reliable_message_that_is_too_long_breaks_both_ends(void)
{
    const struct overflow *row = test_row();
    struct endpoint *self = connect_with_a_short_receive(row);

    if (is_requester()) {
        post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = row->length);
        expect_send(self, 1, IBV_WC_REM_INV_REQ_ERR);
    } else {
        expect_recv(self, 1, IBV_WC_LOC_LEN_ERR);
        expect_recv(self, 2, IBV_WC_WR_FLUSH_ERR);
        expect_zeros(self->buffer + row->length - 1, KIB);
    }
    expect_broken(self);
}

static void an_unreliable_message_that_is_too_long_is_dropped(void)
{
    const struct overflow *row = test_row();
    struct endpoint *self = connect_with_a_short_receive(row);
    uint32_t fitting = row->length - 1;

    if (is_requester()) {
        fill(self->buffer + MIB, fitting, 2);
        post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = row->length);
        post_send(self, .opcode = IBV_WR_SEND, .id = 2, .offset = MIB, .length = fitting);
        expect_send(self, 1, IBV_WC_SUCCESS);
        expect_send(self, 2, IBV_WC_SUCCESS);
    } else {
        assert_int_equal(expect_recv(self, 1, IBV_WC_SUCCESS).byte_len, self->header + fitting);
        expect_pattern(self->buffer + self->header, fitting, 2);
        expect_zeros(self->buffer + self->header + fitting, KIB);
        expect_empty(self->qp->recv_cq);
    }
    expect_state(self, IBV_QPS_RTS);
    expect_no_event(self->qp->context);
}

static const struct mismatch {
    const char *name;
    enum ibv_wr_opcode opcode;
    bool requester_has_the_larger;
    enum ibv_wc_status status;
} mismatches[] = {
    {"send from the larger", IBV_WR_SEND, true, IBV_WC_REM_INV_REQ_ERR},
    {"send from the smaller", IBV_WR_SEND, false, IBV_WC_REM_INV_REQ_ERR},
    {"write from the larger", IBV_WR_RDMA_WRITE, true, IBV_WC_REM_INV_REQ_ERR},
    {"write from the smaller", IBV_WR_RDMA_WRITE, false, IBV_WC_REM_INV_REQ_ERR},
    {"read by the larger", IBV_WR_RDMA_READ, true, IBV_WC_LOC_LEN_ERR},
    {"read by the smaller", IBV_WR_RDMA_READ, false, IBV_WC_LOC_LEN_ERR},
};

static void unequal_path_mtus_pass_only_what_fits_both(void)
{
    const struct mismatch *row = test_row();
    bool larger = is_requester() == row->requester_has_the_larger;
    struct endpoint *self = endpoint_connect(SETUP(.mtu = larger ? IBV_MTU_4096 : IBV_MTU_256));

    transfer(self, row->opcode, 256);
    if (is_responder())
        post_recv(self, .length = MTU);
    barrier();
    if (is_requester()) {
        post_send(self, .opcode = row->opcode, .id = 1, .length = 257);
        expect_send(self, 1, row->status);
        expect_broken(self);
    }
}

static const struct test tests[] = {
    PAIR_EACH(a_reliable_message_that_is_too_long_breaks_both_ends, reliable_overflows),
    PAIR_EACH(an_unreliable_message_that_is_too_long_is_dropped, unreliable_overflows),
    PAIR_EACH(unequal_path_mtus_pass_only_what_fits_both, mismatches),
};

TEST_MAIN(tests)
