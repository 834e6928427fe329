/* Each device model advertises a feature exactly if it can be had, at the advertised size. What the
 * features then do is for their own tests. This program also runs on `efa` and `hns`. */
#include "harness/harness.h"

/* Older headers lack these. */
#define CAN_FLUSH (UINT64_C(3) << 38)
#define CAN_WRITE_ATOMICALLY (UINT64_C(1) << 40)
#define WITH_FLUSH (1 << 11)
#define WITH_ATOMIC_WRITE (1 << 12)

/* Those that every model has. */
#define COMMON_FLAGS                                                                               \
    (IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_SYS_IMAGE_GUID)

static struct ibv_device_attr_ex advertised(void)
{
    struct ibv_device_attr_ex attr;

    assert_ok(ibv_query_device_ex(device(), nullptr, &attr));
    return attr;
}

/* What a device lacks, it must refuse as unsupported. */
static void *if_supported(enum kind kind, void *object)
{
    if (!object)
        assert_int_equal(errno, EOPNOTSUPP);
    return object ? own(kind, object) : nullptr;
}

static bool is_supported(int error)
{
    if (error)
        assert_int_equal(error, EOPNOTSUPP);
    return !error;
}

static uint32_t at_least_one(uint64_t limit)
{
    return limit ? limit : 1;
}

static struct ibv_qp *try_qp(enum ibv_qp_type type, uint64_t operations)
{
    struct ibv_cq *cq = new_cq(1);
    struct ibv_qp_init_attr_ex attr = {
        .qp_type = type,
        .send_cq = cq,
        .recv_cq = cq,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = new_pd(),
        .send_ops_flags = operations,
    };

    return if_supported(QP, ibv_create_qp_ex(device(), &attr));
}

static const struct flagged {
    const char *name;
    uint64_t flags;
    enum ibv_qp_type type;
    uint64_t operations;
} flagged[] = {
    {"RNR", IBV_DEVICE_RC_RNR_NAK_GEN, IBV_QPT_RC, IBV_QP_EX_WITH_SEND},
    {"XRC", IBV_DEVICE_XRC, IBV_QPT_XRC_SEND, IBV_QP_EX_WITH_SEND},
    {"windows", IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B, IBV_QPT_RC,
     IBV_QP_EX_WITH_BIND_MW},
    {"invalidation", IBV_DEVICE_MEM_MGT_EXTENSIONS, IBV_QPT_RC,
     IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_SEND_WITH_INV},
    {"flows", IBV_DEVICE_MANAGED_FLOW_STEERING, IBV_QPT_RAW_PACKET, IBV_QP_EX_WITH_SEND},
    {"flush", CAN_FLUSH, IBV_QPT_RC, WITH_FLUSH},
    {"atomic write", CAN_WRITE_ATOMICALLY, IBV_QPT_RC, WITH_ATOMIC_WRITE},
};

static void a_flag_goes_with_its_qp(void)
{
    const struct flagged *row = test_row();

    assert_int_equal(advertised().device_cap_flags_ex & row->flags,
                     try_qp(row->type, row->operations) ? row->flags : 0);
}

static void nothing_else_is_advertised(void)
{
    struct ibv_device_attr_ex attr = advertised();
    uint64_t others = attr.device_cap_flags_ex & ~(uint64_t)IBV_DEVICE_SRQ_RESIZE;

    for (size_t i = 0; i < ARRAY_SIZE(flagged); i++)
        others &= ~flagged[i].flags;
    assert_int_equal(others, COMMON_FLAGS);
    assert_int_equal(attr.raw_packet_caps, 0);
    assert_int_equal(attr.tso_caps.supported_qpts, 0);
    assert_int_equal(attr.packet_pacing_caps.supported_qpts, 0);
    assert_int_equal(attr.pci_atomic_caps.fetch_add | attr.pci_atomic_caps.compare_swap, 0);
    assert_int_equal(port_attr(device()).port_cap_flags,
                     (try_qp(IBV_QPT_RC, 0) ? IBV_PORT_CM_SUP : 0) |
                         (is_roce(device()) ? IBV_PORT_IP_BASED_GIDS : 0));
}

static void atomics_and_reads(void)
{
    struct ibv_device_attr attr = device_attr();

    assert_int_equal(attr.atomic_cap != IBV_ATOMIC_NONE,
                     !!try_qp(IBV_QPT_RC, IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD));
    assert_int_equal(attr.max_qp_rd_atom > 0, !!try_qp(IBV_QPT_RC, IBV_QP_EX_WITH_RDMA_READ));
}

static void the_largest_qp_and_cq(void)
{
    struct ibv_device_attr attr = device_attr();
    struct ibv_cq *cq = new_cq(attr.max_cqe);
    struct ibv_qp_init_attr init = {
        .qp_type = IBV_QPT_UD,
        .send_cq = cq,
        .recv_cq = cq,
        .cap = {attr.max_qp_wr, attr.max_qp_wr, attr.max_sge, attr.max_sge},
    };

    own(QP, ibv_create_qp(new_pd(), &init));
}

