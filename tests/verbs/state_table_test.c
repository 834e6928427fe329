/* ibv_modify_qp: which transitions exist, and which attributes each needs and allows. */
#include "harness/harness.h"

#define STATES (IBV_QPS_ERR + 1)
#define BIT(state) (1U << IBV_QPS_##state)

static const struct qp_type {
    const char *name;
    enum ibv_qp_type type;
    int existing; /* the attributes that this type has */
} types[] = {
    {"RC", IBV_QPT_RC, ~IBV_QP_QKEY},
    {"UC", IBV_QPT_UC, IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS | IBV_QP_AV},
    {"UD", IBV_QPT_UD, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
};

static const unsigned successors[STATES] = {
    [IBV_QPS_RESET] = BIT(RESET) | BIT(INIT),
    [IBV_QPS_INIT] = BIT(RESET) | BIT(ERR) | BIT(INIT) | BIT(RTR),
    [IBV_QPS_RTR] = BIT(RESET) | BIT(ERR) | BIT(RTS),
    [IBV_QPS_RTS] = BIT(RESET) | BIT(ERR) | BIT(RTS) | BIT(SQD),
    [IBV_QPS_SQD] = BIT(RESET) | BIT(ERR) | BIT(RTS) | BIT(SQD),
    [IBV_QPS_SQE] = BIT(RESET) | BIT(ERR) | BIT(RTS),
    [IBV_QPS_ERR] = BIT(RESET) | BIT(ERR),
};

static void put_in(struct endpoint *self, enum ibv_qp_state state)
{
    struct ibv_sge unregistered = {(uintptr_t)self->buffer, 8, ~self->mr->lkey};

    modify(self, IBV_QPS_RESET, 0);
    endpoint_advance(self, state < IBV_QPS_RTS ? state : IBV_QPS_RTS);
    if (state == IBV_QPS_SQE) {
        post_send(self, .opcode = IBV_WR_SEND, .sges = &unregistered, .sge_count = 1);
        expect_send(self, 0, IBV_WC_LOC_PROT_ERR);
    } else if (state > IBV_QPS_RTS) {
        modify(self, state, 0);
    }
    expect_state(self, state);
}

static int required(const struct endpoint *self, enum ibv_qp_state from, enum ibv_qp_state to)
{
    return to > from ? required_mask(self->qp->qp_type, to) : 0;
}

static void expect_verdict(struct endpoint *self, enum ibv_qp_state from, enum ibv_qp_state to,
                           int mask, bool legal)
{
    put_in(self, from);
    note("from state %d to %d with mask %#x", from, to, mask);
    self->attr.cur_qp_state = from;
    assert_int_equal(try_modify(self, to, mask), legal ? 0 : EINVAL);
    expect_state(self, legal ? to : from);
}

static void only_listed_transitions_exist(void)
{
    const struct qp_type *row = test_row();
    struct endpoint *self = endpoint_open(SETUP(.type = row->type));

    for (enum ibv_qp_state from = 0; from < STATES; from++) {
        if (from == IBV_QPS_SQE && row->type == IBV_QPT_RC)
            continue;
        for (enum ibv_qp_state to = 0; to < STATES; to++)
            expect_verdict(self, from, to, required(self, from, to), successors[from] & 1U << to);
    }
    assert_int_equal(try_modify(self, IBV_QPS_UNKNOWN, 0), EINVAL);
    assert_int_equal(try_modify(self, 1000, 0), EINVAL);
}

#define WHILE_ACTIVE (IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY | IBV_QP_MIN_RNR_TIMER)
#define WHILE_DRAINED                                                                              \
    (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS | IBV_QP_AV |             \
     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MIN_RNR_TIMER |                 \
     IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC)

static const struct transition {
    enum ibv_qp_state from;
    enum ibv_qp_state to;
    int optional; /* for the types that have the attribute */
    int optional_for_all;
} transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, 0, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY,
     IBV_QP_PORT},
    {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY, 0},
    {IBV_QPS_RTR, IBV_QPS_RTS, WHILE_ACTIVE, IBV_QP_CUR_STATE},
    {IBV_QPS_RTS, IBV_QPS_RTS, WHILE_ACTIVE, IBV_QP_CUR_STATE},
    {IBV_QPS_RTS, IBV_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
    {IBV_QPS_SQD, IBV_QPS_SQD, WHILE_DRAINED, 0},
    {IBV_QPS_SQD, IBV_QPS_RTS, WHILE_ACTIVE, IBV_QP_CUR_STATE},
    {IBV_QPS_SQE, IBV_QPS_RTS, WHILE_ACTIVE, IBV_QP_CUR_STATE},
    {IBV_QPS_RTS, IBV_QPS_ERR, 0, 0},
    {IBV_QPS_RTS, IBV_QPS_RESET, 0, 0},
};

