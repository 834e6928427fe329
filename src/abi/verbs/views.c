#include "abi/verbs/views.h"

#include <stdlib.h>

#include "device/registry.h"

void *view_create(struct ibv_context *context, enum object_kind kind, size_t size)
{
    struct ibv_context **view = checking ? check_allocate(kind, size) : calloc(1, size);

    if (view) {
        *view = context;
        context_view_of(context)->references++;
    }
    return view;
}

void view_destroy(void *view)
{
    struct context_view *context = context_view_of(*(struct ibv_context **)view);

    if (checking)
        check_bury(view);
    else
        free(view);
    context_view_release(context);
}

void context_view_release(struct context_view *view)
{
    if (--view->references)
        return;
    if (checking) {
        check_keep_remains(view->context);
        return;
    }
    context_release(view->context);
    free(view);
}

void *bare_view_create(struct ibv_context *context, enum object_kind kind)
{
    struct bare_view *view = view_create(context, kind, sizeof(*view));
    int error = view ? object_create_bare(context_of(context), kind, &view->object) : 0;

    return error ? view_abandon(view, error) : view;
}

int bare_view_destroy(void *view)
{
    struct object *found = bare_object_of(view);

    return view_finish(view, found ? object_destroy(found) : -ENOENT);
}

void *view_confirm(const struct ibv_context *context, enum object_kind kind, uint32_t handle,
                   const void *member)
{
    void *found = context_find(context_of(context), kind, handle);

    return found && !memcmp(member, &found, sizeof(found)) ? found : nullptr;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define DEFINE_LOOKUP(type, name, kind)                                                            \
    struct type *name##_of(const struct ibv_##name *name)                                          \
    {                                                                                              \
        return name && !view_is_dead(name) && name->context                                        \
                   ? view_confirm(name->context, kind, name->handle, &VIEW(name, name)->name)      \
                   : nullptr;                                                                      \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOOKUP(pd, pd, OBJECT_PD)
DEFINE_LOOKUP(mr, mr, OBJECT_MR)
DEFINE_LOOKUP(mr, mw, OBJECT_MW)
DEFINE_LOOKUP(memory, dm, OBJECT_DM)
DEFINE_LOOKUP(ah, ah, OBJECT_AH)
DEFINE_LOOKUP(cq, cq, OBJECT_CQ)
DEFINE_LOOKUP(srq, srq, OBJECT_SRQ)
DEFINE_LOOKUP(qp, qp, OBJECT_QP)
DEFINE_LOOKUP(qp, wq, OBJECT_WQ)

/* A channel has no handle; its descriptor serves. */
struct channel *channel_of(const struct ibv_comp_channel *channel)
{
    if (!channel || view_is_dead(channel) || !channel->context || channel->fd < 0)
        return nullptr;

    struct channel *found = VIEW(channel, channel)->channel;
    return belongs_to(channel->context, found) && found->events.fd == channel->fd ? found : nullptr;
}
