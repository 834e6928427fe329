/* Faults on a link that is lossless, and has to stay so. In place of a lost RC packet goes a
 * notice, which the receiver drops; so the requester hears of the loss in its turn. SRD's packets
 * have nobody else to send them again, and are kept until they get through. */
#include "link/roce/headers.h"
#include "link/roce/icrc.h"
#include "link/tap/delay_line.h"
#include "link/tap/staging.h"

#define LONGEST_RETRY_TIME (100 * MILLISECOND)

static void discard(struct saboteur *saboteur, struct held *held)
{
    struct link_sink *sink = saboteur->options.link->sink;
    struct link_receipt receipt = held->receipt;
    bool wants_verdict = held->packet.flags & PACKET_WANTS_VERDICT;

    held_destroy(saboteur, held);
    if (wants_verdict)
        sink->judged(sink, &receipt, (struct verdict){.kind = VERDICT_DROPPED});
}

static void hand_to_link(struct saboteur *saboteur, struct held *held, struct link_space space)
{
    const struct link_receipt *receipt = &held->receipt;

    space_fill(space, &held->packet, held->bytes);
    saboteur->real_link.commit(saboteur->options.link, receipt->serial, receipt->qpn,
                               receipt->last_psn);
    held_destroy(saboteur, held);
}

static void drain(struct link_waiter *waiter)
{
    struct outlet *outlet = container_of(waiter, struct outlet, waiter);
    struct saboteur *saboteur = outlet->saboteur;

    while (!list_empty(&outlet->due) && !list_linked(&waiter->node)) {
        struct held *held = held_first(&outlet->due);
        struct link_space space;
        enum link_room room =
            saboteur->real_link.reserve(saboteur->options.link, held->packet.dest_qpn,
                                        held->packet.length, held->packet.flags, waiter, &space);

        if (room == LINK_HAS_ROOM) {
            outlet->abandoned = false;
            hand_to_link(saboteur, held, space);
        } else if (room == LINK_UNREACHABLE) {
            discard(saboteur, held);
        }
    }
    while (list_empty(&outlet->due) && !list_empty(&outlet->senders)) {
        struct link_waiter *sender = container_of(outlet->senders.next, struct link_waiter, node);

        list_remove(&sender->node);
        sender->resume(sender);
    }
}

static struct outlet *outlet_to(struct saboteur *saboteur, uint32_t qpn)
{
    struct outlet *outlet = &saboteur->outlets[(qpn & QPN_MASK) / BLOCK_NUMBERS];

    if (!outlet->saboteur) {
        outlet->saboteur = saboteur;
        list_append(&saboteur->outlets_used, &outlet->node);
        list_init(&outlet->due);
        list_init(&outlet->senders);
        link_waiter_init(&outlet->waiter, drain);
    }
    return outlet;
}

static bool is_lost_again(struct saboteur *saboteur, struct held *held)
{
    held->dice = dice_throw(held->dice, FAULT_LOSS, 0);
    held->fate.lost =
        saboteur->down ||
        (!saboteur->hurried && held->dice % CERTAIN < saboteur->faults.values[FAULT_LOSS]);
    saboteur->losses += held->fate.lost;
    return held->fate.lost;
}

static void release(struct saboteur *saboteur, struct held *held, uint64_t now)
{
    struct outlet *outlet = outlet_to(saboteur, held->packet.dest_qpn);
    uint64_t age = now - held->sent_at;

    if (!held->fate.lost || !is_lost_again(saboteur, held)) {
        list_append(&outlet->due, &held->node);
        drain(&outlet->waiter);
    } else if (saboteur->hurried ||
               (age > SRD_PATIENCE && (held->packet.flags & PACKET_WANTS_VERDICT))) {
        discard(saboteur, held);
    } else {
        held->due = now + min_u64(max_u64(age / 4, LATE_TIME), LONGEST_RETRY_TIME);
        line_add_late(saboteur, held);
    }
}

/* The caller must hear at once of a destination that does not exist, as it would without us. */
static bool is_reachable(struct link *link, uint32_t qpn)
{
    return !link->neighbours || link->neighbours->look_for(link, qpn) == OWNER_PRESENT;
}

static enum link_room reserve_in_line(struct saboteur *saboteur, const struct packet *packet,
                                      struct link_waiter *waiter)
{
    struct outlet *outlet = outlet_to(saboteur, packet->dest_qpn);
    uint64_t now = saboteur_now(saboteur);

