/* Event channels: queueing an identifier's events, and handing them to the program. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "base/threads.h"
#include "cm/agent.h"

#define PATIENCE_WITH_POLLER (SECOND / 2)
#define CHANNELS_KEPT 64
#define EVENTS_OF_CONNECTION 3 /* its start, its end, and the end of its time-wait */

struct queued_event {
    struct event event;
    struct list id_node;
    struct cm_event content;
};

static struct queued_event *queued_at(struct list *node)
{
    return container_of(node, struct queued_event, id_node);
}

int cm_channel_create(void *owner, struct cm_channel **created)
{
    struct cm_channel *channel = calloc(1, sizeof(*channel));
    int error = channel ? agent_get(&channel->agent) : -ENOMEM;

    if (!error)
        error = event_queue_open(&channel->queue);
    if (error) {
        free(channel);
        return error;
    }
    channel->owner = owner;
    channel->references = 1;
    channel->creator = gettid();
    list_init(&channel->ids);
    *created = channel;
    return 0;
}

/* Programs such as rping never stop their event thread, which may ask once more after the channel
 * has gone. So the memory of the latest few such channels stays. Returns the one that it displaces.
 */
static struct cm_channel *keep_for_late_caller(struct cm_channel *channel)
{
    static struct cm_channel *_Atomic kept[CHANNELS_KEPT];
    static atomic_uint count;

    return atomic_exchange(&kept[count++ % CHANNELS_KEPT], channel);
}

static void drop_reference(void *argument)
{
    struct cm_channel *channel = argument;

    if (--channel->references)
        return;
    close_if_open(channel->queue.fd);
    if (channel->expects_late_caller && !(channel = keep_for_late_caller(channel)))
        return;
    free(channel->owner);
    free(channel);
}

void cm_channel_destroy(struct cm_channel *channel)
{
    struct lane *lane = &channel->agent->context->lane;

    lane_lock(lane);
    while (!list_empty(&channel->ids))
        id_end(container_of(channel->ids.next, struct cm_id, channel_node));
    channel->expects_late_caller = channel->last_caller && channel->last_caller != gettid();
    lane_unlock(lane);
    drop_reference(channel);
}

int cm_channel_descriptor(const struct cm_channel *channel)
{
    return channel->queue.fd;
}

void channel_adopt(struct cm_channel *channel, struct cm_id *id)
{
    list_for_each (node, &id->events) {
        struct event *event = &queued_at(node)->event;

        if (event->pending) {
            event_withdraw(&id->channel->queue, event);
            event_raise(&channel->queue, event);
        }
    }
    id->channel = channel;
    list_remove(&id->channel_node);
    list_append(&channel->ids, &id->channel_node);
}

static void enqueue(struct cm_id *id, struct queued_event *queued, const struct cm_event *event)
{
    queued->content = *event;
    event_init(&queued->event, &id->object, EVENT_COMPLETION);
    list_append(&id->events, &queued->id_node);
    event_raise(&id->channel->queue, &queued->event);
}

bool channel_report(struct cm_id *id, const struct cm_event *event)
{
    struct queued_event *queued = malloc(sizeof(*queued));

    if (queued)
        enqueue(id, queued, event);
    return queued;
}

int channel_reserve(struct cm_id *id)
{
    for (int i = 0; i < EVENTS_OF_CONNECTION; i++) {
        struct queued_event *queued = malloc(sizeof(*queued));

        if (!queued) {
            channel_unreserve(id);
            return -ENOMEM;
        }
        list_append(&id->reserved_events, &queued->id_node);
    }
    return 0;
}

void channel_report_reserved(struct cm_id *id, const struct cm_event *event)
{
    if (list_empty(&id->reserved_events)) {
        channel_report(id, event);
        return;
    }

    struct queued_event *queued = queued_at(id->reserved_events.next);
    list_remove(&queued->id_node);
    enqueue(id, queued, event);
}

void channel_unreserve(struct cm_id *id)
{
    list_for_each (node, &id->reserved_events)
        free(queued_at(node));
    list_init(&id->reserved_events);
}

