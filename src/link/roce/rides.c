/* A system call for an acknowledgement would double the time of a ping-pong. So once the
 * application has long replied to every message at once, the acknowledgement waits to ride in the
 * reply's train.
 *
 * A program learns of a send by polling, so its reply is due within a few polls. It learns of a
 * plain write by watching its memory, so that reply is due by the clock. */
#include "link/roce/state.h"

#define REPLIES_TO_HOLD 64
/* A program may look at its other CQs before it replies. */
#define POLLS_FOR_A_REPLY 4

/* Whether one acknowledgement is all that there is to send. */
static bool owes_only_one(const struct roce_state *roce)
{
    bool of_channel = !list_empty(&roce->untold_channels);
    const struct list *untold = of_channel ? &roce->untold_channels : &roce->untold_inflows;

    return !list_empty(untold) && untold->next->next == untold && !roce->outbox.train_count &&
           (!of_channel || list_empty(&roce->untold_inflows));
}

static bool holds(const struct roce_state *roce)
{
    return roce->ride.awaited && roce->ride.replies == REPLIES_TO_HOLD &&
           roce->public.hears_of_exit;
}

static void stop_waiting(struct roce_state *roce, uint32_t replies)
{
    roce->ride.awaited = AWAITS_NOTHING;
    roce->ride.replies = replies;
    roce->public.reply_is_due = roce->public.rides = false;
    timer_stop(&roce->ride.timer);
}

static void miss(struct roce_state *roce)
{
    bool held = holds(roce);

    stop_waiting(roce, 0);
    if (held)
        roce_flush(&roce->public);
}

static void expire(struct timer *timer)
{
    miss(container_of(timer, struct roce_state, ride.timer));
}

void ride_init(struct ride *ride)
{
    timer_init(&ride->timer, expire);
}

void ride_note_poll(struct roce_state *roce, bool in_good_time)
{
    if (roce->ride.awaited == AWAITS_BY_POLLS && (!in_good_time || !--roce->ride.polls_left))
        miss(roce);
}

void ride_note_request(struct roce_state *roce, const struct packet *packet, struct verdict verdict)
{
    struct ride *ride = &roce->ride;

    if (ride->awaited) {
        ride->replied = false;
        stop_waiting(roce, 0);
    }
    if (verdict.kind != VERDICT_DONE || !(packet->flags & PACKET_LAST))
        ride->invited = AWAITS_NOTHING;
    else if (packet->op == PACKET_SEND || (packet->flags & PACKET_IMMEDIATE))
        ride->invited = AWAITS_BY_POLLS;
    else
        ride->invited = packet->op == PACKET_WRITE ? AWAITS_BY_CLOCK : AWAITS_NOTHING;
}

static void await_by_clock(struct roce_state *roce)
{
    struct ride *ride = &roce->ride;
    uint64_t now = roce_now(roce);

    ride->awaited = AWAITS_BY_CLOCK;
    ride->deadline = now + longest_hold(roce);
    roce->public.reply_is_due = ride->replied;
    roce->public.rides = holds(roce);
    if (holds(roce))
        timer_start(roce->options.timers, &ride->timer, now, longest_hold(roce));
}

bool ride_await(struct roce_state *roce, bool polled)
{
    struct ride *ride = &roce->ride;
    enum awaiting invited = ride->invited;

    ride->invited = AWAITS_NOTHING;
    if (!owes_only_one(roce))
        return false;
    if (invited == AWAITS_BY_CLOCK) {
        await_by_clock(roce);
    } else if (invited == AWAITS_BY_POLLS && polled) {
        ride->awaited = AWAITS_BY_POLLS;
        ride->polls_left = POLLS_FOR_A_REPLY;
    }
    return holds(roce);
}

void ride_depart(struct roce_state *roce)
{
    struct ride *ride = &roce->ride;
    bool late = ride->awaited == AWAITS_BY_CLOCK && roce_now(roce) > ride->deadline;

    if (holds(roce)) {
        channels_tell(roce);
        inflows_tell(roce);
    }
    ride->replied = true;
    stop_waiting(roce, late ? 0 : min_u32(ride->replies + 1, REPLIES_TO_HOLD));
}
