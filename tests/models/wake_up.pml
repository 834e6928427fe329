/* No packet is left in a ring while its receiver sleeps. The names are those of
 * link/local/attention.c, sending.c and receiving.c, and of device/lane/lane.c and progress.c.
 *
 * A sender sends one packet, in one of three scenes: its ring goes quiet, or a second sender sends
 * on a ring of its own, or nudges. The second may stop for ever half way. The way back, by which a
 * consumed count wakes a sender, is the same handshake.
 *
 * FLAW_NO_SECOND_LOOK: the receiver sleeps without looking again after the settling time.
 * FLAW_HASTY_QUIET: it stops polling a ring as soon as it has marked it quiet.
 * FLAW_NO_SENDER_FENCE: attention_ring_doorbell() has no fence.
 * FLAW_NO_RECEIVER_FENCE: local_link_set_watched() has none.
 * FLAW_MARK_FIRST: wake() marks the doorbell as rung before it signals.
 * FLAW_NO_CHANGE_COUNT: the doorbell does not count its owner's changes. */

#define SENDERS 2
#define LANE SENDERS /* its lock orders its threads' stores, so they share a buffer */
#define THREADS 3

#define STAMP(sender) (sender)
#define QUIET 2 /* only the first sender's ring is ever marked */
#define DOORBELL 3
#define WORDS 4
#define BUFFERED 2

#define ASLEEP 0
#define WATCHED 1
#define RUNG 2

mtype = { QUIET_RING, SECOND_SENDER, NUDGE };
#ifdef FLAW_HASTY_QUIET
mtype scene = QUIET_RING; /* to spare the search the others */
#else
mtype scene; /* whichever begins first */
#endif

bool hinted;
bool signaled;                    /* the eventfd */
bool doorbell_changed[SENDERS] = true; /* since this sender read it: what the count in it tells */
bool finished[SENDERS], consumed[SENDERS];

bool locked, claimed, application_polls = true;
bool thread_sleeps;               /* `wakes_at` is not 0 */
bool settled = true;              /* `settled_at` has passed */
bool polled = true, quiet, quiet_settled;

inline on_visible(stored)
{
#ifndef FLAW_NO_CHANGE_COUNT
    doorbell_changed[0] = doorbell_changed[0] || stored == DOORBELL;
    doorbell_changed[1] = doorbell_changed[1] || stored == DOORBELL;
#endif
    skip
}

#include "memory.inc"

inline read_doorbell()
{
    d_step { seen = memory[DOORBELL]; doorbell_changed[me] = false }
}

/* This only spares the search some states. */
inline forget_doorbell()
{
    d_step { seen = 0; doorbell_changed[me] = true }
}

inline mark_rung()
{
    d_step {
        if
        :: memory[DOORBELL] == seen && !doorbell_changed[me] -> memory[DOORBELL] = RUNG
        :: else
        fi;
        forget_doorbell()
    }
}

inline may_stop()
{
    if
    :: me == 1 -> goto stopped
    :: skip
    fi
}

inline attention_alert()
{
    if
    :: me == 0 && memory[QUIET] -> d_step { is_drained(me); hinted = true } /* a release */
    :: else
    fi;
#ifndef FLAW_NO_SENDER_FENCE
    full_fence();
#endif
    read_doorbell();
    if
    :: seen == ASLEEP ->
#ifdef FLAW_MARK_FIRST
        mark_rung(); may_stop(); signaled = true
#else
        signaled = true; may_stop(); mark_rung()
#endif
    :: else -> forget_doorbell()
    fi
}

inline nudge()
{
    read_doorbell();
    if
    :: seen == WATCHED -> mark_rung(); may_stop(); signaled = true
    :: else -> forget_doorbell()
    fi
}

inline local_link_commit()
{
    store_release(STAMP(me), 1);
    if
    :: me == 0 && memory[QUIET]
    :: else ->
        if
        :: memory[DOORBELL] != WATCHED
        :: else -> goto sent
        fi
    fi;
    attention_alert();
sent:
    finished[me] = true
}

