/* UD: headers, replies, and the packets that are dropped without a word. */
#include <netinet/ip.h>

#include "harness/harness.h"

#define DATAGRAM .type = IBV_QPT_UD
#define PAYLOAD 100
#define SL_OF_UDP_IN_IPV6 9
#define SL_OF_UDP_IN_IPV4 10
#define USE_OWN_QKEY 0x80000000

static void send_and_complete(struct endpoint *self, uint32_t length)
{
    post_send(self, .opcode = IBV_WR_SEND, .length = length);
    expect_send(self, 0, IBV_WC_SUCCESS);
}

static void renew_ah(struct endpoint *self)
{
    self->ah = own(AH, ibv_create_ah(self->pd, &self->attr.ah_attr));
}

static void check_ipv4_header(const struct endpoint *self)
{
    struct iphdr header;
    uint16_t words[sizeof(header) / 2];
    uint32_t sum = 0;

    memcpy(&header, self->buffer + GRH_BYTES - sizeof(header), sizeof(header));
    assert_int_equal(header.version, 4);
    assert_int_equal(header.ihl, 5);
    assert_int_equal(header.protocol, IPPROTO_UDP);
    assert_int_equal(header.tos, self->attr.ah_attr.grh.traffic_class);
    assert_memory_equal(&header.saddr, self->remote.gid.raw + 12, 4);
    assert_memory_equal(&header.daddr, self->local.gid.raw + 12, 4);

    memcpy(words, &header, sizeof(header));
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        sum += words[i];
    assert_int_equal(sum % 0xffff, 0);
}

static void check_grh(const struct endpoint *self)
{
    const struct ibv_grh *grh = (const struct ibv_grh *)self->buffer;

    assert_int_equal(ntohl(grh->version_tclass_flow) >> 20,
                     6 << 8 | self->attr.ah_attr.grh.traffic_class);
    assert_memory_equal(&grh->sgid, &self->remote.gid, sizeof(grh->sgid));
    assert_memory_equal(&grh->dgid, &self->local.gid, sizeof(grh->dgid));
}

static const struct route {
    const char *name;
    bool global;
    bool first_gid;
} routes[] = {
    {"usual route", false, false},
    {"global route", true, false},
    {"link-local GID", true, true},
};

static struct endpoint *connect_by(const struct route *route)
{
    struct endpoint *self = endpoint_open(SETUP(DATAGRAM));
    struct address remote;

    self->attr.ah_attr.is_global |= route->global;
    self->attr.ah_attr.grh.traffic_class = 0x28;
    self->attr.ah_attr.sl = 3;
    if (route->first_gid) {
        self->attr.ah_attr.grh.sgid_index = 0;
        assert_ok(ibv_query_gid(device(), PORT, 0, &self->local.gid));
    }
    exchange(&self->local, &remote, sizeof(remote));
    endpoint_aim(self, &remote);
    endpoint_advance(self, IBV_QPS_RTS);
    post_recv(self, .id = 1, .length = GRH_BYTES + PAYLOAD);
    barrier();
    return self;
}

static void a_datagram_says_how_to_reply(void)
{
    const struct route *row = test_row();
    struct endpoint *self = connect_by(row);

    if (is_requester())
        send_and_complete(self, PAYLOAD);

    struct ibv_wc wc = expect_recv(self, 1, IBV_WC_SUCCESS);
    assert_int_equal(wc.src_qp, self->remote.qpn);
    assert_int_equal(!!(wc.wc_flags & IBV_WC_GRH), self->attr.ah_attr.is_global);
    if (is_roce(device())) {
        assert_int_equal(wc.sl, row->first_gid ? SL_OF_UDP_IN_IPV6 : SL_OF_UDP_IN_IPV4);
    } else {
        assert_int_equal(wc.slid, self->remote.lid);
        assert_int_equal(wc.sl, self->attr.ah_attr.sl);
    }
    if (is_roce(device()) && !row->first_gid)
        check_ipv4_header(self);
    else if (wc.wc_flags & IBV_WC_GRH)
        check_grh(self);

    if (is_responder()) {
        self->ah = own(AH, ibv_create_ah_from_wc(self->pd, &wc, (void *)self->buffer, PORT));
        send_and_complete(self, PAYLOAD);
    }
}

static void wrong_qkey(struct endpoint *self)
{
    self->remote.qkey ^= 1;
}

static void unused_qpn(struct endpoint *self)
{
    self->remote.qpn ^= 0x400000;
}

static void wrong_port(struct endpoint *self)
{
    self->attr.ah_attr.dlid ^= 0x400;
    self->attr.ah_attr.grh.dgid = UNASSIGNED_GID;
    renew_ah(self);
}

static const struct mistake {
    const char *name;
    void (*make)(struct endpoint *sender);
} mistakes[] = {{"Q_Key", wrong_qkey}, {"QPN", unused_qpn}, {"GID or LID", wrong_port}};

