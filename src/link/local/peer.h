/* The local link's private state, and its parts as they know each other. */
#pragma once

#include <sys/types.h>

#include "link/local/copy_trial.h"
#include "link/local/directory.h"
#include "link/local/local.h"
#include "link/local/shared.h"
#include "link/local/upkeep.h"
#include "link/traffic.h"

struct sent_packet {
    struct link_receipt receipt; /* a serial of 0 wants no verdict */
    uint32_t bulk_end;
    uint32_t flags;
};

struct outbound {
    struct ring *ring;
    uint32_t sent;
    uint32_t judged;
    uint32_t hurried; /* `sent`, as of the latest packet without PACKET_UNHURRIED */
    uint32_t heard;   /* a stamp whose consumed count has yet to be acted on; or 0 */
    uint32_t bulk_end;
    uint32_t bulk_freed;
    uint32_t objections_seen;
    uint32_t unanswered; /* packets since the peer last sent one */
    uint32_t patience;   /* polls to wait for the consumed count to come with a packet */
    struct list waiters;
    struct link_waiter *turn; /* the waiter that may send one packet */
    bool blocked;             /* and it found no room */
    bool abandoned;           /* see give_up in link.h */
};

struct inbound {
    struct ring *ring; /* NULL until the peer's hello */
    uint32_t consumed;
    uint32_t bulk_end;
    uint32_t objection_count;
    bool has_grants;
    uint64_t rests_until; /* see REST_TIME; or 0 */
};

/* What attention.c remembers between its visits. */
struct activity {
    uint32_t consumed;
    uint32_t judged;
    uint64_t since; /* when these, or `awaited`, last changed */
    bool awaited;
    bool quiet;
    bool nudged;
};

/* For the shortcut. */
struct peer_memory {
    bool tried;
    int fd;
    uint64_t nonce;
    uint64_t nonce_address;
    uint64_t isolated_from; /* a write before this time follows the last one back to back */
};

/* Our mapping of a region in a peer's arena. */
struct arena_window {
    uint64_t offset;
    uint64_t length;
    uint8_t *start;
    uint8_t *pages;
    size_t size;
};

struct peer_arena {
    int fd;
    bool sought;                              /* the peer's, on the socket */
    bool offered;                             /* ours, to the peer */
    struct arena_window windows[RING_GRANTS]; /* one for each of its grants */
};

struct listener {
    uint64_t topics;
    uint32_t number;
};

struct topics {
    uint64_t ours;
    _Atomic uint64_t *stamp; /* NULL until we first send */
    uint64_t stamp_seen;
    struct listener *listeners; /* by rising number */
    uint32_t count;
};

/* Another lane, or this one. */
struct peer {
    struct outbound out;
    struct inbound in;
    struct board *board;
    struct list active_node; /* linked while it is polled */

    struct list node;
    uint64_t id; /* 0 for a caller that has not said hello */
    uint32_t hint_bit;
    int socket;
    int spare_socket; /* there are two if both sides called at once */
    int doorbell;
    struct activity activity;
    struct copy_trial copies;
    struct peer_memory memory;
    struct sent_packet sent[RING_SLOTS];
    struct peer_arena arena;
};

struct local_link {
    struct link link;
    struct board *board;
    struct traffic *traffic;
    struct list active;
    struct peer *reserved; /* between reserve and commit, with the packet's flags */
    uint32_t reserved_flags;
    struct peer *receiving;
    struct peer *self;
    bool looped;
    bool short_numbers;

    const char *fabric;
    int ports; /* negative until a listener is first looked for */
    int board_fd;
    const int *arena;
    int spare; /* a descriptor to give up, so that a caller can be turned away */
    int doorbell;
    uint32_t doorbell_changes;
    int sockets;         /* an epoll set */
    atomic_bool starved; /* a caller could not be accepted */
    uint64_t nonce;      /* shows a peer that it has opened our memory */
    uint32_t peers_met;
    bool lacks_means; /* the latest attempt to connect failed for a shortage of ours */
    struct obeyer {
        void (*obey)(void *owner, void *page);
        void *owner;
    } obeyers[ORDER_KINDS];
    struct list peers[HINT_BITS];
    struct board self_board;    /* never watched, so that sending to oneself gets noticed */
    struct board unknown_board; /* stands in until a peer's hello */
    struct topics topics;
    struct directory directory;
    struct upkeep upkeep;
    struct peer *routes[DIRECTORY_BLOCKS];
};

