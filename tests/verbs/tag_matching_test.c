/* Tag-matching SRQs. The responder has one, and the requester an ordinary RC QP. */
#include <endian.h>
#include <infiniband/tm_types.h>

#include "harness/custom_qp.h"
#include "harness/harness.h"

#define MAX_TAGS 4
#define PAYLOAD 100
#define SLOT_BYTES (256 * KIB) /* the buffer with the id n is the nth slot */
#define OPERATION_ID 99
#define EXACT UINT64_MAX
#define USER_DATA 0xabcd
#define MATCHED (IBV_WC_TM_MATCH | IBV_WC_TM_DATA_VALID)

struct headers {
    struct ibv_tmh tag;
    struct ibv_rvh rendezvous;
};

struct entry {
    uint64_t id;
    enum ibv_wc_status status;
    enum ibv_wc_opcode opcode;
    unsigned flags;
    uint32_t length; /* checked unless 0; likewise the tag */
    uint64_t tag;
};

#define expect_entry(self, ...) check_entry(self, &(const struct entry){__VA_ARGS__})

static void check_entry(struct endpoint *self, const struct entry *expected)
{
    struct ibv_cq_ex *cq = (struct ibv_cq_ex *)self->qp->recv_cq;
    struct ibv_wc_tm_info info;

    while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}))
        relax();
    assert_int_equal(cq->wr_id, expected->id);
    assert_int_equal(cq->status, expected->status);
    if (cq->status == IBV_WC_SUCCESS) {
        assert_int_equal(ibv_wc_read_opcode(cq), expected->opcode);
        assert_int_equal(ibv_wc_read_wc_flags(cq), expected->flags);
    }
    if (expected->length)
        assert_int_equal(ibv_wc_read_byte_len(cq), expected->length);
    if (expected->tag) {
        ibv_wc_read_tm_info(cq, &info);
        assert_int_equal(info.tag, expected->tag);
        assert_int_equal(info.priv, USER_DATA);
    }
    ibv_end_poll(cq);
}

static void drop_send_queue(struct ibv_qp_init_attr_ex *init)
{
    init->cap.max_send_wr = 0;
}

static struct endpoint *open_matcher(bool runs_rendezvous)
{
    struct ibv_cq_init_attr_ex cq_init = {
        .cqe = DEFAULT_DEPTH, .wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_TM_INFO};
    struct ibv_srq_init_attr_ex init = {
        .attr = {.max_wr = DEFAULT_DEPTH, .max_sge = 1},
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ |
                     IBV_SRQ_INIT_ATTR_TM,
        .srq_type = IBV_SRQT_TM,
        .pd = new_pd(),
        .cq = own(CQ, ibv_create_cq_ex(device(), &cq_init)),
        .tm_cap = {.max_num_tags = MAX_TAGS, .max_ops = 2 * MAX_TAGS},
    };
    struct ibv_srq *srq = own(SRQ, ibv_create_srq_ex(device(), &init));
    struct endpoint *self = endpoint_open(SETUP(.pd = init.pd, .srq = srq, .recv_cq = init.cq));

    if (runs_rendezvous)
        endpoint_customize(self, drop_send_queue);
    return self;
}

static struct endpoint *connect_matcher(bool runs_rendezvous)
{
    struct endpoint *self = is_responder() ? open_matcher(runs_rendezvous) : endpoint_open(SETUP());

    endpoint_join_peer(self);
    return self;
}

static int try_operation(struct endpoint *self, struct ibv_ops_wr *wr)
{
    struct ibv_ops_wr *refused = nullptr;
    int error = ibv_post_srq_ops(self->qp->srq, wr, &refused);

    assert_ptr_equal(refused, error ? wr : nullptr);
    return error;
}

/* Signaled, and reports that `unexpected` messages have been handled. Returns the handle. */
static uint32_t operate(struct endpoint *self, struct ibv_ops_wr wr, uint32_t unexpected)
{
    wr.wr_id = OPERATION_ID;
    wr.flags = IBV_OPS_SIGNALED | IBV_OPS_TM_SYNC;
    wr.tm.unexpected_cnt = unexpected;
    assert_ok(try_operation(self, &wr));
    return wr.tm.handle;
}

static uint32_t post_tag(struct endpoint *self, uint64_t id, uint64_t tag, uint64_t mask)
{
    struct ibv_sge sge = sge_in(self->mr, id * SLOT_BYTES, SLOT_BYTES);

    return operate(
        self, (struct ibv_ops_wr){.opcode = IBV_WR_TAG_ADD, .tm.add = {id, &sge, 1, tag, mask}}, 0);
}

static uint32_t add_tag(struct endpoint *self, uint64_t id, uint64_t tag, uint64_t mask)
{
    uint32_t handle = post_tag(self, id, tag, mask);

    expect_entry(self, OPERATION_ID, .opcode = IBV_WC_TM_ADD);
    return handle;
}