static void a_misaddressed_datagram_consumes_no_receive(void)
{
    const struct mistake *row = test_row();
    struct endpoint *self = endpoint_connect(SETUP(DATAGRAM));

    if (is_responder())
        post_recv(self, .id = 1, .length = MTU);
    barrier();
    if (is_requester()) {
        struct endpoint mistaken = *self;

        row->make(&mistaken);
        send_and_complete(&mistaken, PAYLOAD);
        send_and_complete(self, 1);
    } else {
        assert_int_equal(expect_recv(self, 1, IBV_WC_SUCCESS).byte_len, GRH_BYTES + 1);
        assert_int_equal(port_attr(device()).qkey_viol_cntr, row->make == wrong_qkey);
    }
    expect_no_event(device());
}

static void the_top_bit_selects_the_senders_own_qkey(void)
{
    struct endpoint *self = endpoint_connect(SETUP(DATAGRAM));

    self->remote.qkey = USE_OWN_QKEY;
    transfer(self, IBV_WR_SEND, PAYLOAD);
}

static void the_qkey_can_change_in_rts(void)
{
    struct endpoint *self = endpoint_connect(SETUP(DATAGRAM));

    transfer(self, IBV_WR_SEND, PAYLOAD);
    self->remote.qkey = ++self->attr.qkey;
    modify(self, IBV_QPS_RTS, IBV_QP_QKEY);
    transfer(self, IBV_WR_SEND, PAYLOAD);
}

static const struct unreadiness {
    const char *name;
    enum ibv_qp_state state;
    bool has_receive;
} unreadinesses[] = {{"no receive", IBV_QPS_RTS, false}, {"INIT", IBV_QPS_INIT, true}};

static void a_datagram_does_not_wait_for_its_receiver(void)
{
    const struct unreadiness *row = test_row();
    struct endpoint *marker = endpoint_connect(SETUP(DATAGRAM));
    struct endpoint *self = endpoint_meet(SETUP(DATAGRAM));
    struct endpoint redirected = *marker;

    redirected.remote = self->remote;
    endpoint_advance(self, row->state);
    if (row->has_receive)
        post_recv(self, .id = 1, .length = MTU);
    barrier();
    if (is_requester())
        send_and_complete(&redirected, PAYLOAD);
    transfer(marker, IBV_WR_SEND, 8);

    if (!row->has_receive)
        post_recv(self, .id = 1, .length = MTU);
    endpoint_start(self);
    if (is_requester())
        send_and_complete(&redirected, 1);
    else
        assert_int_equal(expect_recv(self, 1, IBV_WC_SUCCESS).byte_len, GRH_BYTES + 1);
}

static void a_receive_needs_room_for_the_header(void)
{
    struct endpoint *self = endpoint_loopback(SETUP(DATAGRAM));
    struct endpoint *marker = endpoint_loopback(SETUP(DATAGRAM));

    post_recv(self, .id = 1, .length = GRH_BYTES - 1);
    send_and_complete(self, 0);
    expect_traffic(marker, marker);
    expect_state(self, IBV_QPS_RTS);
    modify(self, IBV_QPS_ERR, 0);
    expect_recv(self, 1, IBV_WC_WR_FLUSH_ERR);
}

static void greet(void)
{
    struct endpoint *self = endpoint_connect(SETUP(DATAGRAM));

    post_recv(self, .id = 1, .length = MTU);
    post_send(self, .opcode = IBV_WR_SEND_WITH_IMM, .immediate = self->local.qpn);
    assert_int_equal(expect_recv(self, 1, IBV_WC_SUCCESS).imm_data, self->local.qpn);
}

static void one_qp_serves_many_processes(void)
{
    struct endpoint *self = endpoint_loopback(SETUP(DATAGRAM));
    const uint64_t count = 8;

    for (uint64_t id = 0; id < count; id++) {
        post_recv(self, .id = id, .length = GRH_BYTES);
        peer_fork(greet);
        exchange(&self->local, &self->remote, sizeof(self->remote));
        barrier();
    }
    for (uint64_t id = 0; id < count; id++) {
        struct ibv_wc wc = expect_recv(self, id, IBV_WC_SUCCESS);

        assert_int_equal(wc.src_qp, wc.imm_data);
        self->remote.qpn = wc.src_qp;
        post_send(self, .opcode = IBV_WR_SEND_WITH_IMM, .id = id, .immediate = wc.src_qp);
        expect_send(self, id, IBV_WC_SUCCESS);
    }
}

static const struct test tests[] = {
    PAIR_EACH(a_datagram_says_how_to_reply, routes),
    PAIR_EACH(a_misaddressed_datagram_consumes_no_receive, mistakes),
    PAIR(the_top_bit_selects_the_senders_own_qkey),
    PAIR(the_qkey_can_change_in_rts),
    PAIR_EACH(a_datagram_does_not_wait_for_its_receiver, unreadinesses),
    SOLO(a_receive_needs_room_for_the_header),
    SOLO(one_qp_serves_many_processes),
};

TEST_MAIN(tests)
