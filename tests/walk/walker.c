#include "walker.h"

#include <sched.h>

#include "choices.h"
#include "connecting.h"
#include "dice.h"
#include "disruptions.h"
#include "excuses.h"
#include "harness/expect.h"
#include "polling.h"
#include "posting.h"
#include "refusals.h"
#include "target.h"

/* Deep enough that some receives are left when every end holds one. */
#define SRQ_DEPTH (3 * ENDS)
#define CQ_DEPTH (2 * MAX_DEPTH * ENDS + SRQ_DEPTH)
/* In requests, for an end that has no more to do than wait or fail. */
#define SHORT_LIFESPAN 8
#define MAX_SPARE_REGIONS 100

static void open_srq(struct kit *kit)
{
    inbox_open_shared(&kit->shared, kit->pd, SRQ_DEPTH, GRH_BYTES + SRQ_LONGEST);
}

void walker_open(struct walker *walker, struct desk *desk, struct ibv_context *context)
{
    struct kit *kit = &walker->kit;

    *walker = (struct walker){.kit.desk = desk};
    kit->pd = own(PD, ibv_alloc_pd(context));
    kit->channel = own(CHANNEL, ibv_create_comp_channel(context));
    kit->cq = own(CQ, ibv_create_cq(context, CQ_DEPTH, nullptr, kit->channel, 0));
    kit->library = new_mr(kit->pd, ledger->library, LIBRARY_BYTES, IBV_ACCESS_REMOTE_READ);
    open_srq(kit);
    for (struct end *end = walker->ends; end < walker->ends + ENDS; end++)
        end->kit = kit;
}

static void post_requests(struct walker *, struct end *end)
{
    for (uint32_t left = 1 + roll_size(end->bond->terms.depth); left && end->lifespan; left--) {
        if (!post_request(end))
            break;
        end->lifespan--;
    }
}

static void post_receives(struct walker *, struct end *end)
{
    for (uint32_t left = 1 + roll(end->inbox->depth); left; left--)
        if (!post_receive(end))
            break;
}

static void poll_once(struct walker *walker, struct end *)
{
    poll_some(walker);
}

static void poll_and_audit(struct walker *walker, struct end *end)
{
    uint32_t succeeded = end->theirs->succeeded;

    poll_all(walker);
    focus_on(end->bond);
    target_audit_succeeded(end, succeeded);
}

static void watch_memory(struct walker *, struct end *end)
{
    target_watch(end);
}

static void sleep_for_event(struct walker *walker, struct end *)
{
    arm(walker);
    if (one_in(2))
        await_event(walker, roll(500));
    else
        block_for_event(walker, 1 + roll(500));
}

static void yield(struct walker *, struct end *)
{
    sched_yield();
}

static void take_events(struct walker *walker, struct end *)
{
    take_async_events(walker->kit.pd->context);
}

static void resize_cq(struct walker *walker, struct end *)
{
    assert_ok(ibv_resize_cq(walker->kit.cq, CQ_DEPTH + roll(CQ_DEPTH)));
}

/* The table of keys grows and changes under the traffic. */
static void register_regions(struct walker *walker, struct end *)
{
    struct ibv_mr *regions[MAX_SPARE_REGIONS];
    uint32_t count = roll_size(MAX_SPARE_REGIONS);

    for (uint32_t i = 0; i < count; i++)
        assert_non_null(regions[i] = ibv_reg_mr(walker->kit.pd, ledger->library + i, KIB, 0));
    while (count--)
        assert_ok(ibv_dereg_mr(regions[count]));
}

static void modify_qp(struct walker *, struct end *end)
{
    modify_at_random(end);
}

static void resume_qp(struct walker *, struct end *end)
{
    resume_sending(end);
}

static void make_invalid_call(struct walker *, struct end *end)
{
    be_refused(end);
}

static const struct action {
    uint32_t weight;
    void (*take)(struct walker *walker, struct end *end);
} actions[] = {
    {300, post_requests},    {150, post_receives},  {150, poll_once}, {200, poll_and_audit},
    {40, watch_memory},      {10, sleep_for_event}, {60, yield},      {10, take_events},
    {1, resize_cq},          {1, register_regions}, {5, modify_qp},   {40, resume_qp},
    {10, make_invalid_call},
};

/* So that an end which cannot post moves on too. */
static void grow_older(struct end *end)
{
    bool is_over =
        end->phase == HALTED || end->broken || (end->theirs->stage != ABSENT && peer_is_deaf(end));

    if (is_over && end->lifespan > SHORT_LIFESPAN)
        end->lifespan = SHORT_LIFESPAN;
    if (end->lifespan && (is_over ? one_in(2) : one_in(1 + 4000 / end->bond->terms.requests)))
        end->lifespan--;
}

static void step_live(struct walker *walker, struct end *end)
{
    if (end->lifespan) {
        ROLL_ROW(actions)->take(walker, end);
        focus_on(end->bond);
    }
    /* In the same step as its last post, which is then still under way. */
    if (!end->lifespan) {
        disrupt(walker, end);
        end->lifespan = 1 + roll(2 * SHORT_LIFESPAN);
    }
}

void walker_step(struct walker *walker)
{
    struct end *end = &walker->ends[roll(ENDS)];

    count(STEPS);
    if (end->phase == VACANT) {
        end_open(end);
        return;
    }
    focus_on(end->bond);
    grow_older(end);
    if (end->phase == LIVE)
        step_live(walker, end);
    else if (end->phase == HALTED && !end->lifespan)
        end_close(end);
    else if (end->phase == MEETING && !end->lifespan)
        halt(walker, end, false);
    else if (end->phase == MEETING && !end_connect(end) && one_in(4))
        sched_yield();
}

void walker_close(struct walker *walker)
{
    for (struct end *end = walker->ends; end < walker->ends + ENDS; end++) {
        if (end->phase != VACANT) {
            focus_on(end->bond);
            if (end->phase != HALTED)
                halt(walker, end, false);
            end_close(end);
        }
        end_discard(end);
    }
}

void walker_disinherit(struct walker *walker)
{
    struct kit *kit = &walker->kit;

    expect_empty(kit->cq);
    assert_false(is_readable(kit->channel->fd));
    for (struct end *end = walker->ends; end < walker->ends + ENDS; end++) {
        struct endpoint *endpoint = end->qp.endpoint;

        if (endpoint) {
            expect_state(endpoint, IBV_QPS_RESET);
            assert_int_equal(try_modify(endpoint, IBV_QPS_INIT,
                                        required_mask(endpoint->qp->qp_type, IBV_QPS_INIT)),
                             EINVAL);
        }
        end_discard(end);
    }
    walker->event_due = false;
    kit->sharers = 0;
    if (kit->shared.doubtful) {
        inbox_close(&kit->shared);
        open_srq(kit);
    }
    inbox_doubt(&kit->shared);
}
