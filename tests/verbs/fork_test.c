/* fork() is safe at any time, and parent and child leave each other alone. */
#include "harness/harness.h"

static struct endpoint *inherited;

static void fork_needs_no_preparation(void)
{
    assert_int_equal(ibv_is_fork_initialized(), IBV_FORK_UNNEEDED);
    endpoint_open(SETUP());
    assert_ok(ibv_fork_init());
}

static void leave_at_once(void)
{
}

static void use_the_inherited_qp(void)
{
    assert_int_equal(try_send(inherited, WORK(.opcode = IBV_WR_RDMA_WRITE, .length = 8)), EINVAL);
    assert_int_equal(try_recv(inherited, WORK(.length = 8)), EINVAL);
    assert_int_equal(try_modify(inherited, IBV_QPS_ERR, 0), EINVAL);
    expect_empty(inherited->qp->send_cq);
}

static void destroy_the_inheritance(void)
{
    scope_end(0);
}

static void work_through_the_inherited_context(void)
{
    struct endpoint *self = endpoint_loopback(SETUP(.pd = inherited->pd));

    assert_int_not_equal(self->qp->qp_num, inherited->qp->qp_num);
    expect_traffic(self, self);
}

static void overwrite_the_registered_memory(void)
{
    expect_pattern(inherited->buffer, MTU, 1);
    memset(inherited->buffer, 0, BUFFER_BYTES);
}

static const struct child {
    const char *name;
    void (*body)(void);
} children[] = {
    {"leaves at once", leave_at_once},
    {"uses the inherited QP", use_the_inherited_qp},
    {"destroys its inheritance", destroy_the_inheritance},
    {"works through the inherited context", work_through_the_inherited_context},
    {"overwrites the registered memory", overwrite_the_registered_memory},
};

static void trade(struct endpoint *self)
{
    transfer(self, IBV_WR_SEND, 100 * KIB);
    transfer(self, IBV_WR_RDMA_WRITE, 8);
    transfer(self, IBV_WR_RDMA_READ, MTU);
}

static void trade_twice(void)
{
    struct endpoint *self = endpoint_connect(SETUP());

    trade(self);
    trade(self);
}

static void a_child_leaves_its_parents_connection_alone(void)
{
    const struct child *row = test_row();
    struct peer *partner = peer_fork(trade_twice);

    inherited = endpoint_connect(SETUP());
    trade(inherited);
    fill(inherited->buffer, MTU, 1);
    peer_fork(row->body);
    peer_join();
    expect_pattern(inherited->buffer, MTU, 1);
    peer_select(partner);
    trade(inherited);
}

static void a_child_talks_to_its_parent(void)
{
    inherited = endpoint_loopback(SETUP());
    expect_traffic(inherited, inherited);
    peer_fork(trade_twice);
    trade_twice();
}

/* Both sides run this, and their regions are at the same address. */
static void be_written_to(void)
{
    struct endpoint *self = endpoint_connect(SETUP(.pd = inherited->pd));
    struct ibv_mr *mr = new_mr(inherited->pd, inherited->buffer, 8, FULL_ACCESS);

    endpoint_expose(self, mr);
    for (uint64_t seed = 0; seed < 4; seed++) {
        fill(self->buffer, 8, seed);
        deliver(self, WORK(.opcode = IBV_WR_RDMA_WRITE, .length = 8));
        if (is_responder())
            expect_pattern(inherited->buffer, 8, seed);
        else
            expect_zeros(inherited->buffer, 8);
    }
}

static void a_write_to_the_child_misses_the_parent(void)
{
    inherited = endpoint_loopback(SETUP());
    post_send(inherited, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .remote_offset = KIB);
    expect_send(inherited, 0, IBV_WC_SUCCESS);
    peer_fork(be_written_to);
    be_written_to();
}

static void a_childs_clean_up_takes_no_event_from_its_parent(void)
{
    struct ibv_comp_channel *channel = own(CHANNEL, ibv_create_comp_channel(device()));
    struct ibv_cq *cq = own(CQ, ibv_create_cq(device(), DEFAULT_DEPTH, nullptr, channel, 0));
    struct ibv_srq *srq = new_srq(new_pd(), 1);
    struct endpoint *self = endpoint_loopback(SETUP(.pd = srq->pd, .srq = srq, .recv_cq = cq));

    assert_ok(ibv_req_notify_cq(cq, 0));
    expect_traffic(self, self);
    modify(self, IBV_QPS_ERR, 0);
    peer_fork(destroy_the_inheritance);
    peer_join();
    assert_true(is_readable(channel->fd));
    assert_true(is_readable(device()->async_fd));
    expect_event(device(), IBV_EVENT_QP_LAST_WQE_REACHED, self->qp);
}