active [SENDERS] proctype sender()
{
    byte me = _pid - THREADS, seen;

    if
    :: me == 0
    :: d_step { me == 1 && !scene; scene = SECOND_SENDER }
    :: d_step { me == 1 && !scene; scene = NUDGE }; nudge(); goto stopped
    :: me == 1 && scene -> goto stopped
    fi;
    local_link_commit();
stopped:
    forget_doorbell()
}

#define is_pending(sender) (memory[STAMP(sender)] && !consumed[sender])
/* Once nothing is left to consume, the search need not go on. */
#define may_enter (!locked && !(consumed[0] && (consumed[1] || (scene && scene != SECOND_SENDER))))
#define lock() d_step { may_enter; locked = true }
#define unlock() locked = false

inline consume(ring, is_active)
{
    d_step {
        if
        :: is_active && is_pending(ring) -> consumed[ring] = true; worked = true
        :: else
        fi
    }
}

inline receiving_poll()
{
    if
    :: d_step { hinted; hinted = false };
        if
        :: is_pending(0) -> store(QUIET, false); d_step { polled = true; quiet = false; quiet_settled = false }
        :: else
        fi
    :: else
    fi;
    atomic { consume(0, polled); consume(1, true) }
}

/* Whether enough time has passed is left open. */
inline tend()
{
    if
    :: atomic {
            polled && !quiet && (!scene || scene == QUIET_RING);
            scene = QUIET_RING;
            store(QUIET, true);
            quiet = true
        }
#ifdef FLAW_HASTY_QUIET
    :: d_step { polled && quiet && !is_pending(0); polled = false }
#else
    :: d_step { polled && quiet && quiet_settled && !is_pending(0); polled = false }
#endif
    :: skip
    fi
}

inline set_watched(state)
{
    store(DOORBELL, state);
#ifndef FLAW_NO_RECEIVER_FENCE
    full_fence()
#endif
}

inline lane_claim()
{
    set_watched(WATCHED);
    d_step { claimed = true; signaled = signaled || thread_sleeps; thread_sleeps = false }
}

inline lane_stop_watching()
{
    set_watched(ASLEEP);
#ifdef FLAW_NO_SECOND_LOOK
    claimed = false
#else
    d_step { claimed = false; settled = false }
#endif
}

active proctype application()
{
    byte me = LANE;
    bool worked;

    do
    :: lock(); receiving_poll(); d_step { worked = false; unlock() }
    :: atomic { lock(); tend(); unlock() }
    :: atomic { !claimed && may_enter -> locked = true }; lane_claim(); unlock()
    :: atomic { claimed && may_enter -> locked = true }; /* lane_expect_sleep() */
        lane_stop_watching();
        receiving_poll();
        d_step { worked = false; unlock() }
    :: application_polls = false; break
    od
}

inline spin()
{
    set_watched(WATCHED);
    receiving_poll();
    unlock();
    d_step { !locked; locked = true };
    if
    :: !claimed -> lane_stop_watching()
    :: else
    fi
}

active proctype progress()
{
    byte me = LANE;
    bool worked, looks_again;

end_done:
    do
    :: d_step { memory[DOORBELL] == WATCHED && application_polls; signaled = false } /* a tick */
    :: d_step { may_enter; locked = true; thread_sleeps = false; looks_again = !settled || claimed };
        if
        :: claimed -> lane_stop_watching()
        :: else -> set_watched(ASLEEP)
        fi;
        tend();
        receiving_poll();
        if
        :: worked ->
            if
            :: lane_claim()
            :: spin()
            :: skip
            fi;
            d_step { worked = false; looks_again = false; unlock() };
            signaled = false
        :: else ->
            d_step { thread_sleeps = true; unlock() };
#ifdef FLAW_NO_SECOND_LOOK
            looks_again = false;
#endif
end:        signaled || (looks_again && settled);
            d_step { signaled = false; looks_again = false }
        fi
    od
}

/* All that is assumed of time: no store waits for as long as LOCAL_SETTLING_TIME. */
active proctype clock()
{
#define ALL_DRAINED (is_drained(0) && is_drained(1) && is_drained(LANE))
    do
    :: d_step { !settled && ALL_DRAINED; settled = true }
    :: d_step { quiet && !quiet_settled && ALL_DRAINED; quiet_settled = true }
    :: timeout -> break
    od;
    assert(consumed[0] && (consumed[1] || !finished[1]))
}
