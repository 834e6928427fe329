#include "device/refusals/posts.h"

#include "device/qp/qp.h"
#include "device/refusals/refusal.h"
#include "transport/operations.h"

static struct phrase wrong_state(const struct qp *qp, bool sending, uint32_t state)
{
    const char *first = sending ? "RTS" : "INIT";

    if (!sending && qp_shares_recv_queue(&qp->transport))
        return phrase("it takes its receives from an SRQ; use ibv_post_srq_recv");
    if (!(sending ? qp->rules.send_states : qp->rules.recv_states))
        return phrase("this type of QP has no %s queue; post to one that has",
                      sending ? "send" : "receive");
    if (qp->retired)
        return retired();
    if (qp->object.kind == OBJECT_WQ)
        return phrase("it is in RESET; move it to IBV_WQS_RDY with ibv_modify_wq first");
    if (state > QP_RTS)
        return phrase("it is in %s, in which EFA takes no such request; find the failed "
                      "completion that put it there, and start again from RESET",
                      name_of_state(state));
    return phrase("it is in %s, and takes %s from %s on; finish ibv_modify_qp, or the "
                  "connection, first",
                  name_of_state(state), sending ? "sends" : "receives", first);
}

static struct phrase wrong_opcode(uint32_t op)
{
    if (op >= WORK_OPS || operations[op].shape == SHAPE_NONE)
        return phrase("opcode %u is not one that the device has; use an IBV_WR_ constant", op);
    return phrase("this device takes no %s in a list; use the ibv_wr_ calls, on a QP that was "
                  "made with send_ops_flags",
                  name_of_work(op));
}

static struct phrase wrong_flags(const struct qp *qp, uint32_t flags)
{
    uint32_t extra = flags & qp->rules.flag_mask & ~qp->rules.flag_value;

    if (extra)
        return phrase("EFA has no %s; remove that flag", name_of_send_flags(extra).text);
    return phrase("EFA takes only signaled requests; set IBV_SEND_SIGNALED, or sq_sig_all");
}

/* For a count that no queue of this device could be made for. */
static struct phrase impossible_sges(const char *request, int count, uint32_t most)
{
    if (count < 0)
        return phrase("%s with %d SGEs; set num_sge to the length of sg_list", request, count);
    return phrase(
        "%s with %d SGEs, and this device takes at most %u; check the count, or use fewer pieces",
        request, count, most);
}

static struct phrase too_many_recv_sges(const struct object *object, uint32_t limit, int count)
{
    uint32_t most = object->context->limits->recv_sges;

    if ((uint32_t)count > most)
        return impossible_sges("a receive", count, most);
    return phrase("a receive with %d SGEs, and %s is %u; ask for more at its creation", count,
                  object->kind == OBJECT_QP ? "max_recv_sge" : "max_sge", limit);
}

static struct phrase too_many_sges(const struct qp *qp, uint32_t op, int count)
{
    const struct limits *limits = qp->object.context->limits;
    uint32_t most = operations[op].packet_op == PACKET_SEND ? limits->send_sges : limits->rdma_sges;

    if (count > 0 && (uint32_t)count <= qp->capacity.send_sges)
        return phrase("%s with %d SGEs, and on this device it can have %u; split it",
                      name_of_work(op), count, qp->rules.others.sges);
    if ((uint32_t)count > most)
        return impossible_sges(name_of_work(op), count, most);
    return phrase("%s with %d SGEs, and max_send_sge is %u; ask ibv_create_qp for more",
                  name_of_work(op), count, qp->capacity.send_sges);
}

static struct phrase too_much_inline(const struct qp *qp, uint32_t op, uint32_t length)
{
    if (operations[op].packet_op != PACKET_SEND && !qp->rules.others.inline_bytes &&
        qp->capacity.inline_bytes)
        return phrase("inline %s needs EFADV_QP_FLAGS_INLINE_WRITE; make the QP with it, or use "
                      "registered memory",
                      name_of_work(op));
    return phrase("inline %s of %u B or more, and max_inline_data is %u; ask ibv_create_qp for "
                  "more, or use registered memory",
                  name_of_work(op), length, qp->capacity.inline_bytes);
}