/* Takes away each required attribute, and adds each other one, in turn. */
static void attributes_are_required_optional_or_refused(void)
{
    const int path_migration = IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE;
    const struct qp_type *row = test_row();
    struct endpoint *self = endpoint_open(SETUP(.type = row->type));

    for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
        const struct transition *step = &transitions[i];
        int optional = (step->optional & row->existing) | step->optional_for_all;

        if (step->from == IBV_QPS_SQE && row->type == IBV_QPT_RC)
            continue;
        for (int bit = IBV_QP_CUR_STATE; bit <= IBV_QP_DEST_QPN; bit <<= 1)
            if (!(bit & path_migration))
                expect_verdict(self, step->from, step->to,
                               required(self, step->from, step->to) ^ bit, bit & optional);
    }
}

#define FIELD(member)                                                                              \
    offsetof(struct ibv_qp_attr, member), sizeof(((struct ibv_qp_attr *)0)->member)

static const struct bad_value {
    const char *name;
    enum ibv_qp_state state;
    size_t offset;
    size_t size;
    uint32_t value;
} bad_values[] = {
    {"port 0", IBV_QPS_INIT, FIELD(port_num), 0},
    {"port 2", IBV_QPS_INIT, FIELD(port_num), 2},
    {"P_Key index", IBV_QPS_INIT, FIELD(pkey_index), 1},
    {"MTU 0", IBV_QPS_RTR, FIELD(path_mtu), 0},
    {"MTU above 4096", IBV_QPS_RTR, FIELD(path_mtu), IBV_MTU_4096 + 1},
    {"port of the path", IBV_QPS_RTR, FIELD(ah_attr.port_num), 2},
    {"inbound reads", IBV_QPS_RTR, FIELD(max_dest_rd_atomic), 17},
    {"RNR timer", IBV_QPS_RTR, FIELD(min_rnr_timer), 32},
    {"outbound reads", IBV_QPS_RTS, FIELD(max_rd_atomic), 17},
    {"timeout", IBV_QPS_RTS, FIELD(timeout), 32},
};

static void set_field(struct ibv_qp_attr *attr, const struct bad_value *row)
{
    void *field = (char *)attr + row->offset;

    if (row->size == sizeof(uint8_t))
        *(uint8_t *)field = row->value;
    else if (row->size == sizeof(uint16_t))
        *(uint16_t *)field = row->value;
    else
        *(uint32_t *)field = row->value;
}

static void expect_same_attributes(const struct ibv_qp_attr *got, const struct ibv_qp_attr *wanted)
{
    assert_int_equal(got->port_num, wanted->port_num);
    assert_int_equal(got->qp_access_flags, wanted->qp_access_flags);
    assert_int_equal(got->path_mtu, wanted->path_mtu);
    assert_int_equal(got->dest_qp_num, wanted->dest_qp_num);
    assert_int_equal(got->rq_psn, wanted->rq_psn);
    assert_int_equal(got->sq_psn, wanted->sq_psn);
    assert_int_equal(got->max_rd_atomic, wanted->max_rd_atomic);
    assert_int_equal(got->max_dest_rd_atomic, wanted->max_dest_rd_atomic);
    assert_int_equal(got->min_rnr_timer, wanted->min_rnr_timer);
    assert_int_equal(got->timeout, wanted->timeout);
    assert_int_equal(got->retry_cnt, wanted->retry_cnt);
    assert_int_equal(got->rnr_retry, wanted->rnr_retry);
    assert_int_equal(got->ah_attr.dlid, wanted->ah_attr.dlid);
    assert_int_equal(got->ah_attr.is_global, wanted->ah_attr.is_global);
    if (wanted->ah_attr.is_global) {
        assert_int_equal(got->ah_attr.grh.sgid_index, wanted->ah_attr.grh.sgid_index);
        assert_memory_equal(&got->ah_attr.grh.dgid, &wanted->ah_attr.grh.dgid, 16);
    }
}

