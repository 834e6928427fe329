#include "device/retirement.h"

#include "device/instruments/taps.h"
#include "device/objects/mr.h"
#include "device/qp/qp.h"

void context_retire_queues(struct context *context)
{
    for_each_object (object, &context->objects) {
        if (object->kind == OBJECT_QP || object->kind == OBJECT_WQ)
            qp_retire((struct qp *)object);
    }
    for_each_object (object, &context->objects) {
        if (object->kind == OBJECT_SRQ)
            srq_retire((struct srq *)object);
    }
    numbers_forget(&context->numbers);
}

static void disinherit_object(struct object *object)
{
    object->unacknowledged = 0;
    if (object->kind == OBJECT_CHANNEL) {
        event_queue_renew(&((struct channel *)object)->events);
    } else if (object->kind == OBJECT_CQ) {
        lock_reset(&((struct cq *)object)->batch_lock);
        /* Emptied unread: the program's allocator may have given memory that a child lacks. */
        ((struct cq *)object)->queue.count = 0;
    } else if (object->kind == OBJECT_QP && ((struct qp *)object)->batches) {
        lock_reset(((struct qp *)object)->batch_lock);
    } else if (object->kind == OBJECT_MR) {
        ((struct mr *)object)->region.arena_offset = NOT_IN_ARENA;
    }
}

void context_disinherit(struct context *context)
{
    struct transport *transport = &context->lane.transport;

    context->inherited = true;
    lock_reset(&context->lane.lock);
    stalls_forget(context);
    event_queue_renew(&context->async_events);
    for_each_object (object, &context->objects)
        disinherit_object(object);

    taps_stop(context);
    /* Both use memory that the child does not have. */
    if (transport->link) {
        transport->link->shortcut = nullptr;
        transport->link->neighbours = nullptr;
    }
    if (context->lane.network)
        roce_disown(context->lane.network);
    context_retire_queues(context);
    for_each_object (object, &context->objects) {
        if (object->kind == OBJECT_SRQ)
            srq_forget_completions((struct srq *)object);
    }
    lane_forget(&context->lane);
    srd_answers_forget(&transport->srd_answers);
    guard_forget(&transport->guard);
    arena_close(&context->arena);
}
