/* The ibv_wr_*() interface. Its calls return nothing, so the first error waits for
 * ibv_wr_complete(), and cancels the whole batch. */
#include "abi/verbs/ops.h"
#include "device/qp/posting.h"

/* But for the two newest, an operation's flag is the bit that its opcode numbers. */
SAME_VALUE(1 << WORK_WRITE, IBV_QP_EX_WITH_RDMA_WRITE);
SAME_VALUE(1 << WORK_SEND_INVALIDATE, IBV_QP_EX_WITH_SEND_WITH_INV);

static uint64_t flag_of(enum work_op op)
{
    if (op == WORK_FLUSH)
        return NEWER_QP_EX_WITH_FLUSH;
    return op == WORK_ATOMIC_WRITE ? NEWER_QP_EX_WITH_ATOMIC_WRITE : 1U << op;
}

uint64_t batch_ops_of(const struct qp_kind *kind)
{
    uint64_t flags = 0;

    for (uint32_t op = 0; op < WORK_OPS; op++)
        if (operations[op].services & kind->service)
            flags |= flag_of(op);
    return flags;
}

static void note(struct batch *batch, post_fault fault)
{
    if (unlikely(fault) && !batch->fault) {
        batch->fault = fault;
        batch->request = nullptr;
    }
}

/* Returns NULL after an error. */
static ALWAYS_INLINE struct send_request *begin(struct ibv_qp_ex *qp, enum work_op op)
{
    struct qp_view *view = VIEW(qp, qp);
    struct batch *batch = &view->batch;

    if (unlikely(batch->lacks_destination || !(view->send_ops & 1U << op)))
        note(batch,
             fault_of(batch->lacks_destination ? POST_NO_DESTINATION : POST_OP_NOT_ENABLED, op, 0));
    if (likely(!batch->fault))
        note(batch, request_begin(view->qp, batch->staged++, op, qp->wr_id, qp->wr_flags,
                                  &batch->request));
    batch->lacks_destination =
        (view->qp->transport.marks & (PACKET_UD | PACKET_SRD | PACKET_XRC)) &&
        operations[op].shape != SHAPE_LOCAL;
    return batch->request;
}

static ALWAYS_INLINE struct send_request *begin_at(struct ibv_qp_ex *qp, enum work_op op,
                                                   uint32_t rkey, uint64_t address)
{
    struct send_request *request = begin(qp, op);

    if (likely(request))
        request_set_target(request, rkey, address);
    return request;
}

static void set_immediate(struct send_request *request, __be32 immediate)
{
    if (likely(request))
        request->immediate = immediate;
}