/* One that is not pending belongs to the thread that is taking it. */
static void discard(struct cm_id *id, struct queued_event *queued)
{
    if (!queued->event.pending)
        return;
    /* The descriptor is the parent's too. */
    if (id->agent->context->inherited)
        queued->event.pending = 0;
    event_withdraw(&id->channel->queue, &queued->event);
    list_remove(&queued->id_node);
    if (queued->content.request) {
        id_end(queued->content.request);
        free(queued->content.request);
    }
    free(queued);
}

/* Whether a thread was started to serve it, which polls the descriptor and then makes a call that
 * would block if the event were gone. */
static bool has_poller(const struct cm_channel *channel)
{
    pid_t reader = channel->reader;

    return reader && reader != channel->creator && reader != gettid() &&
           !(fcntl(channel->queue.fd, F_GETFL) & O_NONBLOCK) && !tgkill(getpid(), reader, 0);
}

/* Such a thread hangs if an event is withdrawn between its two calls, as rping's does. Linux has
 * the same race, but there the answer to rdma_disconnect() seldom comes before the id is gone. */
void channel_await_poller(struct cm_id *id)
{
    struct lane *lane = &id->agent->context->lane;
    uint64_t deadline = clock_now() + PATIENCE_WITH_POLLER;

    for (unsigned steps = 0; id->channel && !list_empty(&id->events) && has_poller(id->channel);) {
        if (clock_now() >= deadline) {
            id->channel->reader = 0;
            return;
        }
        lane_unlock(lane);
        wait_step(&steps);
        lane_lock(lane);
    }
}

void channel_disown(struct cm_id *id)
{
    list_for_each (node, &id->events)
        discard(id, queued_at(node));
    list_remove(&id->channel_node);
    id->channel = nullptr;
}

int cm_post(struct cm_id *id, enum cm_event_kind kind, int status, uint64_t argument)
{
    ENTER_AGENT(id->agent);
    struct cm_event event = {.kind = kind, .status = status, .argument = argument};

    if (!id->channel)
        return -EINVAL;
    return channel_report(id, &event) ? 0 : -ENOMEM;
}

void cm_recall(struct cm_id *id, enum cm_event_kind kind, uint64_t argument)
{
    HOLD_LANE(&id->agent->context->lane);

    list_for_each (node, &id->events)
        if (queued_at(node)->content.kind == kind && queued_at(node)->content.argument == argument)
            discard(id, queued_at(node));
}

/* Takes a reference, for drop_reference(), unless the channel has been destroyed. */
static bool admit_reader(struct cm_channel *channel)
{
    HOLD_LANE(&channel->agent->context->lane);

    if (channel->expects_late_caller)
        return false;
    channel->references++;
    channel->last_caller = gettid();
    channel->asked_blindly |= list_empty(&channel->queue.events);
    channel->reader = channel->asked_blindly ? 0 : channel->last_caller;
    return true;
}

static void hand_over(struct cm_channel *channel, struct queued_event *queued,
                      struct cm_event *event)
{
    HOLD_LANE(&channel->agent->context->lane);

    *event = queued->content;
    if (event->request) {
        container_of(queued->event.object, struct cm_id, object)->requests_waiting--;
        channel_adopt(channel, event->request);
    }
    list_remove(&queued->id_node);
    free(queued);
}

int cm_take_event(struct cm_channel *channel, struct cm_event *event, void **owner)
{
    struct taken_event taken;
    int error;

    if (channel->agent->context->inherited)
        return -EACCES;

    /* It waits as it would have, had it come a moment earlier. */
    if (!admit_reader(channel)) {
        pause();
        return -EINTR;
    }
    /* Programs destroy a channel while a thread of theirs waits on it, or cancel that thread. */
    pthread_cleanup_push(drop_reference, channel);
    error = event_queue_work_for(&channel->queue, &channel->agent->context->lane, &taken);
    if (!error) {
        hand_over(channel, container_of(taken.event, struct queued_event, event), event);
        *owner = taken.owner;
    }
    pthread_cleanup_pop(true);
    return error;
}

void cm_acknowledge(struct cm_id *id)
{
    events_acknowledge(&id->object, 1);
}
