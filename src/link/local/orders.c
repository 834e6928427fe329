#include "link/local/orders.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/pages.h"
#include "base/system.h"
#include "link/fabric_dir.h"
#include "link/local/directory.h"
#include "link/local/hello.h"

/* So many lanes are asked together, and share one wait. */
#define BATCH 128
#define PATIENCE (3 * SECOND)

struct batch {
    const struct order_round *round;
    int fabric;
    int failure;
    size_t count;
    struct order_call calls[BATCH];
};

struct finder {
    void (*found)(void *owner, uint64_t id);
    void *owner;
};

static void note_if_lane(void *owner, const char *name)
{
    const struct finder *finder = owner;
    uint64_t id = directory_lane_named(name);

    if (id)
        finder->found(finder->owner, id);
}

int orders_find_lanes(int fabric, void (*found)(void *owner, uint64_t id), void *owner)
{
    return fabric_dir_visit(fabric, "", note_if_lane, &(struct finder){found, owner});
}

int order_dial(struct order_call *call, int fabric, uint64_t id)
{
    struct ucred owner;
    socklen_t size = sizeof(owner);

    *call = (struct order_call){.socket = directory_call(&(struct directory){.fd = fabric}, id)};
    if (call->socket < 0)
        return call->socket;
    if (getsockopt(call->socket, SOL_SOCKET, SO_PEERCRED, &owner, &size))
        return -errno;
    call->pid = owner.pid;
    return 0;
}

int order_send(struct order_call *call, enum order_kind kind, const void *order, size_t size)
{
    int fd;

    call->page = sealed_memory_create("softhca-order", ORDER_SIZE, &fd);
    if (call->page)
        memcpy(call->page, order, size);

    int error = call->page ? hello_send_file(call->socket, BRINGS_ORDER + kind, fd) : -errno;
    close_if_open(fd);
    return error;
}

bool order_found_nobody(int error)
{
    return error == -ENOENT || error == -ECONNREFUSED || error == -EPIPE || error == -ECONNRESET;
}

/* Only then does a lane say anything. */
bool order_was_refused(const struct order_call *call)
{
    return recv(call->socket, &(char){}, 1, MSG_DONTWAIT) > 0;
}

void order_hang_up(struct order_call *call)
{
    close_if_open(call->socket);
    pages_free(call->page, ORDER_SIZE);
    call->socket = -1;
    call->page = nullptr;
}

static void collect(struct batch *batch)
{
    uint64_t deadline = clock_now() + PATIENCE;

    for (struct order_call *call = batch->calls; call < batch->calls + batch->count; call++) {
        struct timespec left = clock_timespec(deadline - min_u64(deadline, clock_now()));
        struct pollfd socket = {call->socket, POLLRDHUP, 0};

        batch->round->answered(batch->round->owner, call->pid,
                               ppoll(&socket, 1, &left, nullptr) == 1 ? call->page : nullptr);
        order_hang_up(call);
    }
    batch->count = 0;
}

static void add_call(void *owner, uint64_t id)
{
    struct batch *batch = owner;
    const struct order_round *round = batch->round;
    struct order_call *call = &batch->calls[batch->count];
    int error = order_dial(call, batch->fabric, id);
    bool wanted = !error && (!round->pid || round->pid == call->pid);

    if (wanted)
        error = order_send(call, round->kind, round->order, round->size);
    if (error && !order_found_nobody(error))
        batch->failure = error;
    if (error || !wanted)
        order_hang_up(call);
    else if (++batch->count == BATCH)
        collect(batch);
}

bool orders_give(const char *fabric, const struct order_round *round)
{
    struct batch batch = {.round = round, .fabric = fabric_dir_open(fabric)};

    if (batch.fabric < 0)
        return false;

    int error = orders_find_lanes(batch.fabric, add_call, &batch);
    collect(&batch);
    close_if_open(batch.fabric);
    if (error || batch.failure)
        log_line("cannot reach every process of the fabric: %s",
                 strerror(error ? -error : -batch.failure));
    return !error && !batch.failure;
}