static void shared_receive_queues(void)
{
    struct ibv_device_attr attr = device_attr();
    struct ibv_srq_init_attr init = {.attr = {1, attr.max_srq_sge}};
    struct ibv_srq_attr largest = {.max_wr = attr.max_srq_wr};
    struct ibv_srq *srq = if_supported(SRQ, ibv_create_srq(new_pd(), &init));

    assert_int_equal(attr.max_srq > 0, !!srq);
    assert_int_equal(!!(attr.device_cap_flags & IBV_DEVICE_SRQ_RESIZE),
                     srq && is_supported(ibv_modify_srq(srq, &largest, IBV_SRQ_MAX_WR)));
}

static void tag_matching(void)
{
    struct ibv_tm_caps caps = advertised().tm_caps;
    struct ibv_srq_init_attr_ex init = {
        .attr = {1, 1},
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ |
                     IBV_SRQ_INIT_ATTR_TM,
        .srq_type = IBV_SRQT_TM,
        .pd = new_pd(),
        .cq = new_cq(1),
        .tm_cap = {at_least_one(caps.max_num_tags), at_least_one(caps.max_ops)},
    };

    assert_int_equal(caps.flags,
                     if_supported(SRQ, ibv_create_srq_ex(device(), &init)) ? IBV_TM_CAP_RC : 0);
}

static void kinds_of_memory(void)
{
    const unsigned paged = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND;
    struct ibv_device_attr_ex attr = advertised();
    struct ibv_alloc_dm_attr all = {.length = at_least_one(attr.max_dm_size)};
    struct ibv_pd *pd = new_pd();

    assert_int_equal(attr.max_dm_size > 0, !!if_supported(DM, ibv_alloc_dm(device(), &all)));
    for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++)
        assert_int_equal(attr.orig_attr.max_mw > 0, !!if_supported(MW, ibv_alloc_mw(pd, type)));
    assert_int_equal(!!(attr.odp_caps.general_caps & IBV_ODP_SUPPORT),
                     !!if_supported(MR, ibv_reg_mr(pd, new_memory(KIB), KIB, paged)));
    assert_int_equal(!!(attr.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT),
                     !!if_supported(MR, ibv_reg_mr(pd, nullptr, SIZE_MAX, paged)));
}

static void timing_of_completions(void)
{
    struct ibv_device_attr_ex attr = advertised();
    struct ibv_cq_init_attr_ex stamped = {.cqe = 1,
                                          .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
    struct ibv_modify_cq_attr longest = {
        IBV_CQ_ATTR_MODERATE, {attr.cq_mod_caps.max_cq_count, attr.cq_mod_caps.max_cq_period}};
    struct ibv_values_ex clock = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

    assert_int_equal(attr.completion_timestamp_mask != 0,
                     !!if_supported(CQ, ibv_cq_ex_to_cq(ibv_create_cq_ex(device(), &stamped))));
    assert_int_equal(attr.hca_core_clock != 0,
                     is_supported(ibv_query_rt_values_ex(device(), &clock)));
    assert_int_equal(attr.cq_mod_caps.max_cq_count != 0,
                     is_supported(ibv_modify_cq(new_cq(1), &longest)));
}

static void multicast(void)
{
    const uint16_t lid = 0xc000;
    const union ibv_gid group = {.raw = {0xff, 0x12}};
    struct ibv_qp *qp = try_qp(IBV_QPT_UD, 0);
    bool attached = is_supported(ibv_attach_mcast(qp, &group, lid));

    assert_int_equal(device_attr().max_mcast_grp > 0, attached);
    if (attached)
        assert_ok(ibv_detach_mcast(qp, &group, lid));
}

static void work_queues(void)
{
    struct ibv_device_attr_ex attr = advertised();
    struct ibv_wq_init_attr init = {.max_wr = 1, .max_sge = 1, .pd = new_pd(), .cq = new_cq(1)};
    struct ibv_wq *wq = ibv_create_wq(device(), &init);

    assert_int_equal(attr.max_wq_type_rq > 0, is_supported(wq ? 0 : errno));
    assert_int_equal(attr.rss_caps.supported_qpts, wq ? 1 << IBV_QPT_RAW_PACKET : 0);
    if (wq)
        assert_ok(ibv_destroy_wq(wq));
}

static const struct test tests[] = {
    SOLO_EACH(a_flag_goes_with_its_qp, flagged),
    SOLO(nothing_else_is_advertised),
    SOLO(atomics_and_reads),
    SOLO(the_largest_qp_and_cq),
    SOLO(shared_receive_queues),
    SOLO(tag_matching),
    SOLO(kinds_of_memory),
    SOLO(timing_of_completions),
    SOLO(multicast),
    SOLO(work_queues),
};

TEST_MAIN(tests)
