/* A lane: one transport on its links, behind one lock. Whichever thread holds the lock does its
 * work: an application thread while it polls, and otherwise the lane's own (progress.c). */
#pragma once

#include <pthread.h>

#include "base/lock.h"
#include "device/lane/uplink.h"
#include "link/local/local.h"
#include "transport/transport.h"

/* Whether waiting by spinning has lately paid. */
struct spin_record {
    uint32_t penalty; /* waits to go without it after the next failure */
    uint32_t skips;
};

struct lane {
    struct lock lock;
    struct roce *network; /* the uplink's, from when the transport has it; or NULL */
    struct transport transport;

    atomic_uint polls; /* by the application; the lane's thread reads it without the lock */
    bool claimed;      /* senders are told that the application is polling */
    bool blocks_here;  /* it waits for completion events in lane_spin_until() */
    uint8_t may_sleep; /* not 0 for a few housekeepings after it has armed a CQ */
    bool busy;         /* since the latest housekeeping */
    uint32_t hits;     /* its polls that found work since the lane's thread last did */
    uint32_t crowded;  /* counts down the yields since one let another thread run */
    uint32_t housekeeping_mask; /* one less than the polls between */
    uint32_t peers_polled;
    uint64_t housekeeping_at;
    uint64_t idle_since;
    struct spin_record event_spins;
    struct crowding crowding; /* of the latest poller */

    uint64_t wakes_at;   /* when the lane's thread next looks at the timers; 0 for soon */
    uint64_t settled_at; /* until then, a sender may have believed that we were polling */
    atomic_bool stopping;
    pthread_t thread;
    struct uplink uplink;
};

/* Joins the fabric and starts the thread. The caller serialises these two, without the lock. */
int lane_start(struct lane *lane, const struct device *device, const struct port *port,
               const int *arena);
/* The transport has no QPs. Harmless on a lane that is not started. */
void lane_stop(struct lane *lane);
/* The same, in a forked child. */
void lane_forget(struct lane *lane);

/* The rest of these need the lock, and have it on return. */

/* Returns the first number of a new block, or a negative errno. */
int lane_claim_numbers(struct lane *lane);
/* Whether some lane of the fabric has this address, as one in another container may. */
bool lane_fabric_has(struct lane *lane, const struct gid *gid);
/* Executes what has arrived. On a wire, that would have happened before the caller's next step. */
void lane_catch_up(struct lane *lane);
/* Only what has come from this host, which takes no system call. */
void lane_catch_up_locally(struct lane *lane);
/* The process is exiting, and no kernel will speak for it to other hosts. */
void lane_say_goodbye(struct lane *lane);
/* The application is about to sleep until an event. */
void lane_expect_sleep(struct lane *lane);
/* Polls for a short while, if that tends to pay, until the list has an entry. */
void lane_spin_until(struct lane *lane, const struct list *events);

void lane_deliver_to_self(struct lane *lane);
void lane_wake_thread(struct lane *lane);
void lane_note_hit(struct lane *lane);
void lane_keep_house(struct lane *lane);

static ALWAYS_INLINE void lane_lock(struct lane *lane)
{
    lock_acquire(&lane->lock);
}

static ALWAYS_INLINE void lane_unlock(struct lane *lane)
{
    struct link *link = lane->transport.link;
    struct roce *network = lane->network;

    if (likely(link) && unlikely(local_link_take_loopback(link)))
        lane_deliver_to_self(lane);
    if (unlikely(network) && network->unsent)
        roce_release(network);
    if (unlikely(lane->transport.timers.earliest < lane->wakes_at))
        lane_wake_thread(lane);
    lock_release(&lane->lock);
}

static inline void lane_unlock_at_end(struct lane **lane)
{
    lane_unlock(*lane);
}

/* Holds the lock until the end of the block. */
#define HOLD_LANE(which)                                                                           \
    __attribute__((cleanup(lane_unlock_at_end))) struct lane *held_lane = (which);                 \
    lane_lock(held_lane)

/* As `poll` in link.h. */
static ALWAYS_INLINE bool lane_poll_links(struct lane *lane, bool thorough)
{
    struct link *link = lane->transport.link;
    bool worked = link->ops.poll(link, thorough);

    return (unlikely(lane->network) && roce_poll(lane->network, thorough)) || worked;
}

/* One round of work by an application thread. It may let go of the lock for a moment. */
static ALWAYS_INLINE void lane_poll(struct lane *lane)
{
    struct link *link = lane->transport.link;
    unsigned polls = atomic_load_explicit(&lane->polls, memory_order_relaxed) + 1;

    if (unlikely(!link))
        return;
    atomic_store_explicit(&lane->polls, polls, memory_order_relaxed);
    if (lane_poll_links(lane, !lane->claimed)) {
        lane->busy = true;
        if (unlikely(!lane->claimed))
            lane_note_hit(lane);
    }
    if (unlikely(!(polls & lane->housekeeping_mask)))
        lane_keep_house(lane);
}
