/* The network link's private state, and its parts as they know each other. */
#pragma once

#include "link/congestion.h"
#include "link/port_numbers.h"
#include "link/roce/headers.h"
#include "link/roce/icrc.h"
#include "link/roce/roce.h"

#define LARGEST_MTU 4096
#define LONGEST_DATAGRAM (MOST_HEADERS + LARGEST_MTU + ICRC_SIZE)
#define OUTBOX_TRAINS 32
#define CONGESTION_WINDOWS 1024
#define SESSION_BUCKETS 256
#define WARM_POLLS 4096

enum slot_state {
    SLOT_UNUSED,
    SLOT_LENT,
    SLOT_RETURNED,
};

/* Each has PSNs of its own. */
enum stream {
    REQUESTS,
    RESPONSES,
    STREAMS,
};

/* Of one slot, for one train. */
struct loan {
    struct channel *channel; /* whose peer will end it; NULL if none will */
    uint8_t *bytes;
    struct gid host;
    enum stream stream;
    uint32_t first_psn;
    uint32_t last_psn;
    uint32_t fetches; /* the channel's, at the last packet */
    enum slot_state state;
};

struct loans {
    uint8_t *memory;        /* the wire's; NULL until it is needed */
    uint32_t refusals_left; /* before it is renewed */
    struct loan each[LOAN_SLOTS];
};

/* Datagrams on their way to the wire. */
struct outbox {
    struct train trains[OUTBOX_TRAINS];
    uint32_t train_count;
    uint32_t datagrams; /* in the last train; 0 if it can take no more */
    uint32_t block;     /* of the QP numbers that it goes to */
    uint32_t used;
    uint32_t lent_trains; /* since it was last empty */
    struct loan *loan;    /* the last train's, or NULL */
    uint32_t added;       /* datagrams, ever */
    uint32_t looked;      /* that, when the link last looked for any that have come */
    uint32_t short_sends; /* calls for one short train */
    uint64_t send_time;   /* what those take, smoothed */
    struct list waiters;
    struct timer timer;
    struct packet packet; /* between reserve and commit */
    /* The rest is room for a payload that starts with a route. */
    alignas(CACHE_LINE) uint8_t bytes[TRAIN_BYTES + LINK_HEADROOM];
};

/* A connected QP's link. */
struct channel {
    struct link link;
    struct roce_state *roce; /* NULL unless it is connected */
    struct list node;
    struct link_connection connection;
    uint32_t path_in;
    uint32_t messages;
    uint32_t loans;   /* a bit for each slot */
    uint32_t fetches; /* reads and atomics executed */
    struct {
        uint32_t newest_psn;
        bool any;
    } sent[STREAMS];
    bool in_long_run;         /* between reserve and commit */
    struct verdict verdict;   /* the latest worth telling */
    bool as_response;         /* it is for a request that expects a read's response */
    bool fetched_last;        /* the newest request executed was a read or an atomic */
    struct list verdict_node; /* linked until that is told */
};

enum awaiting {
    AWAITS_NOTHING,
    AWAITS_BY_POLLS,
    AWAITS_BY_CLOCK,
};

struct ride {
    enum awaiting invited; /* by the latest request of this batch of arrivals */
    enum awaiting awaited;
    uint32_t replies; /* that have come in time, in a row */
    bool replied;     /* to the latest message but one, however late */
    uint32_t polls_left;
    uint64_t deadline;
    struct timer timer;
};

/* Posts with no other call between them. */
struct burst {
    uint32_t posts;
    uint32_t trust;
    uint32_t seen;    /* the outbox's `added` at the latest post or flush */
    uint32_t flushed; /* and at the latest flush */
    uint64_t posted_at;
    struct timer timer;
};

/* The link to another host's EFA port. */
struct port_link {
    struct link link;
    struct roce_state *roce; /* NULL until it is first used */
    uint32_t number;
    uint32_t failures; /* sessions to it that have given up */
    struct list sessions;
};

struct roce_state {
    struct roce public;
    struct roce_options options;
    struct link datagrams;
    uint32_t management_psn;
    uint64_t id;
    uint32_t blocks[LANE_BLOCKS]; /* by block number modulo their count */
    struct icrc_cache icrc_cache;

    struct list channels;
    struct list untold_channels;
    struct ride ride;
    struct burst burst;
    struct list untold_inflows;
    struct list inflows[SESSION_BUCKETS];
    uint32_t inflow_count;
    struct outflow *reserved; /* between reserve and commit */

    struct loans loans;
    struct outbox outbox;
    /* From here on, only the pages that are used cost anything. */
    struct congestion windows[CONGESTION_WINDOWS];
    struct port_link port_links[REMOTE_PORTS];
    struct channel channel_table[LANE_NUMBERS];
};

