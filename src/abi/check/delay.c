/* An adapter fetches a request some time after it is posted. We wait as long as a correct program
 * cannot tell: until the poster is seen to poll, or failing that for a short time. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/check/parts.h"
#include "base/clock.h"
#include "base/threads.h"

#define LEAST_POLLS 4
#define LEAST_DELAY (20 * MICROSECOND)
/* For a poster that does not poll. Each such wait halves the next, or a program that sleeps on
 * events would crawl. */
#define MOST_PATIENCE (4 * MILLISECOND)
#define LEAST_PATIENCE (50 * MICROSECOND)
#define PATIENCE_AT_EXIT SECOND

/* Indexes in the send queue: released <= noted <= posted. */
struct sends {
    struct qp *qp;
    struct record *context;
    struct list node; /* among its context's, while it holds any back */
    struct timer timer;
    uint32_t released;
    uint32_t noted;
    uint32_t polls;       /* by the poster of the oldest that is held */
    uint64_t due_before;  /* the timer is for what was posted by then */
    uint64_t poster_time; /* its processor time when the timer first expired; or 0 */
    struct shadow shadows[];
};

static _Atomic uint64_t patience = MOST_PATIENCE;
static atomic_int holding_queues;

static struct sends *sends_of(const struct queue_pair *qp)
{
    return record_of_object(&qp_behind(qp)->object)->sends;
}

static struct shadow *shadow_at(struct sends *sends, uint32_t index)
{
    return &sends->shadows[index & sends->qp->transport.send_queue.mask];
}

struct shadow *delay_shadow(const struct queue_pair *qp, uint32_t index)
{
    return shadow_at(sends_of(qp), index);
}

bool delay_admits(const struct queue_pair *qp, uint32_t index)
{
    struct send_request *request = work_queue_at(&qp->send_queue, index);

    if (request->flags & WORK_INTERNAL)
        return true;
    if (!precedes(index, sends_of(qp)->released))
        return false;
    keys_check_send(qp, request, delay_shadow(qp, index)->site);
    contents_compare(qp, request, delay_shadow(qp, index));
    return true;
}

static void start_waiting(struct sends *sends)
{
    sends->due_before = clock_now();
    sends->poster_time = 0;
    timer_start(&sends->qp->lane->transport.timers, &sends->timer, sends->due_before, patience);
}

static void release(struct sends *sends, uint32_t end)
{
    /* Only a fork retires a QP that still holds some, and the child counts from zero. */
    bool inherited = sends->qp->retired;

    sends->released = inherited ? sends->noted : end;
    if (!inherited)
        qp_sends_posted(&sends->qp->transport);
    if (sends->released != sends->noted) {
        start_waiting(sends);
        return;
    }
    timer_stop(&sends->timer);
    list_remove(&sends->node);
    sends->context->delayed.any = !list_empty(&sends->context->delayed.queues);
    holding_queues -= !inherited;
}

static bool is_runnable(pid_t thread)
{
    char state = thread_state(thread);

    return state == 'R' || state == 'D';
}

/* Time in which the poster waited for a processor does not count, or a busy machine would hide
 * what the poster does next. */
static bool poster_has_had_its_turn(struct sends *sends)
{
    const struct shadow *oldest = shadow_at(sends, sends->released);
    struct timespec used;

    if (!is_runnable(oldest->poster_id) || clock_gettime(oldest->poster_clock, &used))
        return true;

    uint64_t time = clock_nanoseconds(used);
    if (!sends->poster_time)
        sends->poster_time = time;
    return time - sends->poster_time >= LEAST_DELAY;
}

static void expire(struct timer *timer)
{
    struct sends *sends = container_of(timer, struct sends, timer);
    uint32_t end = sends->released;

    if (!poster_has_had_its_turn(sends)) {
        timer_start(&sends->qp->lane->transport.timers, timer, clock_now(), LEAST_PATIENCE);
        return;
    }
    patience = max_u64(patience / 2, LEAST_PATIENCE);
    while (end != sends->noted && shadow_at(sends, end)->posted_at <= sends->due_before)
        end++;
    release(sends, end);
}