static void a_bad_value_changes_nothing(void)
{
    const struct bad_value *row = test_row();
    struct endpoint *self = endpoint_open(SETUP());
    struct endpoint mistaken = *self;

    endpoint_advance(self, row->state - 1);
    set_field(&mistaken.attr, row);

    struct ibv_qp_attr before = query(self);
    assert_int_equal(try_modify(&mistaken, row->state, required_mask(IBV_QPT_RC, row->state)),
                     EINVAL);
    assert_int_equal(self->qp->state, row->state - 1);

    struct ibv_qp_attr after = query(self);
    assert_int_equal(after.qp_state, before.qp_state);
    expect_same_attributes(&after, &before);
    endpoint_advance(self, IBV_QPS_RTS);
    expect_traffic(self, self);
}

static void a_query_returns_what_was_set(void)
{
    struct endpoint *self = endpoint_open(
        SETUP(.depth = 5, .sges = 3, .inline_bytes = 60, .mtu = IBV_MTU_512, .signal_all = true));
    struct ibv_qp_init_attr init;
    struct ibv_qp_attr attr;

    self->attr.max_rd_atomic = 4;
    self->attr.retry_cnt = 5;
    self->attr.sq_psn = 0x123456;
    endpoint_advance(self, IBV_QPS_RTS);
    assert_int_equal(self->qp->state, IBV_QPS_RTS);
    attr = query(self);
    expect_same_attributes(&attr, &self->attr);

    assert_ok(ibv_query_qp(self->qp, &attr, IBV_QP_CAP, &init));
    assert_memory_equal(&attr.cap, &init.cap, sizeof(attr.cap));
    assert_int_equal(init.cap.max_send_wr, 5);
    assert_int_equal(init.cap.max_recv_wr, 5);
    assert_true(init.cap.max_send_sge >= 3 && init.cap.max_recv_sge >= 3);
    assert_true(init.cap.max_inline_data >= 60);
    assert_int_equal(init.qp_type, IBV_QPT_RC);
    assert_ptr_equal(init.send_cq, self->qp->send_cq);
    assert_ptr_equal(init.recv_cq, self->qp->recv_cq);
    assert_true(init.sq_sig_all);
}

static void without_a_state_the_qp_stays_in_its_own(void)
{
    struct endpoint *self = endpoint_loopback(SETUP());
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR, .min_rnr_timer = 3};

    assert_ok(ibv_modify_qp(self->qp, &attr, IBV_QP_MIN_RNR_TIMER));
    assert_int_equal(query(self).min_rnr_timer, 3);
    expect_state(self, IBV_QPS_RTS);
}

static void each_state_takes_or_refuses_work(void)
{
    const struct qp_type *row = test_row();
    struct endpoint *self = endpoint_open(SETUP(.type = row->type));

    for (enum ibv_qp_state state = 0; state < STATES; state++) {
        if (state == IBV_QPS_SQE && row->type == IBV_QPT_RC)
            continue;
        put_in(self, state);
        note("state %d", state);
        assert_int_equal(try_recv(self, WORK(.length = MTU)), state == IBV_QPS_RESET ? EINVAL : 0);
        assert_int_equal(try_send(self, WORK(.opcode = IBV_WR_SEND)),
                         state < IBV_QPS_RTS ? EINVAL : 0);
    }
}

static const struct test tests[] = {
    SOLO_EACH(only_listed_transitions_exist, types),
    SOLO_EACH(attributes_are_required_optional_or_refused, types),
    SOLO_EACH(a_bad_value_changes_nothing, bad_values),
    SOLO(a_query_returns_what_was_set),
    SOLO(without_a_state_the_qp_stays_in_its_own),
    SOLO_EACH(each_state_takes_or_refuses_work, types),
};

TEST_MAIN(tests)
