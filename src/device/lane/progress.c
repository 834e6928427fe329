/* The lane's thread stands in when no application thread polls. It ticks while one does, spins
 * while traffic flows, and otherwise sleeps until a sender rings or a timer is due. */
#include "device/lane/progress.h"

#include "base/threads.h"

#define TICK MILLISECOND
#define SLOW_TICK (8 * TICK)
#define LONGEST_STARVATION (4 * SLOW_TICK)
#define LONGEST_TURN_WITHOUT_POLLS (TICK / 4)
/* With fewer polls than this in a tick or a spin, the application is not really polling. */
#define ACTIVE_POLLS 16
/* Unless it has handled this many datagrams: a poll that moves a stream can last for a whole tick.
 */
#define ACTIVE_DATAGRAMS 64
#define POLLS_PER_CLOCK_READING 32
#define MOST_WARINESS (256 * TICK)

struct progress {
    struct lane *lane;
    struct link *link;
    unsigned polls_seen;
    unsigned datagrams_seen;
    uint64_t tick_ends_at; /* 0 unless ticking */
    struct spin_record spins;
    struct thread_sample last_look; /* at the poller */
    struct thread_sample last_seen_polling;
    unsigned polls_at_last_look;
    int socket; /* negative without a network */
    uint64_t wary_until;
    uint64_t wariness;
};

static void enter(struct lane *lane)
{
    lane_lock(lane);
    lock_decline_favour(&lane->lock);
}

/* By the application, since the last call. */
static unsigned count_polls(struct progress *progress)
{
    unsigned before = progress->polls_seen;

    progress->polls_seen = atomic_load_explicit(&progress->lane->polls, memory_order_relaxed);
    return progress->polls_seen - before;
}

static bool application_polls(struct progress *progress)
{
    return count_polls(progress) >= ACTIVE_POLLS;
}

static bool application_moves_datagrams(struct progress *progress)
{
    const struct roce *network = progress->lane->network;
    unsigned before = progress->datagrams_seen;

    if (network)
        progress->datagrams_seen = atomic_load_explicit(&network->datagrams, memory_order_relaxed);
    return progress->datagrams_seen - before >= ACTIVE_DATAGRAMS;
}

/* Returns whether it has had little of a processor since the last look. */
static bool look_at_poller(struct progress *progress, uint64_t now)
{
    const struct lane *lane = progress->lane;
    unsigned polls = atomic_load_explicit(&lane->polls, memory_order_relaxed);
    bool little = crowding_has_run_little(&lane->crowding, &progress->last_look, now);

    if (polls != progress->polls_at_last_look)
        progress->last_seen_polling = progress->last_look;
    progress->polls_at_last_look = polls;
    return little;
}

/* It will poll when its turn comes, which our taking over would only delay. One that has had turns
 * without polling is doing something else; and other hosts would time out. */
static bool poller_is_starved(struct progress *progress, uint64_t now)
{
    return look_at_poller(progress, now) && progress->socket < 0 &&
           progress->last_look.ran - progress->last_seen_polling.ran < LONGEST_TURN_WITHOUT_POLLS &&
           now - progress->last_seen_polling.at < LONGEST_STARVATION &&
           crowding_wants_to_run(&progress->lane->crowding);
}

/* Takes no lock, which would cost the poller its favour. */
static bool keep_ticking(struct progress *progress, uint64_t now)
{
    if (!local_link_is_watched(progress->link))
        return false;
    if (now < progress->tick_ends_at)
        return true;

    bool streams = application_moves_datagrams(progress);
    bool silent = !application_polls(progress) && !streams && progress->tick_ends_at;
    if (!silent) /* so that the next answer is about one tick */
        look_at_poller(progress, now);
    else if (!poller_is_starved(progress, now))
        return false;
    progress->tick_ends_at = now + (silent ? SLOW_TICK : TICK);
    return true;
}

static bool poll_for_a_moment(struct progress *progress)
{
    bool worked = false;

    for (unsigned i = 0; i < POLLS_PER_CLOCK_READING && !lock_is_wanted(&progress->lane->lock); i++)
        worked |= lane_poll_links(progress->lane, false);
    return worked;
}

/* Lets the application in, and returns the time. */
static uint64_t pause_for_a_moment(struct lane *lane)
{
    lane_unlock(lane);
    uint64_t now = clock_now();
    for (unsigned steps = 0; !lock_try(&lane->lock); now = clock_now())
        wait_step(&steps);
    lock_decline_favour(&lane->lock);
    return now;
}