int delay_adopt(struct ibv_qp *qp)
{
    struct qp *self = VIEW(qp, qp)->qp;
    size_t count = self->transport.send_queue.mask + (size_t)1;
    struct sends *sends = calloc(1, sizeof(*sends) + count * sizeof(struct shadow));

    if (!sends)
        return -ENOMEM;
    sends->qp = self;
    sends->context = record_of(context_view_of(qp->context));
    list_init(&sends->node);
    timer_init(&sends->timer, expire);
    record_of(qp)->sends = sends;
    return 0;
}

void delay_forget(struct record *qp)
{
    free(qp->sends);
    qp->sends = nullptr;
}

/* Returns whether it is to have a completion. */
static bool note(struct sends *sends, uint32_t index, const struct shadow *model)
{
    const struct queue_pair *qp = &sends->qp->transport;
    struct send_request *request = work_queue_at(&qp->send_queue, index);
    struct shadow *shadow = shadow_at(sends, index);

    *shadow = *model;
    if (request->flags & WORK_INTERNAL)
        return false;
    keys_check_send(qp, request, shadow->site);
    contents_note(qp, request, shadow);
    shadow->posted_at = clock_now();
    return request->flags & WORK_SIGNALED;
}

void delay_note_posts(struct ibv_qp *qp, struct site *site)
{
    struct sends *sends = record_of(qp)->sends;
    struct shadow model = {.site = site, .poster = pthread_self(), .poster_id = gettid()};
    uint32_t signaled = 0;

    if (!sends)
        return;
    pthread_getcpuclockid(model.poster, &model.poster_clock);

    HOLD_LANE(sends->qp->lane);
    const struct queue_pair *transport = &sends->qp->transport;
    uint32_t unstarted = transport->srd ? transport->requester.next : transport->requester.started;

    /* What has been flushed needs no release, and its entries may be gone. */
    if (precedes(sends->noted, unstarted))
        sends->released = sends->noted = unstarted;
    model.polls = sends->polls;
    while (sends->noted != transport->send_queue.posted)
        signaled += note(sends, sends->noted++, &model);
    if (signaled)
        capacity_add(cq_behind(transport->send_completions), signaled, site);

    if (sends->released != sends->noted && !list_linked(&sends->node)) {
        list_append(&sends->context->delayed.queues, &sends->node);
        sends->context->delayed.any = true;
        holding_queues++;
        start_waiting(sends);
    }
}

static bool has_been_awaited(const struct sends *sends, const struct shadow *shadow, uint64_t now)
{
    return pthread_equal(shadow->poster, pthread_self()) &&
           sends->polls - shadow->polls >= LEAST_POLLS && now - shadow->posted_at >= LEAST_DELAY;
}

void delay_note_poll(struct ibv_context *context)
{
    struct context_view *view = context_view_of(context);

    if (!record_of(view)->delayed.any)
        return;

    HOLD_LANE(&view->context->lane);
    uint64_t now = clock_now();

    list_for_each (node, &record_of(view)->delayed.queues) {
        struct sends *sends = container_of(node, struct sends, node);
        uint32_t end = sends->released;

        sends->polls += pthread_equal(shadow_at(sends, end)->poster, pthread_self()) != 0;
        while (end != sends->noted && has_been_awaited(sends, shadow_at(sends, end), now))
            end++;
        if (end != sends->released)
            release(sends, end);
    }
}

void check_end_delay(struct ibv_qp *qp)
{
    struct sends *sends = record_of(qp)->sends;

    if (!sends)
        return;

    HOLD_LANE(sends->qp->lane);
    if (list_linked(&sends->node))
        release(sends, sends->noted);
}

void delay_end_all(struct ibv_context *context)
{
    struct context_view *view = context_view_of(context);
    HOLD_LANE(&view->context->lane);

    list_for_each (node, &record_of(view)->delayed.queues) {
        struct sends *sends = container_of(node, struct sends, node);

        release(sends, sends->noted);
    }
}

/* The lanes' threads do the work. */
void delay_await_all(void)
{
    struct timespec nap = clock_timespec(MILLISECOND);
    uint64_t end = clock_now() + PATIENCE_AT_EXIT;

    while (holding_queues > 0 && clock_now() < end)
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, nullptr);
}

void delay_start_afresh(void)
{
    holding_queues = 0;
}
