/* The operations that trust their pointers, wrapped. Each calls whichever it has replaced. */
#include "abi/check/parts.h"
#include "device/qp/posting.h"

#define POISON 0xa5

#define SLOT(type, name) _Atomic(typeof(((struct type *)nullptr)->name)) name

/* The same for every object. */
static struct {
    SLOT(ibv_context_ops, post_send);
    SLOT(ibv_context_ops, post_recv);
    SLOT(ibv_context_ops, post_srq_recv);
    SLOT(ibv_context_ops, bind_mw);
    SLOT(ibv_context_ops, poll_cq);
    SLOT(verbs_context, post_srq_ops);
    SLOT(ibv_cq_ex, start_poll);
    SLOT(ibv_cq_ex, next_poll);
    SLOT(ibv_qp_ex, wr_complete);
    SLOT(ibv_qp_ex, wr_set_ud_addr);
    SLOT(ibv_qp_ex, wr_bind_mw);
    _Atomic(typeof(((struct ibv_wq *)nullptr)->post_recv)) post_wq_recv;
} inner;

#define WRAP(table, name) ((void)(inner.name = (table)->name), (table)->name = (name))

static bool is_unusable(const void *view)
{
    return check_is_dead(view) ||
           check_is_dead(context_view_of(*(struct ibv_context *const *)view));
}

/* Refuses a whole list. */
#define REFUSE(wr, bad_wr) ((bad_wr) ? *(bad_wr) = (wr) : nullptr, as_errno(-EINVAL))

static bool binding_is_dead(const struct ibv_mw *mw, const struct ibv_mw_bind_info *info)
{
    return check_is_dead(mw) || (info->length && check_is_dead(info->mr));
}

static bool names_the_dead(const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
    for (; wr; wr = wr->next) {
        if (qp_sends_datagrams(VIEW(qp, qp)->qp)
                ? check_is_dead(wr->wr.ud.ah)
                : wr->opcode == IBV_WR_BIND_MW &&
                      binding_is_dead(wr->bind_mw.mw, &wr->bind_mw.bind_info))
            return true;
    }
    return false;
}

static int after_sends(struct ibv_qp *qp, int error)
{
    delay_note_posts(qp, call_in_progress().site);
    return as_errno(-error);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    if (is_unusable(qp) || names_the_dead(qp, wr))
        return REFUSE(wr, bad_wr);
    return after_sends(qp, inner.post_send(qp, wr, bad_wr));
}

static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
    if (is_unusable(qp) || binding_is_dead(mw, &bind->bind_info))
        return as_errno(-EINVAL);
    return after_sends(qp, inner.bind_mw(qp, mw, bind));
}

static int wr_complete(struct ibv_qp_ex *qp)
{
    if (check_is_dead(qp))
        return as_errno(-EINVAL);
    /* It must still end the batch, and fails if the context is closed. */
    (void)is_unusable(qp);
    return after_sends(&qp->qp_base, inner.wr_complete(qp));
}

/* Without its AH, or its window, the batch fails. */
static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
    inner.wr_set_ud_addr(qp, check_is_dead(ah) ? nullptr : ah, qpn, qkey);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
                       const struct ibv_mw_bind_info *info)
{
    if (binding_is_dead(mw, info))
        VIEW(qp, qp)->batch = (struct batch){.fault = POST_ABORTED};
    else
        inner.wr_bind_mw(qp, mw, rkey, info);
}