/* A datagram that has passed its checks. The bytes before `data` may be written over. */
struct arrival {
    const struct route *route;
    struct headers headers;
    uint8_t *data;
};

static inline struct roce_state *roce_of(struct network *network)
{
    return container_of(network, struct roce_state, public.network);
}

static inline uint64_t roce_now(const struct roce_state *roce)
{
    return roce->options.wire->now(roce->options.wire);
}

static inline void roce_count(const struct roce_state *roce, enum traffic_counter counter)
{
    traffic_count(roce->options.traffic, counter, 1);
}

static inline void roce_note_datagram(struct roce_state *roce)
{
    atomic_uint *count = &roce->public.datagrams;

    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* For an acknowledgement or a post that waits for company. */
static inline uint64_t longest_hold(const struct roce_state *roce)
{
    const unsigned sends = 16;

    return sends * roce->outbox.send_time;
}

/* outbox.c gathers datagrams into trains. */
void outbox_init(struct roce_state *roce);
/* Drops what it holds, and never has room again. */
void outbox_shut(struct outbox *outbox);
/* Where a datagram's data best goes, or NULL if there is no room for one. */
uint8_t *outbox_room(struct roce_state *roce);
/* The same, as a link's `reserve`. */
enum link_room outbox_reserve(struct roce_state *roce, struct packet packet,
                              struct link_waiter *waiter, struct link_space *space);
/* The place that either of those has given. */
uint8_t *outbox_data(struct roce_state *roce);
/* After either has found room. */
void outbox_add(struct roce_state *roce, const struct route *route, const struct headers *headers,
                const uint8_t *data);
/* The same for a full packet whose data is elsewhere. With `may_lend`, it can go into a slot. */
void outbox_add_full(struct channel *channel, const struct headers *headers, const uint8_t *data,
                     bool may_lend);
void outbox_send(struct roce_state *roce);

/* loans.c knows which slots the wire has finished with. */
/* For each that a channel sends. Returns whether it may be lent. */
bool loans_note_packet(struct channel *channel, const struct packet *packet);
/* NULL if no slot is free. The second is for each packet of the train. */
struct loan *loan_begin(struct channel *channel, const struct packet *first);
void loan_extend(struct loan *loan, uint32_t psn);
bool loan_takes(const struct loan *loan, const struct channel *channel,
                const struct packet *packet);
void loans_note_fetch(struct channel *channel);
void loans_note_acknowledgement(struct channel *channel, uint32_t psn);
/* Its slots will not come back. */
void loans_write_off(struct channel *channel);

/* channels.c carries RC, XRC and UC. */
struct link *channel_connect(struct network *network, const struct link_connection *connection);
void channel_disconnect(struct link *link);
/* Returns whether it was wanted; so do the other parts' receiving calls. */
bool channel_receive(struct roce_state *roce, struct arrival *arrival);
void channels_tell(struct roce_state *roce);
void channel_repeat_verdict(struct channel *channel);

/* rides.c lets an acknowledgement leave with the reply to its message. */
void ride_init(struct ride *ride);
/* Before a batch of arrivals, for each reliable request in it, and after it. The last returns
 * whether the acknowledgement is to wait. */
void ride_note_poll(struct roce_state *roce, bool in_good_time);
void ride_note_request(struct roce_state *roce, const struct packet *packet,
                       struct verdict verdict);
bool ride_await(struct roce_state *roce, bool polled);
/* While a reply is awaited: its first packet is in the outbox. */
void ride_depart(struct roce_state *roce);

/* bursts.c lets posts share a train. */
void burst_init(struct burst *burst);
/* Sends what has been held. */
void burst_end(struct roce_state *roce);

/* datagrams.c carries UD, and the connection manager's messages. */
extern const struct link datagram_link;
bool datagram_arrive(struct roce_state *roce, struct arrival *arrival);

/* srd_sending.c and srd_receiving.c carry all that goes between EFA ports. */
struct link *outflows_link_to(struct network *network, uint32_t number);
bool outflow_receive(struct roce_state *roce, const struct arrival *arrival);
void outflows_close(struct roce_state *roce);
bool inflow_receive(struct roce_state *roce, const struct arrival *arrival);
void inflows_tell(struct roce_state *roce);
void inflows_repeat_verdicts(struct roce_state *roce);
void inflows_close(struct roce_state *roce);

/* For a link whose packets wait only for the outbox, which never stands still for long. */
static inline void link_never_gives_up(struct link *link [[maybe_unused]],
                                       uint32_t dest_qpn [[maybe_unused]])
{
}
