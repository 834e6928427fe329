#include "device/objects/multicast.h"

#include <stdlib.h>

struct attachment {
    struct object object;
    struct membership membership;
};

/* Ethernet ignores the LID. */
static int check(const struct qp *qp, const struct gid *group, uint16_t *lid)
{
    const struct context *context = qp->object.context;

    if (!context->limits->objects[OBJECT_ATTACHMENT])
        return -EOPNOTSUPP;
    if (context->port.link_layer == LINK_LAYER_ETHERNET)
        *lid = 0;
    else if (*lid < FIRST_MULTICAST_LID || *lid == PERMISSIVE_LID)
        return -EINVAL;
    return qp->kind->type == QP_TYPE_UD && gid_is_multicast(group) ? 0 : -EINVAL;
}

static int add(struct qp *qp, struct attachment *attachment)
{
    struct membership *membership = &attachment->membership;
    struct transport *transport = &qp->lane->transport;
    HOLD_LANE(qp->lane);

    lane_catch_up(qp->lane);
    if (qp->retired)
        return -EINVAL;
    if (groups_find(&qp->transport, &membership->group, membership->lid))
        return -EEXIST;

    struct list *peers = &transport->subscriptions.of[group_topic(&membership->group)];
    int error = object_add(&attachment->object);
    if (!error && (error = groups_subscribe(transport, peers, &membership->node)))
        object_remove(&attachment->object);
    return error;
}

int multicast_attach(struct qp *qp, const struct gid *group, uint16_t lid)
{
    int error = check(qp, group, &lid);

    if (error)
        return error;

    struct attachment *attachment =
        object_create(qp->object.context, OBJECT_ATTACHMENT, sizeof(*attachment), nullptr);
    if (!attachment)
        return -ENOMEM;
    attachment->object.needs[0] = &qp->object;
    attachment->membership = (struct membership){.qp = &qp->transport, .group = *group, .lid = lid};
    error = add(qp, attachment);
    if (error)
        free(attachment);
    return error == -EEXIST ? 0 : error;
}

static struct attachment *withdraw(struct qp *qp, const struct gid *group, uint16_t lid)
{
    HOLD_LANE(qp->lane);

    lane_catch_up(qp->lane);

    struct membership *membership = groups_find(&qp->transport, group, lid);
    if (!membership)
        return nullptr;

    struct attachment *attachment = container_of(membership, struct attachment, membership);
    groups_unsubscribe(&qp->lane->transport, &membership->node);
    object_remove(&attachment->object);
    return attachment;
}

int multicast_detach(struct qp *qp, const struct gid *group, uint16_t lid)
{
    int error = check(qp, group, &lid);

    if (error)
        return error;

    struct attachment *attachment = withdraw(qp, group, lid);
    error = attachment ? 0 : -EINVAL;
    free(attachment);
    return error;
}