static void use_the_whole_srq(void)
{
    struct endpoint *self =
        endpoint_loopback(SETUP(.pd = inherited->pd, .srq = inherited->qp->srq));

    expect_empty(inherited->qp->recv_cq);
    post_recv(self, .id = 2);
    assert_int_equal(try_recv(self, WORK(.id = 3)), ENOMEM);
    post_send(self, .opcode = IBV_WR_SEND);
    expect_recv(self, 2, IBV_WC_SUCCESS);
}

static void an_unpolled_completion_takes_no_room_in_a_childs_srq(void)
{
    struct ibv_srq *srq = new_srq(new_pd(), 1);

    inherited = endpoint_loopback(SETUP(.pd = srq->pd, .srq = srq));
    post_recv(inherited, .id = 1);
    post_send(inherited, .opcode = IBV_WR_SEND);
    expect_send(inherited, 0, IBV_WC_SUCCESS);
    peer_fork(use_the_whole_srq);
    peer_join();
    expect_recv(inherited, 1, IBV_WC_SUCCESS);
}

static int lifeline[2];

/* The orphan lives until the test, which holds the pipe's other end, is over. */
static void die_and_leave_an_orphan(void)
{
    char nothing;

    assert_ok(close(lifeline[1]));
    transfer(endpoint_connect(SETUP()), IBV_WR_RDMA_WRITE, 8);
    if (!fork())
        _exit(read(lifeline[0], &nothing, 1));
    barrier();
    await_death();
}

static void an_orphan_does_not_keep_its_parent_alive(void)
{
    assert_ok(pipe(lifeline));
    peer_fork(die_and_leave_an_orphan);

    struct endpoint *self = endpoint_meet(SETUP());
    give_up_quickly(self);
    endpoint_start(self);
    transfer(self, IBV_WR_RDMA_WRITE, 8);
    barrier();
    peer_kill();
    post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = 8);
    expect_send(self, 0, IBV_WC_RETRY_EXC_ERR);
}

static atomic_bool busy;
static atomic_bool forks_done;

static void keep_the_device_busy(void *pd)
{
    struct endpoint *self = endpoint_loopback(SETUP(.pd = pd));

    while (!forks_done) {
        expect_traffic(self, self);
        post_send(self, .opcode = IBV_WR_RDMA_READ, .length = 64 * KIB, .remote_offset = MIB);
        expect_send(self, 0, IBV_WC_SUCCESS);
        modify(self, IBV_QPS_RTS, 0);
        busy = true;
    }
}

static void a_child_inherits_no_held_lock(void)
{
    inherited = endpoint_loopback(SETUP());

    struct thread *worker = thread_start(keep_the_device_busy, inherited->pd);
    while (!busy)
        relax();
    for (int round = 0; round < 30; round++) {
        peer_fork(work_through_the_inherited_context);
        peer_join();
    }
    forks_done = true;
    thread_join(worker);
}

/* The harness made this CQ with ibv_create_cq_ex(). */
static struct ibv_cq_ex *inherited_cq(void)
{
    return (struct ibv_cq_ex *)inherited->qp->send_cq;
}

static void end_the_poll_and_work_on(void)
{
    ibv_end_poll(inherited_cq());

    struct endpoint *self = endpoint_loopback(
        SETUP(.pd = inherited->pd, .send_cq = inherited->qp->send_cq, .extended = true));
    expect_traffic(self, self);
}

static void both_sides_may_end_a_poll_that_spans_the_fork(void)
{
    inherited = endpoint_loopback(SETUP(.extended = true));
    post_send(inherited, .opcode = IBV_WR_RDMA_WRITE, .id = 1);
    while (ibv_start_poll(inherited_cq(), &(struct ibv_poll_cq_attr){}))
        relax();
    assert_int_equal(inherited_cq()->wr_id, 1);
    peer_fork(end_the_poll_and_work_on);
    peer_join();
    end_the_poll_and_work_on();
}

static const struct test tests[] = {
    SOLO(fork_needs_no_preparation),
    SOLO_EACH(a_child_leaves_its_parents_connection_alone, children),
    SOLO(a_child_talks_to_its_parent),
    SOLO(a_write_to_the_child_misses_the_parent),
    SOLO(a_childs_clean_up_takes_no_event_from_its_parent),
    SOLO(an_unpolled_completion_takes_no_room_in_a_childs_srq),
    SOLO(an_orphan_does_not_keep_its_parent_alive),
    SOLO(a_child_inherits_no_held_lock),
    SOLO(both_sides_may_end_a_poll_that_spans_the_fork),
};

TEST_MAIN(tests)