static struct ibv_tmh tag_header(enum ibv_tmh_op opcode, uint64_t tag)
{
    return (struct ibv_tmh){.opcode = opcode, .app_ctx = htobe32(USER_DATA), .tag = htobe64(tag)};
}

/* Both sides call it. The tag is the payload's seed. */
static void send_tagged(struct endpoint *self, enum ibv_tmh_op opcode, uint64_t tag, uint32_t bytes)
{
    struct ibv_tmh header = tag_header(opcode, tag);

    barrier();
    if (is_responder())
        return;
    memcpy(self->buffer, &header, sizeof(header));
    fill(self->buffer + sizeof(header), bytes, tag);
    post_send(self, .opcode = IBV_WR_SEND, .length = sizeof(header) + bytes);
    expect_send(self, 0, IBV_WC_SUCCESS);
}

/* Both sides call these two. */
static void send_expected(struct endpoint *self, uint64_t tag, uint64_t id)
{
    send_tagged(self, IBV_TMH_EAGER, tag, PAYLOAD);
    if (is_requester())
        return;
    expect_entry(self, id, IBV_WC_SUCCESS, IBV_WC_TM_RECV, MATCHED, PAYLOAD, tag);
    expect_pattern(self->buffer + id * SLOT_BYTES, PAYLOAD, tag);
}

static void send_unexpected(struct endpoint *self, enum ibv_tmh_op opcode, uint64_t tag)
{
    struct ibv_tmh header = tag_header(opcode, tag);

    if (is_responder())
        post_recv(self, .length = SLOT_BYTES);
    send_tagged(self, opcode, tag, PAYLOAD);
    if (is_requester())
        return;
    expect_entry(self, .opcode = opcode == IBV_TMH_NO_TAG ? IBV_WC_TM_NO_TAG : IBV_WC_TM_RECV,
                 .length = sizeof(header) + PAYLOAD);
    assert_memory_equal(self->buffer, &header, sizeof(header));
    expect_pattern(self->buffer + sizeof(header), PAYLOAD, tag);
}

static void the_oldest_matching_tag_gets_the_payload(void)
{
    struct endpoint *self = connect_matcher(false);

    if (is_responder()) {
        add_tag(self, 1, 0x11, EXACT);
        add_tag(self, 2, 0x20, 0xf0);
        add_tag(self, 3, 0x22, EXACT);
    }
    send_unexpected(self, IBV_TMH_NO_TAG, 0x22);
    send_expected(self, 0x22, 2);
    send_expected(self, 0x22, 3);
    send_unexpected(self, IBV_TMH_EAGER, 0x22);
    send_expected(self, 0x11, 1);
}

static void a_new_tag_waits_until_unexpected_messages_are_reported(void)
{
    struct endpoint *self = connect_matcher(false);

    send_unexpected(self, IBV_TMH_EAGER, 7);
    if (is_responder()) {
        post_tag(self, 1, 7, EXACT);
        expect_entry(self, OPERATION_ID, .opcode = IBV_WC_TM_ADD, .flags = IBV_WC_TM_SYNC_REQ);
    }
    send_unexpected(self, IBV_TMH_EAGER, 7);
    if (is_responder()) {
        operate(self, (struct ibv_ops_wr){.opcode = IBV_WR_TAG_SYNC}, 2);
        expect_entry(self, OPERATION_ID, .opcode = IBV_WC_TM_SYNC);
    }
    send_expected(self, 7, 1);
}

static void an_unexpected_message_that_goes_with_its_qp_is_not_waited_for(void)
{
    struct endpoint *old = connect_matcher(false);
    struct endpoint *self =
        endpoint_connect(SETUP(.pd = old->pd, .srq = old->qp->srq, .recv_cq = old->qp->recv_cq));

    if (is_responder())
        post_recv(old, .length = SLOT_BYTES);
    send_tagged(old, IBV_TMH_EAGER, 7, PAYLOAD);
    barrier();
    destroy(old->qp);
    if (is_responder())
        add_tag(self, 1, 7, EXACT);
    send_expected(self, 7, 1);
}

static void a_tag_can_be_deleted_until_it_matches(void)
{
    struct endpoint *self = connect_matcher(false);
    struct ibv_ops_wr deletion = {.opcode = IBV_WR_TAG_DEL};

    if (is_responder()) {
        uint32_t first = add_tag(self, 1, 7, EXACT);

        deletion.tm.handle = add_tag(self, 2, 7, EXACT);
        operate(self, (struct ibv_ops_wr){.opcode = IBV_WR_TAG_DEL, .tm.handle = first}, 0);
        expect_entry(self, OPERATION_ID, .opcode = IBV_WC_TM_DEL);
    }
    send_expected(self, 7, 2);
    if (is_responder()) {
        operate(self, deletion, 0);
        expect_entry(self, OPERATION_ID, .status = IBV_WC_TM_ERR);
    }
}

