#include "connecting.h"

#include "choices.h"
#include "dice.h"
#include "excuses.h"
#include "posting.h"
#include "target.h"

#define LONGEST_ON_DEVICE (20 * KIB)
#define PSNS (1U << 24)

static void create_qp(struct end *end)
{
    const struct terms *terms = &end->bond->terms;
    struct kit *kit = end->kit;
    bool shares = terms->longest <= SRQ_LONGEST && one_in(4);

    end->qp = (struct queue_pair){.terms = *terms};
    pthread_rwlock_rdlock(&exec_gate);
    end->qp.endpoint = endpoint_open(SETUP(.type = terms->type, .depth = terms->depth, .sges = SGES,
                                           .inline_bytes = INLINE_BYTES, .extended = one_in(3),
                                           .pd = kit->pd, .send_cq = kit->cq, .recv_cq = kit->cq,
                                           .srq = shares ? kit->shared.srq : nullptr));
    pthread_rwlock_unlock(&exec_gate);
    end->qp.endpoint->qp->qp_context = &end->qp;
}

static void destroy_qp(struct queue_pair *qp)
{
    struct endpoint *endpoint = qp->endpoint;

    if (!endpoint)
        return;
    destroy(endpoint->qp);
    if (endpoint->ah)
        destroy(endpoint->ah);
    destroy(endpoint->mr);
    destroy(endpoint->buffer);
    destroy(endpoint);
    qp->endpoint = nullptr;
}

/* A peer that is alive uses up no retries, so these can be few and short. */
static void choose_attributes(struct end *end)
{
    struct endpoint *endpoint = end->qp.endpoint;
    struct ibv_qp_attr *attr = &endpoint->attr;

    attr->path_mtu = end->bond->terms.mtu;
    attr->timeout = 4 + roll(5);
    attr->retry_cnt = 1 + roll(3);
    attr->rnr_retry = one_in(8) ? roll(RNR_RETRY_FOREVER) : RNR_RETRY_FOREVER;
    attr->min_rnr_timer = 1 + roll(14);
    attr->max_rd_atomic = 1 + roll(attr->max_dest_rd_atomic);
    attr->sq_psn = endpoint->local.psn = one_in(2) ? roll(PSNS) : PSNS - 1 - roll(1000);
    /* Its own for each bond, so that a QP drops what was sent to it before it was reset. */
    attr->qkey = endpoint->local.qkey = 2 * end->bond->serial;
}

static void open_memory(struct end *end)
{
    const struct terms *terms = &end->bond->terms;
    struct endpoint *endpoint = end->qp.endpoint;
    struct kit *kit = end->kit;

    area_open(&end->outbox, kit->pd, terms->depth, terms->longest, false);
    if (terms->type != IBV_QPT_UD)
        area_open(&end->target, kit->pd, terms->depth + 1, terms->longest,
                  terms->longest <= LONGEST_ON_DEVICE && one_in(3));
    end->inbox = endpoint->qp->srq ? &kit->shared : &end->own_inbox;
    if (endpoint->qp->srq)
        kit->sharers++;
    else
        inbox_open(end->inbox, kit->pd, endpoint->qp, terms->depth,
                   endpoint->header + terms->longest);
}

static void publish_address(struct end *end)
{
    struct side *mine = end->mine;

    mine->life = this_life;
    mine->address = end->qp.endpoint->local;
    mine->address.buffer = end->target.address;
    mine->address.rkey = end->target.rkey;
    mine->library = (uintptr_t)ledger->library;
    mine->library_rkey = end->kit->library->rkey;
    mine->longest_receive = end->inbox->capacity;
    mine->uses_srq = end->inbox->srq;
    mine->stage = ADDRESSED;
}

