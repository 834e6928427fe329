#include "refusals.h"

#include "dice.h"

#define NOT_NOW (-1)
#define SEND(end, ...) try_send((end)->qp.endpoint, WORK(.id = UINT32_MAX, __VA_ARGS__))

static int error_of(const void *created)
{
    return created ? 0 : errno;
}

static int send_to_a_full_queue(struct end *end)
{
    if (end->mine->posted - end->sends.completed < end->bond->terms.depth)
        return NOT_NOW;
    return SEND(end, .opcode = IBV_WR_SEND);
}

static int send_too_many_sges(struct end *end)
{
    struct ibv_sge sges[SGES + 1] = {};

    return SEND(end, .opcode = IBV_WR_SEND, .sges = sges, .sge_count = SGES + 1);
}

static int send_too_much_inline(struct end *end)
{
    return SEND(end, .opcode = IBV_WR_SEND, .flags = IBV_SEND_INLINE, .length = INLINE_BYTES + 1);
}

static int read_inline(struct end *end)
{
    if (!is_reliable(end) || end->mine->posted - end->sends.completed == end->bond->terms.depth)
        return NOT_NOW;
    return SEND(end, .opcode = IBV_WR_RDMA_READ, .flags = IBV_SEND_INLINE, .length = 8);
}

static int receive_too_many_sges(struct end *end)
{
    struct ibv_sge sges[SGES + 1] = {};

    if (end->inbox->held >= end->inbox->depth)
        return NOT_NOW;
    return try_recv(end->qp.endpoint, WORK(.sges = sges, .sge_count = SGES + 1));
}

static int receive_beside_an_srq(struct end *end)
{
    struct ibv_recv_wr wr = {};
    struct ibv_recv_wr *refused;

    return end->mine->uses_srq ? ibv_post_recv(end->qp.endpoint->qp, &wr, &refused) : NOT_NOW;
}

static int go_back_to_rtr(struct end *end)
{
    return try_modify(end->qp.endpoint, IBV_QPS_RTR,
                      required_mask(end->bond->terms.type, IBV_QPS_RTR));
}

static int change_the_psn(struct end *end)
{
    return try_modify(end->qp.endpoint, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

static int destroy_the_pd(struct end *end)
{
    return try_destroy(end->kit->pd);
}

static int destroy_the_cq(struct end *end)
{
    return try_destroy(end->kit->cq);
}

static int destroy_the_channel(struct end *end)
{
    return try_destroy(end->kit->channel);
}

static int destroy_the_srq(struct end *end)
{
    return end->mine->uses_srq ? try_destroy(end->inbox->srq) : NOT_NOW;
}

static int free_the_device_memory(struct end *end)
{
    return end->target.dm && end->target.mr ? try_destroy(end->target.dm) : NOT_NOW;
}

static int register_without_local_write(struct end *end)
{
    return error_of(ibv_reg_mr(end->kit->pd, end->outbox.memory, 1, IBV_ACCESS_REMOTE_WRITE));
}

static int register_read_only_memory(struct end *end)
{
    return error_of(ibv_reg_mr(end->kit->pd, ledger->library, KIB, IBV_ACCESS_LOCAL_WRITE));
}

static int create_an_empty_cq(struct end *end)
{
    return error_of(ibv_create_cq(end->kit->pd->context, 0, nullptr, nullptr, 0));
}

#define REFUSAL(call, error) {call, #call, error}

static const struct refusal {
    int (*call)(struct end *end);
    const char *name;
    int error;
} refusals[] = {
    REFUSAL(send_to_a_full_queue, ENOMEM),
    REFUSAL(send_too_many_sges, ENOMEM),
    REFUSAL(send_too_much_inline, ENOMEM),
    REFUSAL(read_inline, EINVAL),
    REFUSAL(receive_too_many_sges, EINVAL),
    REFUSAL(receive_beside_an_srq, EINVAL),
    REFUSAL(go_back_to_rtr, EINVAL),
    REFUSAL(change_the_psn, EINVAL),
    REFUSAL(destroy_the_pd, EBUSY),
    REFUSAL(destroy_the_cq, EBUSY),
    REFUSAL(destroy_the_channel, EBUSY),
    REFUSAL(destroy_the_srq, EBUSY),
    REFUSAL(free_the_device_memory, EBUSY),
    REFUSAL(register_without_local_write, EINVAL),
    REFUSAL(register_read_only_memory, EFAULT),
    REFUSAL(create_an_empty_cq, EINVAL),
};

void be_refused(struct end *end)
{
    const struct refusal *refusal = &refusals[roll(ARRAY_SIZE(refusals))];
    int error = refusal->call(end);

    if (error == NOT_NOW)
        return;
    end_log(end, "tries %s", refusal->name);
    require(error == refusal->error, "%s gave %d, not %d", refusal->name, error, refusal->error);
    count(REFUSED_CALLS);
}
