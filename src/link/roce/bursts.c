/* A system call for each small post would hold a stream to the kernel's rate. So posts that come
 * back to back share a train. The first of a burst leaves at once, and the rest with the next call
 * that is not a post. A program may make none, so this is done only while bursts have been ending
 * in one promptly. */
#include "link/roce/state.h"

#define MOST_TRUST 16
#define TRUST_TO_HOLD 4
#define COST_OF_LATENESS 4

static void expire(struct timer *timer)
{
    burst_end(container_of(timer, struct roce_state, burst.timer));
}

void burst_init(struct burst *burst)
{
    timer_init(&burst->timer, expire);
}

/* A pause that is neither prompt nor late may have been the lane's thread, taking the processor. */
static void judge_pause(struct roce_state *roce)
{
    struct burst *burst = &roce->burst;
    uint64_t pause = roce_now(roce) - burst->posted_at;

    if (pause <= roce->outbox.send_time)
        burst->trust += burst->trust < MOST_TRUST;
    else if (pause > longest_hold(roce) / 2)
        burst->trust -= min_u32(burst->trust, COST_OF_LATENESS);
}

void burst_end(struct roce_state *roce)
{
    struct burst *burst = &roce->burst;

    if (burst->posts > 1)
        judge_pause(roce);
    burst->posts = 0;
    timer_stop(&burst->timer);
    roce_flush(&roce->public);
}

static bool hold(struct roce_state *roce)
{
    struct burst *burst = &roce->burst;
    uint64_t now = roce_now(roce);

    if (now - burst->posted_at > roce->outbox.send_time) {
        burst_end(roce);
        return false;
    }
    if (burst->trust < TRUST_TO_HOLD || roce->outbox.added - burst->flushed >= TRAIN_DATAGRAMS)
        return false;
    if (!timer_running(&burst->timer))
        timer_start(roce->options.timers, &burst->timer, now, longest_hold(roce));
    burst->posted_at = now;
    return true;
}

void roce_release(struct roce *link)
{
    struct roce_state *roce = container_of(link, struct roce_state, public);
    struct burst *burst = &roce->burst;

    if (roce->outbox.added == burst->seen) {
        burst_end(roce);
        return;
    }
    if (!burst->posts || !hold(roce)) {
        roce_flush(link);
        timer_stop(&burst->timer);
        burst->posted_at = roce_now(roce);
    }
    burst->seen = roce->outbox.added;
    burst->posts++;
    /* So that we hear of the next call. */
    link->unsent = true;
}
