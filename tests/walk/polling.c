#include "polling.h"

#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "dice.h"
#include "harness/expect.h"
#include "receives.h"
#include "sends.h"

#define MAX_BATCH 32
/* It is ignored by default, so one that is pending across an exec does no harm. */
#define ALARM SIGURG

static struct end *end_for(struct walker *walker, const struct ibv_wc *wc)
{
    for (struct end *end = walker->ends; end < walker->ends + ENDS; end++)
        if (end->phase == LIVE && end->qp.endpoint->qp->qp_num == wc->qp_num)
            return end;
    violation("%#lx completed on QP %#x, which is not connected", wc->wr_id, wc->qp_num);
}

bool poll_some(struct walker *walker)
{
    struct ibv_wc completions[MAX_BATCH];
    int found = ibv_poll_cq(walker->kit.cq, 1 + roll(MAX_BATCH), completions);

    require(found >= 0, "ibv_poll_cq gave %d", found);
    for (const struct ibv_wc *wc = completions; wc < completions + found; wc++) {
        struct end *end = end_for(walker, wc);

        focus_on(end->bond);
        if (wc->wr_id & RECEIVE_BIT)
            receives_complete(end, wc);
        else
            sends_complete(end, wc);
    }
    if (found && walker->event_due) {
        require(is_readable(walker->kit.channel->fd), "an armed CQ raised no event");
        walker->event_due = false;
    }
    return found;
}

void poll_all(struct walker *walker)
{
    while (poll_some(walker))
        continue;
}

void arm(struct walker *walker)
{
    await_event(walker, 0);
    walker->event_due = false;
    assert_ok(ibv_req_notify_cq(walker->kit.cq, false));
    poll_all(walker);
    walker->event_due = true;
}

static bool take_event(struct walker *walker)
{
    struct ibv_cq *cq;
    void *context;

    if (ibv_get_cq_event(walker->kit.channel, &cq, &context)) {
        assert_int_equal(errno, EINTR);
        return false;
    }
    assert_ptr_equal(cq, walker->kit.cq);
    ibv_ack_cq_events(cq, 1);
    walker->event_due = false;
    count(COMPLETION_EVENTS);
    return true;
}

bool await_event(struct walker *walker, uint32_t microseconds)
{
    struct pollfd channel = {walker->kit.channel->fd, POLLIN};
    struct timespec limit = {.tv_nsec = microseconds * 1000L};

    return ppoll(&channel, 1, &limit, nullptr) == 1 && take_event(walker);
}

static void interrupt(int)
{
}

bool block_for_event(struct walker *walker, uint32_t microseconds)
{
    struct sigevent target = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = ALARM};
    /* It repeats, since the first may come before the call. */
    struct itimerspec times = {.it_value.tv_nsec = microseconds * 1000L,
                               .it_interval.tv_nsec = 1000000};
    timer_t timer;

    target._sigev_un._tid = gettid();
    assert_ok(sigaction(ALARM, &(struct sigaction){.sa_handler = interrupt}, nullptr));
    assert_ok(timer_create(CLOCK_MONOTONIC, &target, &timer));
    assert_ok(timer_settime(timer, 0, &times, nullptr));
    bool came = take_event(walker);
    assert_ok(timer_delete(timer));
    return came;
}

/* The QP may be another walker's, which checks its events when it halts. */
void take_async_events(struct ibv_context *context)
{
    const uint32_t of_a_qp = 1U << IBV_EVENT_QP_ACCESS_ERR | 1U << IBV_EVENT_QP_REQ_ERR |
                             1U << IBV_EVENT_QP_LAST_WQE_REACHED | 1U << IBV_EVENT_SQ_DRAINED;
    struct ibv_async_event event;

    while (!ibv_get_async_event(context, &event)) {
        require(of_a_qp & 1U << event.event_type, "nothing excuses the event '%s'",
                ibv_event_type_str(event.event_type));
        ((struct queue_pair *)event.element.qp->qp_context)->events |= 1U << event.event_type;
        ibv_ack_async_event(&event);
        count(ASYNC_EVENTS);
    }
    assert_int_equal(errno, EAGAIN);
}
