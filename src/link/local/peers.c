/* A caller sends its ring with its hello and starts to fill it at once, so that it never waits
 * for the other side. The socket then stays idle, and its end is how either learns of a death. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/explain.h"
#include "base/log.h"
#include "base/pages.h"
#include "base/system.h"
#include "link/local/hello.h"
#include "link/local/orders.h"
#include "link/local/peer.h"

static struct peer *create(struct local_link *local)
{
    struct peer *peer = pages_alloc(sizeof(*peer));

    if (!peer)
        return nullptr;
    peer->board = &local->unknown_board;
    peer->socket = peer->spare_socket = peer->doorbell = peer->memory.fd = peer->arena.fd = -1;
    peer->hint_bit = local->peers_met++ % HINT_BITS;
    list_init(&peer->out.waiters);
    list_init(&peer->active_node);
    list_append(&local->peers[peer->hint_bit], &peer->node);
    return peer;
}

/* Closing is not enough while a process that is about to exec shares the socket. */
static void unwatch(const struct local_link *local, const struct peer *peer)
{
    epoll_ctl(local->sockets, EPOLL_CTL_DEL, peer->socket, nullptr);
}

void peer_free(struct local_link *local, struct peer *peer, bool inherited)
{
    if (peer == local->self) {
        pages_free(peer->out.ring, sizeof(struct ring));
    } else if (!inherited) {
        unwatch(local, peer);
        pages_free(peer->out.ring, sizeof(struct ring));
        pages_free(peer->in.ring, sizeof(struct ring));
        if (peer->board != &local->unknown_board)
            pages_free(peer->board, sizeof(struct board));
    }
    close_if_open(peer->socket);
    close_if_open(peer->spare_socket);
    close_if_open(peer->doorbell);
    close_if_open(peer->memory.fd);
    peer_arena_release(peer, inherited);
    if (local->receiving == peer)
        local->receiving = nullptr;
    list_remove(&peer->node);
    list_remove(&peer->active_node);
    pages_free(peer, sizeof(*peer));
}

struct peer *peer_create_self(struct local_link *local)
{
    local->self = create(local);
    if (!local->self)
        return nullptr;
    local->self->board = &local->self_board;
    local->self->in.ring = local->self->out.ring = pages_alloc(sizeof(struct ring));
    return local->self->out.ring ? local->self : nullptr;
}

/* Takes the socket, even if it fails. */
static struct peer *create_on_socket(struct local_link *local, int socket)
{
    struct peer *peer = create(local);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = peer};

    if (!peer) {
        close(socket);
        return nullptr;
    }
    peer->socket = socket;
    if (!epoll_ctl(local->sockets, EPOLL_CTL_ADD, socket, &event))
        return peer;
    peer_free(local, peer, false);
    return nullptr;
}

static struct peer *find_by_id(struct local_link *local, uint64_t id)
{
    for_each_peer (peer, local)
        if (peer->id == id)
            return peer;
    return nullptr;
}

static struct hello our_hello(const struct local_link *local)
{
    return (struct hello){
        .version = PROTOCOL_VERSION,
        .id = local->directory.id,
        .nonce = local->nonce,
        .nonce_address = (uintptr_t)&local->nonce,
    };
}

static int say_hello(struct local_link *local, struct peer *peer)
{
    struct hello hello = our_hello(local);
    int fds[HELLO_FDS] = {[HELLO_BOARD] = local->board_fd, [HELLO_DOORBELL] = local->doorbell};

    peer->out.ring = sealed_memory_create("softhca-ring", sizeof(struct ring), &fds[HELLO_RING]);
    int error = peer->out.ring ? hello_send(peer->socket, &hello, fds) : -errno;
    close_if_open(fds[HELLO_RING]);
    return error;
}

/* A peer's absence is for the transport to report. Our own want of resources is not. */
static void report(struct local_link *local, int error)
{
    local->lacks_means = is_shortage(-error);
    if (error == -EPROTO)
        log_line("refused a process that runs another version of softhca");
    else if (error != -EPIPE && error != -ECONNREFUSED && error != -ECONNRESET && error != -ENOENT)
        explain("cannot connect with another process of the fabric: %s", strerror(-error));
}

static struct peer *call(struct local_link *local, uint64_t id)
{
    int socket = directory_call(&local->directory, id);

    if (socket < 0) {
        report(local, socket);
        errno = -socket;
        return nullptr;
    }

    struct peer *peer = create_on_socket(local, socket);
    int error = peer ? say_hello(local, peer) : -ENOMEM;
    if (!error) {
        peer->id = id;
        return peer;
    }
    report(local, error);
    if (peer)
        peer_free(local, peer, false);
    errno = -error;
    return nullptr;
}

COLD struct peer *peer_find(struct local_link *local, uint32_t qpn)
{
    DEFER_CANCELLATION;
    uint32_t block = (qpn & QPN_MASK) / BLOCK_NUMBERS;
    uint64_t id = directory_find_owner(&local->directory, block);

    if (!id)
        return nullptr;

    struct peer *peer = find_by_id(local, id);
    local->routes[block] = peer ? peer : call(local, id);
    return local->routes[block];
}