static inline struct local_link *local_of(struct link *link)
{
    return container_of(link, struct local_link, link);
}

static inline struct peer *local_route(const struct local_link *local, uint32_t qpn)
{
    return local->routes[(qpn & QPN_MASK) / BLOCK_NUMBERS];
}

#define for_each_peer(peer, local)                                                                 \
    for (struct list *bucket = (local)->peers; bucket < (local)->peers + HINT_BITS; bucket++)      \
        list_for_each (peer##_node, bucket)                                                        \
            for (struct peer * (peer) = container_of(peer##_node, struct peer, node); (peer);      \
                 (peer) = nullptr)

/* peers.c makes and ends connections. */
struct peer *peer_create_self(struct local_link *local);
/* Once the listener listens: until then it is always ready. */
int peers_watch_listener(struct local_link *local);
/* Opens `spare`, unless it is open. */
void peers_keep_spare(struct local_link *local);
/* Finds or calls the owner of a number that has no route. NULL, with errno, if it cannot. */
struct peer *peer_find(struct local_link *local, uint32_t qpn);
/* With `inherited`, leaves alone what a forked child shares with its parent or does not have. */
void peer_free(struct local_link *local, struct peer *peer, bool inherited);

/* sending.c fills rings, and learns what became of their packets. */
void sending_give_up(struct link *link, uint32_t dest_qpn);
/* Takes the low 16 bits of the peer's consumed count. Returns whether it had advanced. */
bool sending_judge(struct local_link *local, struct peer *peer, uint32_t consumed);
bool sending_read_consumed(struct local_link *local, struct peer *peer);
void sending_resume(struct peer *peer);
/* For a peer that is gone, and no longer has a route. */
void sending_drop_all(struct local_link *local, struct peer *peer);

/* receiving.c empties rings. */
bool receiving_pending(const struct peer *peer);
bool receiving_consume(struct local_link *local, struct peer *peer);
bool receiving_poll(struct link *link, bool thorough);

/* attention.c decides which rings are polled, and wakes peers. */
void attention_activate(struct local_link *local, struct peer *peer);
void attention_follow_hints(struct local_link *local);
/* After publishing a packet, if the ring is quiet or the peer's doorbell not watched. */
void attention_alert(struct local_link *local, struct peer *peer);
void attention_acknowledge(struct link *link, uint32_t number);
void attention_ring_doorbell(struct local_link *local, struct peer *peer);

static inline bool board_is_watched(const struct board *board)
{
    return atomic_load_explicit(&board->doorbell, memory_order_relaxed) % DOORBELL_STATES ==
           DOORBELL_WATCHED;
}

static inline bool peer_is_watching(const struct peer *peer)
{
    return board_is_watched(peer->board);
}

/* topics.c is multicast membership. */
int topics_listen(struct link *link, uint64_t topics);
uint32_t topics_next_listener(struct link *link, uint32_t topic, uint32_t after);
/* After directory_rejoin(). */
int topics_restore(struct local_link *local);
void topics_close(struct topics *topics, bool inherited);

/* peer_arena.c shares the memory that we allocate ourselves. */
void peer_arena_offer(struct local_link *local, struct peer *peer);
void peer_arena_take(struct peer *peer, int fd);
/* Leaves `start` NULL if it cannot. */
void peer_arena_map(struct peer *peer, struct arena_window *window, const struct link_grant *grant);
void peer_arena_release(struct peer *peer, bool inherited);

/* grants.c is the shortcut. */
extern const struct link_shortcut_ops grants_ops;
