/* A lane's life, and its work as application threads do it. */
#include "device/lane/lane.h"

#include <sched.h>
#include <signal.h>

#include "base/system.h"
#include "device/lane/progress.h"
#include "link/tap/recorder.h"

/* A program that polls only for its own writes, and then spins on memory, must not pass for one
 * that keeps polling. Its polls find nothing, or the lane's thread has to step in between them.
 * Nor must one that empties its CQ before it sleeps. */
#define HITS_TO_CLAIM 4
#define HITS_TO_CLAIM_WHEN_ARMED 16
/* One that polls on for so long after arming a CQ is not about to sleep. */
#define HOUSEKEEPINGS_TO_DISARM 4
/* Enough to empty a full ring. */
#define CATCH_UP_ROUNDS 64
#define SELF_DELIVERY_ROUNDS 16

#define IDLE_TIME_TO_YIELD (20 * MICROSECOND)
#define POLLS_PER_HOUSEKEEPING 64
#define CROWDED_POLLS_PER_HOUSEKEEPING 4
/* A loop whose turn takes longer than this has work of its own between polls. */
#define TIGHT_POLL_TIME (MICROSECOND / 2)
#define POLL_TIME_PER_PEER (MICROSECOND / 10)
/* A yield that takes this long has run another thread. The scheduler ignores many in between. */
#define CROWDED_YIELD_TIME (4 * MICROSECOND)
#define CROWDED_YIELDS 64

/* It inherits our mask, since AddressSanitizer ignores one in the thread's attributes. */
static int start_thread(struct lane *lane)
{
    sigset_t all;
    sigset_t ours;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &ours);
    int error = pthread_create(&lane->thread, nullptr, progress_run, lane);
    pthread_sigmask(SIG_SETMASK, &ours, nullptr);
    return -error;
}

static void restore_files(void *owner)
{
    struct lane *lane = owner;
    struct management_client *client = lane->transport.management;

    if (lane->network)
        udp_restore_roll(lane->uplink.wire);
    if (client)
        client->restore(client);
}

static int attach(struct lane *lane, struct link *link)
{
    struct roce *roce = lane->uplink.roce;
    HOLD_LANE(lane);
    int error = transport_attach(&lane->transport, link, roce ? &roce->network : nullptr);

    lane->network = error ? nullptr : roce;
    lane->transport.figures.port = error ? nullptr : local_link_traffic(link);
    return error;
}

static struct link *detach(struct lane *lane)
{
    struct link *link = lane->transport.link;

    lane->transport.link = nullptr;
    lane->transport.network = nullptr;
    lane->transport.figures.port = nullptr;
    lane->network = nullptr;
    lane->claimed = false;
    lane->stopping = false;
    lane->wakes_at = 0;
    return link;
}

static void leave_fabric(struct lane *lane)
{
    lane_lock(lane);
    uplink_close(&lane->uplink, false);

    struct link *link = detach(lane);
    lane_unlock(lane);
    local_link_close(link);
}

static uint64_t name_of(const struct gid *gid)
{
    uint64_t halves[2];

    memcpy(halves, gid, sizeof(halves));
    return halves[0] ^ halves[1] ^ (uint64_t)gid_digest(gid) << 16;
}

bool lane_fabric_has(struct lane *lane, const struct gid *gid)
{
    return local_link_name_is_held(lane->transport.link, name_of(gid));
}

static int announce_addresses(struct link *link, const struct port *port)
{
    const struct gid *gids = port->addresses.gids;
    int error = 0;

    for (uint32_t i = 0; i < port->addresses.gid_count && !error; i++)
        if (port->link_layer == LINK_LAYER_ETHERNET && !gid_is_loopback(&gids[i]))
            error = local_link_hold_name(link, name_of(&gids[i]), true);
    return error;
}

int lane_start(struct lane *lane, const struct device *device, const struct port *port,
               const int *arena)
{
    struct link *link;

    if (lane->transport.link)
        return 0;

    int error = local_link_open(&device->link, arena, &link);
    if (error)
        return error;
    local_link_on_upkeep(link, restore_files, lane);
    error = announce_addresses(link, port);
    if (!error && port->uplink)
        error = uplink_open(&lane->uplink, device, port, link, &lane->transport.timers);
    if (!error)
        error = attach(lane, link);
    if (error) {
        uplink_close(&lane->uplink, true);
        local_link_close(link);
        return error;
    }

    error = start_thread(lane);
    if (error)
        leave_fabric(lane);
    return error;
}

void lane_stop(struct lane *lane)
{
    DEFER_CANCELLATION;

    if (!lane->transport.link)
        return;
    lane->stopping = true;
    local_link_wake(lane->transport.link);
    pthread_join(lane->thread, nullptr);
    leave_fabric(lane);
}

void lane_forget(struct lane *lane)
{
    uplink_close(&lane->uplink, true);
    if (lane->transport.link)
        local_link_forget(detach(lane));
}

void lane_say_goodbye(struct lane *lane)
{
    struct management_client *client = lane->transport.management;

    if (!lane->network)
        return;
    if (client)
        client->exiting(client);
    roce_say_goodbye(lane->network);
}

