/* Only rings that were lately in use are polled, so idle peers cost nothing. The sender on any
 * other ring leaves a hint in our board; and if no thread is polling, it rings our doorbell. */
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/system.h"
#include "link/local/peer.h"

/* A peer that says it is polling, and consumes nothing for this long, has stopped. */
#define NUDGE_TIME (30 * MICROSECOND)
#define QUIET_TIME MILLISECOND
/* Between attempts to accept a caller, when we are out of descriptors. */
#define STARVED_TIME (10 * MILLISECOND)

static void set_quiet(struct peer *peer, bool quiet)
{
    peer->activity.quiet = quiet;
    if (peer->in.ring)
        atomic_store_explicit(&peer->in.ring->quiet, quiet ? peer->hint_bit + 1 : 0,
                              memory_order_relaxed);
}

NOINLINE void attention_activate(struct local_link *local, struct peer *peer)
{
    set_quiet(peer, false);
    if (!list_linked(&peer->active_node))
        list_append(&local->active, &peer->active_node);
}

NOINLINE void attention_follow_hints(struct local_link *local)
{
    /* Pairs with the release in attention_alert(). */
    uint64_t hints = atomic_exchange_explicit(&local->board->hints, 0, memory_order_acquire);

    for (; hints; hints &= hints - 1) {
        list_for_each (node, &local->peers[__builtin_ctzll(hints)]) {
            struct peer *peer = container_of(node, struct peer, node);

            if (receiving_pending(peer))
                attention_activate(local, peer);
        }
    }
}

static void mark_rung(struct board *board, unsigned seen)
{
    atomic_compare_exchange_strong(&board->doorbell, &seen,
                                   seen - seen % DOORBELL_STATES + DOORBELL_RUNG);
}

/* The mark comes last, or a sender that stopped in between would silence all others. */
static void wake(struct peer *peer)
{
    unsigned seen = atomic_load_explicit(&peer->board->doorbell, memory_order_relaxed);

    if (peer->doorbell >= 0 && seen % DOORBELL_STATES == DOORBELL_ASLEEP) {
        eventfd_signal(peer->doorbell);
        mark_rung(peer->board, seen);
    }
}

/* Here it comes first, since it is what tells the peer's thread to take over. That thread looks
 * every tick in any case. */
static void nudge(struct peer *peer)
{
    unsigned seen = atomic_load_explicit(&peer->board->doorbell, memory_order_relaxed);

    if (peer->doorbell >= 0 && seen % DOORBELL_STATES == DOORBELL_WATCHED) {
        mark_rung(peer->board, seen);
        eventfd_signal(peer->doorbell);
    }
}

NOINLINE void attention_ring_doorbell(struct local_link *local, struct peer *peer)
{
    if (peer == local->self) {
        local->looped = true;
        return;
    }
    /* Pairs with the fence in local_link_set_watched(). */
    atomic_thread_fence(memory_order_seq_cst);
    wake(peer);
}

NOINLINE void attention_alert(struct local_link *local, struct peer *peer)
{
    uint32_t quiet = atomic_load_explicit(&peer->out.ring->quiet, memory_order_relaxed);

    /* Pairs with the acquire in attention_follow_hints(). */
    if (quiet)
        atomic_fetch_or_explicit(&peer->board->hints, UINT64_C(1) << (quiet - 1) % HINT_BITS,
                                 memory_order_release);
    attention_ring_doorbell(local, peer);
}

/* Any hint will do: see receiving_poll(). */
void attention_acknowledge(struct link *link, uint32_t number)
{
    struct peer *peer = local_route(local_of(link), number);

    /* Pairs with the acquire in attention_follow_hints(). */
    if (peer)
        atomic_fetch_or_explicit(&peer->board->hints, 1, memory_order_release);
}

static void tend(struct peer *peer, struct crowding *crowding, uint64_t now)
{
    struct activity *activity = &peer->activity;
    uint64_t still_for = now - min_u64(now, activity->since);
    bool awaited = peer->out.sent != peer->out.judged;

    if (activity->consumed != peer->in.consumed || activity->judged != peer->out.judged ||
        activity->awaited != awaited) {
        if (activity->quiet)
            set_quiet(peer, false);
        *activity = (struct activity){peer->in.consumed, peer->out.judged, now, .awaited = awaited};
    } else if (awaited) {
        /* Datagrams are in no hurry, and are better left to a thread that can post receives. */
        const struct sent_packet *last = &peer->sent[(peer->out.sent - 1) % RING_SLOTS];
        bool urgent = last->receipt.serial ||
                      ((last->flags & (PACKET_RC | PACKET_SRD)) && !list_empty(&peer->out.waiters));

        /* Where threads queue for the processors, it is more likely waiting for its turn. */
        if (urgent && !activity->nudged && still_for > NUDGE_TIME &&
            !crowding_check(crowding, now)) {
            activity->nudged = true;
            nudge(peer);
        }
    } else if (!activity->quiet && still_for > QUIET_TIME) {
        set_quiet(peer, true);
        /* Not `now`: we may have been kept from the processor since then. */
        activity->since = clock_now();
    } else if (activity->quiet && still_for > LOCAL_SETTLING_TIME && !receiving_pending(peer)) {
        list_remove(&peer->active_node);
    }
}

uint32_t local_link_tend(struct link *link, struct crowding *crowding, uint64_t now)
{
    uint32_t count = 0;

    list_for_each (node, &local_of(link)->active) {
        tend(container_of(node, struct peer, active_node), crowding, now);
        count++;
    }
    return count;
}

bool local_link_take_loopback(struct link *link)
{
    struct local_link *local = local_of(link);

    if (likely(!local->looped))
        return false;
    local->looped = false;
    return true;
}

void local_link_set_watched(struct link *link, bool watched)
{
    struct local_link *local = local_of(link);

    local->doorbell_changes += DOORBELL_STATES;
    atomic_store_explicit(&local->board->doorbell,
                          local->doorbell_changes + (watched ? DOORBELL_WATCHED : DOORBELL_ASLEEP),
                          memory_order_relaxed);
    /* Pairs with the fence in attention_ring_doorbell(). */
    atomic_thread_fence(memory_order_seq_cst);
}

bool local_link_is_watched(struct link *link)
{
    return board_is_watched(local_of(link)->board);
}

void local_link_wake(struct link *link)
{
    eventfd_signal(local_of(link)->doorbell);
}

uint32_t local_link_wait(struct link *link, int other, uint64_t timeout)
{
    struct local_link *local = local_of(link);
    bool starved = local->starved;
    struct pollfd fds[] = {{local->doorbell, POLLIN, 0},
                           {starved ? -1 : local->sockets, POLLIN, 0},
                           {other, POLLIN, 0}};

    if (starved)
        timeout = min_u64(timeout, STARVED_TIME);

    struct timespec duration = clock_timespec(timeout);
    ppoll(fds, ARRAY_SIZE(fds), timeout == NEVER ? nullptr : &duration, nullptr);
    if (fds[0].revents)
        eventfd_read(local->doorbell, &(eventfd_t){});
    return (starved || fds[1].revents ? NEWS_OF_PEERS : 0) | (fds[2].revents ? NEWS_OF_OTHER : 0);
}
