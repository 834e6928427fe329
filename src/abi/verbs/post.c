/* Posting lists of work requests. */
#include "abi/verbs/ops.h"
#include "device/qp/posting.h"
#include "device/refusals/refusal.h"

SAME_VALUE(WORK_WRITE, IBV_WR_RDMA_WRITE);
SAME_VALUE(WORK_WRITE_IMMEDIATE, IBV_WR_RDMA_WRITE_WITH_IMM);
SAME_VALUE(WORK_SEND, IBV_WR_SEND);
SAME_VALUE(WORK_SEND_IMMEDIATE, IBV_WR_SEND_WITH_IMM);
SAME_VALUE(WORK_READ, IBV_WR_RDMA_READ);
SAME_VALUE(WORK_COMPARE_SWAP, IBV_WR_ATOMIC_CMP_AND_SWP);
SAME_VALUE(WORK_FETCH_ADD, IBV_WR_ATOMIC_FETCH_AND_ADD);
SAME_VALUE(WORK_INVALIDATE, IBV_WR_LOCAL_INV);
SAME_VALUE(WORK_BIND, IBV_WR_BIND_MW);
SAME_VALUE(WORK_SEND_INVALIDATE, IBV_WR_SEND_WITH_INV);
SAME_VALUE(WORK_FENCE, IBV_SEND_FENCE);
SAME_VALUE(WORK_SIGNALED, IBV_SEND_SIGNALED);
SAME_VALUE(WORK_SOLICITED, IBV_SEND_SOLICITED);
SAME_VALUE(WORK_INLINE, IBV_SEND_INLINE);
SAME_VALUE(sizeof(struct sge), sizeof(struct ibv_sge));
SAME_VALUE(offsetof(struct sge, length), offsetof(struct ibv_sge, length));
SAME_VALUE(offsetof(struct sge, lkey), offsetof(struct ibv_sge, lkey));

#define ANY_LIST WORK_OPS

static ALWAYS_INLINE post_fault set_data(const struct qp *qp, struct send_request *request,
                                         const struct ibv_send_wr *wr, uint32_t count)
{
    post_fault fault = 0;

    if (!(wr->send_flags & IBV_SEND_INLINE) || !count || unlikely(count > qp->capacity.send_sges))
        return request_set_sges(qp, request, wr->sg_list, count);
    for (const struct ibv_sge *sge = wr->sg_list; !fault && count--; sge++)
        fault = request_add_inline(qp, request, (const void *)(uintptr_t)sge->addr, sge->length);
    return fault;
}

/* This may run under the lane's lock, so handles are only compared. */
void set_binding(const struct qp *qp, struct send_request *request, const struct ibv_mw *mw,
                 uint32_t rkey, const struct ibv_mw_bind_info *info)
{
    const struct mr *window = mw ? VIEW(mw, mw)->mw : nullptr;
    const struct mr *region = info->mr ? VIEW(mr, info->mr)->mr : nullptr;

    if ((window && window->object.handle != mw->handle) ||
        (region && region->object.handle != info->mr->handle))
        window = nullptr;
    request_set_binding(
        qp, request, window, rkey, info->addr,
        (struct binding){info->length, region ? region->region.lkey : 0, info->mw_access_flags});
}

