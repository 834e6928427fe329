/* The connection manager's private state, and its parts as they know each other.
 *
 * A process has one agent, which serves QP 1 from a lane of its own. That lane's lock protects
 * everything here, and each call below needs it unless it says otherwise. */
#pragma once

#include <errno.h>

#include "cm/cm.h"
#include "device/context.h"

#define AGENT_BUCKETS 1024

struct agent {
    struct management_client client;
    struct context *context;
    struct port ports[MAX_DEVICES]; /* without addresses, for a device that makes no connections */
    int port_locks;                 /* negative until the first binding */
    bool has_displaced;             /* some identifier is */
    uint16_t next_port;
    uint32_t number; /* the first of the block that leads here; 0 until it has joined the fabric */
    uint32_t ids_made;
    uint32_t connections;
    struct agent *inherited; /* the parent process's, which its objects still point to */
    struct list by_port[AGENT_BUCKETS];
    struct list by_local_id[AGENT_BUCKETS];
    struct list by_remote_id[AGENT_BUCKETS]; /* those that a request has made */
};

struct cm_channel {
    struct agent *agent;
    void *owner;
    struct event_queue queue;
    struct list ids;
    atomic_uint references; /* its own, and one for each thread in cm_take_event() */
    pid_t creator;          /* a thread, as the next two are */
    pid_t reader;           /* the latest to ask for an event; 0 if it is not to be waited for */
    pid_t last_caller;
    bool expects_late_caller; /* it was destroyed, and not by `last_caller` */
    bool asked_blindly;       /* one has asked while there was none, and so does not poll first */
};

enum cm_state {
    STATE_IDLE,
    STATE_BOUND,
    STATE_LISTENING,
    STATE_ADDRESS_RESOLVED,
    STATE_ROUTE_RESOLVED,
    STATE_REQ_SENT,
    STATE_REQ_RECEIVED,
    STATE_REP_SENT,
    STATE_REP_RECEIVED,
    STATE_ESTABLISHED,
    STATE_DREQ_SENT,
    STATE_DREQ_RECEIVED,
    STATE_TIMEWAIT,
    STATE_CLOSED,
};

struct cm_options {
    uint8_t type_of_service;
    uint8_t ack_timeout;
    bool has_ack_timeout;
    bool reuses_address;
    bool one_family;
    bool has_one_family;
};

/* One side's part in an exchange of messages. */
struct exchange {
    struct list local_node;
    struct list remote_node;
    uint32_t local_id;
    uint32_t remote_id;
    uint64_t transaction; /* of the latest request from either side */
    uint32_t qpn;
    uint32_t addressee; /* leads to the peer's agent, if that is on this host */
    uint64_t peer;      /* that agent, as the link knows it */

    struct timer timer;
    uint8_t response_time; /* as in struct mad */
    uint8_t resends;
    uint8_t resends_left;
    bool delayed; /* the request has yet to find a listener with room */
    uint8_t delays;
    uint8_t last_sent[MAD_SIZE];
};

struct cm_id {
    struct object object; /* only for its owner and its events */
    struct agent *agent;
    struct cm_channel *channel; /* NULL for a request that has not been taken, and once ended */
    struct list channel_node;
    struct list events; /* on the channel */
    struct list reserved_events;
    enum cm_state state;
    struct cm_options options;
    struct cm_facts facts;

    struct list port_node;
    struct link_service binding;
    bool displaced; /* another took its port while the file of locks was missing */
    uint32_t backlog;
    uint32_t requests_waiting;
    struct exchange exchange;
};

/* Takes an agent's lock until the end of the block, or returns from a forked child's call. */
#define ENTER_AGENT(agent)                                                                         \
    if ((agent)->context->inherited)                                                               \
        return -EACCES;                                                                            \
    HOLD_LANE(&(agent)->context->lane)

static inline struct transport *agent_transport(const struct agent *agent)
{
    return &agent->context->lane.transport;
}

static inline bool id_is_datagram(const struct cm_id *id)
{
    return id->facts.qp_type == CM_QP_UD;
}

