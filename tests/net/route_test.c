/* With --net, on an interface whose MTU is 1500: the paths that are refused. */
#include "support/cm.h"

static int try_path(struct endpoint *self)
{
    endpoint_advance(self, IBV_QPS_INIT);
    return try_modify(self, IBV_QPS_RTR, required_mask(IBV_QPT_RC, IBV_QPS_RTR));
}

static void a_path_mtu_above_the_ports_is_only_for_this_host(void)
{
    assert_int_equal(try_path(endpoint_meet(SETUP(.mtu = IBV_MTU_2048))), EINVAL);
    assert_ok(try_path(endpoint_open(SETUP(.mtu = IBV_MTU_2048))));
}

static void the_source_must_be_the_interfaces(void)
{
    const int after_the_interfaces = 3;
    struct endpoint *self = endpoint_meet(SETUP());

    self->attr.ah_attr.grh.sgid_index = after_the_interfaces;
    assert_int_equal(try_path(self), ENETUNREACH);
}

static void a_port_with_no_listener_rejects(void)
{
    rendezvous(RDMA_PS_TCP);
    if (is_responder())
        return;

    struct rdma_cm_id *id = routed(new_id(RDMA_PS_TCP), their_ipv4(), SOME_PORT);
    assert_ok(rdma_connect(id, NO_QP));
    expect_cm_status(id, RDMA_CM_EVENT_REJECTED, REJECT_NO_LISTENER);
}

static void a_host_that_uses_only_verbs_rejects(void)
{
    endpoint_connect(SETUP());
    if (is_responder())
        return;

    struct rdma_cm_id *id = routed(new_id(RDMA_PS_TCP), their_ipv4(), SOME_PORT);
    assert_ok(rdma_connect(id, NO_QP));
    expect_cm_status(id, RDMA_CM_EVENT_REJECTED, REJECT_NO_LISTENER);
}

/* test_refusals.py narrows the route to the peer, and counts the lines. The kernel also refuses the
 * network's broadcast address. */
static void datagrams_that_cannot_leave_complete(void)
{
    const uint32_t rounds = 3;
    struct endpoint *self = endpoint_connect(SETUP(.type = IBV_QPT_UD));
    struct address peer = self->remote;
    struct address everyone = peer;

    if (is_responder())
        return;
    everyone.gid.raw[sizeof(everyone.gid) - 1] = UINT8_MAX;
    for (uint32_t id = 0; id < rounds; id++) {
        endpoint_aim(self, &peer);
        post_send(self, .opcode = IBV_WR_SEND, .id = id, .length = KIB);
        expect_send(self, id, IBV_WC_SUCCESS);
        endpoint_aim(self, &everyone);
        post_send(self, .opcode = IBV_WR_SEND, .id = id, .length = 1);
        expect_send(self, id, IBV_WC_SUCCESS);
    }
}

/* test_refusals.py runs this alone, with an interface that allows a path MTU of 512. */
static void an_inline_datagram_must_fit_the_mtu(void)
{
    struct endpoint *self = endpoint_connect(SETUP(.type = IBV_QPT_UD, .inline_bytes = KIB));

    assert_int_equal(port_attr(device()).active_mtu, IBV_MTU_512);
    if (is_responder())
        return;
    post_send(self, .opcode = IBV_WR_SEND, .id = 1, .length = 512, .flags = IBV_SEND_INLINE);
    expect_send(self, 1, IBV_WC_SUCCESS);
    post_send(self, .opcode = IBV_WR_SEND, .id = 2, .length = 513, .flags = IBV_SEND_INLINE);
    expect_send(self, 2, IBV_WC_LOC_LEN_ERR);
}

static const struct test tests[] = {
    TEST(a_path_mtu_above_the_ports_is_only_for_this_host, PEER_PROCESS),
    TEST(the_source_must_be_the_interfaces, PEER_PROCESS),
    TEST(a_port_with_no_listener_rejects, PEER_PROCESS),
    TEST(a_host_that_uses_only_verbs_rejects, PEER_PROCESS),
    TEST(datagrams_that_cannot_leave_complete, PEER_PROCESS),
    TEST(an_inline_datagram_must_fit_the_mtu, PEER_PROCESS),
};

TEST_MAIN(tests)
