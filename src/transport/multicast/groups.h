/* Packets that go to whoever wants them: multicast datagrams, and Ethernet frames. */
#pragma once

#include "base/list.h"
#include "link/address.h"
#include "link/link.h"

#define FRAME_TOPIC 0

struct queue_pair;

/* A UD QP's, in one group. */
struct membership {
    struct list node;
    struct queue_pair *qp;
    struct gid group;
    uint16_t lid;
};

/* By topic. That of frames has the steering rules, in order of precedence. */
struct subscriptions {
    struct list of[LINK_TOPICS];
};

/* `gid` is a multicast address. */
static inline uint32_t group_topic(const struct gid *gid)
{
    return 1 + gid_digest(gid) % (LINK_TOPICS - 1);
}

struct transport;

/* Puts the node after `position`, which is in a list of the transport's subscriptions. */
int groups_subscribe(struct transport *transport, struct list *position, struct list *node);
void groups_unsubscribe(struct transport *transport, struct list *node);

/* NULL if the QP is not a member. */
struct membership *groups_find(struct queue_pair *qp, const struct gid *group, uint16_t lid);