/* `end` is the first that was refused, or NULL. */
static void note_receives(const struct object *owner, const struct ibv_recv_wr *wr,
                          const struct ibv_recv_wr *end)
{
    struct site *site = call_in_progress().site;
    uint32_t count = 0;
    HOLD_LANE(&owner->context->lane);

    for (; wr != end; wr = wr->next, count++)
        keys_check_list(owner->context, wr->sg_list, wr->num_sge, site);
    if (count)
        capacity_add(owner->kind == OBJECT_SRQ
                         ? capacity_cq_of((const struct srq *)owner)
                         : cq_behind(((const struct qp *)owner)->transport.recv_completions),
                     count, site);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define DEFINE_RECEIVE_POST(name, kind)                                                            \
    static int name(struct ibv_##kind *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr) \
    {                                                                                              \
        struct ibv_recv_wr *refused = nullptr;                                                     \
                                                                                                   \
        if (is_unusable(queue))                                                                    \
            return REFUSE(wr, bad_wr);                                                             \
                                                                                                   \
        int error = inner.name(queue, wr, &refused);                                               \
        note_receives(&VIEW(kind, queue)->kind->object, wr, refused);                              \
        if (error && bad_wr)                                                                       \
            *bad_wr = refused;                                                                     \
        return as_errno(-error);                                                                   \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_RECEIVE_POST(post_recv, qp)
DEFINE_RECEIVE_POST(post_srq_recv, srq)
DEFINE_RECEIVE_POST(post_wq_recv, wq)

static void check_tagged_buffers(struct context *context, const struct ibv_ops_wr *wr)
{
    struct site *site = call_in_progress().site;
    HOLD_LANE(&context->lane);

    for (; wr; wr = wr->next)
        if (wr->opcode == IBV_WR_TAG_ADD)
            keys_check_list(context, wr->tm.add.sg_list, wr->tm.add.num_sge, site);
}

static int post_srq_ops(struct ibv_srq *srq, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad_wr)
{
    if (is_unusable(srq))
        return REFUSE(wr, bad_wr);

    int error = inner.post_srq_ops(srq, wr, bad_wr);
    if (!error)
        check_tagged_buffers(context_of(srq->context), wr);
    return error;
}

/* A rendezvous that is left to software is no failure, and software needs its fields. */
static bool has_failed(enum ibv_wc_status status)
{
    return status != IBV_WC_SUCCESS && status != IBV_WC_TM_RNDV_INCOMPLETE;
}

/* EFA's completions have one whatever their status, and libfabric relies on it. */
static bool keeps_opcode(const struct ibv_cq *cq)
{
    return context_of(cq->context)->device->model->vendor_api == VENDOR_API_EFA;
}

static void poison(const struct ibv_cq *cq, struct ibv_wc *completion)
{
    struct ibv_wc real = *completion;

    memset(completion, POISON, sizeof(*completion));
    completion->wr_id = real.wr_id;
    completion->status = real.status;
    completion->vendor_err = real.vendor_err;
    completion->qp_num = real.qp_num;
    if (keeps_opcode(cq))
        completion->opcode = real.opcode;
}

static void poison_current(struct cq_view *view)
{
    struct completion real = view->current;

    memset(&view->current, POISON, sizeof(view->current));
    view->current.id = real.id;
    view->current.status = real.status;
    view->current.cause = real.cause;
    view->current.qpn = real.qpn;
    if (keeps_opcode(&view->public))
        view->current.op = real.op;
}

static int poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions)
{
    uint32_t successes = 0;

    if (is_unusable(cq))
        return -EINVAL;
    delay_note_poll(cq->context);

    int count = inner.poll_cq(cq, capacity, completions);
    for (int i = 0; i < count; i++) {
        if (has_failed(completions[i].status))
            poison(cq, &completions[i]);
        else
            successes++;
    }
    if (successes)
        capacity_note_polled(cq, successes);
    if (count == -EOVERFLOW)
        capacity_note_overrun(cq);
    return count;
}

static int after_poll(struct ibv_cq_ex *cq, int error)
{
    if (error == EOVERFLOW)
        capacity_note_overrun(ibv_cq_ex_to_cq(cq));
    else if (!error && has_failed(cq->status))
        poison_current(VIEW(cq, cq));
    else if (!error)
        capacity_note_polled(ibv_cq_ex_to_cq(cq), 1);
    return error;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
    if (is_unusable(cq))
        return EINVAL;
    delay_note_poll(cq->context);
    return after_poll(cq, inner.start_poll(cq, attr));
}

static int next_poll(struct ibv_cq_ex *cq)
{
    if (is_unusable(cq))
        return EINVAL;
    delay_note_poll(cq->context);
    return after_poll(cq, inner.next_poll(cq));
}

void check_wrap_context(struct ibv_context *context)
{
    WRAP(&context->ops, post_send);
    WRAP(&context->ops, post_recv);
    WRAP(&context->ops, post_srq_recv);
    WRAP(&context->ops, bind_mw);
    WRAP(&context->ops, poll_cq);
    WRAP(&context_view_of(context)->public.verbs, post_srq_ops);
}

void check_wrap_cq(struct ibv_cq_ex *cq)
{
    WRAP(cq, start_poll);
    WRAP(cq, next_poll);
}

void check_wrap_wq(struct ibv_wq *wq)
{
    inner.post_wq_recv = wq->post_recv;
    wq->post_recv = post_wq_recv;
}

void wrap_batches(struct ibv_qp_ex *qp)
{
    WRAP(qp, wr_complete);
    WRAP(qp, wr_set_ud_addr);
    WRAP(qp, wr_bind_mw);
}

static void do_nothing(void)
{
}

static void end_dead_poll(struct ibv_cq_ex *cq)
{
    (void)check_is_dead(cq);
}

static uint32_t read_dead_error(struct ibv_cq_ex *cq)
{
    return check_is_dead(cq);
}

/* The steps of a batch return nothing, and a function may ignore its arguments. */
static void disable_batches(union newest_qp *qp)
{
    void (*nothing)(void) = do_nothing;

    for (char *slot = (char *)&qp->ex.wr_atomic_cmp_swp; slot < (char *)(&qp->newer + 1);
         slot += sizeof(nothing))
        memcpy(slot, &nothing, sizeof(nothing));
    qp->ex.wr_complete = wr_complete;
}

void disable_operations(enum object_kind kind, void *view)
{
    if (kind == OBJECT_QP) {
        disable_batches(&VIEW(qp, view)->newest);
    } else if (kind == OBJECT_CQ) {
        VIEW(cq, view)->ex.end_poll = end_dead_poll;
        VIEW(cq, view)->ex.read_vendor_err = read_dead_error;
    }
}
