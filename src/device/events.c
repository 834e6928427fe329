#include "device/events.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "base/threads.h"
#include "device/names.h"

/* In `unacknowledged`: a thread has waited for the rest of it to become zero. */
#define AWAITED (1U << 31)
/* Another thread may be about to acknowledge. */
#define PATIENCE SECOND

int event_queue_open(struct event_queue *queue)
{
    list_init(&queue->events);
    queue->void_counts = 0;
    queue->fd = eventfd(0, EFD_SEMAPHORE | EFD_CLOEXEC);
    return queue->fd < 0 ? -errno : 0;
}

/* A daemon forks, closes every descriptor, opens its own under the same numbers, and forks again.
 */
static bool is_another_file(int fd)
{
    char path[PATH_MAX];

    return !path_of_descriptor(fd, path) && !strstr(path, ":[eventfd]");
}

void event_queue_renew(struct event_queue *queue)
{
    int number = queue->fd;
    int flags = fcntl(number, F_GETFL);

    list_for_each (node, &queue->events) {
        container_of(node, struct event, node)->pending = 0;
        list_remove(node);
    }
    if (flags < 0 || is_another_file(number)) {
        queue->fd = -1;
        return;
    }
    /* First, so that there is a free number even at the limit. */
    close_if_open(number);
    if (event_queue_open(queue))
        return;
    fcntl(queue->fd, F_SETFL, flags);
    if (queue->fd != number) {
        int fresh = queue->fd;

        queue->fd = dup3(fresh, number, O_CLOEXEC);
        close_if_open(fresh);
    }
}

/* A reader may have got a later event for a void count. That event's own count must not leave the
 * descriptor readable. */
static void drop_spare_counts(struct event_queue *queue)
{
    while (unlikely(queue->void_counts) && list_empty(&queue->events) && eventfd_take(queue->fd))
        queue->void_counts--;
}

static bool take_first(struct event_queue *queue, struct lane *lane, struct taken_event *taken)
{
    HOLD_LANE(lane);

    if (list_empty(&queue->events)) {
        queue->void_counts -= !!queue->void_counts;
        return false;
    }

    struct event *event = container_of(queue->events.next, struct event, node);
    list_remove(&event->node);
    if (--event->pending)
        list_append(&queue->events, &event->node);
    drop_spare_counts(queue);
    event->object->unacknowledged++;
    *taken = (struct taken_event){event, event->object->owner, event->type};
    return true;
}

int event_queue_take(struct event_queue *queue, struct lane *lane, struct taken_event *taken)
{
    uint64_t one;

    /* The event that we were woken for may be withdrawn before we get the lock. */
    do {
        if (read(queue->fd, &one, sizeof(one)) < 0)
            return -errno;
    } while (!take_first(queue, lane, taken));
    return 0;
}

static bool has_event(const struct event_queue *queue, struct lane *lane)
{
    HOLD_LANE(lane);

    return !list_empty(&queue->events);
}

/* Returns false for a signal that would have ended a sleep in its place. */
static bool spin(const struct event_queue *queue, struct lane *lane)
{
    sigset_t signals;

    signals_defer(&signals);
    lane_lock(lane);
    lane_spin_until(lane, &queue->events);
    bool in_vain = list_empty(&queue->events);
    lane_unlock(lane);
    return !signals_resume(&signals, in_vain);
}

int event_queue_work_for(struct event_queue *queue, struct lane *lane, struct taken_event *taken)
{
    if (!has_event(queue, lane) && !(fcntl(queue->fd, F_GETFL) & O_NONBLOCK) && !spin(queue, lane))
        return -EINTR;
    return event_queue_take(queue, lane, taken);
}

void event_init(struct event *event, struct object *object, enum event_type type)
{
    *event = (struct event){.object = object, .type = type};
    list_init(&event->node);
}

void event_raise(struct event_queue *queue, struct event *event)
{
    if (!event->pending++)
        list_append(&queue->events, &event->node);
    eventfd_signal(queue->fd);
}

void event_withdraw(struct event_queue *queue, struct event *event)
{
    list_remove(&event->node);
    for (; event->pending; event->pending--)
        queue->void_counts += !eventfd_take(queue->fd);
    drop_spare_counts(queue);
}

void events_acknowledge(struct object *object, uint32_t count)
{
    atomic_uint *word = &object->unacknowledged;
    unsigned before = *word;

    while (!atomic_compare_exchange_weak(word, &before, before - min_u32(count, before & ~AWAITED)))
        continue;
    if (before & AWAITED)
        futex_wake_all(word);
}

static void explain_wait(const struct object *object, const char *verb, const char *remedy,
                         unsigned count)
{
    explain_as(remedy, "%s: %s waits for %u unacknowledged event%s; call %s first",
               (object->handle ? name_of_object(object) : phrase("id %p", object->owner)).text,
               verb, count, count == 1 ? "" : "s", remedy);
}

void events_await_acknowledgement(struct object *object, const char *verb, const char *remedy)
{
    atomic_uint *word = &object->unacknowledged;
    uint64_t explain_at = clock_now() + PATIENCE;

    for (unsigned value; (value = atomic_fetch_or(word, AWAITED) | AWAITED) != AWAITED;) {
        uint64_t now = clock_now();

        if (now >= explain_at) {
            explain_wait(object, verb, remedy, value & ~AWAITED);
            explain_at = NEVER;
        }
        futex_wait(word, value, explain_at == NEVER ? NEVER : explain_at - now);
    }
}
