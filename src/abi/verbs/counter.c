/* Completion counters. */
#include "device/objects/counter.h"
#include "abi/verbs/ops.h"

struct counter_view {
    struct newer_comp_cntr public;
    struct counter *counter;
};

static struct counter *counter_of(const struct ibv_comp_cntr *public)
{
    const struct counter_view *view = VIEW(counter, public);

    return view && !view_is_dead(view) && view->public.context
               ? view_confirm(view->public.context, OBJECT_COUNTER, view->public.handle,
                              &view->counter)
               : nullptr;
}

int _ibv_query_comp_cntr_caps(struct ibv_context *context, struct ibv_comp_cntr_caps *caps,
                              size_t caps_size)
{
    struct newer_comp_cntr_caps ours = {
        UINT64_MAX, context_of(context)->limits->objects[OBJECT_COUNTER], COUNTED_OPERATIONS};

    return copy_out(caps, caps_size, &ours, sizeof(ours));
}

struct ibv_comp_cntr *create_counter(struct ibv_context *context,
                                     struct ibv_comp_cntr_init_attr *init, void *done, void *failed)
{
    const struct newer_comp_cntr_init_attr *attr = (const void *)init;

    if (attr->comp_mask || attr->flags || attr->type > NEWER_COUNTER_OF_BYTES)
        return as_null(-EINVAL);

    struct counter_view *view = view_create(context, OBJECT_COUNTER, sizeof(*view));
    if (!view)
        return nullptr;

    int error = counter_create(context_of(context), (struct tally){done, failed, attr->type},
                               &view->counter);
    if (error)
        return view_abandon(view, error);
    view->public.handle = view->counter->object.handle;
    return (struct ibv_comp_cntr *)view;
}

struct ibv_comp_cntr *ibv_create_comp_cntr(struct ibv_context *context,
                                           struct ibv_comp_cntr_init_attr *cc_attr)
{
    return create_counter(context, cc_attr, nullptr, nullptr);
}

int ibv_destroy_comp_cntr(struct ibv_comp_cntr *comp_cntr)
{
    struct counter *found = counter_of(comp_cntr);

    return view_finish(comp_cntr, found ? object_destroy(&found->object) : -ENOENT);
}

int ibv_qp_attach_comp_cntr(struct ibv_qp *qp, struct ibv_comp_cntr *comp_cntr,
                            struct ibv_qp_attach_comp_cntr_attr *attr)
{
    const struct newer_qp_attach_comp_cntr_attr *wanted = (const void *)attr;
    struct counter *counter = counter_of(comp_cntr);
    struct qp *found = qp_of(qp);

    if (!found || !belongs_to(qp->context, counter) || wanted->comp_mask)
        return as_errno(-EINVAL);
    return as_errno(counter_attach(counter, found, wanted->op_mask));
}

static _Atomic uint64_t *value_of(struct counter *counter, bool errors)
{
    return errors ? counter->tally.failed : counter->tally.done;
}

static int change(struct ibv_comp_cntr *public, bool errors, bool keep, uint64_t addend)
{
    struct counter *counter = counter_of(public);

    if (counter)
        counter_change(counter, value_of(counter, errors), keep, addend);
    return as_errno(counter ? 0 : -EINVAL);
}

int ibv_set_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t value)
{
    return change(comp_cntr, false, false, value);
}

int ibv_set_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t value)
{
    return change(comp_cntr, true, false, value);
}

int ibv_inc_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t amount)
{
    return change(comp_cntr, false, true, amount);
}

int ibv_inc_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t amount)
{
    return change(comp_cntr, true, true, amount);
}

static int read_value(struct ibv_comp_cntr *public, bool errors, uint64_t *value)
{
    struct counter *counter = VIEW(counter, public)->counter;

    if (view_is_dead(public))
        return as_errno(-EINVAL);
    *value = counter_read(counter, value_of(counter, errors));
    return 0;
}

int ibv_read_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t *value)
{
    return read_value(comp_cntr, false, value);
}

int ibv_read_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t *value)
{
    return read_value(comp_cntr, true, value);
}
