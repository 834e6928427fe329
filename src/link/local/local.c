/* Opening and closing a local link. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/pages.h"
#include "base/system.h"
#include "link/fabric_dir.h"
#include "link/local/hello.h"
#include "link/local/peer.h"
#include "link/local/ports.h"

#define SHORT_BLOCKS ((UINT16_MAX + 1) / BLOCK_NUMBERS)

static uint64_t now(struct link *link)
{
    (void)link;
    return clock_now();
}

static uint64_t owner_of(struct link *link, uint32_t qpn)
{
    const struct peer *peer = local_route(local_of(link), qpn);

    return peer ? peer->id : 0;
}

static uint32_t find_listener(struct link *link, struct link_service service)
{
    struct local_link *local = local_of(link);

    if (fabric_file_is_deleted(local->ports)) {
        close_if_open(local->ports);
        local->ports = -1;
    }
    if (local->ports < 0)
        local->ports = ports_open(local->fabric);
    return ports_find_listener(local->ports, service);
}

static uint64_t reach(struct link *link, uint32_t number)
{
    struct local_link *local = local_of(link);

    return local_route(local, number) || peer_find(local, number) ? owner_of(link, number) : 0;
}

static enum whereabouts look_for(struct link *link, uint32_t number)
{
    struct local_link *local = local_of(link);
    uint32_t block = (number & QPN_MASK) / BLOCK_NUMBERS;

    if (local_route(local, number))
        return OWNER_PRESENT;
    /* Not by calling it. A dying process might still answer, and so gain a route. */
    if (directory_block_is_held(&local->directory, block))
        return local->lacks_means ? OWNER_OUT_OF_REACH : OWNER_PRESENT;
    return directory_had_owner(&local->directory, block) ? OWNER_GONE : OWNER_UNKNOWN;
}

static bool is_taken(struct link *link, uint32_t number)
{
    return directory_block_is_held(&local_of(link)->directory, (number & QPN_MASK) / BLOCK_NUMBERS);
}

static bool is_behind(struct link *link, uint32_t number)
{
    const struct peer *peer = local_route(local_of(link), number);

    return peer &&
           atomic_load_explicit(&peer->out.ring->consumed, memory_order_relaxed) != peer->out.sent;
}

static const struct link_neighbour_ops neighbour_ops = {
    .find_listener = find_listener,
    .reach = reach,
    .look_for = look_for,
    .is_taken = is_taken,
    .is_behind = is_behind,
    .acknowledge = attention_acknowledge,
};

static const struct link local_link = {
    .ops =
        {
            .reserve = local_link_reserve,
            .commit = local_link_commit,
            .give_up = sending_give_up,
            .owner_of = owner_of,
            .listen = topics_listen,
            .next_listener = topics_next_listener,
            .poll = receiving_poll,
            .now = now,
        },
    .neighbours = &neighbour_ops,
    .max_payload = RING_MAX_PAYLOAD,
    .max_fetch = LINK_ANY_FETCH,
    .lossless = true,
};

static void release(struct local_link *local, bool inherited)
{
    DEFER_CANCELLATION;

    if (!inherited) {
        directory_leave(&local->directory);
        pages_free(local->board, sizeof(*local->board));
        traffic_close(local->traffic);
    }
    directory_close(&local->directory);
    for_each_peer (peer, local)
        peer_free(local, peer, inherited);
    topics_close(&local->topics, inherited);
    close_if_open(local->ports);
    close_if_open(local->upkeep.timer);
    close_if_open(local->spare);
    close_if_open(local->board_fd);
    close_if_open(local->doorbell);
    close_if_open(local->sockets);
    pages_free(local, sizeof(*local));
}

static int acquire(struct local_link *local, const struct local_options *options)
{
    int error = directory_join(&local->directory, options->fabric);

    if (error)
        return error;
    local->traffic = traffic_open(options->fabric, options->device_index);
    if (!local->traffic)
        return -errno;

    local->board = sealed_memory_create("softhca-board", sizeof(struct board), &local->board_fd);
    if (!local->board || !peer_create_self(local))
        return -errno;
    local->board->doorbell = DOORBELL_ASLEEP;
    local->doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (local->doorbell < 0)
        return -errno;
    peers_keep_spare(local);
    if (local->spare < 0)
        return -errno;
    local->sockets = epoll_create1(EPOLL_CLOEXEC);
    return local->sockets < 0 ? -errno : upkeep_start(local);
}

int local_link_open(const struct local_options *options, const int *arena, struct link **link)
{
    DEFER_CANCELLATION;
    struct local_link *local = pages_alloc(sizeof(*local));

    if (!local)
        return -ENOMEM;
    local->link = local_link;
    local->link.shortcut = options->shortcut ? &grants_ops : nullptr;
    local->arena = arena;
    local->short_numbers = options->short_numbers;
    local->fabric = options->fabric;
    local->ports = local->spare = local->board_fd = local->doorbell = local->sockets = -1;
    local->upkeep = (struct upkeep){.timer = -1, .device_index = options->device_index};
    local->nonce = random_u64();
    local->self_board.doorbell = DOORBELL_RUNG;
    list_init(&local->active);
    for (size_t i = 0; i < HINT_BITS; i++)
        list_init(&local->peers[i]);

    int error = acquire(local, options);
    if (error)
        release(local, false);
    else
        *link = &local->link;
    return error;
}

void local_link_close(struct link *link)
{
    release(local_of(link), false);
}

void local_link_forget(struct link *link)
{
    release(local_of(link), true);
}

struct traffic *local_link_traffic(struct link *link)
{
    return local_of(link)->traffic;
}

int local_link_claim_numbers(struct link *link)
{
    DEFER_CANCELLATION;
    struct local_link *local = local_of(link);

    /* If this fails, so does the claim, with a better reason. */
    upkeep_mend(local);

    /* The first block has the management QPs, and the last the multicast number. */
    int block = local->short_numbers
                    ? directory_claim_block(&local->directory, 1, SHORT_BLOCKS)
                    : directory_claim_block(&local->directory, SHORT_BLOCKS, DIRECTORY_BLOCKS - 1);

    if (block == -ERANGE && local->short_numbers)
        log_line("the fabric has no 16-bit QP numbers left: %u contexts can have them at once",
                 SHORT_BLOCKS - 1);
    if (block < 0)
        return block == -ERANGE ? -ENOMEM : block;

    int error = peers_watch_listener(local);
    if (error)
        return error;
    local->routes[block] = local->self;
    return block * (int)BLOCK_NUMBERS;
}

int local_link_hold_name(struct link *link, uint64_t name, bool hold)
{
    return directory_hold_name(&local_of(link)->directory, name, hold);
}

bool local_link_name_is_held(struct link *link, uint64_t name)
{
    return directory_name_is_held(&local_of(link)->directory, name);
}

void local_link_set_mark(struct link *link, uint64_t mark)
{
    local_of(link)->board->mark = local_of(link)->self_board.mark = mark;
}

uint64_t local_link_mark_of_sender(struct link *link)
{
    const struct peer *peer = local_of(link)->receiving;

    return peer ? peer->board->mark : 0;
}

void local_link_on_upkeep(struct link *link, void (*also)(void *owner), void *owner)
{
    local_of(link)->upkeep.also = also;
    local_of(link)->upkeep.owner = owner;
}

void local_link_take_orders(struct link *link, enum order_kind kind,
                            void (*obey)(void *owner, void *page), void *owner)
{
    local_of(link)->obeyers[kind] = (struct obeyer){obey, owner};
}
