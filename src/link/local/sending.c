/* Filling the ring to a peer, and learning what became of each packet. */
#include "link/local/peer.h"

#define PREFETCH_DISTANCE 8
#define REFETCHED_LINES 4
#define STREAM_LENGTH 16

static uint32_t in_flight(const struct outbound *out)
{
    return out->sent - out->judged;
}

/* Asks for the lines that a stream will fill next. A receiver that catches up takes the first few
 * back, and stores would miss one by one. A prefetch past the ring's end is harmless. */
static ALWAYS_INLINE void prefetch_after(const void *line)
{
#pragma GCC unroll 4
    for (size_t ahead = 1; ahead <= REFETCHED_LINES; ahead++)
        __builtin_prefetch((const void *)((uintptr_t)line + ahead * CACHE_LINE), 1);
    __builtin_prefetch((const void *)((uintptr_t)line + PREFETCH_DISTANCE * CACHE_LINE), 1);
}

/* Senders take turns, a packet each, so that a long message holds up no other QP. */
static NOINLINE bool take_turn(struct outbound *out, struct link_waiter *waiter, bool has_room)
{
    bool has_turn = out->turn == waiter;

    out->turn = nullptr;
    if (has_turn && has_room)
        return true;
    if (has_turn) {
        out->blocked = true;
        list_insert_after(&out->waiters, &waiter->node);
    } else {
        list_append(&out->waiters, &waiter->node);
    }
    return false;
}

enum link_room local_link_reserve(struct link *link, uint32_t dest_qpn, uint32_t length,
                                  uint32_t flags, struct link_waiter *waiter,
                                  struct link_space *space)
{
    struct local_link *local = local_of(link);
    struct peer *peer = local_route(local, dest_qpn);

    if (unlikely(!peer) && !(peer = peer_find(local, dest_qpn)))
        return LINK_UNREACHABLE;

    struct outbound *out = &peer->out;
    union slot *slot = &out->ring->slots[out->sent % RING_SLOTS];
    uint32_t bulk_end = out->bulk_end;

    space->packet = &slot->packet;
    space->payload = slot->bytes;
    if (!payload_is_inline(flags, length)) {
        uint32_t start = bulk_start(bulk_end, length);

        space->payload = &out->ring->bulk[start % RING_BULK_BYTES];
        bulk_end = start + length;
        if (length < LONG_PAYLOAD && in_flight(out) > 2)
            prefetch_after(space->payload + length - 1);
    }

    uint32_t bulk_used = bulk_end - out->bulk_freed;
    bool has_room = in_flight(out) < RING_SLOTS && bulk_used <= RING_BULK_BYTES;
    if (unlikely(!has_room || !list_empty(&out->waiters))) {
        if (out->abandoned && !(flags & (PACKET_RC | PACKET_SRD)))
            return LINK_UNREACHABLE;
        if (!take_turn(out, waiter, has_room))
            return LINK_FULL;
    }

    /* Past half full, someone may soon be waiting for room. */
    if ((flags & PACKET_WANTS_VERDICT) || in_flight(out) >= RING_SLOTS / 2 ||
        bulk_used >= RING_BULK_BYTES / 2)
        flags |= PACKET_WAKE_SENDER;
    slot->packet.flags = flags;
    slot->packet.dest_qpn = dest_qpn;
    slot->packet.length = length;
    if (length >= LONG_PAYLOAD)
        link->filling = copy_trial_choose(&peer->copies, length);
    out->bulk_end = bulk_end;
    local->reserved = peer;
    local->reserved_flags = flags;
    traffic_count(local->traffic, TRAFFIC_SENT_BYTES, length);
    traffic_count(local->traffic, TRAFFIC_SENT_PACKETS, 1);
    return LINK_HAS_ROOM;
}