void end_open(struct end *end)
{
    struct terms terms = end->qp.endpoint ? end->qp.terms : choose_terms();
    /* Only a new QP accepts: no two meet twice, when packets from before could still arrive. */
    struct bond *accepted = end->qp.endpoint || one_in(8) ? nullptr : bond_accept();

    end->bond = accepted ? accepted : bond_make(&terms);
    end->mine = &end->bond->sides[accepted != nullptr];
    end->theirs = &end->bond->sides[accepted == nullptr];
    focus_on(end->bond);
    if (!end->qp.endpoint)
        create_qp(end);

    end->sends = (struct send_model){};
    end->receives = (struct receive_model){};
    end->broken = false;
    end->one_by_one = is_reliable(end) && one_in(3);
    end->lifespan = 1 + roll(end->bond->terms.requests);
    choose_attributes(end);
    open_memory(end);
    endpoint_advance(end->qp.endpoint, IBV_QPS_INIT);
    end->phase = MEETING;
    publish_address(end);
    end_log(end, "opens, %s%s", end->target.dm ? "on device memory, " : "",
            end->qp.endpoint->extended ? "with ibv_wr_*" : "with ibv_post_send");
    if (!accepted)
        bond_offer(end->bond);
}

bool end_connect(struct end *end)
{
    static const enum count kinds[] = {
        [IBV_QPT_RC] = RC_ENDS, [IBV_QPT_UC] = UC_ENDS, [IBV_QPT_UD] = UD_ENDS};
    struct endpoint *endpoint = end->qp.endpoint;

    if (end->theirs->stage == ABSENT)
        return false;
    if (endpoint->ah)
        destroy(endpoint->ah);
    endpoint_aim(endpoint, &end->theirs->address);
    endpoint_advance(endpoint, IBV_QPS_RTS);
    end->phase = LIVE;
    for (uint32_t left = roll(2 * end->inbox->depth); left && post_receive(end); left--)
        continue;
    end_log(end, "is ready: timeout %u, retry_cnt %u, rnr_retry %u", endpoint->attr.timeout,
            endpoint->attr.retry_cnt, endpoint->attr.rnr_retry);
    end->mine->stage = READY;

    count(kinds[end->bond->terms.type]);
    count_many(SRQ_ENDS, end->mine->uses_srq);
    count_many(DEVICE_MEMORY_ENDS, end->target.dm != nullptr);
    return true;
}

void end_seal(struct end *end)
{
    area_seal(&end->target);
    area_seal(&end->outbox);
    area_seal(&end->own_inbox.area);
}

static void leave_srq(struct end *end)
{
    if (end->phase == LIVE && !(end->mine->done & HALTS))
        inbox_doubt(end->inbox);
    if (!--end->kit->sharers)
        inbox_resolve_doubt(end->inbox);
}

void end_halt(struct end *end, bool keep_qp)
{
    struct queue_pair *qp = &end->qp;

    end_log(end, "is %s", keep_qp ? "reset" : "destroyed");
    end->mine->begun |= HALTS;
    if (keep_qp)
        modify(qp->endpoint, IBV_QPS_RESET, 0);
    else
        destroy_qp(qp);
    count(keep_qp ? RESETS : DESTRUCTIONS);
    if (end->mine->uses_srq)
        leave_srq(end);
    end->mine->done |= HALTS;
    end->phase = HALTED;
    end_seal(end);
    target_audit_all(end);

    qp->excused_events |= excused_events(end);
    uint32_t unexcused = qp->events & ~qp->excused_events;
    require(!unexcused, "nothing excuses the event '%s'",
            ibv_event_type_str(__builtin_ctz(unexcused)));
}

static void close_memory(struct end *end)
{
    area_close(&end->target);
    area_close(&end->outbox);
    inbox_close(&end->own_inbox);
}

void end_close(struct end *end)
{
    area_check_seal(&end->target, "target");
    area_check_seal(&end->outbox, "outbox");
    area_check_seal(&end->own_inbox.area, "inbox");
    close_memory(end);
    bond_leave(end->bond, end->mine - end->bond->sides);
    focus_on(nullptr);
    end->phase = VACANT;
}

void end_discard(struct end *end)
{
    destroy_qp(&end->qp);
    close_memory(end);
    *end = (struct end){.kit = end->kit};
}
