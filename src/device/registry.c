#include "device/registry.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/system.h"
#include "device/cq.h"
#include "device/qp.h"

/* Steps of waiting for a lock that the exiting thread may itself hold: tens of milliseconds. */
#define PATIENCE_AT_EXIT 1000

/* Taken before any lane's lock. It also keeps fork() from copying a half-open descriptor. */
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list contexts = {&contexts, &contexts};

static const struct transport_events transport_events = {
    .on_qp = qp_on_event,
    .on_armed_completion = cq_on_armed_completion,
    .on_overrun = cq_on_overrun,
    .on_recv_limit = srq_on_limit,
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

static void retire_qps(struct context *context)
{
    for_each_object (object, &context->objects)
        if (object->kind == OBJECT_QP)
            qp_retire((struct qp *)object);
    numbers_forget(&context->numbers);
}

/* Nothing that the child does may reach its parent's peers or descriptors. */
static void disinherit(struct context *context)
{
    context->lane.lock = (struct lock){.held = NULL};
    if (context->lane.transport.link)
        context->lane.transport.link->shortcut = NULL;
    retire_qps(context);
    lane_forget(&context->lane);

    event_queue_renew(&context->async_events);
    for_each_object (object, &context->objects) {
        object->unacknowledged = 0;
        if (object->kind == OBJECT_CHANNEL)
            event_queue_renew(&((struct channel *)object)->events);
        else if (object->kind == OBJECT_CQ)
            ((struct cq *)object)->batch_lock = (struct lock){.held = NULL};
        else if (object->kind == OBJECT_QP)
            ((struct qp *)object)->batch_lock = (struct lock){.held = NULL};
    }
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;

    list_for_each (node, &contexts)
        disinherit(context_at(node));
    pthread_mutex_unlock(&registry_lock);
    errno = saved_errno;
}

/* A program may exit as soon as it sees a write in its memory. The thread that made the write
 * must first get to acknowledge it. */
__attribute__((destructor)) static void finish_work_in_hand(void)
{
    if (pthread_mutex_trylock(&registry_lock))
        return;
    list_for_each (node, &contexts) {
        struct lock *lock = &context_at(node)->lane.lock;

        for (unsigned tries = 0, steps = 0; tries < PATIENCE_AT_EXIT; tries++, wait_step(&steps)) {
            if (lock_try(lock)) {
                lock_release(lock);
                break;
            }
        }
    }
    pthread_mutex_unlock(&registry_lock);
}

static void prepare_process(void)
{
    lock_enable_favourites();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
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

    if (!error)
        error = event_queue_open(&context->async_events);
    if (!error && (context->identity = memfd_create("softhca-context", MFD_CLOEXEC)) < 0)
        error = -errno;
    if (!error)
        error =
            transport_init(&context->lane.transport, &transport_events, &context->port.addresses);
    return error;
}

int context_open(const struct device *device, struct context **opened)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct context *context = pages_alloc(sizeof(*context));

    if (!context)
        return -ENOMEM;
    pthread_once(&once, prepare_process);
    context->device = device;
    context->limits = device->model->limits;
    context->async_events.fd = context->identity = -1;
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

int context_start(struct context *context)
{
    pthread_mutex_lock(&registry_lock);
    int error = context->openings ? lane_start(&context->lane, &context->device->link) : -EINVAL;
    pthread_mutex_unlock(&registry_lock);
    return error;
}

void context_close(struct context *context)
{
    pthread_mutex_lock(&registry_lock);
    if (!--context->openings) {
        lane_lock(&context->lane);
        lane_catch_up(&context->lane);
        retire_qps(context);
        close_descriptors(context);
        lane_unlock(&context->lane);
        lane_stop(&context->lane);
    }
    pthread_mutex_unlock(&registry_lock);
}

void context_release(struct context *context)
{
    pthread_mutex_lock(&registry_lock);
    if (!--context->references) {
        list_remove(&context->node);
        transport_destroy(&context->lane.transport);
        objects_destroy_table(&context->objects);
        pages_free(context, sizeof(*context));
    }
    pthread_mutex_unlock(&registry_lock);
}