/* The application is watching its memory for writes from another host, and has one to answer. */
static bool take_reply_due(const struct lane *lane)
{
    bool due = lane->network && lane->network->reply_is_due;

    if (due)
        lane->network->reply_is_due = false;
    return due;
}

/* Until the traffic pauses, or the application takes over. A pause right at the start, or with a
 * reply due, suggests that we are keeping the application from the processor. */
static void spin(struct progress *progress)
{
    struct lane *lane = progress->lane;
    uint64_t now = clock_now();
    uint64_t end = now + SPIN_TIME;
    bool paid = false;

    local_link_set_watched(progress->link, true);
    count_polls(progress);
    while (now < end && !lane->claimed && !lane->stopping && !lane->transport.received) {
        bool worked = poll_for_a_moment(progress);

        now = pause_for_a_moment(lane);
        /* Or a caller would wait for as long as the traffic lasts. */
        if (now >= progress->tick_ends_at) {
            progress->tick_ends_at = now + TICK;
            local_link_meet_peers(progress->link);
        }
        lane_run_timers(lane, now);
        if (worked) {
            paid = true;
            end = now + SPIN_TIME;
            if (application_polls(progress))
                lane_claim(lane);
            else if (!local_link_is_watched(progress->link))
                local_link_set_watched(progress->link, true);
        }
    }
    spin_note(&progress->spins, !take_reply_due(lane) && paid);
    if (!lane->claimed)
        lane_stop_watching(lane);
}

/* The application has stopped polling, and left packets waiting for up to a tick. A local sender
 * would have told us. So for a while, and longer if this keeps happening, we watch the socket even
 * when the application polls. */
static void become_wary(struct progress *progress, uint64_t now)
{
    bool again = now < progress->wary_until + 4 * TICK;

    progress->wariness = again ? min_u64(2 * progress->wariness, MOST_WARINESS) : TICK;
    progress->wary_until = now + progress->wariness;
}

/* Does one round of work, and returns when to come again. */
static uint64_t serve(struct progress *progress)
{
    struct lane *lane = progress->lane;
    uint64_t now = clock_now();

    lane->wakes_at = 0;
    /* A nudge, from a sender that does not know how busy the processors are. */
    if (lane->claimed && !local_link_is_watched(progress->link) &&
        crowding_was_found(&lane->crowding, now) && poller_is_starved(progress, now)) {
        local_link_set_watched(progress->link, true);
        return 0;
    }
    lane->blocks_here = false;
    if (lane->claimed && lane->network && now >= progress->wary_until &&
        roce_receive(lane->network, false))
        become_wary(progress, now);
    if (lane->claimed)
        lane_stop_watching(lane);
    else
        local_link_set_watched(progress->link, false);

    lane_run_timers(lane, now);
    if (lane_poll_links(lane, true)) {
        lane->hits = 0;
        progress->tick_ends_at = now + TICK;

        /* After a receive, spinning would keep the application from the processor. */
        bool received = lane->transport.received;
        /* A program that awaits each write's completion will find the reply with it. */
        bool rides = lane->network && lane->network->rides && now >= progress->wary_until;
        if ((lane_polls_for_receives(lane) || rides) && count_polls(progress))
            lane_claim(lane);
        else if (!received && spin_is_due(&progress->spins))
            spin(progress);
        return 0;
    }
    lane->wakes_at =
        min_u64(lane->transport.timers.earliest, now < lane->settled_at ? lane->settled_at : NEVER);
    return lane->wakes_at;
}

void *progress_run(void *argument)
{
    struct lane *lane = argument;
    struct progress progress = {.lane = lane,
                                .link = lane->transport.link,
                                .socket = lane->network ? udp_descriptor(lane->uplink.wire) : -1};
    uint32_t news = 0;

    pthread_setname_np(pthread_self(), "softhca");
    thread_prefer_short_turns();
    while (!lane->stopping) {
        uint64_t now = clock_now();
        bool ticking = !(news & NEWS_OF_OTHER) && keep_ticking(&progress, now);
        int socket = !ticking || now < progress.wary_until ? progress.socket : -1;
        uint64_t wake_at;

        if (ticking) {
            wake_at = progress.tick_ends_at;
        } else {
            enter(lane);
            wake_at = serve(&progress);
            lane_unlock(lane);
            progress.tick_ends_at = 0;
        }

        uint64_t timeout = wake_at == NEVER ? NEVER : wake_at - min_u64(wake_at, clock_now());
        news = lane->stopping ? 0 : local_link_wait(progress.link, socket, timeout);
        if (news & NEWS_OF_PEERS) {
            enter(lane);
            local_link_meet_peers(progress.link);
            lane_unlock(lane);
        }
    }
    return nullptr;
}