/* What the peer sent or consumed before it left still counts. */
static void say_goodbye(struct local_link *local, struct peer *peer)
{
    uint32_t start = peer->in.consumed;
    uint64_t id = peer->id;

    while (peer->in.consumed - start < RING_SLOTS && receiving_consume(local, peer))
        continue;
    if (peer->out.ring)
        sending_read_consumed(local, peer);

    for (uint32_t block = 0; block < DIRECTORY_BLOCKS; block++)
        if (local->routes[block] == peer)
            local->routes[block] = nullptr;
    peer->id = 0;
    sending_drop_all(local, peer);
    peer_free(local, peer, false);
    if (id)
        local->link.sink->gone(local->link.sink, id);
}

/* Returns the peer that a caller turns out to be. If we have called it too, that one already has
 * our hello; if it has said hello before, it has given up on that connection. */
static struct peer *identify(struct local_link *local, struct peer *caller, uint64_t id)
{
    struct peer *known = find_by_id(local, id);

    if (known && !known->in.ring) {
        unwatch(local, caller);
        known->spare_socket = caller->socket;
        caller->socket = -1;
        peer_free(local, caller, false);
        return known;
    }
    caller->id = id;
    if (known)
        known->id = 0;
    return caller;
}

static int attach(struct local_link *local, struct peer *peer, const struct hello *hello,
                  const int fds[HELLO_FDS])
{
    if (peer->in.ring) {
        close(fds[HELLO_DOORBELL]);
        return -EBADMSG;
    }
    peer->doorbell = fds[HELLO_DOORBELL];
    if (!peer->out.ring) {
        int error = say_hello(local, peer);

        /* A caller that has already left may have left packets too. */
        if (error && error != -EPIPE && error != -ECONNRESET)
            return error;
    }

    struct board *board = sealed_memory_map(fds[HELLO_BOARD], sizeof(*board));
    if (!board)
        return -errno;
    peer->board = board;
    peer->in.ring = sealed_memory_map(fds[HELLO_RING], sizeof(struct ring));
    if (!peer->in.ring)
        return -errno;
    peer->memory.nonce = hello->nonce;
    peer->memory.nonce_address = hello->nonce_address;

    local->lacks_means = false;
    attention_activate(local, peer);
    /* Until now we had no way to tell it of our packets. */
    if (peer->out.sent)
        attention_alert(local, peer);
    return 0;
}

static void take_order(const struct obeyer *obeyer, int fd)
{
    void *page = sealed_memory_map(fd, ORDER_SIZE);

    close(fd);
    if (page && obeyer->obey)
        obeyer->obey(obeyer->owner, page);
    pages_free(page, ORDER_SIZE);
}

static void listen_to(struct local_link *local, struct peer *peer)
{
    struct hello hello = {};
    int fds[HELLO_FDS];
    int error = hello_receive(peer->socket, &hello, fds);

    if (hello.load == BRINGS_ARENA && error != -EPROTO) {
        /* We can do without it. */
        if (!error)
            peer_arena_take(peer, fds[0]);
        return;
    }
    if (!error && hello.load >= BRINGS_ORDER) {
        take_order(&local->obeyers[hello.load - BRINGS_ORDER], fds[0]);
        error = -EPIPE;
    } else if (!error) {
        if (!peer->id)
            peer = identify(local, peer, hello.id);
        error = attach(local, peer, &hello, fds);
        close(fds[HELLO_RING]);
        close(fds[HELLO_BOARD]);
    } else if (error == -EPROTO && !peer->id) {
        hello = our_hello(local);
        hello_send(peer->socket, &hello, nullptr);
    }
    if (error && error != -EAGAIN) {
        report(local, error);
        say_goodbye(local, peer);
    }
}

void peers_keep_spare(struct local_link *local)
{
    if (local->spare < 0)
        local->spare = fcntl(local->doorbell, F_DUPFD_CLOEXEC, 0);
}

/* Left in the backlog, it would take us for a peer that is merely stopped, and wait for ever. */
static void turn_away(struct local_link *local)
{
    close_if_open(local->spare);
    close_if_open(accept4(local->directory.listener, nullptr, nullptr, SOCK_CLOEXEC));
    /* Another thread may have taken its place. Then upkeep tries again. */
    local->spare = -1;
    peers_keep_spare(local);
}

static bool accept_caller(struct local_link *local, bool was_starved)
{
    int socket = accept4(local->directory.listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool failed = socket < 0 ? errno != EAGAIN : !create_on_socket(local, socket);

    if (failed && !was_starved)
        report(local, -errno);
    if (failed && socket < 0)
        turn_away(local);
    local->starved = failed;
    return !failed;
}

int peers_watch_listener(struct local_link *local)
{
    struct epoll_event event = {.events = EPOLLIN};

    if (epoll_ctl(local->sockets, EPOLL_CTL_ADD, local->directory.listener, &event) &&
        errno != EEXIST)
        return -errno;
    return 0;
}

void local_link_meet_peers(struct link *link)
{
    DEFER_CANCELLATION;
    struct local_link *local = local_of(link);
    struct epoll_event event;
    bool was_starved = atomic_exchange(&local->starved, false);

    /* One event at a time, since handling it may free the peer of another. */
    for (unsigned budget = HINT_BITS; budget && epoll_wait(local->sockets, &event, 1, 0) == 1;
         budget--) {
        if (event.data.ptr == &local->upkeep)
            upkeep_tick(local);
        else if (event.data.ptr)
            listen_to(local, event.data.ptr);
        else if (!accept_caller(local, was_starved))
            return;
    }
}
