/* Taking completions, by either interface. */
#include "abi/verbs/ops.h"
#include "base/clock.h"

SAME_VALUE(STATUS_SUCCESS, IBV_WC_SUCCESS);
SAME_VALUE(STATUS_LOCAL_LENGTH, IBV_WC_LOC_LEN_ERR);
SAME_VALUE(STATUS_LOCAL_OPERATION, IBV_WC_LOC_QP_OP_ERR);
SAME_VALUE(STATUS_LOCAL_PROTECTION, IBV_WC_LOC_PROT_ERR);
SAME_VALUE(STATUS_FLUSHED, IBV_WC_WR_FLUSH_ERR);
SAME_VALUE(STATUS_BAD_RESPONSE, IBV_WC_BAD_RESP_ERR);
SAME_VALUE(STATUS_LOCAL_ACCESS, IBV_WC_LOC_ACCESS_ERR);
SAME_VALUE(STATUS_REMOTE_INVALID, IBV_WC_REM_INV_REQ_ERR);
SAME_VALUE(STATUS_REMOTE_ACCESS, IBV_WC_REM_ACCESS_ERR);
SAME_VALUE(STATUS_REMOTE_OPERATION, IBV_WC_REM_OP_ERR);
SAME_VALUE(STATUS_RETRY_EXCEEDED, IBV_WC_RETRY_EXC_ERR);
SAME_VALUE(STATUS_RNR_RETRY_EXCEEDED, IBV_WC_RNR_RETRY_EXC_ERR);
SAME_VALUE(COMPLETED_SEND, IBV_WC_SEND);
SAME_VALUE(COMPLETED_WRITE, IBV_WC_RDMA_WRITE);
SAME_VALUE(COMPLETED_READ, IBV_WC_RDMA_READ);
SAME_VALUE(COMPLETED_COMPARE_SWAP, IBV_WC_COMP_SWAP);
SAME_VALUE(COMPLETED_FETCH_ADD, IBV_WC_FETCH_ADD);
SAME_VALUE(COMPLETED_RECEIVE, IBV_WC_RECV);
SAME_VALUE(COMPLETED_RECEIVE_WRITE, IBV_WC_RECV_RDMA_WITH_IMM);
SAME_VALUE(STATUS_BIND_FAILED, IBV_WC_MW_BIND_ERR);
SAME_VALUE(STATUS_REMOTE_INVALID_DATAGRAM, IBV_WC_REM_INV_RD_REQ_ERR);
SAME_VALUE(STATUS_REMOTE_ABORT, IBV_WC_REM_ABORT_ERR);
SAME_VALUE(STATUS_RESPONSE_TIMEOUT, IBV_WC_RESP_TIMEOUT_ERR);
SAME_VALUE(STATUS_TAG_FAILED, IBV_WC_TM_ERR);
SAME_VALUE(STATUS_RENDEZVOUS_INCOMPLETE, IBV_WC_TM_RNDV_INCOMPLETE);
SAME_VALUE(COMPLETED_BIND, IBV_WC_BIND_MW);
SAME_VALUE(COMPLETED_INVALIDATE, IBV_WC_LOCAL_INV);
SAME_VALUE(COMPLETED_TAG_ADD, IBV_WC_TM_ADD);
SAME_VALUE(COMPLETED_UNTAGGED, IBV_WC_TM_NO_TAG);
SAME_VALUE(COMPLETION_INVALIDATED, IBV_WC_WITH_INV);
SAME_VALUE(COMPLETION_OUT_OF_STEP, IBV_WC_TM_SYNC_REQ);
SAME_VALUE(COMPLETION_MATCH, IBV_WC_TM_MATCH);
SAME_VALUE(COMPLETION_DATA_VALID, IBV_WC_TM_DATA_VALID);
SAME_VALUE(COMPLETION_GRH, IBV_WC_GRH);
SAME_VALUE(COMPLETION_IMMEDIATE, IBV_WC_WITH_IMM);

static ALWAYS_INLINE uint32_t vendor_error(const struct cq *cq, const struct completion *completion)
{
    if (likely(completion->status == STATUS_SUCCESS))
        return 0;
    return completion->cause ? completion->cause
                             : cq->object.context->device->model->vendor_errors[completion->status];
}

