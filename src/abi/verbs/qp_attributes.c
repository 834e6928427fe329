/* Changing and reading a queue pair's attributes. */
#include "abi/verbs/ops.h"
#include "device/refusals/refusal.h"

SAME_VALUE(QP_RESET, IBV_QPS_RESET);
SAME_VALUE(QP_INIT, IBV_QPS_INIT);
SAME_VALUE(QP_RTR, IBV_QPS_RTR);
SAME_VALUE(QP_RTS, IBV_QPS_RTS);
SAME_VALUE(QP_SQD, IBV_QPS_SQD);
SAME_VALUE(QP_SQE, IBV_QPS_SQE);
SAME_VALUE(QP_ERROR, IBV_QPS_ERR);

/* Our flag and member, then the public ones. */
#define FOR_EACH_NUMBER(X)                                                                         \
    X(QP_STATE, state, IBV_QP_STATE, qp_state)                                                     \
    X(QP_ASSUMED_STATE, assumed_state, IBV_QP_CUR_STATE, cur_qp_state)                             \
    X(QP_REPORT_DRAINED, report_drained, IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify)          \
    X(QP_ACCESS, access, IBV_QP_ACCESS_FLAGS, qp_access_flags)                                     \
    X(QP_PKEY_INDEX, pkey_index, IBV_QP_PKEY_INDEX, pkey_index)                                    \
    X(QP_PORT, port, IBV_QP_PORT, port_num)                                                        \
    X(QP_QKEY, qkey, IBV_QP_QKEY, qkey)                                                            \
    X(QP_MTU, mtu, IBV_QP_PATH_MTU, path_mtu)                                                      \
    X(QP_TIMEOUT, timeout, IBV_QP_TIMEOUT, timeout)                                                \
    X(QP_RETRIES, retries, IBV_QP_RETRY_CNT, retry_cnt)                                            \
    X(QP_RNR_RETRIES, rnr_retries, IBV_QP_RNR_RETRY, rnr_retry)                                    \
    X(QP_RECV_PSN, recv_psn, IBV_QP_RQ_PSN, rq_psn)                                                \
    X(QP_FETCHES_OUT, fetches_out, IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic)                         \
    X(QP_RNR_TIMER, rnr_timer, IBV_QP_MIN_RNR_TIMER, min_rnr_timer)                                \
    X(QP_SEND_PSN, send_psn, IBV_QP_SQ_PSN, sq_psn)                                                \
    X(QP_FETCHES_IN, fetches_in, IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic)                    \
    X(QP_MIGRATION, migration, IBV_QP_PATH_MIG_STATE, path_mig_state)                              \
    X(QP_DEST_QPN, dest_qpn, IBV_QP_DEST_QPN, dest_qp_num)                                         \
    X(QP_ALTERNATE_PATH, alternate.pkey_index, IBV_QP_ALT_PATH, alt_pkey_index)                    \
    X(QP_ALTERNATE_PATH, alternate.port, IBV_QP_ALT_PATH, alt_port_num)                            \
    X(QP_ALTERNATE_PATH, alternate.timeout, IBV_QP_ALT_PATH, alt_timeout)

#define CHECK_FLAG(flag, ours, public_flag, theirs)                                                \
    SAME_VALUE(flag, public_flag);                                                                 \
    SAME_VALUE(sizeof((struct qp_attributes){}.ours), sizeof((struct ibv_qp_attr){}.theirs));
#define READ_IN(flag, ours, public_flag, theirs) wanted.ours = attr->theirs;
#define WRITE_OUT(flag, ours, public_flag, theirs) attr->theirs = attributes.ours;

FOR_EACH_NUMBER(CHECK_FLAG)
SAME_VALUE(QP_PATH, IBV_QP_AV);

/* Several threads may query or modify one QP at once. */
static void show_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
    __atomic_store_n(&qp->state, state, __ATOMIC_RELAXED);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    struct qp *found = qp_of(qp);
    struct qp_attributes wanted = {};

    if (!found)
        return as_errno(refuse(-EINVAL, __func__, unsound("QP")));
    if (attr_mask & IBV_QP_RATE_LIMIT)
        return as_errno(-EOPNOTSUPP);

    FOR_EACH_NUMBER(READ_IN)
    if (attr_mask & IBV_QP_AV)
        wanted.path = path_from_public(&attr->ah_attr);
    if (attr_mask & IBV_QP_ALT_PATH)
        wanted.alternate.path = path_from_public(&attr->alt_ah_attr);

    if (checking)
        check_end_delay(qp);

    int error = qp_modify(found, &wanted, attr_mask);
    if (!error && (attr_mask & IBV_QP_STATE))
        show_state(qp, attr->qp_state);
    return as_errno(error);
}

/* The mask is only a hint of what the caller needs. */
int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
                 struct ibv_qp_init_attr *init_attr)
{
    struct qp *found = qp_of(qp);

    if (!found)
        return as_errno(-EINVAL);

    struct qp_attributes attributes = qp_query(found);
    *attr = (struct ibv_qp_attr){
        .cap = capacity_to_public(&found->capacity),
        .ah_attr = path_to_public(&attributes.path),
        .alt_ah_attr = path_to_public(&attributes.alternate.path),
        .sq_draining = attributes.draining,
    };
    FOR_EACH_NUMBER(WRITE_OUT)
    *init_attr = (struct ibv_qp_init_attr){
        .qp_context = qp->qp_context,
        .send_cq = qp->send_cq,
        .recv_cq = qp->recv_cq,
        .srq = qp->srq,
        .cap = attr->cap,
        .qp_type = qp->qp_type,
        .sq_sig_all = !!(found->forced_flags & WORK_SIGNALED),
    };
    if (attr_mask & IBV_QP_STATE)
        show_state(qp, attr->qp_state);
    return 0;
}

/* Only the end of a message is sure to land after the rest. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    (void)view_is_dead(qp);
    (void)op;
    (void)flags;
    return 0;
}
