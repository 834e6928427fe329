#include "disruptions.h"

#include "connecting.h"
#include "dice.h"
#include "polling.h"
#include "posting.h"

static void withdraw(struct end *end, struct area *area, enum trouble trouble, const char *name)
{
    if (!area->mr)
        return;
    end_log(end, "deregisters its %s", name);
    end->mine->begun |= trouble;
    area_withdraw(area);
    end->mine->done |= trouble;
    count(DEREGISTRATIONS);
}

static void withdraw_outbox(struct walker *, struct end *end)
{
    withdraw(end, &end->outbox, WITHDRAWS_OUTBOX, "outbox");
}

static void withdraw_inbox(struct walker *, struct end *end)
{
    withdraw(end, &end->own_inbox.area, WITHDRAWS_INBOX, "inbox");
}

static void withdraw_target(struct walker *, struct end *end)
{
    withdraw(end, &end->target, WITHDRAWS_TARGET, "target");
}

static void post_a_flaw(struct walker *, struct end *end)
{
    post_flawed_request(end);
}

/* softhca flushes both queues before the call returns. */
static void enter_error(struct walker *walker, struct end *end)
{
    end_log(end, "goes to ERR");
    end->mine->begun |= HALTS;
    modify(end->qp.endpoint, IBV_QPS_ERR, 0);
    end->mine->done |= HALTS;
    end->broken = true;
    end_seal(end);
    count(MODIFICATIONS);

    poll_all(walker);
    focus_on(end->bond);
    require(end->sends.completed >= end->sends.demanded && !end->own_inbox.held,
            "a QP in ERR has not flushed its queues");
}

void halt(struct walker *walker, struct end *end, bool keep_qp)
{
    if (end->phase == LIVE && end->inbox->doubtful)
        enter_error(walker, end);
    end_halt(end, keep_qp);
}

static void reset(struct walker *walker, struct end *end)
{
    halt(walker, end, true);
}

static void destroy_qp(struct walker *walker, struct end *end)
{
    halt(walker, end, false);
}

void disrupt(struct walker *walker, struct end *end)
{
    static const struct {
        uint32_t weight;
        void (*cause)(struct walker *walker, struct end *end);
    } disruptions[] = {
        {1, withdraw_outbox}, {1, withdraw_inbox}, {2, withdraw_target}, {6, post_a_flaw},
        {2, enter_error},     {3, reset},          {4, destroy_qp},
    };

    ROLL_ROW(disruptions)->cause(walker, end);
}

/* Returns false if the QP has left the state meanwhile. Its completions will say why. */
static bool change(struct end *end, enum ibv_qp_state state, int mask)
{
    int error = try_modify(end->qp.endpoint, state, mask);

    end_log(end, "is modified to state %d with mask %#x: %d", state, mask, error);
    if (error)
        require(error == EINVAL && query(end->qp.endpoint).qp_state >= IBV_QPS_SQE,
                "a valid modification gave %d", error);
    count_many(MODIFICATIONS, !error);
    return !error;
}

void modify_at_random(struct end *end)
{
    struct ibv_qp_attr *attr = &end->qp.endpoint->attr;

    if (end->sends.paused)
        return;
    if (one_in(2)) {
        attr->en_sqd_async_notify = true;
        end->qp.excused_events |= 1U << IBV_EVENT_SQ_DRAINED;
        end->sends.paused = change(end, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
        end->sends.paused_at = end->mine->posted;
    } else if (is_reliable(end)) {
        attr->min_rnr_timer = 1 + roll(14);
        change(end, IBV_QPS_RTS, IBV_QP_MIN_RNR_TIMER | IBV_QP_ACCESS_FLAGS);
    }
}

void resume_sending(struct end *end)
{
    struct send_model *sends = &end->sends;

    if (end->broken)
        return;
    if (sends->flushing && sends->completed == end->mine->posted) {
        sends->flushing = !change(end, IBV_QPS_RTS, 0);
        sends->paused = false;
    } else if (sends->paused && !sends->flushing) {
        change(end, IBV_QPS_RTS, 0);
        sends->paused = false;
    }
}
