/* Verbs while a resource runs out: each failure has the right errno, leaks nothing, and leaves the
 * context as good as it was. */
#include <fcntl.h>

#include "fabric.h"
#include "harness/harness.h"
#include "scarcity.h"

#define MULTICAST_LID 0xc001

static void create_rarer_objects(struct ibv_pd *pd, struct ibv_cq *cq)
{
    struct ibv_context *context = pd->context;
    struct ibv_srq_init_attr srq = {.attr = {.max_wr = 4096, .max_sge = 1}};
    struct ibv_xrcd_init_attr xrcd = {.comp_mask =
                                          IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
                                      .fd = STDERR_FILENO,
                                      .oflags = O_CREAT};
    struct ibv_qp_init_attr ud = {
        .qp_type = IBV_QPT_UD, .send_cq = cq, .recv_cq = cq, .cap = {1, 1, 1, 1}};
    const union ibv_gid group = {.raw = {0xff, 0x0e, [15] = 1}};
    const unsigned on_demand = FULL_ACCESS | IBV_ACCESS_ON_DEMAND;
    void *memory = new_memory(MIB);

    own(SRQ, OBTAIN(ibv_create_srq(pd, &srq)));
    own(XRCD, OBTAIN(ibv_open_xrcd(context, &xrcd)));
    own(MW, OBTAIN(ibv_alloc_mw(pd, IBV_MW_TYPE_1)));
    own(MR, OBTAIN(ibv_reg_mr(pd, memory, MIB, on_demand)));
    own(DM, OBTAIN(ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){.length = 64 * KIB})));
    ACHIEVE(ibv_resize_cq(cq, 4096));

    struct ibv_qp *qp = own(QP, OBTAIN(ibv_create_qp(pd, &ud)));
    ACHIEVE(ibv_attach_mcast(qp, &group, MULTICAST_LID));
    ACHIEVE(ibv_detach_mcast(qp, &group, MULTICAST_LID));
}

static void open_create_and_connect(void)
{
    struct ibv_device **list = OBTAIN(ibv_get_device_list(nullptr));
    struct ibv_context *context = own(CONTEXT, OBTAIN(ibv_open_device(list[0])));
    struct ibv_pd *pd = own(PD, OBTAIN(ibv_alloc_pd(context)));
    struct ibv_comp_channel *channel = own(CHANNEL, OBTAIN(ibv_create_comp_channel(context)));
    struct ibv_cq *cq = own(CQ, OBTAIN(ibv_create_cq(context, 64, nullptr, channel, 0)));
    struct ibv_qp_init_attr init = {
        .qp_type = IBV_QPT_RC, .send_cq = cq, .recv_cq = cq, .cap = {1024, 1024, 1, 1}};
    struct ibv_qp *qp = own(QP, OBTAIN(ibv_create_qp(pd, &init)));
    struct endpoint *self = endpoint_open(SETUP(.pd = pd));
    struct endpoint *other = endpoint_open(SETUP(.pd = pd));

    ibv_free_device_list(list);
    self->mr = own(MR, OBTAIN(ibv_reg_mr(pd, self->buffer, BUFFER_BYTES, FULL_ACCESS)));
    own(AH, OBTAIN(ibv_create_ah(pd, &self->attr.ah_attr)));
    create_rarer_objects(pd, cq);

    self->qp = qp;
    self->local.qpn = qp->qp_num;
    endpoint_aim(self, &other->local);
    endpoint_aim(other, &self->local);
    for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
        ACHIEVE(try_modify(self, state, required_mask(IBV_QPT_RC, state)));
    endpoint_advance(other, IBV_QPS_RTS);
    expect_traffic(self, other);
    expect_traffic(other, self);
}

static void each_call_fails_cleanly(void)
{
    scarcity_prepare();

    size_t descriptors = footprint().descriptors;
    size_t scope = scope_begin();
    open_create_and_connect();
    scope_end(scope);
    assert_true(scarcity_failures() > 0);
    assert_int_equal(footprint().descriptors, descriptors);
    assert_int_equal(fabric_count("{qp,lane}-*"), 0);
}

/* The device's thread lets go of a peer in its own time. */
static void await_footprint(struct footprint before)
{
    for (;; usleep(100)) {
        struct footprint now = footprint();

        if (now.descriptors <= before.descriptors && now.pages <= before.pages &&
            now.blocks <= before.blocks)
            return;
        note("the last peer has left %zd descriptors, %zd pages and %ld blocks",
             now.descriptors - before.descriptors, now.pages - before.pages,
             now.blocks - before.blocks);
    }
}

/* A read needs both rings. Returns to both sides whether it worked. */
static bool try_first_read(struct endpoint *self, bool reads)
{
    bool worked = true;
    bool theirs;

    if (!reads)
        fill(self->buffer, KIB, 1);
    barrier();
    if (reads) {
        post_send(self, .opcode = IBV_WR_RDMA_READ, .length = KIB);

        enum ibv_wc_status status = next_completion(self->qp->send_cq).status;
        worked = status == IBV_WC_SUCCESS;
        if (worked)
            expect_pattern(self->buffer, KIB, 1);
        else
            assert_int_equal(status, IBV_WC_RETRY_EXC_ERR);
    }
    exchange(&worked, &theirs, sizeof(worked));
    return worked && theirs;
}

static bool requester_reads;

/* Each round has a new context on the responder's side, so it is a first meeting. */
static void meet_until_it_works(void)
{
    struct footprint before = {};
    bool worked = false;

    for (struct sweep sweep = {.name = "a first read"}; !worked; sweep.amount++) {
        size_t scope = scope_begin();
        struct endpoint *self = endpoint_meet(SETUP());

        give_up_quickly(self);
        endpoint_start(self);
        if (is_requester() && !sweep.amount)
            before = footprint();
        if (is_requester()) {
            await_footprint(before);
            sweep_impose(&sweep);
        }
        worked = try_first_read(self, is_requester() == requester_reads);
        if (is_requester())
            sweep_lift();
        transfer(endpoint_connect(SETUP()), IBV_WR_RDMA_READ, 100);
        scope_end(scope);
    }
}

static void meet_as(bool reader)
{
    requester_reads = reader;
    scarcity_prepare();
    peer_fork(meet_until_it_works);

    /* This side's context lasts. Its first error gives it a table to count errors in. */
    struct endpoint *self = endpoint_loopback(SETUP());
    post_send(self, .opcode = IBV_WR_RDMA_WRITE, .offset = BUFFER_BYTES, .length = 8);
    expect_send(self, 0, IBV_WC_LOC_PROT_ERR);
    meet_until_it_works();
}

static void an_initiator_fails_cleanly(void)
{
    meet_as(true);
}

static void a_target_fails_cleanly(void)
{
    meet_as(false);
}

static void a_fabric_runs_out_of_numbers(void)
{
    struct ibv_cq *cq = new_cq(1);
    struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC, .send_cq = cq, .recv_cq = cq};
    struct ibv_pd *pd = new_pd();
    int numbers = fabric_take_all_numbers();

    assert_fails(ibv_create_qp(pd, &init), nullptr, ENOMEM);
    assert_ok(close(numbers));

    struct endpoint *self = endpoint_loopback(SETUP(.pd = pd));
    expect_traffic(self, self);
}

static const struct test tests[] = {
    SOLO_EACH(each_call_fails_cleanly, scarcities),
    TEST_EACH(an_initiator_fails_cleanly, OWN_PEERS, scarcities),
    TEST_EACH(a_target_fails_cleanly, OWN_PEERS, scarcities),
    SOLO(a_fabric_runs_out_of_numbers),
};

TEST_MAIN(tests)