static void an_overlong_eager_message_is_an_error(void)
{
    struct endpoint *self = connect_matcher(false);
    struct ibv_tmh header = tag_header(IBV_TMH_EAGER, 7);

    if (is_responder())
        add_tag(self, 1, 7, EXACT);
    barrier();
    if (is_requester()) {
        fill(self->buffer, 2 * SLOT_BYTES, 1);
        memcpy(self->buffer, &header, sizeof(header));
        post_send(self, .opcode = IBV_WR_SEND, .length = sizeof(header) + SLOT_BYTES + 1);
        expect_send(self, 0, IBV_WC_REM_INV_REQ_ERR);
    }
    barrier();
    expect_zeros(self->buffer + 2 * SLOT_BYTES, SLOT_BYTES);
}

static const struct rendezvous {
    const char *name;
    bool offloaded;
    uint32_t length;
} rendezvous[] = {
    {"run by the device", true, SLOT_BYTES},
    {"short buffer", true, SLOT_BYTES + 1},
    {"QP with a send queue", false, SLOT_BYTES},
};

static void a_rendezvous_is_run_or_handed_over(void)
{
    const struct rendezvous *row = test_row();
    bool runs = row->offloaded && row->length <= SLOT_BYTES;
    struct endpoint *self = connect_matcher(row->offloaded);
    const struct address *source = is_requester() ? &self->local : &self->remote;
    struct headers headers = {
        tag_header(IBV_TMH_RNDV, 7),
        {htobe64(source->buffer + MIB), htobe32(source->rkey), htobe32(row->length)}};

    if (is_responder())
        add_tag(self, 1, 7, EXACT);
    barrier();
    if (is_requester()) {
        fill(self->buffer + MIB, row->length, 7);
        memcpy(self->buffer, &headers, sizeof(headers));
        post_recv(self, .offset = SLOT_BYTES, .length = SLOT_BYTES);
        post_send(self, .opcode = IBV_WR_SEND, .length = sizeof(headers));
        expect_send(self, 0, IBV_WC_SUCCESS);
    }
    if (is_requester() && runs) {
        headers.tag.opcode = IBV_TMH_FIN;
        assert_int_equal(expect_recv(self, 0, IBV_WC_SUCCESS).byte_len, sizeof(headers));
        assert_memory_equal(self->buffer + SLOT_BYTES, &headers, sizeof(headers));
    } else if (runs) {
        expect_entry(self, 1, .opcode = IBV_WC_TM_RECV, .flags = IBV_WC_TM_MATCH, .tag = 7);
        expect_entry(self, 1, .opcode = IBV_WC_TM_RECV, .flags = IBV_WC_TM_DATA_VALID);
        expect_pattern(self->buffer + SLOT_BYTES, row->length, 7);
    } else if (is_responder()) {
        expect_entry(self, 1, .status = IBV_WC_TM_RNDV_INCOMPLETE);
        assert_memory_equal(self->buffer + SLOT_BYTES, &headers, sizeof(headers));
    }
    expect_state(self, IBV_QPS_RTS);
}

static void bad_operations_are_refused(void)
{
    struct endpoint *self = open_matcher(false);
    struct endpoint *plain = endpoint_open(SETUP(.pd = self->pd, .srq = new_srq(self->pd, 1)));
    struct ibv_sge sge = sge_in(self->mr, 0, 1);
    struct ibv_ops_wr wr = {.opcode = IBV_WR_TAG_ADD, .tm.add = {.sg_list = &sge, .num_sge = 1}};

    assert_int_not_equal(try_operation(plain, &wr), 0);
    assert_int_equal(try_operation(self, &(struct ibv_ops_wr){.opcode = 9}), EINVAL);
    for (int i = 0; i < MAX_TAGS; i++)
        add_tag(self, i, i, EXACT);
    assert_int_equal(try_operation(self, &wr), ENOMEM);
    expect_empty(self->qp->recv_cq);
}

static struct endpoint *inherited;

static void fill_the_queue_of_operations(void)
{
    struct ibv_ops_wr wr = {.opcode = IBV_WR_TAG_SYNC, .flags = IBV_OPS_SIGNALED};

    for (int i = 0; i < 2 * MAX_TAGS; i++)
        assert_ok(try_operation(inherited, &wr));
    assert_int_equal(try_operation(inherited, &wr), ENOMEM);
}

static void unpolled_operations_take_no_room_in_a_child(void)
{
    inherited = open_matcher(false);
    fill_the_queue_of_operations();
    peer_fork(fill_the_queue_of_operations);
}

static const struct test tests[] = {
    PAIR(the_oldest_matching_tag_gets_the_payload),
    PAIR(a_new_tag_waits_until_unexpected_messages_are_reported),
    PAIR(an_unexpected_message_that_goes_with_its_qp_is_not_waited_for),
    PAIR(a_tag_can_be_deleted_until_it_matches),
    PAIR(an_overlong_eager_message_is_an_error),
    PAIR_EACH(a_rendezvous_is_run_or_handed_over, rendezvous),
    SOLO(bad_operations_are_refused),
    SOLO(unpolled_operations_take_no_room_in_a_child),
};

TEST_MAIN(tests)