/* In a list, which cannot be aborted, the window shows its new key at once. */
static COLD void stage_binding(const struct qp *qp, struct send_request *request,
                               const struct ibv_send_wr *wr)
{
    set_binding(qp, request, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
    if (!request->fault)
        wr->bind_mw.mw->rkey = request->rkey;
}

static ALWAYS_INLINE post_fault stage(struct qp *qp, uint32_t staged, const struct ibv_send_wr *wr,
                                      uint32_t op, uint32_t sge_count)
{
    struct send_request *request;

    if (unlikely(op >= WORK_OPS || !(qp->rules.listed_ops >> op & 1)))
        return fault_of(POST_OPCODE, 0, op);

    post_fault fault = request_begin(qp, staged, op, wr->wr_id, wr->send_flags, &request);
    if (unlikely(fault))
        return fault;
    request->immediate = wr->imm_data;
    if (unlikely(request->fault))
        return 0;
    if (unlikely(!request_has_buffers(request))) {
        if (op == WORK_BIND)
            stage_binding(qp, request, wr);
        return 0;
    }
    request->srq_number = wr->qp_type.xrc.remote_srqn;
    if (qp_sends_datagrams(qp)) {
        if (unlikely(!wr->wr.ud.ah))
            return POST_NULL_AH;
        request_set_destination(qp, request, VIEW(ah, wr->wr.ud.ah)->ah, wr->wr.ud.remote_qpn,
                                wr->wr.ud.remote_qkey);
    } else if (is_atomic(request->op)) {
        request_set_target(request, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr);
        request_set_operands(qp, request, wr->wr.atomic.compare_add, wr->wr.atomic.swap);
    } else {
        request_set_target(request, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
    }
    return set_data(qp, request, wr, sge_count);
}

/* `lone_op` is the opcode of a list of one request with one buffer, or else ANY_LIST. */
static ALWAYS_INLINE int post_sends(struct qp *self, struct ibv_send_wr *wr,
                                    struct ibv_send_wr **bad_wr, uint32_t lone_op)
{
    bool lone = lone_op != ANY_LIST;
    bool extended = self->batches;
    uint32_t staged = 0;

    if (unlikely(extended))
        lock_acquire(self->batch_lock);
    lane_lock(self->lane);

    post_fault fault = qp_begin_post(self, true);
    for (; wr && likely(!fault); wr = lone ? nullptr : wr->next, staged++) {
        fault = stage(self, staged, wr, lone ? lone_op : wr->opcode, lone ? 1 : wr->num_sge);
        if (unlikely(fault))
            break;
    }
    qp_post_staged(self, staged);

    lane_unlock(self->lane);
    if (unlikely(extended))
        lock_release(self->batch_lock);
    if (likely(!fault))
        return 0;
    if (bad_wr)
        *bad_wr = wr;
    /* Unlike a batch's, the earlier requests of a list are now in the queue. */
    return as_errno(refuse_post(&self->object, "ibv_post_send",
                                cause_of(fault) == POST_SEND_FULL ? POST_SEND_FULL : fault));
}

static NOINLINE int post_any_sends(struct qp *self, struct ibv_send_wr *wr,
                                   struct ibv_send_wr **bad_wr)
{
    return post_sends(self, wr, bad_wr, ANY_LIST);
}

/* The two usual calls are each compiled on their own, which leaves out a quarter of the work. */
int op_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    struct qp *self = VIEW(qp, qp)->qp;

    if (likely(wr && !wr->next && wr->num_sge == 1 && !self->batches)) {
        if (wr->opcode == IBV_WR_SEND)
            return post_sends(self, wr, bad_wr, WORK_SEND);
        if (wr->opcode == IBV_WR_RDMA_WRITE)
            return post_sends(self, wr, bad_wr, WORK_WRITE);
    }
    return post_any_sends(self, wr, bad_wr);
}

int op_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
    struct ibv_send_wr wr = {
        .wr_id = bind->wr_id,
        .opcode = IBV_WR_BIND_MW,
        .send_flags = bind->send_flags,
        .bind_mw = {mw, ibv_inc_rkey(mw->rkey), bind->bind_info},
    };

    return qp_of(qp) ? op_post_send(qp, &wr, nullptr)
                     : as_errno(refuse(-ENOENT, "ibv_bind_mw", unsound("QP")));
}

/* Leaves `*wr` at the first that is refused. */
static ALWAYS_INLINE post_fault post_receives(struct recv_queue *queue, struct ibv_recv_wr **wr)
{
    for (; *wr; *wr = (*wr)->next) {
        post_fault fault = recv_queue_post(queue, (*wr)->wr_id, (*wr)->sg_list, (*wr)->num_sge);

        if (unlikely(fault))
            return fault;
    }
    return 0;
}

static ALWAYS_INLINE int report(struct object *object, const char *verb, post_fault fault,
                                struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    if (likely(!fault))
        return 0;
    if (bad_wr)
        *bad_wr = wr;
    return as_errno(refuse_post(object, verb, fault));
}

static ALWAYS_INLINE int post_to_qp(struct qp *self, const char *verb, struct ibv_recv_wr *wr,
                                    struct ibv_recv_wr **bad_wr)
{
    lane_lock(self->lane);

    post_fault fault = qp_begin_post(self, false);
    if (likely(!fault)) {
        recv_queue_prepare(&self->transport.own_recv_queue, self->lane);
        fault = post_receives(&self->transport.own_recv_queue, &wr);
        qp_receives_posted(&self->transport);
    }
    qp_end_post(self);
    lane_unlock(self->lane);
    return report(&self->object, verb, fault, wr, bad_wr);
}

int op_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    return post_to_qp(VIEW(qp, qp)->qp, "ibv_post_recv", wr, bad_wr);
}

int op_post_wq_recv(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    return post_to_qp(VIEW(wq, wq)->wq, "ibv_post_wq_recv", wr, bad_wr);
}

int op_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    struct srq *self = VIEW(srq, srq)->srq;
    struct lane *lane = &self->object.context->lane;

    lane_lock(lane);
    recv_queue_prepare(&self->queue, lane);
    post_fault fault = post_receives(&self->queue, &wr);
    lane_unlock(lane);
    return report(&self->object, "ibv_post_srq_recv", fault, wr, bad_wr);
}
