/* Identifiers, from their making until they listen or have a route. */
#include <stdlib.h>

#include "abi/rdmacm/views.h"

SAME_VALUE(CM_SPACE_IPOIB, RDMA_PS_IPOIB);
SAME_VALUE(CM_SPACE_TCP, RDMA_PS_TCP);
SAME_VALUE(CM_SPACE_UDP, RDMA_PS_UDP);
SAME_VALUE(CM_SPACE_IB, RDMA_PS_IB);
SAME_VALUE(CM_QP_UD, IBV_QPT_UD);
SAME_VALUE(CM_QP_XRC_RECV, IBV_QPT_XRC_RECV);
SAME_VALUE(CM_TYPE_OF_SERVICE, RDMA_OPTION_ID_TOS);
SAME_VALUE(CM_REUSE_ADDRESS, RDMA_OPTION_ID_REUSEADDR);
SAME_VALUE(CM_ONE_FAMILY, RDMA_OPTION_ID_AFONLY);
SAME_VALUE(CM_ACK_TIMEOUT, RDMA_OPTION_ID_ACK_TIMEOUT);

#define PATH_MTU_MASK 0x3f

static struct id_view *allocate(struct rdma_event_channel *channel, void *context,
                                enum rdma_port_space space)
{
    struct id_view *view = calloc(1, sizeof(*view));

    if (view) {
        view->public = (struct rdma_cm_id){.channel = channel, .context = context, .ps = space};
        pthread_mutex_init(&view->groups_lock, nullptr);
        list_init(&view->groups);
    }
    return view;
}

static struct rdma_cm_id *abandon(struct id_view *view, int error)
{
    rdma_destroy_id(&view->public);
    return as_null(error);
}

struct rdma_cm_id *id_view_create(struct rdma_event_channel *channel, void *context,
                                  enum rdma_port_space space, enum ibv_qp_type qp_type)
{
    struct id_view *view = allocate(channel, context, space);

    if (!view)
        return nullptr;
    if (!channel && !(view->public.channel = rdma_create_event_channel()))
        return abandon(view, -errno);
    view->synchronous = !channel;

    int error = cm_id_create(channel_of(view->public.channel), (enum cm_space)space,
                             (enum cm_qp_type)qp_type, &view->id);
    if (!error) {
        cm_id_set_owner(view->id, view);
        error = id_view_refresh(view);
    }
    return error ? abandon(view, error) : &view->public;
}

struct rdma_cm_id *id_view_adopt(struct id_view *listener, struct cm_id *request,
                                 struct rdma_event_channel *channel)
{
    struct id_view *view = allocate(channel, listener->public.context, listener->public.ps);

    if (!view) {
        cm_id_destroy(request);
        return as_null(-ENOMEM);
    }
    view->id = request;
    cm_id_set_owner(request, view);

    int error = id_view_refresh(view);
    if (!error && listener->synchronous && rdma_migrate_id(&view->public, nullptr))
        error = -errno;
    return error ? abandon(view, error) : &view->public;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space ps)
{
    struct rdma_cm_id *created = id_view_create(channel, context, ps, IBV_QPT_RC);

    if (!created)
        return -1;
    *id = created;
    return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    struct id_view *view = id_view_of(id);

    id_view_drop_event(view);
    if (view->id)
        cm_id_destroy(view->id);
    if (view->synchronous)
        rdma_destroy_event_channel(id->channel);
    groups_forget(view);
    rdma_freeaddrinfo(view->found_info);
    free(view->request_qp);
    free(view);
    return 0;
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
    struct id_view *view = id_view_of(id);
    struct rdma_event_channel *former = id->channel;
    bool was_synchronous = view->synchronous;

    if (was_synchronous && !channel)
        return as_minus_one(-EINVAL);

    struct rdma_event_channel *next = channel ? channel : rdma_create_event_channel();
    if (!next)
        return -1;
    id_view_drop_event(view);
    /* Beforehand, since a thread on the new channel may take an event at once. */
    id->channel = next;
    view->synchronous = !channel;

    int error = cm_id_migrate(view->id, channel_of(next));
    if (error) {
        id->channel = former;
        view->synchronous = was_synchronous;
    }
    if (error ? !channel : was_synchronous)
        rdma_destroy_event_channel(error ? next : former);
    return as_minus_one(error);
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    struct id_view *view = id_view_of(id);
    struct cm_address address;
    int error = address_from_public(addr, id->ps, &address);

    if (!error)
        error = cm_bind(view->id, &address);
    return as_minus_one(error ? error : id_view_refresh(view));
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    struct id_view *view = id_view_of(id);
    int error = cm_listen(view->id, backlog);

    return as_minus_one(error ? error : id_view_refresh(view));
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
                      int timeout_ms)
{
    struct id_view *view = id_view_of(id);
    struct cm_address source = {};
    struct cm_address destination;
    int error = address_from_public(dst_addr, id->ps, &destination);

    (void)timeout_ms;
    if (!error && src_addr)
        error = address_from_public(src_addr, id->ps, &source);
    /* Beforehand, since another thread may take the event and destroy the identifier. */
    if (!error && !id->route.addr.dst_addr.sa_family)
        address_to_public(&destination, (enum cm_space)id->ps, &id->route.addr.dst_storage);
    return FINISH(view, error ? error : cm_resolve_address(view->id, &source, &destination));
}

int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
    struct id_view *view = id_view_of(id);

    (void)timeout_ms;
    return FINISH(view, cm_resolve_route(view->id, 0));
}

/* A port has one path to each other, so only the MTU is the caller's to choose. */
static int set_path(struct id_view *view, const struct ibv_path_data *paths, size_t size)
{
    const uint32_t usable = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL;

    for (size_t i = 0; size % sizeof(*paths) == 0 && i < size / sizeof(*paths); i++)
        if (paths[i].flags == usable)
            return cm_resolve_route(view->id, paths[i].path.mtu & PATH_MTU_MASK);
    return -EINVAL;
}

static int set_id_option(struct id_view *view, int name, const void *value, size_t size)
{
    bool is_byte = name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT;

    if (name < RDMA_OPTION_ID_TOS || name > RDMA_OPTION_ID_ACK_TIMEOUT)
        return -ENOSYS;
    if (size != (is_byte ? sizeof(uint8_t) : sizeof(int)))
        return -EINVAL;
    return cm_id_set_option(view->id, (enum cm_option)name,
                            is_byte ? *(const uint8_t *)value : *(const int *)value != 0);
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
    if (!optval && optlen)
        return as_minus_one(-EFAULT);
    if (level == RDMA_OPTION_ID)
        return as_minus_one(set_id_option(id_view_of(id), optname, optval, optlen));
    if (level == RDMA_OPTION_IB && optname == RDMA_OPTION_IB_PATH)
        return as_minus_one(set_path(id_view_of(id), optval, optlen));
    return as_minus_one(-ENOSYS);
}
