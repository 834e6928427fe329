/* UD multicast: who gets a copy, and members that come, go and die. */
#include "harness/custom_qp.h"
#include "harness/harness.h"

#define MULTICAST_QPN 0xffffff
#define GROUP_LID 0xc001
#define PAYLOAD 1000
#define SLOT_BYTES ((size_t)GRH_BYTES + PAYLOAD)

/* Both have interface-local scope. */
static const union ibv_gid group = {.raw = {0xff, 0x11, [15] = 1}};
static const union ibv_gid other_group = {.raw = {0xff, 0x11, [15] = 2}};

/* It has one receive for each of `messages`, and uses the IPv6 GID, as the groups do. */
static struct endpoint *start(struct endpoint *self, size_t messages)
{
    self->attr.ah_attr.is_global = true;
    self->attr.ah_attr.grh.sgid_index = 0;
    assert_ok(ibv_query_gid(device(), PORT, 0, &self->local.gid));
    endpoint_advance(self, IBV_QPS_RTS);
    for (size_t id = 0; id < messages; id++)
        post_recv(self, .id = id, .offset = id * SLOT_BYTES, .length = SLOT_BYTES);
    return self;
}

static struct endpoint *new_datagram_endpoint(size_t messages)
{
    return start(endpoint_open(SETUP(.type = IBV_QPT_UD)), messages);
}

static struct endpoint *join(struct endpoint *self, const union ibv_gid *gid)
{
    assert_ok(ibv_attach_mcast(self->qp, gid, GROUP_LID));
    return self;
}

static void leave(struct endpoint *self, const union ibv_gid *gid)
{
    assert_ok(ibv_detach_mcast(self->qp, gid, GROUP_LID));
}

static void publish(struct endpoint *self, const union ibv_gid *gid, uint32_t qkey, uint64_t seed)
{
    const struct address to = {.gid = *gid, .lid = GROUP_LID, .qpn = MULTICAST_QPN, .qkey = qkey};
    size_t scope = scope_begin();

    endpoint_aim(self, &to);
    fill(self->buffer + MIB, PAYLOAD, seed);
    post_send(self, .opcode = IBV_WR_SEND, .offset = MIB, .length = PAYLOAD);
    expect_send(self, 0, IBV_WC_SUCCESS);
    scope_end(scope);
}

static void expect_copy(struct endpoint *self, uint64_t id, const union ibv_gid *gid, uint64_t seed)
{
    struct ibv_wc wc = expect_recv(self, id, IBV_WC_SUCCESS);
    const struct ibv_grh *grh = (const struct ibv_grh *)(self->buffer + id * SLOT_BYTES);

    assert_int_equal(wc.byte_len, SLOT_BYTES);
    assert_true(wc.wc_flags & IBV_WC_GRH);
    assert_memory_equal(&grh->dgid, gid, sizeof(*gid));
    expect_pattern(grh + 1, PAYLOAD, seed);
}

static void each_member_gets_one_copy(void)
{
    struct endpoint *members[] = {join(new_datagram_endpoint(3), &group),
                                  join(join(new_datagram_endpoint(3), &group), &group)};

    barrier();
    if (is_requester()) {
        publish(members[0], &group, QKEY, 1);
        publish(members[0], &other_group, QKEY, 2);
        publish(members[0], &group, QKEY + 1, 3);
        publish(members[0], &group, QKEY, 4);
    }
    for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
        expect_copy(members[i], 0, &group, 1);
        expect_copy(members[i], 1, &group, 4);
        leave(members[i], &group);
    }
}

static void a_sender_follows_members_that_come_and_go(void)
{
    struct endpoint *self = new_datagram_endpoint(DEFAULT_DEPTH);

    for (uint64_t round = 0; round < 10; round++) {
        const union ibv_gid *joined = round % 2 ? &group : &other_group;

        if (is_responder())
            join(self, joined);
        barrier();
        if (is_requester()) {
            publish(self, round % 2 ? &other_group : &group, QKEY, UINT32_MAX);
            publish(self, joined, QKEY, round);
        } else {
            expect_copy(self, round, joined, round);
            leave(self, joined);
        }
    }
}

static void block_loopback(struct ibv_qp_init_attr_ex *init)
{
    init->comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
    init->create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
}

static void a_qp_can_decline_its_own_messages(void)
{
    struct endpoint *self = endpoint_open(SETUP(.type = IBV_QPT_UD));
    struct endpoint *neighbour = join(new_datagram_endpoint(1), &group);

    endpoint_customize(self, block_loopback);
    publish(join(start(self, 1), &group), &group, QKEY, 1);
    expect_copy(neighbour, 0, &group, 1);
    publish(neighbour, &group, QKEY, 2);
    expect_copy(self, 0, &group, 2);
    leave(self, &group);
    leave(neighbour, &group);
}

static void listen_until_killed(void)
{
    struct endpoint *self = join(new_datagram_endpoint(DEFAULT_DEPTH), &group);

    for (uint64_t id = 0;; id++) {
        barrier();
        expect_copy(self, id, &group, id);
        barrier();
    }
}

static void meet_all(struct peer **peers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        peer_select(peers[i]);
        barrier();
    }
}

static void a_killed_member_does_not_affect_the_others(void)
{
    struct peer *members[] = {peer_fork(listen_until_killed), peer_fork(listen_until_killed),
                              peer_fork(listen_until_killed)};
    struct endpoint *self = new_datagram_endpoint(0);

    for (size_t dead = 0; dead < ARRAY_SIZE(members); dead++) {
        meet_all(members + dead, ARRAY_SIZE(members) - dead);
        publish(self, &group, QKEY, dead);
        meet_all(members + dead, ARRAY_SIZE(members) - dead);
        peer_select(members[dead]);
        peer_kill();
    }
    /* More than a ring holds, so that a send which waited for the dead would hang. */
    for (int i = 0; i < 5000; i++)
        publish(self, &group, QKEY, i);
}

static void bad_memberships_are_refused(void)
{
    struct endpoint *self = join(join(new_datagram_endpoint(0), &group), &group);

    assert_int_equal(ibv_attach_mcast(endpoint_loopback(SETUP())->qp, &group, GROUP_LID), EINVAL);
    assert_int_equal(ibv_attach_mcast(self->qp, &self->local.gid, GROUP_LID), EINVAL);
    if (!is_roce(device()))
        assert_int_equal(ibv_attach_mcast(self->qp, &other_group, self->local.lid), EINVAL);
    assert_int_equal(ibv_detach_mcast(self->qp, &other_group, GROUP_LID), EINVAL);
    assert_int_equal(try_destroy(self->qp), EBUSY);
    leave(self, &group);
    assert_int_equal(ibv_detach_mcast(self->qp, &group, GROUP_LID), EINVAL);
}

static const struct test tests[] = {
    PAIR(each_member_gets_one_copy),         PAIR(a_sender_follows_members_that_come_and_go),
    SOLO(a_qp_can_decline_its_own_messages), SOLO(a_killed_member_does_not_affect_the_others),
    SOLO(bad_memberships_are_refused),
};

TEST_MAIN(tests)
