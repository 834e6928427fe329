#include "dca.h"

#define WORK_ID 0xdca
#define WORK_BYTES 256

const struct interface interfaces[2] = {{"classic", false}, {"extended", true}};

bool row_is_extended(void)
{
    return ((const struct interface *)test_row())->extended;
}

struct ibv_pd *hns_pd(struct hnsdv_context_attr *attr)
{
    struct ibv_context *context = own(CONTEXT, hnsdv_open_device(device()->device, attr));

    return own(PD, ibv_alloc_pd(context));
}

struct hnsdv_dca_pool_attr pool_of(const struct ibv_pd *pd)
{
    struct hnsdv_dca_pool_attr pool;

    assert_ok(hnsdv_query_dca_pool(pd->context, &pool, sizeof(pool)));
    assert_true(pool.used <= pool.size);
    assert_int_equal(pool.attached_qps, pool.attaches - pool.detaches);
    return pool;
}

struct endpoint *hns_endpoint(const struct setup *setup, struct hnsdv_qp_init_attr *attr)
{
    struct endpoint *self = endpoint_open(setup);
    struct ibv_qp_init_attr_ex init = {
        .qp_type = self->qp->qp_type,
        .send_cq = self->qp->send_cq,
        .recv_cq = self->qp->recv_cq,
        .srq = self->qp->srq,
        .cap = query(self).cap,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = self->pd,
    };

    if (setup->extended) {
        init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
        init.send_ops_flags =
            IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ;
    }
    destroy(self->qp);
    self->qp = own(QP, hnsdv_create_qp(self->pd->context, &init, attr));
    self->local.qpn = self->qp->qp_num;
    endpoint_aim(self, &self->local);
    return self;
}

struct endpoint *dca_loopback(struct ibv_pd *pd, uint32_t depth, bool extended)
{
    struct ibv_srq *srq = new_srq(pd, DEFAULT_DEPTH);
    struct endpoint *self =
        hns_endpoint(SETUP(.pd = pd, .srq = srq, .depth = depth, .extended = extended), DCA_MODE);

    endpoint_advance(self, IBV_QPS_RTS);
    return self;
}

uint64_t buffer_size(uint32_t depth)
{
    struct ibv_pd *pd = hns_pd(DCA());

    start_work(dca_loopback(pd, depth, false));
    return pool_of(pd).used;
}

int try_work(struct endpoint *self)
{
    fill(self->buffer, WORK_BYTES, self->local.qpn);
    memset(self->buffer + WORK_BYTES, 0, WORK_BYTES);
    return try_send(self, WORK(.opcode = IBV_WR_RDMA_WRITE, .id = WORK_ID, .length = WORK_BYTES,
                               .remote_offset = WORK_BYTES));
}

void start_work(struct endpoint *self)
{
    assert_ok(try_work(self));
}

void finish_work(struct endpoint *self)
{
    expect_send(self, WORK_ID, IBV_WC_SUCCESS);
    expect_pattern(self->buffer + WORK_BYTES, WORK_BYTES, self->local.qpn);
}