int lane_claim_numbers(struct lane *lane)
{
    int first = local_link_claim_numbers(lane->transport.link);

    if (first < 0)
        return first;
    uplink_add_numbers(&lane->uplink, first);
    recorder_add_numbers(lane->transport.link->recorder, first);
    return first;
}

/* Returns whether it got to the end. */
static bool poll_until_idle(struct link *link, unsigned rounds)
{
    while (rounds--)
        if (!link->ops.poll(link, true))
            return true;
    return false;
}

void lane_catch_up_locally(struct lane *lane)
{
    if (lane->transport.link)
        poll_until_idle(lane->transport.link, CATCH_UP_ROUNDS);
}

void lane_catch_up(struct lane *lane)
{
    lane_catch_up_locally(lane);
    for (unsigned round = 0; lane->network && round < CATCH_UP_ROUNDS; round++)
        if (!roce_receive(lane->network, false))
            break;
}

NOINLINE void lane_wake_thread(struct lane *lane)
{
    if (lane->wakes_at)
        local_link_wake(lane->transport.link);
    lane->wakes_at = 0;
}

NOINLINE void lane_deliver_to_self(struct lane *lane)
{
    if (!poll_until_idle(lane->transport.link, SELF_DELIVERY_ROUNDS))
        lane_wake_thread(lane);
    local_link_take_loopback(lane->transport.link);
}

void lane_claim(struct lane *lane)
{
    lane->claimed = true;
    lane->may_sleep = 0;
    local_link_set_watched(lane->transport.link, true);
    /* It must notice when the polling ends. */
    lane_wake_thread(lane);
}

void lane_stop_watching(struct lane *lane)
{
    lane->claimed = lane->transport.received = false;
    lane->hits = 0;
    local_link_set_watched(lane->transport.link, false);
    lane->settled_at = clock_now() + LOCAL_SETTLING_TIME;
}

NOINLINE void lane_note_hit(struct lane *lane)
{
    if (++lane->hits >= (lane->may_sleep ? HITS_TO_CLAIM_WHEN_ARMED : HITS_TO_CLAIM) ||
        lane_polls_for_receives(lane))
        lane_claim(lane);
}

void lane_run_timers(struct lane *lane, uint64_t now)
{
    /* What a timer waits for may have come while this process was not running. */
    if (unlikely(lane->network) && now >= lane->transport.timers.earliest)
        lane->busy |= roce_receive(lane->network, lane->claimed);
    timers_run(&lane->transport.timers, now);
    lane->peers_polled = local_link_tend(lane->transport.link, &lane->crowding, now);
}

NOINLINE void lane_keep_house(struct lane *lane)
{
    uint64_t now = clock_now();

    crowding_follow_caller(&lane->crowding);
    /* Its system calls are too dear only while the peers make none either. */
    if (!lane->claimed || lane->crowded)
        crowding_check(&lane->crowding, now);
    lane->may_sleep -= lane->may_sleep > 0;
    lane_run_timers(lane, now);
    if (lane->busy || now - lane->housekeeping_at >
                          (lane->housekeeping_mask + 1) *
                              (TIGHT_POLL_TIME + lane->peers_polled * POLL_TIME_PER_PEER)) {
        lane->busy = false;
        lane->idle_since = now;
    } else if (lane->crowded || now - lane->idle_since > IDLE_TIME_TO_YIELD) {
        /* Whoever has what we are waiting for may need this processor. */
        lane_unlock(lane);
        sched_yield();
        lane_lock(lane);
        lane->idle_since = clock_now();
        if (lane->idle_since - now > CROWDED_YIELD_TIME)
            lane->crowded = CROWDED_YIELDS;
        else if (lane->crowded)
            lane->crowded--;
        /* Or the poll's answer would be as old as the yield was long. Another thread may
         * have closed the device meanwhile. */
        if (lane->crowded == CROWDED_YIELDS && lane->transport.link)
            lane->busy = lane_poll_links(lane, true);
        now = lane->idle_since;
    }
    lane->housekeeping_at = now;
    lane->housekeeping_mask = (lane->crowded == CROWDED_YIELDS ? CROWDED_POLLS_PER_HOUSEKEEPING
                                                               : POLLS_PER_HOUSEKEEPING) -
                              1;
}

void lane_expect_sleep(struct lane *lane)
{
    if (lane->blocks_here)
        return;
    lane->may_sleep = HOUSEKEEPINGS_TO_DISARM;
    lane->hits = 0;
    if (lane->claimed) {
        lane_stop_watching(lane);
        lane_catch_up_locally(lane);
        /* Other hosts ring no doorbell: the lane's thread has to watch the socket. */
        if (lane->network)
            local_link_wake(lane->transport.link);
    }
}

void lane_spin_until(struct lane *lane, const struct list *events)
{
    if (lane->transport.link && spin_is_due(&lane->event_spins)) {
        uint64_t end = clock_now() + SPIN_TIME;

        if (!lane->claimed)
            lane_claim(lane);
        while (list_empty(events) && clock_now() < end) {
            lane_poll(lane);
            lane_unlock(lane);
            lane_lock(lane);
        }
        spin_note(&lane->event_spins, !list_empty(events));
    }
    lane->blocks_here = !list_empty(events);
    lane_expect_sleep(lane);
}
