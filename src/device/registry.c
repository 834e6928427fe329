#include "device/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/exit_hook.h"
#include "base/log.h"
#include "base/pages.h"
#include "base/system.h"
#include "base/threads.h"
#include "device/instruments/census.h"
#include "device/instruments/taps.h"
#include "device/objects/cq.h"
#include "device/qp/qp.h"
#include "device/retirement.h"

/* By these, another process can tell that a descriptor is a context's. */
#define IDENTITY_SEALS (F_SEAL_SEAL | F_SEAL_GROW)

/* Taken before any lane's lock. It also keeps fork() from copying a half-open descriptor. */
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list contexts = {&contexts, &contexts};
static _Atomic pid_t networked_process;

static const struct transport_events transport_events = {
    .on_qp = qp_on_event,
    .on_armed_completion = cq_on_armed_completion,
    .on_overrun = cq_on_overrun,
    .on_recv_limit = srq_on_limit,
    .on_incident = diagnosis_on_incident,
};

static struct context *context_at(struct list *node)
{
    return container_of(node, struct context, node);
}

static void before_fork(void)
{
    pthread_mutex_lock(&registry_lock);
    list_for_each (node, &contexts)
        lane_lock(&context_at(node)->lane);
}

static void after_fork_in_parent(void)
{
    list_for_each (node, &contexts)
        lane_unlock(&context_at(node)->lane);
    pthread_mutex_unlock(&registry_lock);
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;

    list_for_each (node, &contexts)
        context_disinherit(context_at(node));
    pthread_mutex_unlock(&registry_lock);
    errno = saved_errno;
}

/* A program may exit as soon as it sees a write in its memory. The thread that made the write
 * must first get to acknowledge it. */
static void finish_work_in_hand(void (*last_step)(struct context *context))
{
    if (pthread_mutex_trylock(&registry_lock))
        return;
    list_for_each (node, &contexts) {
        struct lane *lane = &context_at(node)->lane;

        for (unsigned steps = 0; steps < STEPS_OF_A_SHORT_WAIT; wait_step(&steps)) {
            if (lock_try(&lane->lock)) {
                last_step(context_at(node));
                lock_release(&lane->lock);
                break;
            }
        }
    }
    pthread_mutex_unlock(&registry_lock);
}

static void take_leave(struct context *context)
{
    stalls_conclude(context, nullptr);
    sabotage_finish(context);
    lane_say_goodbye(&context->lane);
}

[[gnu::destructor]] static void at_exit(void)
{
    finish_work_in_hand(take_leave);
}

/* Does only what is safe in a signal handler. */
static void acknowledge_all(struct context *context)
{
    if (context->lane.network)
        roce_say_goodbye(context->lane.network);
}

static int at_immediate_exit(int status)
{
    /* The child of a vfork() shares the memory, and not the objects. */
    if (getpid() == networked_process)
        finish_work_in_hand(acknowledge_all);
    return status;
}

static void prepare_process(void)
{
    lock_enable_favourites();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void registry_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare_process);
}

static void close_descriptors(struct context *context)
{
    close_if_open(context->async_events.fd);
    close_if_open(context->identity);
    context->async_events.fd = context->identity = -1;
}

static int init(struct context *context)
{
    int error = port_init(&context->port, context->device);

    sabotage_init(context);
    if (!error)
        error = event_queue_open(&context->async_events);
    if (!error && ((context->identity =
                        memfd_create("softhca-context", MFD_CLOEXEC | MFD_ALLOW_SEALING)) < 0 ||
                   fcntl(context->identity, F_ADD_SEALS, IDENTITY_SEALS)))
        error = -errno;
    if (!error)
        error =
            transport_init(&context->lane.transport, &transport_events, &context->port.addresses);
    return error;
}

int context_open(const struct device *device, struct context **opened)
{
    struct context *context = pages_alloc(sizeof(*context));

    if (!context)
        return -ENOMEM;
    registry_prepare();
    standard_descriptors_fill();
    context->device = device;
    context->limits = device->model->limits;
    context->async_events.fd = context->identity = context->arena.fd = -1;
    context->openings = context->references = 1;

    int error = init(context);
    if (error) {
        close_descriptors(context);
        pages_free(context, sizeof(*context));
        return error;
    }
    pthread_mutex_lock(&registry_lock);
    list_append(&contexts, &context->node);
    pthread_mutex_unlock(&registry_lock);
    *opened = context;
    return 0;
}

static bool is_identity(const struct context *context, const struct stat *file)
{
    struct stat ours;

    return !context->inherited && !fstat(context->identity, &ours) && ours.st_dev == file->st_dev &&
           ours.st_ino == file->st_ino;
}

int context_import(int fd, struct context **opened)
{
    struct stat file;

    if (fstat(fd, &file))
        return -errno;

    *opened = nullptr;
    pthread_mutex_lock(&registry_lock);
    list_for_each (node, &contexts)
        if (is_identity(context_at(node), &file))
            *opened = context_at(node);
    if (*opened) {
        (*opened)->openings++;
        (*opened)->references++;
    }
    pthread_mutex_unlock(&registry_lock);

    if (*opened || (fcntl(fd, F_GET_SEALS) & (IDENTITY_SEALS | F_SEAL_WRITE)) != IDENTITY_SEALS)
        return *opened ? 0 : -EINVAL;
    log_line("cannot import a context that is closed, or that belongs to another process");
    return -EOPNOTSUPP;
}

static int start(struct context *context)
{
    struct lane *lane = &context->lane;

    if (lane->transport.link)
        return 0;
    standard_descriptors_fill();

    int error = lane_start(lane, context->device, &context->port, &context->arena.fd);
    if (error)
        return error;
    bool hears_of_exit = lane->network && exit_hook_add(at_immediate_exit);

    lane_lock(lane);
    if (hears_of_exit) {
        networked_process = getpid();
        lane->network->hears_of_exit = true;
    }
    census_start(context);
    error = taps_start(context);
    if (error)
        taps_stop(context);
    lane_unlock(lane);
    if (error)
        lane_stop(lane);
    return error;
}

int context_start(struct context *context)
{
    pthread_mutex_lock(&registry_lock);
    int error = context->openings ? start(context) : -EINVAL;
    pthread_mutex_unlock(&registry_lock);
    return error;
}

void context_watch_port(struct context *context)
{
    if (context_start(context))
        return;

    HOLD_LANE(&context->lane);
    /* A lane takes calls once it has numbers. */
    int number = context->numbers.returned ? -1 : numbers_take(&context->numbers, held_lane);
    if (number >= 0)
        numbers_return(&context->numbers, number);
}

void context_close(struct context *context)
{
    pthread_mutex_lock(&registry_lock);
    if (!--context->openings) {
        lane_lock(&context->lane);
        lane_catch_up(&context->lane);
        context_retire_queues(context);
        sabotage_finish(context);
        taps_stop(context);
        close_descriptors(context);
        lane_unlock(&context->lane);
        lane_stop(&context->lane);
        arena_close(&context->arena);
    }
    pthread_mutex_unlock(&registry_lock);
}

void context_release(struct context *context)
{
    pthread_mutex_lock(&registry_lock);
    if (!--context->references) {
        list_remove(&context->node);
        dca_pool_destroy(&context->dca);
        transport_destroy(&context->lane.transport);
        objects_destroy_table(&context->objects);
        pages_free(context, sizeof(*context));
    }
    pthread_mutex_unlock(&registry_lock);
}
