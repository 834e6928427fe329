#include "request.h"

const char *const flaw_names[FLAWS] = {
    [SOUND] = "",
    [BAD_LKEY] = ", bad lkey",
    [BAD_OPCODE] = ", bad opcode",
    [OVER_THE_MTU] = ", over the MTU",
    [BAD_RKEY] = ", bad rkey",
    [OUT_OF_RANGE] = ", out of range",
    [READ_ONLY_TARGET] = ", read-only target",
    [MISALIGNED] = ", misaligned",
    [TOO_LONG] = ", too long",
    [BAD_QKEY] = ", bad Q_Key",
};

const char *opcode_name(enum ibv_wr_opcode opcode)
{
    static const char *const names[] = {
        [IBV_WR_SEND] = "send",
        [IBV_WR_SEND_WITH_IMM] = "send with immediate",
        [IBV_WR_RDMA_WRITE] = "write",
        [IBV_WR_RDMA_WRITE_WITH_IMM] = "write with immediate",
        [IBV_WR_RDMA_READ] = "read",
        [IBV_WR_ATOMIC_CMP_AND_SWP] = "compare-and-swap",
        [IBV_WR_ATOMIC_FETCH_AND_ADD] = "fetch-and-add",
    };

    return names[opcode];
}

enum ibv_wc_status flaw_status(enum flaw flaw, enum ibv_qp_type type)
{
    static const enum ibv_wc_status statuses[FLAWS] = {
        [BAD_LKEY] = IBV_WC_LOC_PROT_ERR,       [BAD_OPCODE] = IBV_WC_LOC_QP_OP_ERR,
        [OVER_THE_MTU] = IBV_WC_LOC_LEN_ERR,    [BAD_RKEY] = IBV_WC_REM_ACCESS_ERR,
        [OUT_OF_RANGE] = IBV_WC_REM_ACCESS_ERR, [READ_ONLY_TARGET] = IBV_WC_REM_ACCESS_ERR,
        [MISALIGNED] = IBV_WC_REM_INV_REQ_ERR,  [TOO_LONG] = IBV_WC_REM_INV_REQ_ERR,
    };

    /* An unreliable requester hears nothing of the responder. */
    return type == IBV_QPT_RC || flaw < BAD_RKEY ? statuses[flaw] : IBV_WC_SUCCESS;
}

bool is_write(const struct request *request)
{
    return request->opcode == IBV_WR_RDMA_WRITE || request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool is_fetch(const struct request *request)
{
    return request->opcode == IBV_WR_RDMA_READ || is_atomic(request->opcode);
}

bool is_message(const struct request *request)
{
    return is_send(request->opcode) || has_immediate(request->opcode);
}

bool uses_outbox(const struct request *request)
{
    return request->length && !request->from_library && !(request->flags & IBV_SEND_INLINE);
}

bool uses_target(const struct request *request)
{
    return request->length &&
           (is_write(request) || is_atomic(request->opcode) || request->reads_back);
}