static void wr_send(struct ibv_qp_ex *qp)
{
    begin(qp, WORK_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
    set_immediate(begin(qp, WORK_SEND_IMMEDIATE), immediate);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
    begin_at(qp, WORK_WRITE, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              __be32 immediate)
{
    set_immediate(begin_at(qp, WORK_WRITE_IMMEDIATE, rkey, address), immediate);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
    begin_at(qp, WORK_READ, rkey, address);
}

static void begin_atomic(struct ibv_qp_ex *qp, enum work_op op, uint32_t rkey, uint64_t address,
                         uint64_t compare_or_add, uint64_t swap)
{
    struct send_request *request = begin_at(qp, op, rkey, address);

    if (likely(request))
        request_set_operands(VIEW(qp, qp)->qp, request, compare_or_add, swap);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              uint64_t compare, uint64_t swap)
{
    begin_atomic(qp, WORK_COMPARE_SWAP, rkey, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
    begin_atomic(qp, WORK_FETCH_ADD, rkey, address, add, 0);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
    set_immediate(begin(qp, WORK_SEND_INVALIDATE), rkey);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
    set_immediate(begin(qp, WORK_INVALIDATE), rkey);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
                       const struct ibv_mw_bind_info *info)
{
    struct send_request *request = begin(qp, WORK_BIND);

    if (request)
        set_binding(VIEW(qp, qp)->qp, request, mw, rkey, info);
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                            const void *value)
{
    struct send_request *request = begin_at(qp, WORK_ATOMIC_WRITE, rkey, address);

    if (request)
        request_set_word(request, value);
}

static void wr_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, size_t length,
                     uint8_t placement, uint8_t selectivity)
{
    struct send_request *request = begin_at(qp, WORK_FLUSH, rkey, address);

    if (!request)
        return;
    request_set_length(VIEW(qp, qp)->qp, request, selectivity == NEWER_FLUSH_MR ? 0 : length);
    request->immediate = (placement & NEWER_FLUSH_GLOBAL ? ACCESS_FLUSH_GLOBAL : 0) |
                         (placement & NEWER_FLUSH_PERSISTENT ? ACCESS_FLUSH_PERSISTENT : 0) |
                         (selectivity == NEWER_FLUSH_MR ? FLUSH_WHOLE_REGION : 0);
    if (!placement || (placement & ~(NEWER_FLUSH_GLOBAL | NEWER_FLUSH_PERSISTENT)) ||
        selectivity > NEWER_FLUSH_MR)
        note(&VIEW(qp, qp)->batch,
             fault_of(POST_FLUSH_TYPE, WORK_FLUSH, placement | selectivity << 8));
}

/* The request that a setter applies to. NULL after an error. */
static ALWAYS_INLINE struct send_request *current(struct qp_view *view)
{
    note(&view->batch, view->batch.request ? 0 : POST_NO_REQUEST);
    return view->batch.request;
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
    struct qp_view *view = VIEW(qp, qp);

    note(&view->batch, qp_sends_datagrams(view->qp) ? 0 : POST_NEEDLESS_AH);
    note(&view->batch, ah ? 0 : POST_NULL_AH);
    if (ah && current(view))
        request_set_destination(view->qp, view->batch.request, VIEW(ah, ah)->ah, qpn, qkey);
    view->batch.lacks_destination = false;
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t number)
{
    struct qp_view *view = VIEW(qp, qp);

    note(&view->batch, view->qp->transport.marks & PACKET_XRC ? 0 : POST_NEEDLESS_SRQ);
    if (current(view))
        view->batch.request->srq_number = number;
    view->batch.lacks_destination = false;
}

static ALWAYS_INLINE void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count,
                                          const struct ibv_sge *sges)
{
    struct qp_view *view = VIEW(qp, qp);

    if (current(view) && request_has_buffers(view->batch.request))
        note(&view->batch, request_set_sges(view->qp, view->batch.request, sges, count));
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
    wr_set_sge_list(qp, 1, &(struct ibv_sge){address, length, lkey});
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
    struct qp_view *view = VIEW(qp, qp);

    if (current(view))
        note(&view->batch, request_add_inline(view->qp, view->batch.request, data, length));
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                    const struct ibv_data_buf *buffers)
{
    for (size_t i = 0; i < count; i++)
        wr_set_inline_data(qp, buffers[i].addr, buffers[i].length);
}

/* A QP that uses the pool must keep its buffer while requests are staged in it. */
static COLD post_fault pin_buffer(struct qp *qp)
{
    HOLD_LANE(qp->lane);

    qp->loan.pinned = true;
    return qp_begin_post(qp, true);
}

static void wr_start(struct ibv_qp_ex *qp)
{
    struct qp_view *view = VIEW(qp, qp);

    lock_acquire(view->qp->batch_lock);
    view->batch = (struct batch){.fault = unlikely(view->qp->loan.size) ? pin_buffer(view->qp) : 0};
}

static int wr_complete(struct ibv_qp_ex *qp)
{
    struct qp *self = VIEW(qp, qp)->qp;
    struct batch *batch = &VIEW(qp, qp)->batch;
    post_fault fault = batch->fault;

    lane_lock(self->lane);
    if (likely(!fault))
        fault = batch->lacks_destination ? POST_NO_DESTINATION : qp_begin_post(self, true);
    self->loan.pinned = false;
    qp_post_staged(self, fault ? 0 : batch->staged);
    lane_unlock(self->lane);
    lock_release(self->batch_lock);
    return likely(!fault) ? 0 : as_errno(refuse_post(&self->object, "ibv_wr_complete", fault));
}

static void wr_abort(struct ibv_qp_ex *qp)
{
    int saved_errno = errno;

    VIEW(qp, qp)->batch.fault = POST_ABORTED;
    wr_complete(qp);
    errno = saved_errno;
}

void install_batch_ops(struct qp_view *view, uint64_t flags)
{
    struct ibv_qp_ex *ex = &view->newest.ex;

    for (uint32_t op = 0; op < WORK_OPS; op++)
        if (operations[op].shape != SHAPE_NONE && (flags & flag_of(op)))
            view->send_ops |= 1U << op;
    view->newest.newer = (struct newer_qp_ops){wr_atomic_write, wr_flush};
    ex->wr_send_inv = wr_send_inv;
    ex->wr_local_inv = wr_local_inv;
    ex->wr_bind_mw = wr_bind_mw;
    ex->wr_set_xrc_srqn = wr_set_xrc_srqn;
    ex->wr_start = wr_start;
    ex->wr_complete = wr_complete;
    ex->wr_abort = wr_abort;
    ex->wr_send = wr_send;
    ex->wr_send_imm = wr_send_imm;
    ex->wr_rdma_write = wr_rdma_write;
    ex->wr_rdma_write_imm = wr_rdma_write_imm;
    ex->wr_rdma_read = wr_rdma_read;
    ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
    ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
    ex->wr_set_ud_addr = wr_set_ud_addr;
    ex->wr_set_sge = wr_set_sge;
    ex->wr_set_sge_list = wr_set_sge_list;
    ex->wr_set_inline_data = wr_set_inline_data;
    ex->wr_set_inline_data_list = wr_set_inline_data_list;
}