static ALWAYS_INLINE const struct completion *take(struct cq *cq)
{
    const struct completion *completion = completions_take(&cq->queue);

    if (unlikely(completion->queue->pooled) && completion->op < COMPLETED_RECEIVE)
        dca_settle(container_of(completion->queue, struct qp, transport.send_queue));
    return completion;
}

int op_poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions)
{
    struct cq *self = VIEW(cq, cq)->cq;
    int count = cq_begin_poll(self);

    if (count <= 0)
        return count;
    if (count > capacity)
        count = capacity > 0 ? capacity : 0;
    for (int i = 0; i < count; i++) {
        const struct completion *completion = take(self);

        completions[i] = (struct ibv_wc){
            .wr_id = completion->id,
            .status = completion->status,
            .opcode = completion->op,
            .vendor_err = vendor_error(self, completion),
            .byte_len = completion->length,
            .imm_data = completion->immediate,
            .qp_num = completion->qpn,
            .src_qp = completion->source_qpn,
            .wc_flags = completion->flags,
            .slid = completion->source_lid,
            .sl = completion->service_level,
        };
    }
    lane_unlock(self->lane);
    return count;
}

static int next_poll(struct ibv_cq_ex *cq)
{
    struct cq_view *view = VIEW(cq, cq);
    int count = cq_begin_poll(view->cq);

    if (count <= 0)
        return count ? -count : ENOENT;
    view->current = *take(view->cq);
    lane_unlock(view->cq->lane);
    cq->wr_id = view->current.id;
    cq->status = view->current.status;
    return 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
    if (!VIEW(cq, cq)->single_threaded)
        lock_release(&VIEW(cq, cq)->cq->batch_lock);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
    if (unlikely(attr && attr->comp_mask))
        return EINVAL;
    if (!VIEW(cq, cq)->single_threaded)
        lock_acquire(&VIEW(cq, cq)->cq->batch_lock);

    int error = next_poll(cq);
    if (error)
        end_poll(cq);
    return error;
}

#define DEFINE_READER(name, type, value)                                                           \
    static type read_##name(struct ibv_cq_ex *cq)                                                  \
    {                                                                                              \
        [[maybe_unused]] const struct completion *current = &VIEW(cq, cq)->current;                \
                                                                                                   \
        return value;                                                                              \
    }

DEFINE_READER(opcode, enum ibv_wc_opcode, current->op)
DEFINE_READER(vendor_err, uint32_t, vendor_error(VIEW(cq, cq)->cq, current))
DEFINE_READER(byte_len, uint32_t, current->length)
DEFINE_READER(imm_data, __be32, current->immediate)
DEFINE_READER(qp_num, uint32_t, current->qpn)
DEFINE_READER(src_qp, uint32_t, current->source_qpn)
DEFINE_READER(wc_flags, unsigned, current->flags)
DEFINE_READER(slid, uint32_t, current->source_lid)
DEFINE_READER(sl, uint8_t, current->service_level)
DEFINE_READER(dlid_path_bits, uint8_t, 0)
DEFINE_READER(flow_tag, uint32_t, current->tag_context)
DEFINE_READER(completion_ts, uint64_t, current->timestamp)
DEFINE_READER(completion_wallclock_ns, uint64_t, clock_to_wall(current->timestamp))

static void read_tm_info(struct ibv_cq_ex *cq, struct ibv_wc_tm_info *info)
{
    const struct completion *current = &VIEW(cq, cq)->current;

    *info = (struct ibv_wc_tm_info){current->tag, current->tag_context};
}

void install_polling_ops(struct ibv_cq_ex *cq)
{
    cq->start_poll = start_poll;
    cq->next_poll = next_poll;
    cq->end_poll = end_poll;
    cq->read_opcode = read_opcode;
    cq->read_vendor_err = read_vendor_err;
    cq->read_byte_len = read_byte_len;
    cq->read_imm_data = read_imm_data;
    cq->read_qp_num = read_qp_num;
    cq->read_src_qp = read_src_qp;
    cq->read_wc_flags = read_wc_flags;
    cq->read_slid = read_slid;
    cq->read_sl = read_sl;
    cq->read_flow_tag = read_flow_tag;
    cq->read_completion_ts = read_completion_ts;
    cq->read_completion_wallclock_ns = read_completion_wallclock_ns;
    cq->read_tm_info = read_tm_info;
    cq->read_dlid_path_bits = read_dlid_path_bits;
}
