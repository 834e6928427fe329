/* Messages that do not fit their receive or their path. */
#include "harness/harness.h"

static const struct overflow {
    const char *name;
    enum ibv_qp_type type;
    uint32_t length;
    enum ibv_wc_status at_sender;
} overflows[] = {
    {"RC, no room at all", IBV_QPT_RC, 1, IBV_WC_REM_INV_REQ_ERR},
    {"RC, short", IBV_QPT_RC, 100, IBV_WC_REM_INV_REQ_ERR},
    {"RC, long", IBV_QPT_RC, MIB, IBV_WC_REM_INV_REQ_ERR},
    {"UC, short", IBV_QPT_UC, 100, IBV_WC_SUCCESS},
    {"UC, long", IBV_QPT_UC, 100 * KIB, IBV_WC_SUCCESS},
    {"UD", IBV_QPT_UD, 100, IBV_WC_SUCCESS},
};

static void a_receive_is_one_byte_too_short(void)
{
    const struct overflow *row = test_row();
    struct endpoint *self = endpoint_connect(SETUP(.type = row->type));
    uint32_t room = self->header + row->length - 1;

    if (is_responder()) {
        post_recv(self, .id = 1, .length = room);
        post_recv(self, .id = 2, .length = BUFFER_BYTES);
    }
    barrier();
    if (is_requester()) {
        fill(self->buffer, row->length, 1);
        post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = row->length);
        expect_send(self, 1, row->at_sender);
        expect_state(self, row->at_sender == IBV_WC_SUCCESS ? IBV_QPS_RTS : IBV_QPS_ERR);
    } else {
        expect_recv(self, 1, IBV_WC_LOC_LEN_ERR);
        expect_recv(self, 2, IBV_WC_WR_FLUSH_ERR);
        expect_broken(self);
        expect_zeros(self->buffer + room, KIB);
    }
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
    PAIR_EACH(a_receive_is_one_byte_too_short, overflows),
    PAIR_EACH(unequal_path_mtus_pass_only_what_fits_both, mismatches),
};

TEST_MAIN(tests)
