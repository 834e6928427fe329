#include "abi/verbs/views.h"

#include <stdlib.h>

#include "device/registry.h"

void *view_create(struct ibv_context *context, size_t size)
{
    struct ibv_context **view = calloc(1, size);

    if (view) {
        *view = context;
        context_view_of(context)->references++;
    }
    return view;
}

void view_destroy(void *view)
{
    context_view_release(context_view_of(*(struct ibv_context **)view));
    free(view);
}

void context_view_release(struct context_view *view)
{
    if (--view->references)
        return;
    context_release(view->context);
    free(view);
}

/* The handle is looked up first, since a made-up struct has nothing behind it to read. */
#define DEFINE_LOOKUP(name, kind)                                                                  \
    struct name *name##_of(const struct ibv_##name *(name))                                        \
    {                                                                                              \
        void *found = (name) && (name)->context                                                    \
                          ? context_find(context_of((name)->context), kind, (name)->handle)        \
                          : NULL;                                                                  \
                                                                                                   \
        return found && found == VIEW(name, name)->name ? found : NULL;                            \
    }

DEFINE_LOOKUP(pd, OBJECT_PD)
DEFINE_LOOKUP(mr, OBJECT_MR)
DEFINE_LOOKUP(ah, OBJECT_AH)
DEFINE_LOOKUP(cq, OBJECT_CQ)
DEFINE_LOOKUP(srq, OBJECT_SRQ)
DEFINE_LOOKUP(qp, OBJECT_QP)

/* A channel has no handle; its descriptor serves. */
struct channel *channel_of(const struct ibv_comp_channel *channel)
{
    if (!channel || !channel->context || channel->fd < 0)
        return NULL;

    struct channel *found = VIEW(channel, channel)->channel;
    return belongs_to(channel->context, found) && found->events.fd == channel->fd ? found : NULL;
}
