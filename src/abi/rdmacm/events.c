/* Channels, and what taking an event does to its identifier. */
#include <pthread.h>
#include <stdlib.h>

#include "abi/rdmacm/views.h"
#include "base/names.h"

SAME_VALUE(CM_ADDRESS_ERROR, RDMA_CM_EVENT_ADDR_ERROR);
SAME_VALUE(CM_ROUTE_RESOLVED, RDMA_CM_EVENT_ROUTE_RESOLVED);
SAME_VALUE(CM_CONNECT_RESPONSE, RDMA_CM_EVENT_CONNECT_RESPONSE);
SAME_VALUE(CM_DISCONNECTED, RDMA_CM_EVENT_DISCONNECTED);
SAME_VALUE(CM_MULTICAST_JOIN, RDMA_CM_EVENT_MULTICAST_JOIN);
SAME_VALUE(CM_TIMEWAIT_EXIT, RDMA_CM_EVENT_TIMEWAIT_EXIT);

struct event_view {
    struct rdma_cm_event public;
    struct cm_id *id; /* to which the acknowledgement is owed */
    struct cm_event event;
};

struct rdma_event_channel *rdma_create_event_channel(void)
{
    struct channel_view *view = malloc(sizeof(*view));
    int error = view ? cm_channel_create(view, &view->channel) : -ENOMEM;

    if (error) {
        free(view);
        return as_null(error);
    }
    view->public.fd = cm_channel_descriptor(view->channel);
    return &view->public;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    cm_channel_destroy(channel_of(channel));
}

static void show_terms(struct id_view *view, const struct cm_terms *terms,
                       struct rdma_cm_event *event)
{
    struct cm_facts facts;

    event->param.conn.private_data = terms->data_length ? terms->data : nullptr;
    event->param.conn.private_data_len = terms->data_length;
    if (view->public.qp_type != IBV_QPT_UD) {
        event->param.conn.responder_resources = terms->responder_resources;
        event->param.conn.initiator_depth = terms->initiator_depth;
        event->param.conn.flow_control = terms->flow_control;
        event->param.conn.retry_count = terms->retries;
        event->param.conn.rnr_retry_count = terms->rnr_retries;
        event->param.conn.srq = terms->srq;
        event->param.conn.qp_num = terms->qpn;
    } else if (event->event == RDMA_CM_EVENT_ESTABLISHED && !cm_id_describe(view->id, &facts)) {
        event->param.ud.ah_attr = route_to_public(&facts.route, view->public.verbs);
        event->param.ud.qp_num = terms->qpn;
        event->param.ud.qkey = terms->qkey;
    }
}

static void note_remote_ece(struct id_view *view, const struct cm_terms *terms)
{
    view->remote_ece = (struct ibv_ece){terms->vendor_id, terms->vendor_options, 0};
}

static void take_response(struct id_view *view, struct rdma_cm_event *event)
{
    if (!view->public.qp)
        return;

    int error = id_view_connect_qp(view, RDMA_MAX_RESP_RES, RDMA_MAX_INIT_DEPTH);
    if (!error)
        error = cm_establish(view->id);
    if (error)
        id_view_fail_qp(view);
    view->connect_failed = error;
    event->status = error;
    event->event = error ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
}

/* For ADDR_RESOLVED, ROUTE_RESOLVED and MULTICAST_JOIN, whose _ERROR events are the next number. */
static void fail_if(struct rdma_cm_event *event, int error)
{
    event->status = error;
    event->event += error != 0;
}

