/* Polling: emptying the rings from peers, and hearing how far they have got with ours. */
#include <string.h>

#include "base/clock.h"
#include "link/local/peer.h"

/* One poll takes about this much from a ring, so that the application gets to refill its queues. */
#define BATCH_PACKETS 16
#define BATCH_BYTES (64U * 1024)
/* Reading a peer's consumed count takes that cache line away from it. So while it is sending, wait
 * this many polls for the count to come with a packet. */
#define PATIENCE 64
/* A look at the slot that a sender is about to fill takes that line away too. So on catching up
 * with a stream that we do not answer, let it get ahead again for this long. */
#define REST_TIME (3 * MICROSECOND / 4)

static ALWAYS_INLINE bool next_stamp(const struct inbound *in, uint32_t *stamp)
{
    /* Pairs with the release in local_link_commit(). */
    *stamp = atomic_load_explicit(&in->ring->slots[in->consumed % RING_SLOTS].stamp,
                                  memory_order_acquire);
    return !((*stamp - in->consumed - 1) & STAMP_COUNT);
}

bool receiving_pending(const struct peer *peer)
{
    uint32_t stamp;

    return peer->in.ring && next_stamp(&peer->in, &stamp);
}

/* There is always room: a sender reads the objection to a slot before it uses the slot again. */
static COLD void object(struct link_sink *sink, struct inbound *in, struct verdict verdict)
{
    in->ring->objections[in->objection_count++ % RING_SLOTS] =
        (struct objection){in->consumed, verdict, sink->found};
    sink->found.cause = CAUSE_UNKNOWN;
    /* Pairs with the acquire in sending_judge(). */
    atomic_store_explicit(&in->ring->objection_count, in->objection_count, memory_order_release);
}

static ALWAYS_INLINE struct verdict deliver(struct link_sink *sink, struct inbound *in,
                                            const union slot *slot)
{
    const struct packet *packet = &slot->packet;
    const uint8_t *payload = slot->bytes;

    if (!payload_is_inline(packet->flags, packet->length)) {
        if (unlikely(packet->length > RING_MAX_PAYLOAD + LINK_HEADROOM))
            return (struct verdict){.kind = VERDICT_DROPPED};

        uint32_t start = bulk_start(in->bulk_end, packet->length);
        payload = &in->ring->bulk[start % RING_BULK_BYTES];
        in->bulk_end = start + packet->length;
        sink->emptying = packet->link_word & STAMP_BY_LINES ? COPY_BY_LINES : COPY_BY_LIBC;
    }
    return sink->receive(sink, packet, payload);
}

static void publish_consumed(struct local_link *local, struct peer *peer, uint32_t flags)
{
    /* Pairs with the acquire in sending_read_consumed(). */
    atomic_store_explicit(&peer->in.ring->consumed, peer->in.consumed, memory_order_release);
    /* Without a fence, as in local_link_commit(). */
    atomic_signal_fence(memory_order_seq_cst);
    if ((flags & PACKET_WAKE_SENDER) && unlikely(!peer_is_watching(peer)))
        attention_ring_doorbell(local, peer);
}

/* What can wait for the next poll is kept out of the way of the application's reply. */
static ALWAYS_INLINE void hear_count(struct local_link *local, struct peer *peer, uint32_t stamp)
{
    struct outbound *out = &peer->out;

    if (out->sent - out->hurried >= out->sent - out->judged)
        out->heard = stamp | 1;
    else
        sending_judge(local, peer, stamp >> 16);
}

static NOINLINE void consume_batch(struct local_link *local, struct peer *peer, uint32_t stamp)
{
    struct inbound *in = &peer->in;
    uint32_t packets = 0;
    uint32_t bytes = 0;
    uint32_t flags = 0;
    bool streaming;

    local->receiving = peer;
    do {
        union slot slot;

        memcpy(&slot, &in->ring->slots[in->consumed % RING_SLOTS], sizeof(slot));
        /* Or the compiler could read the shared slot again in place of the copy. */
        atomic_signal_fence(memory_order_seq_cst);
        if (stamp >> 16 != (uint16_t)peer->out.judged)
            hear_count(local, peer, stamp);

        struct verdict verdict = deliver(local->link.sink, in, &slot);
        if (unlikely(verdict.kind != VERDICT_DONE) && (slot.packet.flags & PACKET_WANTS_VERDICT))
            object(local->link.sink, in, verdict);
        in->consumed++;
        streaming = stamp & STAMP_STREAMING;
        flags |= slot.packet.flags;
        bytes += slot.packet.length;
    } while (++packets < BATCH_PACKETS && bytes < BATCH_BYTES && next_stamp(in, &stamp));
    traffic_count(local->traffic, TRAFFIC_RECEIVED_BYTES, bytes);
    traffic_count(local->traffic, TRAFFIC_RECEIVED_PACKETS, packets);
    publish_consumed(local, peer, flags);
    if (streaming && packets < BATCH_PACKETS && bytes < LONG_PAYLOAD && !peer->out.unanswered)
        in->rests_until = clock_now() + REST_TIME;
    peer->out.patience = PATIENCE;
    peer->out.unanswered = 0;
}

bool receiving_consume(struct local_link *local, struct peer *peer)
{
    uint32_t stamp;

    if (!peer->in.ring || !next_stamp(&peer->in, &stamp))
        return false;
    consume_batch(local, peer, stamp);
    return true;
}

static ALWAYS_INLINE bool is_resting(struct inbound *in)
{
    if (unlikely(in->rests_until) && clock_now() >= in->rests_until)
        in->rests_until = 0;
    return in->rests_until;
}

static ALWAYS_INLINE bool poll_peer(struct local_link *local, struct peer *peer, bool thorough)
{
    struct outbound *out = &peer->out;
    uint32_t judged = out->judged;

    if (out->heard) {
        sending_judge(local, peer, out->heard >> 16);
        out->heard = 0;
    }

    bool worked = (thorough || !is_resting(&peer->in)) && receiving_consume(local, peer);
    bool waiting = !list_empty(&out->waiters);

    if (out->sent != out->judged) {
        if (thorough || waiting || !out->patience)
            worked |= sending_read_consumed(local, peer);
        else
            out->patience--;
    }
    if (unlikely(!list_empty(&out->waiters)) && out->judged != judged)
        sending_resume(peer);
    return worked;
}

bool receiving_poll(struct link *link, bool thorough)
{
    struct local_link *local = local_of(link);
    bool worked = false;

    if (unlikely(atomic_load_explicit(&local->board->hints, memory_order_relaxed))) {
        attention_follow_hints(local);
        thorough = true;
    }
    list_for_each (node, &local->active)
        worked |= poll_peer(local, container_of(node, struct peer, active_node), thorough);
    return worked;
}