/* agent.c. These two go without the lock. */
int agent_get(struct agent **agent);
int agent_join_fabric(struct agent *agent);

/* channel.c queues events. */
void channel_adopt(struct cm_channel *channel, struct cm_id *id);
/* Returns false if there is no memory for it. */
bool channel_report(struct cm_id *id, const struct cm_event *event);
/* Sets memory aside for the events of a connection, which have no caller to fail. */
int channel_reserve(struct cm_id *id);
void channel_report_reserved(struct cm_id *id, const struct cm_event *event);
void channel_unreserve(struct cm_id *id);
/* Lets go of the lock while another thread is likely to be on its way to take the id's events. */
void channel_await_poller(struct cm_id *id);
/* Drops its events, and the requests that they bring. */
void channel_disown(struct cm_id *id);

/* id.c */
struct cm_id *id_allocate(struct agent *agent, enum cm_space space, enum cm_qp_type qp_type);
/* Leaves it with no port, connection or channel. */
void id_end(struct cm_id *id);

/* addresses.c ties addresses to devices. */
bool address_is_any(const struct cm_address *address);
/* Link-local IPv6, with no interface named. */
bool address_lacks_scope(const struct cm_address *address);
/* Sets the device and the source of the route, for a local address that is no wildcard. */
int address_attach(const struct agent *agent, struct cm_facts *facts);
/* Sets the rest of the route, and the local address if it is a wildcard. */
int address_resolve(const struct agent *agent, struct cm_facts *facts);
/* Moves a route within the host to the GID that every Ethernet port has, for a peer whose table
 * lacks the destination. False if there is nothing to change. */
bool address_fall_back(struct cm_facts *facts);
/* NULL if the route leads to none of ours. */
const struct device *address_find_device(const struct agent *agent, const struct route *route);
uint8_t address_path_mtu(const struct cm_id *id);

/* bindings.c holds ports. */
int binding_take(struct cm_id *id);
int binding_listen(struct cm_id *id);
void binding_release(struct cm_id *id);
/* Takes them all again, if the file of locks has been deleted. */
void bindings_restore(struct agent *agent);
struct cm_id *binding_find_listener(struct agent *agent, struct link_service service);

/* exchange.c sends messages, and again until they are answered. */
void exchange_init(struct exchange *exchange);
/* Gives it a communication identifier. */
int exchange_open(struct cm_id *id);
/* For a request that has come: remembers its sender. False if that has died since. */
bool exchange_answer_to(struct cm_id *id, const struct mad *request);
void exchange_close(struct cm_id *id);
struct cm_id *exchange_find(struct agent *agent, const struct route *route, const struct mad *mad);
/* Fills in the identifiers. */
void exchange_send(struct cm_id *id, struct mad *mad);
void exchange_resend(struct cm_id *id);
/* Whether the answer is one to be ignored, since the request will go again. */
bool exchange_tries_again(struct cm_id *id, const struct mad *answer);
void exchange_wait(struct cm_id *id, uint8_t time);

/* connection.c is the state machine. */
void connection_receive(struct cm_id *id, const struct mad *mad);
int connection_refuse(struct cm_id *id, enum mad_reason reason, const struct cm_terms *terms);
void connection_time_out(struct cm_id *id);
/* Says what the state calls for, as the identifier goes away. */
void connection_abandon(struct cm_id *id);
void connection_lose_peer(struct cm_id *id);

/* requests.c makes requests, and the identifiers of those that come. */
void request_compose(const struct cm_id *id, struct mad *request);
void request_receive(struct agent *agent, const struct route *route, const struct mad *request);

/* terms.c moves terms into and out of messages. Private data starts at `offset`. */
int terms_write(const struct cm_terms *terms, uint32_t offset, struct mad *mad);
void terms_read(struct cm_terms *terms, uint32_t offset, const struct mad *mad);
/* Takes from a REQ or a REP what this side's QP needs. */
void terms_agree(struct cm_facts *facts, const struct mad *mad);

static inline uint32_t id_header_size(const struct cm_id *id)
{
    return id->facts.local.family == CM_AF_IB ? 0 : MAD_IP_HEADER_SIZE;
}