/* Returns whether the program is to see it. */
static bool process(struct rdma_event_channel *channel, struct id_view *view,
                    const struct cm_event *taken, struct rdma_cm_event *event)
{
    switch (taken->kind) {
    case CM_ADDRESS_RESOLVED:
    case CM_ROUTE_RESOLVED:
        fail_if(event, id_view_refresh(view));
        return true;
    case CM_MULTICAST_JOIN:
        fail_if(event, groups_finish_join(view, taken->argument, &event->param.ud));
        return true;
    case CM_USER_EVENT:
        memcpy(&event->param, &taken->argument, sizeof(taken->argument));
        return true;
    case CM_CONNECT_REQUEST:
        event->listen_id = &view->public;
        event->id = id_view_adopt(view, taken->request, channel);
        if (!event->id)
            return false;
        view = id_view_of(event->id);
        note_remote_ece(view, &taken->terms);
        break;
    case CM_CONNECT_RESPONSE:
        note_remote_ece(view, &taken->terms);
        take_response(view, event);
        break;
    case CM_REJECTED:
    case CM_DISCONNECTED:
        if (view->connect_failed)
            return false;
        if (taken->kind == CM_REJECTED)
            id_view_fail_qp(view);
        break;
    default:
        break;
    }
    show_terms(view, &taken->terms, event);
    return true;
}

static int take(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    /* First, so that a want of memory loses no event. */
    struct event_view *shown = calloc(1, sizeof(*shown));
    void *owner;
    int error;

    if (!shown)
        return -ENOMEM;
    pthread_cleanup_push(free, shown);
    error = cm_take_event(channel_of(channel), &shown->event, &owner);
    pthread_cleanup_pop(error);
    if (error)
        return error;

    struct id_view *view = owner;
    shown->id = view->id;
    shown->public.id = &view->public;
    shown->public.event = (enum rdma_cm_event_type)shown->event.kind;
    shown->public.status = shown->event.status;
    if (process(channel, view, &shown->event, &shown->public))
        *event = &shown->public;
    else
        rdma_ack_cm_event(&shown->public);
    return 0;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    struct rdma_cm_event *taken = nullptr;
    int error = event ? 0 : -EINVAL;

    while (!error && !taken)
        error = take(channel, &taken);
    if (!taken) {
        errno = -error;
        return -1;
    }
    *event = taken;
    return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    if (!event)
        return as_minus_one(-EINVAL);

    struct event_view *view = container_of(event, struct event_view, public);
    cm_acknowledge(view->id);
    free(view);
    return 0;
}

void id_view_drop_event(struct id_view *view)
{
    if (view->public.event)
        rdma_ack_cm_event(view->public.event);
    view->public.event = nullptr;
}

int id_view_await(struct id_view *view)
{
    id_view_drop_event(view);
    if (rdma_get_cm_event(view->public.channel, &view->public.event))
        return -1;

    const struct rdma_cm_event *event = view->public.event;
    return as_minus_one(event->event == RDMA_CM_EVENT_REJECTED ? -ECONNREFUSED
                                                               : -abs(event->status));
}

int rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status,
                        uint64_t arg)
{
    if ((enum cm_event_kind)event != CM_USER_EVENT)
        return as_minus_one(-EINVAL);
    return as_minus_one(cm_post(id_view_of(id)->id, CM_USER_EVENT, status, arg));
}

const char *rdma_event_str(enum rdma_cm_event_type event)
{
    /* In the order of the enumeration, of which older headers have only a part. */
    static const char *const names[] = {
        "RDMA_CM_EVENT_ADDR_RESOLVED",     "RDMA_CM_EVENT_ADDR_ERROR",
        "RDMA_CM_EVENT_ROUTE_RESOLVED",    "RDMA_CM_EVENT_ROUTE_ERROR",
        "RDMA_CM_EVENT_CONNECT_REQUEST",   "RDMA_CM_EVENT_CONNECT_RESPONSE",
        "RDMA_CM_EVENT_CONNECT_ERROR",     "RDMA_CM_EVENT_UNREACHABLE",
        "RDMA_CM_EVENT_REJECTED",          "RDMA_CM_EVENT_ESTABLISHED",
        "RDMA_CM_EVENT_DISCONNECTED",      "RDMA_CM_EVENT_DEVICE_REMOVAL",
        "RDMA_CM_EVENT_MULTICAST_JOIN",    "RDMA_CM_EVENT_MULTICAST_ERROR",
        "RDMA_CM_EVENT_ADDR_CHANGE",       "RDMA_CM_EVENT_TIMEWAIT_EXIT",
        "RDMA_CM_EVENT_ADDRINFO_RESOLVED", "RDMA_CM_EVENT_ADDRINFO_ERROR",
    };

    return NAME_IN(names, event, "UNKNOWN EVENT");
}