static struct phrase describe(const struct qp *qp, enum post_cause cause, uint32_t op,
                              uint32_t value)
{
    switch (cause) {
    case POST_SEND_STATE:
    case POST_RECV_STATE:
        return wrong_state(qp, cause == POST_SEND_STATE, value);
    case POST_SEND_SGES:
        return too_many_sges(qp, op, (int)value);
    case POST_OPCODE:
        return wrong_opcode(value);
    case POST_FLAGS:
        return wrong_flags(qp, value);
    case POST_INLINE_LENGTH:
        return too_much_inline(qp, op, value);
    case POST_INLINE_OP:
        return phrase("%s cannot have inline data; only sends and writes can", name_of_work(op));
    case POST_DATA_TWICE:
        return phrase("%s has both SGEs and inline data; give it one of them", name_of_work(op));
    case POST_NULL_AH:
        return phrase("the AH is NULL; check that ibv_create_ah succeeded");
    case POST_OP_NOT_ENABLED:
        return phrase("%s is not among the QP's send_ops_flags; add its IBV_QP_EX_WITH_ flag in "
                      "ibv_create_qp_ex",
                      name_of_work(op));
    case POST_NO_DESTINATION:
        return phrase("a request has no destination; follow each with %s",
                      qp->transport.marks & PACKET_XRC ? "ibv_wr_set_xrc_srqn"
                                                       : "ibv_wr_set_ud_addr");
    case POST_NEEDLESS_AH:
    case POST_NEEDLESS_SRQ:
        return phrase("%s does not apply to %s; leave it out",
                      cause == POST_NEEDLESS_AH ? "ibv_wr_set_ud_addr" : "ibv_wr_set_xrc_srqn",
                      name_of_service(qp->transport.marks));
    case POST_NO_REQUEST:
        return phrase("an ibv_wr_set_ call came before any request; first start one, as with "
                      "ibv_wr_send");
    case POST_FLUSH_TYPE:
        return phrase("a flush has type %#x and level %u; use IBV_FLUSH_GLOBAL or "
                      "IBV_FLUSH_PERSISTENT, and IBV_FLUSH_RANGE or IBV_FLUSH_MR",
                      value & UINT8_MAX, value >> 8);
    default:
        return NO_OBJECTION;
    }
}

int refuse_post(struct object *object, const char *verb, post_fault fault)
{
    enum post_cause cause = cause_of(fault);
    uint32_t value = fault >> 32;
    struct qp *qp = (struct qp *)object;
    struct recv_queue *receives =
        object->kind == OBJECT_SRQ ? &((struct srq *)object)->queue : &qp->transport.own_recv_queue;
    HOLD_LANE(&object->context->lane);

    switch (cause) {
    case POST_ABORTED:
        return -ECANCELED;
    case POST_SEND_POOL:
    case POST_SEND_FULL:
        stall_note(object, verb, &qp->transport.send_queue, cause == POST_SEND_POOL, value);
        return -ENOMEM;
    case POST_RECV_POOL:
    case POST_RECV_FULL:
        stall_note(object, verb, &receives->work, cause == POST_RECV_POOL, 0);
        return -ENOMEM;
    case POST_RECV_SGES:
        return refuse_on(-EINVAL, object, verb,
                         too_many_recv_sges(object, receives->max_sges, (int)value));
    default:
        return refuse_on(cause == POST_SEND_SGES || cause == POST_INLINE_LENGTH
                             ? qp->rules.oversize_error
                             : -EINVAL,
                         object, verb, describe(qp, cause, fault >> 8 & UINT8_MAX, value));
    }
}
