/* Memory windows. They change in the order of the send queue, and never by a packet's retry. */
#include "transport/roles.h"

#define WINDOW_ACCESS (ACCESS_REMOTE_CHANGE | ACCESS_REMOTE_READ | ACCESS_ANY_FLUSH)

void window_unbind(struct region *window)
{
    if (window->parent)
        window->parent->windows--;
    window->parent = nullptr;
    window->access = 0;
    window->bound_qp = 0;
}

static bool may_bind(const struct queue_pair *qp, const struct region *window,
                     const struct region *parent, uint64_t address, const struct binding *binding)
{
    if (window->kind == REGION_WINDOW_2 ? window->parent != nullptr
                                        : binding->access & ACCESS_ZERO_BASED)
        return false;
    /* This is how a window of type 1 is revoked. */
    if (!binding->length)
        return window->kind == REGION_WINDOW_1;
    return region_allows(parent, qp->domain, binding_needs(binding), address, binding->length);
}

static bool bind_window(struct queue_pair *qp, struct send_request *request)
{
    struct key_table *keys = &qp->transport->keys;
    const struct binding *binding = request_binding(qp, request);
    struct region *window = *keys_slot(keys, request->rkey);
    struct region *parent = keys_find_local(keys, binding->lkey);

    if (!window || window->kind == REGION_MEMORY || window->domain != qp->domain ||
        window->place != (request->rkey & ~KEY_TAG_MASK) ||
        !may_bind(qp, window, parent, request->remote_address, binding))
        return false;

    window_unbind(window);
    window->rkey = request->rkey;
    if (!binding->length)
        return true;
    parent->windows++;
    window->parent = parent;
    window->access = binding->access & WINDOW_ACCESS;
    window->backing = parent->backing;
    window->iova = binding->access & ACCESS_ZERO_BASED ? 0 : request->remote_address;
    window->length = binding->length;
    window->host = (uintptr_t)region_memory(parent, request->remote_address);
    window->bound_qp = window->kind == REGION_WINDOW_2 ? qp->identity : 0;
    return true;
}

bool window_invalidate(struct queue_pair *qp, uint32_t rkey)
{
    struct region *window = keys_find_remote(&qp->transport->keys, rkey);

    if (!window || window->kind != REGION_WINDOW_2 || window->domain != qp->domain ||
        (window->parent && window->bound_qp != qp->identity))
        return false;
    window_unbind(window);
    return true;
}

enum status window_execute(struct queue_pair *qp, struct send_request *request)
{
    bool done = request->op == WORK_BIND ? bind_window(qp, request)
                                         : window_invalidate(qp, request->immediate);

    return done ? STATUS_SUCCESS : STATUS_BIND_FAILED;
}