    if (!list_empty(&outlet->due)) {
        if (outlet->abandoned && !(packet->flags & (PACKET_RC | PACKET_SRD)))
            return LINK_UNREACHABLE;
        list_append(&outlet->senders, &waiter->node);
        return LINK_FULL;
    }
    if (!is_reachable(saboteur->options.link, packet->dest_qpn))
        return LINK_UNREACHABLE;
    if (line_has_room(saboteur, now) && (saboteur->resuming || list_empty(&saboteur->waiters)))
        return LINK_HAS_ROOM;
    list_append(&saboteur->waiters, &waiter->node);
    line_watch(saboteur, now);
    return LINK_FULL;
}

static enum link_room reserve(struct link *link, uint32_t dest_qpn, uint32_t length, uint32_t flags,
                              struct link_waiter *waiter, struct link_space *space)
{
    struct saboteur *saboteur = link->saboteur;
    struct packet packet = {.flags = flags, .dest_qpn = dest_qpn, .length = length};
    struct fate fate = saboteur_decide(saboteur, saboteur->packets);
    bool straight = !line_is_in_use(saboteur) && list_empty(&outlet_to(saboteur, dest_qpn)->due);
    enum link_room room;

    /* What has no service has come over the network, and is only being handed on. */
    if (!(flags & PACKET_SERVICES) || (straight && !fate.lost && !fate.late)) {
        room = saboteur->real_link.reserve(link, dest_qpn, length, flags, waiter, space);
        saboteur->packets += room == LINK_HAS_ROOM && (flags & PACKET_SERVICES);
        return room;
    }

    struct held *held = held_create(saboteur, length);
    if (!held)
        return LINK_UNREACHABLE;
    saboteur->space.packet = nullptr;
    room = straight && fate.lost && (flags & PACKET_RC)
               ? saboteur->real_link.reserve(link, dest_qpn, 0, flags & PACKET_WANTS_VERDICT,
                                             waiter, &saboteur->space)
               : reserve_in_line(saboteur, &packet, waiter);
    if (room != LINK_HAS_ROOM) {
        held_destroy(saboteur, held);
        return room;
    }
    held->release = release;
    held->fate = fate;
    held->packet = packet;
    held->dice = dice_throw(saboteur->seed, FAULT_LOSS, saboteur->packets++);
    saboteur->reserved = held;
    *space = (struct link_space){&held->packet, held->bytes};
    return LINK_HAS_ROOM;
}

static void turn_into_notice(struct held *held)
{
    held->packet.op = PACKET_LOST;
    held->packet.flags &= PACKET_WANTS_VERDICT;
    held->packet.length = 0;
    held->fate.lost = held->fate.late = false;
}

static void commit(struct link *link, uint64_t serial, uint32_t qpn, uint32_t last_psn)
{
    struct saboteur *saboteur = link->saboteur;
    struct held *held = saboteur->reserved;

    if (!held) {
        saboteur->real_link.commit(link, serial, qpn, last_psn);
        return;
    }
    saboteur->reserved = nullptr;
    saboteur->losses += held->fate.lost;
    held->receipt = (struct link_receipt){serial, qpn, last_psn};
    if (held->fate.lost && !(held->packet.flags & (PACKET_RC | PACKET_SRD))) {
        held_destroy(saboteur, held);
        return;
    }
    if (held->fate.lost && (held->packet.flags & PACKET_RC))
        turn_into_notice(held);
    if (saboteur->space.packet) {
        hand_to_link(saboteur, held, saboteur->space);
        return;
    }

    uint64_t now = saboteur_now(saboteur);
    held->fate.late |= held->fate.lost;
    line_add(saboteur, held, UDP_FRAME_HEADERS + BTH_SIZE + held->packet.length + ICRC_SIZE, now);
    held->sent_at = min_u64(held->due, now + held->fate.delay);
    line_watch(saboteur, now);
}

static void give_up(struct link *link, uint32_t dest_qpn)
{
    struct outlet *outlet = outlet_to(link->saboteur, dest_qpn);

    outlet->abandoned = !list_empty(&outlet->due);
    link->saboteur->real_link.give_up(link, dest_qpn);
}

static bool poll(struct link *link, bool thorough)
{
    return !link->saboteur->deaf_until && link->saboteur->real_link.poll(link, thorough);
}

void link_sabotage_begin(struct saboteur *saboteur)
{
    struct link *link = saboteur->options.link;

    saboteur->real_link = link->ops;
    link->saboteur = saboteur;
    link->ops.reserve = reserve;
    link->ops.commit = commit;
    link->ops.give_up = give_up;
    link->ops.poll = poll;
}

void link_sabotage_end(struct saboteur *saboteur)
{
    list_for_each (node, &saboteur->outlets_used) {
        struct outlet *outlet = container_of(node, struct outlet, node);

        list_remove(&outlet->waiter.node);
        list_for_each (sender, &outlet->senders)
            list_remove(sender);
    }
    saboteur->options.link->ops = saboteur->real_link;
}