void local_link_commit(struct link *link, uint64_t serial, uint32_t qpn, uint32_t last_psn)
{
    struct local_link *local = local_of(link);
    struct peer *peer = local->reserved;
    struct outbound *out = &peer->out;
    struct ring *ring = out->ring;
    uint32_t index = out->sent++;
    struct sent_packet *sent = &peer->sent[index % RING_SLOTS];
    uint32_t hints = (link->filling == COPY_BY_LINES ? STAMP_BY_LINES : 0) |
                     (in_flight(out) > STREAM_LENGTH ? STAMP_STREAMING : 0);

    /* Pairs with the acquire in next_stamp(). */
    atomic_store_explicit(&ring->slots[index % RING_SLOTS].stamp,
                          peer->in.consumed << 16 | hints | (out->sent & STAMP_COUNT),
                          memory_order_release);
    sent->receipt.serial = local->reserved_flags & PACKET_WANTS_VERDICT ? serial : 0;
    sent->receipt.qpn = qpn;
    sent->receipt.last_psn = last_psn;
    sent->bulk_end = out->bulk_end;
    if (!(local->reserved_flags & PACKET_UNHURRIED))
        out->hurried = out->sent;
    sent->flags = local->reserved_flags;

    link->sink->likely_space = &ring->slots[out->sent % RING_SLOTS];
    /* Only in a stream: otherwise the receiver's look at the next slot would miss its cache. */
    if (++out->unanswered > 2 || in_flight(out) > 2)
        prefetch_after(&ring->slots[index % RING_SLOTS]);
    if (unlikely(!list_linked(&peer->active_node)))
        attention_activate(local, peer);

    /* No fence: the receiver looks once more, LOCAL_SETTLING_TIME after changing either. */
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(atomic_load_explicit(&ring->quiet, memory_order_relaxed) ||
                 !peer_is_watching(peer)))
        attention_alert(local, peer);
}

void sending_give_up(struct link *link, uint32_t dest_qpn)
{
    struct peer *peer = local_route(local_of(link), dest_qpn);

    if (peer)
        peer->out.abandoned = true;
}

static NOINLINE struct verdict verdict_on_oldest(struct link_sink *sink, struct outbound *out)
{
    struct objection objection = out->ring->objections[out->objections_seen % RING_SLOTS];

    if (objection.index != out->judged)
        return (struct verdict){.kind = VERDICT_DONE};
    out->objections_seen++;
    sink->heard = objection.finding;
    return objection.verdict;
}

bool sending_judge(struct local_link *local, struct peer *peer, uint32_t consumed)
{
    struct outbound *out = &peer->out;
    uint32_t left = (uint16_t)(consumed - out->judged);

    /* A count that came with a packet may be older than one that we have read. */
    if (!left || left > in_flight(out))
        return false;

    /* Pairs with the release in object(). */
    uint32_t objections = atomic_load_explicit(&out->ring->objection_count, memory_order_acquire);
    out->abandoned = false;
    for (; left--; out->judged++) {
        const struct sent_packet *sent = &peer->sent[out->judged % RING_SLOTS];
        const struct link_receipt *following = &peer->sent[(out->judged + 1) % RING_SLOTS].receipt;
        struct verdict verdict = {.kind = VERDICT_DONE};

        if (unlikely(out->objections_seen != objections))
            verdict = verdict_on_oldest(local->link.sink, out);
        else if (left && !(sent->flags & PACKET_SRD) && following->qpn == sent->receipt.qpn &&
                 following->serial)
            continue;
        out->bulk_freed = sent->bulk_end;
        if (sent->receipt.serial)
            local->link.sink->judged(local->link.sink, &sent->receipt, verdict);
    }
    return true;
}

bool sending_read_consumed(struct local_link *local, struct peer *peer)
{
    /* Pairs with the release in publish_consumed(). */
    return sending_judge(local, peer,
                         atomic_load_explicit(&peer->out.ring->consumed, memory_order_acquire));
}

void sending_resume(struct peer *peer)
{
    struct outbound *out = &peer->out;

    out->blocked = false;
    while (!list_empty(&out->waiters) && !out->blocked) {
        out->turn = container_of(out->waiters.next, struct link_waiter, node);
        list_remove(&out->turn->node);
        out->turn->resume(out->turn);
    }
    out->turn = nullptr;
}

void sending_drop_all(struct local_link *local, struct peer *peer)
{
    struct outbound *out = &peer->out;

    for (; in_flight(out); out->judged++) {
        const struct link_receipt *receipt = &peer->sent[out->judged % RING_SLOTS].receipt;

        if (receipt->serial)
            local->link.sink->judged(local->link.sink, receipt,
                                     (struct verdict){.kind = VERDICT_DROPPED});
    }
    sending_resume(peer);
}
