#include "excuses.h"

#define LONGEST_SHORTCUT (16 * KIB)

bool may_have_broken(const struct end *end)
{
    if (!is_reliable(end))
        return end->mine->begun & (HALTS | WITHDRAWS_INBOX);
    return (end->mine->begun & (HALTS | WITHDRAWS_INBOX | WITHDRAWS_TARGET)) ||
           (end->theirs->begun & RISKS_BOTH_QPS);
}

bool peer_may_be_deaf(const struct end *end)
{
    return end->theirs->begun || (end->mine->begun & RISKS_BOTH_QPS) ||
           life_is_ending(end->theirs->life);
}

bool peer_is_deaf(const struct end *end)
{
    return (end->theirs->done & HALTS) || life_is_over(end->theirs->life);
}

/* It can succeed until its initiator has noticed the peer's death. */
static bool may_take_shortcut(const struct request *request)
{
    return request->opcode == IBV_WR_RDMA_WRITE && request->length &&
           request->length <= LONGEST_SHORTCUT;
}

bool is_doomed(const struct end *end, const struct request *request)
{
    unsigned theirs = end->theirs->done;

    if (end->broken || (uses_outbox(request) && (end->mine->done & WITHDRAWS_OUTBOX)))
        return true;
    if (!is_reliable(end))
        return false;
    return (theirs & HALTS) || (uses_target(request) && (theirs & WITHDRAWS_TARGET)) ||
           (is_send(request->opcode) && request->length && (theirs & WITHDRAWS_INBOX)) ||
           (life_is_over(end->theirs->life) && !may_take_shortcut(request));
}

bool may_complete_with(const struct end *end, const struct request *request,
                       enum ibv_wc_status status)
{
    unsigned theirs = is_reliable(end) ? end->theirs->begun : 0;

    if (status == flaw_status(request->flaw, end->bond->terms.type))
        return status != IBV_WC_SUCCESS || !request->doomed;

    switch (status) {
    case IBV_WC_WR_FLUSH_ERR:
        return may_have_broken(end);
    case IBV_WC_RETRY_EXC_ERR:
        return is_reliable(end) && peer_may_be_deaf(end);
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return request->may_meet_rnr;
    case IBV_WC_LOC_PROT_ERR:
        return uses_outbox(request) && (end->mine->begun & WITHDRAWS_OUTBOX);
    case IBV_WC_REM_ACCESS_ERR:
        return uses_target(request) && (theirs & WITHDRAWS_TARGET);
    case IBV_WC_REM_OP_ERR:
        return is_send(request->opcode) && (theirs & WITHDRAWS_INBOX);
    default:
        return false;
    }
}

uint32_t excused_events(const struct end *end)
{
    uint32_t events = 0;

    if (is_reliable(end) && (end->theirs->begun & RISKS_BOTH_QPS))
        events |= 1U << IBV_EVENT_QP_ACCESS_ERR | 1U << IBV_EVENT_QP_REQ_ERR;
    if (is_reliable(end) && (end->mine->begun & WITHDRAWS_TARGET))
        events |= 1U << IBV_EVENT_QP_ACCESS_ERR;
    if (end->mine->uses_srq)
        events |= 1U << IBV_EVENT_QP_LAST_WQE_REACHED;
    return events;
}
